"""What every kind of model offers, and how its guesses become detections."""

from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np

from gesturedata.errors import UsageError
from gesturedata.media.images import Pixels
from gesturedata.records import Box

Boxes = tuple[Box, ...]

MIN_SCORE = 0.001
"""No guess below this is looked at."""
SAME_HAND_OVERLAP = 0.5


class Detector(Protocol):
    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def threshold(self) -> float:
        """The confidence from which a guess counts, as chosen on validation images."""

    def guess(self, pictures: Sequence[Pixels], min_score: float) -> list[Boxes]:
        """For each upright RGB picture, its scored boxes, the surest first.

        One hand may have a box for each class. A picture's boxes do not depend on the others.
        """


def detect(
    detector: Detector, pictures: Sequence[Pixels], threshold: float | None = None
) -> list[Boxes]:
    """For each upright RGB picture, one box for each hand, the surest first."""
    min_score = threshold_for(detector, threshold)
    return [one_for_each_hand(boxes) for boxes in detector.guess(pictures, min_score)]


def threshold_for(detector: Detector, asked: float | None) -> float:
    if asked is not None and not 0 <= asked <= 1:
        raise UsageError(f"the threshold must be from 0 to 1, not {asked}")
    return max(detector.threshold if asked is None else asked, MIN_SCORE)


def one_for_each_hand(guesses: Boxes) -> Boxes:
    """A hand shows one gesture: of boxes that overlap, whatever their class, keep the surest."""
    if len(guesses) < 2:
        return guesses
    places = np.array([box.xyxy for box in guesses])
    places[:, 2:] -= places[:, :2]
    kept = cv2.dnn.NMSBoxes(places.tolist(), list(map(score_of, guesses)), 0, SAME_HAND_OVERLAP)
    return tuple(guesses[index] for index in kept)


def score_of(box: Box) -> float:
    return box.score or 0.0
