"""Several models on one exam, with each difference set against its noise."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem
from gesturedata.pages import write_page
from gesturedata.progress import say
from gesturedata.records import NO_GESTURE, class_key
from gesturedata.runtime.detector import Size
from gesturetrain.evaluation.bootstrap import Draws, estimate
from gesturetrain.evaluation.entries import Entry, references, unequal_training
from gesturetrain.evaluation.exam import Exam
from gesturetrain.evaluation.loading import open_detector
from gesturetrain.evaluation.noise import Difference, difference
from gesturetrain.evaluation.results import Estimate, Latency
from gesturetrain.evaluation.scoring import Scoring

COMPARISON_FORMAT = 1
_FALSE_DETECTIONS = "false_detection_rate"
_COLOURS = {"better": "#12733a", "worse": "#c22a1d", "unconfirmed": "#9a6700"}
_GREY = "#5b6570"


class Row(Struct, frozen=True, kw_only=True):
    name: str
    runs: tuple[Path, ...]
    scores: dict[str, Estimate]
    """Means over the runs: `map50`, `map50_95`, `precision`, `recall`, `f1` and, with withheld
    gestures, `false_detection_rate`."""
    map50_by_run: tuple[float, ...]
    size: Size | None
    latency: Latency
    against: str | None = None
    differences: dict[str, Difference] = {}
    """Each score less that of the row `against`."""


class CompareReport(Struct, frozen=True, kw_only=True, tag_field="made_by", tag="gesturedata"):
    format: int = COMPARISON_FORMAT
    dataset: Path
    dataset_version: str | None
    split: str
    images: int
    resampled: str
    rows: list[Row]
    notes: tuple[str, ...]
    page: Path
    plot: Path
    problems: tuple[Problem, ...]


class _Bench:
    """Scores one model after another, and keeps only their figures."""

    def __init__(self, exam: Exam, device: str | int | None, workers: int | None) -> None:
        self._exam, self._device, self._workers = exam, device, workers
        self._classes: set[str] = set()
        self.draws: dict[str, dict[str, Draws]] = {}
        """By entry and metric, with a row for each run."""
        self.groups: dict[str, int] = {}
        self.images = 0
        self.notes = list(exam.notes)
        self.problems: list[Problem] = []

    def row_of(self, entry: Entry) -> Row:
        runs = []
        for folder in entry.folders:
            scoring = self._score(folder)
            runs.append(dict(self._figures(scoring)))
        draws = {metric: np.stack([run[metric] for run in runs]) for metric in runs[0]}
        self.draws[entry.name] = draws
        return Row(
            name=entry.name,
            runs=entry.folders,
            scores={name: estimate(d.mean(0), self.groups[name]) for name, d in draws.items()},
            map50_by_run=tuple(draws["map50"][:, 0].tolist()),
            size=scoring.size(),
            latency=scoring.latency(),
        )

    def differences(self, name: str, other: str) -> dict[str, Difference]:
        return {
            metric: difference(
                draws,
                self.draws[other][metric],
                self.groups[metric],
                lower_is_better=metric == _FALSE_DETECTIONS,
            )
            for metric, draws in self.draws[name].items()
        }

    def _score(self, folder: Path) -> Scoring:
        say(f"Scoring {folder}")
        detector = open_detector(folder, self._device, self._workers)
        classes = set(map(class_key, detector.classes))
        labelled = {class_key(box.label) for s in self._exam.samples for box in s.boxes or ()}
        classes -= {NO_GESTURE} - labelled  # `quick` knows it untaught
        if self._classes and (odd := classes ^ self._classes):
            raise GestureDataError(
                f"only some of these models know {', '.join(sorted(odd))}, so their scores cannot"
                " be compared; `evaluate` each of them"
            )
        self._classes = classes
        scoring = Scoring(folder, detector, self._exam)
        self.images = len(scoring.tally.outcomes)
        self.notes += scoring.notes()
        self.problems += scoring.problems
        return scoring

    def _figures(self, scoring: Scoring) -> Iterator[tuple[str, Draws]]:
        tally = scoring.tally
        average = tally.average_precision(tally.classes)
        figures = average[0], average.mean(0), *tally.rates(scoring.threshold, tally.classes)
        metrics = "map50", "map50_95", "precision", "recall", "f1"
        self.groups |= dict.fromkeys(metrics, tally.groups)
        yield from zip(metrics, figures, strict=True)
        if scoring.withheld:
            self.groups[_FALSE_DETECTIONS] = scoring.withheld.groups
            yield _FALSE_DETECTIONS, scoring.withheld.rate(scoring.threshold)


def compare_entries(
    entries: Sequence[Entry],
    exam: Exam,
    against: str | None,
    out: Path,
    device: str | int | None,
    workers: int | None,
) -> CompareReport:
    """Score every entry, and write the page and the plot into `out`."""
    others = references(entries, against)
    bench = _Bench(exam, device, workers)
    rows = [bench.row_of(entry) for entry in entries]
    rows = [
        replace(row, against=other, differences=bench.differences(row.name, other) if other else {})
        for row, other in zip(rows, others.values(), strict=True)
    ]
    notes = [*bench.notes, *unequal_training(entries)]
    counts = {row.name: len(row.runs) for row in rows}
    if any(other and counts[name] == counts[other] == 1 for name, other in others.items()):
        notes.append(
            "With one run of each model, the noise of training is unknown and no difference can be"
            " confirmed. `--seeds 3` measures it."
        )
    report = CompareReport(
        dataset=exam.folder,
        dataset_version=exam.version,
        split=exam.split,
        images=bench.images,
        resampled=exam.resampled,
        rows=rows,
        notes=tuple(dict.fromkeys(notes)),
        page=out / f"comparison-{exam.split}.html",
        plot=out / f"comparison-{exam.split}.svg",
        problems=tuple(dict.fromkeys(bench.problems)),
    )
    plot = _plot_of(rows)
    write_page(report.page, "comparison.html", report=report, **plot)
    write_page(report.plot, "comparison.svg", **plot)
    return report


def _plot_of(rows: Sequence[Row]) -> dict[str, object]:
    means = {row.name: row.scores["map50"].value for row in rows}
    lines, numbers = [], [0.001]
    for row in rows:
        singles = [value - means[row.against or row.name] for value in row.map50_by_run]
        change = row.differences.get("map50")
        remark = f"{change.verdict} against {row.against}" if change else "reference"
        colour = _COLOURS.get(change.verdict, _GREY) if change else _GREY
        lines.append((row.name, change or Estimate(0), remark, colour, singles))
        numbers += [*singles, *((change.low or 0, change.high or 0) if change else ())]
    widest = max(map(abs, numbers))
    step = 10 ** math.floor(math.log10(widest))
    return {"plot_rows": lines, "reach": step * math.ceil(widest / step)}
