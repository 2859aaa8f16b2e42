"""Precision, recall, F1 and COCO's average precision, on the data and on all resamples at once.

A resample is a weight for each group, so nothing is matched or sorted twice.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array

from gesturedata.records import is_gesture
from gesturedata.runtime.detector import MIN_SCORE
from gesturetrain.evaluation.bootstrap import Draws, estimate, ratio, resample
from gesturetrain.evaluation.matching import OVERLAPS, Outcome, Rows
from gesturetrain.evaluation.results import Scores

Numbers = NDArray[np.intp]
Curve = list[tuple[float, float]]

RECALLS = np.linspace(0, 1, 101)
THRESHOLDS = RECALLS.round(2).clip(MIN_SCORE)
_MAX_CELLS = 4_000_000


class Tally:
    """Images with at least one labelled box among them. `groups` is by image path.

    A method's `names` are the classes to count.
    """

    def __init__(
        self, outcomes: Sequence[Outcome], classes: Sequence[str], groups: Mapping[str, str]
    ) -> None:
        self.outcomes = outcomes = [outcome for outcome in outcomes if outcome.is_scored]
        self.classes = classes
        numbers, self._weights = resample([groups[outcome.sample.path] for outcome in outcomes])
        self._guesses, self._guess_groups = _joined([o.guesses for o in outcomes], numbers)
        self._found, self._found_groups = _joined([o.detections for o in outcomes], numbers)
        self._boxes = np.zeros((len(classes), len(self._weights)))
        for outcome, number in zip(outcomes, numbers, strict=True):
            for box in outcome.truth:
                self._boxes[classes.index(box.label), number] += 1
        self.shown = [name for name, row in zip(classes, self._boxes, strict=True) if row.any()]
        self.groups = len(self._weights)

    def scores(self, threshold: float, name: str | None = None) -> Scores:
        """Of one class, or of all."""
        names = self.classes if name is None else [name]
        precision, recall, f1 = self.rates(threshold, names)
        groups = self.groups if name is None else self.groups_showing(names)
        average = self.average_precision(names)
        return Scores(
            images=sum(
                name is None or any(box.label == name for box in outcome.truth)
                for outcome in self.outcomes
            ),
            boxes=int(self._boxes[self._ids(names)].sum()),
            groups=groups,
            precision=estimate(precision, groups),
            recall=estimate(recall, groups),
            f1=estimate(f1, groups),
            map50=estimate(average[0], groups),
            map50_95=estimate(average.mean(0), groups),
        )

    def judges(self, name: str) -> bool:
        """Where nobody boxed the idle hands, calling one `no_gesture` is no mistake."""
        return name in self.shown or is_gesture(name)

    def groups_showing(self, names: Sequence[str]) -> int:
        return int(self._boxes[self._ids(names)].any(0).sum())

    def rates(self, threshold: float, names: Sequence[str]) -> tuple[Draws, Draws, Draws]:
        """Precision, recall and F1. Detecting nothing has a precision of 0."""
        counted = (self._found["score"] >= threshold) & self._found_among(names)
        found, right = (
            np.bincount(self._found_groups, chosen, self.groups) @ self._weights
            for chosen in (counted, counted & self._found["hits"][:, 0])
        )
        labelled = self._boxes[self._ids(names)].sum(0) @ self._weights
        silent = np.where(labelled > 0, 0, np.nan)
        precision = np.where(found > 0, ratio(right, found), silent)
        return precision, ratio(right, labelled), ratio(2 * right, found + labelled)

    def sweep(self, names: Sequence[str]) -> tuple[Draws, Draws, Draws]:
        """Precision, recall and F1 at each of `THRESHOLDS`, on the data as it is."""
        rows = self._found[self._found_among(names)]
        found, right = count_from(rows["score"]), count_from(rows["score"][rows["hits"][:, 0]])
        labelled = self._boxes[self._ids(names)].sum()
        return ratio(right, found), right / labelled, 2 * right / (found + labelled)

    def best_threshold(self) -> float:
        """Where the smoothed F1 is highest: amid a plateau, not at its edge."""
        f1 = self.sweep(self.classes)[2]
        return float(THRESHOLDS[gaussian_filter1d(f1, 4, mode="nearest").argmax()])

    def right_scores(self, threshold: float) -> list[list[float]]:
        """For each gesture, the scores of its right detections."""
        rows = self._found[self._found["hits"][:, 0] & (self._found["score"] >= threshold)]
        gestures = [name for name in self.shown if is_gesture(name)]
        return [rows["score"][rows["label"] == label].tolist() for label in self._ids(gestures)]

    def average_precision(self, names: Sequence[str]) -> Draws:
        """For each of `OVERLAPS`, the mean over those of the classes that a resample shows."""
        each = np.stack([self._averages[name] for name in names if name in self._averages])
        return ratio(np.nansum(each, 0), (~np.isnan(each)).sum(0))

    def precision_curve(self, name: str) -> Curve:
        """The points whose mean precision is the class's AP50."""
        label = self.classes.index(name)
        right = self._guesses["hits"][self._guesses["label"] == label, 0].cumsum()
        precision = np.append(_envelope(right / np.arange(1, len(right) + 1)), 0)
        reached = np.searchsorted(right / self._boxes[label].sum(), RECALLS)
        return list(zip(RECALLS.tolist(), precision[reached].tolist(), strict=True))

    @cached_property
    def _averages(self) -> dict[str, Draws]:
        averages = {}
        for name, label in zip(self.shown, self._ids(self.shown), strict=True):
            own = self._guesses["label"] == label
            hits, groups = self._guesses["hits"][own], self._guess_groups[own]
            pieces = 1 + int(hits.any(1).sum()) * self._weights.shape[1] // _MAX_CELLS
            averages[name] = np.hstack(
                [
                    _average_precision(hits, groups, self._boxes[label] @ weights, weights)
                    for weights in np.array_split(self._weights, pieces, 1)
                ]
            )
        return averages

    def _ids(self, names: Sequence[str]) -> list[int]:
        return [self.classes.index(name) for name in names]

    def _found_among(self, names: Sequence[str]) -> NDArray[np.bool_]:
        return np.isin(self._found["label"], self._ids(list(filter(self.judges, names))))


def count_from(scores: Draws) -> Draws:
    """How many scores reach each of `THRESHOLDS`."""
    return (len(scores) - np.searchsorted(np.sort(scores), THRESHOLDS)).astype(np.float64)


def _joined(tables: Sequence[Rows], groups: Numbers) -> tuple[Rows, Numbers]:
    """All rows with the surest first, and the group of each."""
    rows = np.concatenate(tables, dtype=tables[0].dtype)
    order = np.argsort(-rows["score"], kind="stable")
    return rows[order], np.repeat(groups, list(map(len, tables)))[order]


def _average_precision(
    hits: NDArray[np.bool_], groups: Numbers, labelled: Draws, weights: Draws
) -> Draws:
    """One class's AP at each of `OVERLAPS`. Only at a hit does the curve need a point."""
    points = np.flatnonzero(hits.any(1))
    next_point = np.searchsorted(points, np.arange(len(hits)))
    between = csr_array((np.ones(len(hits)), (next_point, groups)), (len(points) + 1, len(weights)))
    guessed = (between[:-1] @ weights).cumsum(0)
    averages = np.zeros((len(OVERLAPS), weights.shape[1]))
    for average, is_hit in zip(averages, hits[points].T, strict=True):
        right = weights[groups[points[is_hit]]].cumsum(0)
        precision = _envelope(right / np.maximum(guessed[is_hit], 1))
        passed = np.searchsorted(RECALLS, right / np.maximum(labelled, 1), "right")
        average[:] = (precision * np.diff(passed, axis=0, prepend=0)).sum(0) / len(RECALLS)
    return np.where(labelled > 0, averages, np.nan)


def _envelope(precision: Draws) -> Draws:
    """At each point, the best precision at that recall or a higher one."""
    return np.maximum.accumulate(precision[::-1], 0)[::-1]
