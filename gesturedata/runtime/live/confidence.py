"""The confidences that start a gesture and keep it going.

A model's threshold is chosen among known gestures, so it is low: idle hands pass it with ease.
How much higher a start can be set depends on the model, which validation tells.
"""

from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from gesturedata.runtime.detector import MIN_SCORE, Detector, threshold_for

_SURE_SHARE = 0.98
_FEWEST_SCORES = 20
_MARGIN = 0.95
_HIGHEST_START = 0.8
"""Validation images may be much easier than a new room."""


@runtime_checkable
class Calibrated(Protocol):
    @property
    def sure_score(self) -> float | None:
        """What `sure_score_of` gave on its validation images."""


def sure_score_of(right: Iterable[Sequence[float]]) -> float | None:
    """From each class's scores of right detections: one that 98% reach, and half of each class."""
    classes = [scores for scores in right if len(scores)]
    if sum(map(len, classes)) < _FEWEST_SCORES:
        return None
    overall = np.quantile(np.concatenate(classes), 1 - _SURE_SHARE)
    return round(float(min(overall, *map(np.median, classes))), 3)


def start_and_keep(detector: Detector, asked: float | None = None) -> tuple[float, float]:
    """`asked` replaces the score to start."""
    threshold = start = threshold_for(detector, None)
    if asked is not None:
        start = threshold_for(detector, asked)
    elif isinstance(detector, Calibrated) and detector.sure_score:
        start = max(threshold, min(_MARGIN * detector.sure_score, _HIGHEST_START))
    return start, max(min(threshold, start) / 2, MIN_SCORE)
