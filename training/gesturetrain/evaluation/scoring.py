"""One model on one exam: every figure of its report."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from gesturedata.errors import GestureDataError
from gesturedata.records import NO_GESTURE, Sample
from gesturedata.runtime.detector import Detector, Size, threshold_for
from gesturedata.runtime.model_folder import is_deployed
from gesturetrain.evaluation.exam import Exam, model_made, recording_of
from gesturetrain.evaluation.latency import latency_of
from gesturetrain.evaluation.loading import Measurable
from gesturetrain.evaluation.matching import outcomes_of
from gesturetrain.evaluation.metrics import Tally
from gesturetrain.evaluation.mistakes import confusion_of, pairs_of
from gesturetrain.evaluation.results import EvaluateReport, Latency, Scores
from gesturetrain.evaluation.withheld import WithheldHands
from gesturetrain.runs import forebears, is_run, read_run


class Scoring:
    """Runs the model over the exam's images when it is made."""

    def __init__(
        self, folder: Path, detector: Detector, exam: Exam, threshold: float | None = None
    ) -> None:
        self.folder, self.detector, self.exam = folder, detector, exam
        self.run = read_run(folder) if is_run(folder) else None
        self.threshold = threshold_for(detector, threshold)
        self.problems = list(exam.problems)
        self.outcomes = outcomes_of(detector, exam.samples, self.threshold, self.problems)
        if not self.outcomes:
            raise GestureDataError(f"no image can be read. The first is {self.problems[0]}")
        if not any(outcome.truth for outcome in self.outcomes):
            shown = sorted({box.label for o in self.outcomes for box, _ in o.withheld})
            raise GestureDataError(
                f"the images show none of the model's classes, {', '.join(detector.classes)}."
                f" They show {', '.join(shown) or 'nothing'}"
            )
        self.tally = Tally(self.outcomes, detector.classes, exam.groups)
        has_withheld = any(outcome.withheld for outcome in self.outcomes)
        self.withheld = WithheldHands(self.outcomes, exam.groups) if has_withheld else None
        pairs = (pair for o in self.outcomes for pair in pairs_of(o, self.threshold))
        self.pairs = [
            p for p in pairs if p.truth or not p.found or self.tally.judges(p.found.label)
        ]

    def report(self) -> EvaluateReport:
        exam, tally, detector, threshold = self.exam, self.tally, self.detector, self.threshold
        by_person = self._scores_by(lambda sample: sample.person)
        made = sum(model_made(outcome.sample) for outcome in self.outcomes)
        human = [outcome for outcome in self.outcomes if not model_made(outcome.sample)]
        is_mixed = made and any(outcome.truth for outcome in human)
        return EvaluateReport(
            folder=self.folder,
            model=self.run.model if self.run else self.folder.name,
            dataset=exam.folder,
            dataset_version=exam.version,
            split=exam.split,
            threshold=threshold,
            best_threshold=tally.best_threshold() if exam.split == "val" else None,
            overall=tally.scores(threshold),
            by_class={name: tally.scores(threshold, name) for name in tally.shown},
            by_person=by_person,
            by_group={} if by_person else self._scores_by(lambda sample: sample.group),
            resampled=exam.resampled,
            model_made_boxes=made,
            on_human_boxes=(
                Tally(human, detector.classes, exam.groups).scores(threshold) if is_mixed else None
            ),
            withheld=self.withheld.beside_recall(tally, threshold) if self.withheld else None,
            confusion=confusion_of(self.pairs, detector.classes),
            size=self.size(),
            latency=self.latency(),
            notes=(*exam.notes, *self.notes()),
            page=None,
            problems=tuple(self.problems),
        )

    def size(self) -> Size | None:
        return self.detector.size() if isinstance(self.detector, Measurable) else None

    def latency(self) -> Latency:
        return latency_of(self.detector, [o.sample.path for o in self.outcomes], self.threshold)

    def _scores_by(self, key: Callable[[Sample], str | None]) -> dict[str, Scores]:
        parts = defaultdict(list)
        for outcome in self.outcomes:
            if name := key(outcome.sample):
                parts[name].append(outcome)
        recordings = {o.sample.path: recording_of(o.sample) for o in self.outcomes}
        return {
            name: Tally(part, self.detector.classes, recordings).scores(self.threshold)
            for name, part in sorted(parts.items())
            if any(outcome.truth for outcome in part)
        }

    def notes(self) -> list[str]:
        notes = []
        if self.run and not self.run.finished:
            notes.append(f"{self.folder.name} has not finished training.")
        if is_deployed(self.folder) and not self.run:
            notes.append(
                f"{self.folder.name} does not list its training images, so none was left out for"
                " being one: any among these makes the scores too high."
            )
        if self.threshold != threshold_for(self.detector, None):
            notes.append(
                f"The threshold was given, not chosen on validation images, which gave"
                f" {self.detector.threshold:.3f}. Picking one by test scores makes them too high."
            )
        judged = (*self.tally.shown, NO_GESTURE)
        if absent := [name for name in self.detector.classes if name not in judged]:
            notes.append(f"No scored image shows {', '.join(absent)}: mAP leaves that out.")
        earlier = [read_run(folder) for folder in forebears([self.folder] if self.run else [])]
        withheld = set(self.run.withheld if self.run else ())
        if taught := withheld & {name for run in earlier for name in run.classes}:
            notes.append(
                f"The starting weights were taught {', '.join(sorted(taught))}, so the"
                " false-detection rate is not that of a new gesture."
            )
        if self.run and self.run.withheld and not self.withheld:
            notes.append(
                f"No scored image shows {', '.join(self.run.withheld)}, which training withheld,"
                " so there is no false-detection rate. Try another --split."
            )
        return notes
