"""Running a model over labelled images, and matching its boxes to the labels as COCO does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from gesturedata.errors import Problem
from gesturedata.progress import track
from gesturedata.records import Box, Sample, class_key
from gesturedata.runtime.detector import MIN_SCORE, Boxes, Detector, one_for_each_hand, score_of
from gesturedata.runtime.shots import in_batches, read_photos

OVERLAPS = np.linspace(0.5, 0.95, 10)
ON_WITHHELD_OVERLAP = 0.45

Rows = NDArray[Any]
"""A row for each box that a model gave, with a hit or a miss at each of `OVERLAPS`."""
_ROW = np.dtype([("label", np.int32), ("score", np.float64), ("hits", np.bool_, len(OVERLAPS))])


class Outcome(Struct, frozen=True, kw_only=True):
    """What a model made of one image."""

    sample: Sample
    truth: Boxes
    """The labelled boxes of the model's classes, spelled as the model spells them."""
    withheld: tuple[tuple[Box, Box | None], ...]
    """Each labelled box of another class, with the surest guess on it."""
    found: Boxes
    """The detections at the threshold, less those on withheld hands."""
    guesses: Rows
    """Of every class on every hand, for mAP."""
    detections: Rows
    """One for each hand, down to the lowest score, for precision and recall."""

    @property
    def is_scored(self) -> bool:
        """An image of withheld gestures alone counts only towards the false-detection rate."""
        return bool(self.truth) or not self.withheld


def outcomes_of(
    detector: Detector, samples: Sequence[Sample], threshold: float, problems: list[Problem]
) -> list[Outcome]:
    by_path = {sample.path: sample for sample in samples}
    outcomes = []
    for batch in in_batches(track(read_photos(by_path, problems), "Scoring", len(by_path))):
        guessed = detector.guess([shot.pixels for shot in batch], MIN_SCORE)
        outcomes += [
            outcome_of(by_path[shot.source], guesses, detector.classes, threshold)
            for shot, guesses in zip(batch, guessed, strict=True)
        ]
    return outcomes


def outcome_of(sample: Sample, guesses: Boxes, classes: Sequence[str], threshold: float) -> Outcome:
    spelling = {class_key(name): name for name in classes}
    labelled = [(box, spelling.get(class_key(box.label))) for box in sample.boxes or ()]
    truth = tuple(replace(box, label=name) for box, name in labelled if name)
    others = [box for box, name in labelled if not name]
    withheld = tuple(
        (box, next((g for g in guesses if g.overlap(box) > ON_WITHHELD_OVERLAP), None))
        for box in others
    )
    guesses = tuple(guess for guess in guesses if not _lies_on(guess, others, truth))
    detections = one_for_each_hand(guesses)
    return Outcome(
        sample=sample,
        truth=truth,
        withheld=withheld,
        found=tuple(box for box in detections if score_of(box) >= threshold),
        guesses=_matched(guesses, truth, classes),
        detections=_matched(detections, truth, classes),
    )


def _lies_on(guess: Box, withheld: Sequence[Box], truth: Boxes) -> bool:
    return bool(withheld) and max(map(guess.overlap, withheld)) > max(
        [ON_WITHHELD_OVERLAP, *map(guess.overlap, truth)]
    )


def _matched(boxes: Boxes, truth: Boxes, classes: Sequence[str]) -> Rows:
    """The surest box first takes the free label of its class that it overlaps most."""
    rows = np.zeros(len(boxes), _ROW)
    rows["label"] = [classes.index(box.label) for box in boxes]
    rows["score"] = [score_of(box) for box in boxes]
    free = np.ones((len(OVERLAPS), len(truth)), bool)
    for hits, box in zip(rows["hits"], boxes, strict=True):
        overlaps = [box.overlap(other) if other.label == box.label else 0 for other in truth]
        if max(overlaps, default=0) >= OVERLAPS[0]:
            offered = free * overlaps
            hits[:] = offered.max(1) >= OVERLAPS
            free[hits, offered.argmax(1)[hits]] = False
    return rows
