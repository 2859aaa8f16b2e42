"""Bringing a picture to another's framing and exposure."""

import math
from functools import cached_property

import cv2
import numpy as np
from cv2.typing import MatLike
from msgspec import Struct

from gesturedata.media.sketch import Sketch, halve, resize, smooth

MAX_SHAKE = 0.02
"""A view that moved further than this share of its longer side is a new view."""
BLACK, WHITE = 4, 248
"""Past these levels a pixel is clipped, and its true level is unknown."""
_MAX_GAIN, _MAX_BRIGHTENING = 1.6, 64
_TRACKING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


class Aligned(Struct, frozen=True):
    grey: MatLike
    red: MatLike
    unexposed: MatLike
    """`grey` at its own levels, which tell where it is clipped."""
    moved: float = 0
    """How far any pixel was moved. So much of the edge shows nothing real."""


class Aligner:
    """Holds one picture, and fits others to it."""

    def __init__(self, sketch: Sketch) -> None:
        grey, red = smooth(sketch.grey), smooth(sketch.red)
        self.own = Aligned(grey, red, grey)
        self._half = halve(grey)
        self._unclipped = _unclipped(self._half)
        self._red_mean = cv2.mean(red)[0]

    def fit(self, sketch: Sketch) -> Aligned:
        grey, red = (smooth(resize(p, self.own.grey.shape)) for p in (sketch.grey, sketch.red))
        half = halve(grey)
        gain, offset = self._exposure_of(half)
        motion, moved = self._shake_of(_expose(half, gain, offset))
        if moved > 0.25:
            grey, red = _warp(grey, motion), _warp(red, motion)
        red = _expose(red, gain, self._red_mean - gain * cv2.mean(red)[0])
        return Aligned(_expose(grey, gain, offset), red, grey, moved)

    def _exposure_of(self, half: MatLike) -> tuple[float, float]:
        """The gain and offset that give a picture this one's levels."""
        both = cv2.min(self._unclipped, _unclipped(half))
        (mean, spread), (other_mean, other_spread) = (
            [figure.item() for figure in cv2.meanStdDev(plane, mask=both)]
            for plane in (self._half, half)
        )
        gain = (spread + 1) / (other_spread + 1)
        if max(gain, 1 / gain) > _MAX_GAIN or abs(mean - other_mean) > _MAX_BRIGHTENING:
            return 1, 0
        return gain, mean - gain * other_mean

    @cached_property
    def _corners(self) -> MatLike | None:
        # Spread over the picture, so that the room outvotes the hand.
        return cv2.goodFeaturesToTrack(self._half, 32, 0.003, max(self._half.shape) / 12)

    def _shake_of(self, half: MatLike) -> tuple[MatLike, float]:
        """The camera's motion as an affine matrix, and how far it moves any pixel."""
        still = np.eye(2, 3), 0.0
        if self._corners is None:
            return still
        found, status, _ = cv2.calcOpticalFlowPyrLK(
            self._half, half, self._corners, self._corners.copy(), None, None, (8, 8), 1, _TRACKING
        )
        tracked = status.ravel() == 1
        if tracked.sum() < 3:
            return still
        motion, _ = cv2.estimateAffinePartial2D(
            2 * self._corners[tracked], 2 * found[tracked], ransacReprojThreshold=0.8, maxIters=100
        )
        if motion is None:
            return still
        height, width = self.own.grey.shape
        (a, b, dx), (c, d, dy) = motion.tolist()
        moved = max(
            math.hypot((a - 1) * x + b * y + dx, c * x + (d - 1) * y + dy)
            for x in (0, width)
            for y in (0, height)
        )
        return (motion, moved) if moved <= max(MAX_SHAKE * max(height, width), 5) else still


def _unclipped(plane: MatLike) -> MatLike:
    return cv2.inRange(plane, np.array(BLACK + 1), np.array(WHITE))


def _expose(plane: MatLike, gain: float, offset: float) -> MatLike:
    return cv2.addWeighted(plane, gain, plane, 0, offset)


def _warp(plane: MatLike, motion: MatLike) -> MatLike:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, motion, plane.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
