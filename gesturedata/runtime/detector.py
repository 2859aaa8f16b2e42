"""What every kind of model offers, and how its guesses become detections."""

from collections.abc import Sequence
from os import PathLike
from typing import Protocol, overload

import cv2
import numpy as np
from msgspec import Struct

from gesturedata.errors import UsageError
from gesturedata.media.images import Pixels
from gesturedata.records import Box

Boxes = tuple[Box, ...]

MIN_SCORE = 0.001
"""No guess below this is looked at."""
SAME_HAND_OVERLAP = 0.5


class Size(Struct, frozen=True, kw_only=True):
    parameters: int
    megabytes: float
    """Of the weights on disk."""
    gflops: float
    imgsz: int
    """The side of the square picture that `gflops` is for."""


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


@overload
def detect(
    detector: Detector, pictures: Pixels, threshold: float | None = None, *, bgr: bool = False
) -> Boxes: ...


@overload
def detect(
    detector: Detector,
    pictures: Sequence[Pixels],
    threshold: float | None = None,
    *,
    bgr: bool = False,
) -> list[Boxes]: ...


def detect(
    detector: Detector,
    pictures: Pixels | Sequence[Pixels],
    threshold: float | None = None,
    *,
    bgr: bool = False,
) -> Boxes | list[Boxes]:
    """One box for each hand in a picture, the surest first. For a list of pictures, a list.

    A picture is upright, height x width x 3, uint8 and RGB. OpenCV reads files and cameras as
    BGR, which looks the same to this function and detects worse: pass `bgr=True` for those.
    """
    min_score = threshold_for(detector, threshold)
    is_many = isinstance(pictures, Sequence) and not isinstance(pictures, str | bytes)
    checked = [_checked(picture) for picture in (pictures if is_many else [pictures])]
    if bgr:
        checked = [cv2.cvtColor(picture, cv2.COLOR_BGR2RGB) for picture in checked]
    found = [one_for_each_hand(boxes) for boxes in detector.guess(checked, min_score)]
    return found if is_many else found[0]


def _checked(picture: object) -> Pixels:
    """A network would take most of these, and give wrong boxes without a word."""
    if picture is None:
        fault = "None, which OpenCV gives for a file or a camera that it cannot read"
    elif isinstance(picture, str | PathLike):
        fault = "a path; `predict` reads files"
    elif not isinstance(picture, np.ndarray):
        fault = f"a {type(picture).__name__}"
    elif picture.ndim == 4:
        fault = f"a batch of shape {picture.shape}; pass `list(batch)`"
    elif picture.shape[2:] != (3,) or not picture.size:
        fault = f"an array of shape {picture.shape}"
    elif picture.dtype != np.uint8:
        fault = f"an array of {picture.dtype}"
    else:
        return picture
    raise UsageError(f"a picture must be a NumPy array of height x width x 3 uint8, not {fault}")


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
