"""Bringing a picture to another's framing and exposure."""

from functools import cached_property

import cv2
import numpy as np
from cv2.typing import MatLike
from msgspec import Struct

from gesturedata.media.images import Pixels
from gesturedata.media.sketch import halve

MAX_SHAKE = 0.02
"""A view that moved further than this share of its longer side is a new view."""
BLACK, WHITE = 4, 248
"""Past these levels a pixel is clipped, and its true level is unknown."""
_LEAST_MAX_SHAKE = 5  # Pixels, for very small pictures.
_NEGLIGIBLE = 0.4  # Pixels.
_MAX_GAIN, _MAX_BRIGHTENING = 1.6, 64
_TRACKING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


class Shake(Struct, frozen=True):
    """How the camera moved between two pictures."""

    shift: tuple[float, float] = (0, 0)
    """Of the middle of the picture."""
    turning: MatLike | None = None
    """The whole motion as an affine matrix, where a shift alone does not come near it."""
    reach: float = 0
    """How far any pixel moved. So much of the edge shows nothing real once it is undone."""

    def halved(self) -> "Shake":
        """The same shake in a picture of half the size."""
        turning = None if self.turning is None else np.multiply(self.turning, [1, 1, 0.5])
        return Shake((self.shift[0] / 2, self.shift[1] / 2), turning, self.reach / 2)

    def undone(self, plane: Pixels) -> Pixels:
        height, width = plane.shape
        if self.turning is not None:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(
                plane, self.turning, (width, height), None, flags, cv2.BORDER_REPLICATE
            )
        if self.reach <= _NEGLIGIBLE:
            return plane
        middle = (width - 1) / 2 + self.shift[0], (height - 1) / 2 + self.shift[1]
        return cv2.getRectSubPix(plane, (width, height), middle)  # A seventh of a warp's time.


class Aligner:
    """Holds one grey picture, and measures how others of its size differ from it as a whole."""

    def __init__(self, grey: Pixels) -> None:
        self._height, self._width = grey.shape
        self._half = halve(grey)
        self._unclipped = _unclipped(self._half)

    def fit(self, grey: Pixels) -> tuple[Shake, float, float]:
        """The shake to undo, and the gain and offset that give `grey` this picture's levels."""
        half = halve(grey)
        gain, offset = self._exposure_of(half)
        return self._shake_of(expose(half, gain, offset)), gain, offset

    def _exposure_of(self, half: Pixels) -> tuple[float, float]:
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

    def _shake_of(self, half: Pixels) -> Shake:
        if self._corners is None:
            return Shake()
        found, status, _ = cv2.calcOpticalFlowPyrLK(
            self._half, half, self._corners, self._corners.copy(), None, None, (8, 8), 1, _TRACKING
        )
        tracked = status.ravel() == 1
        if tracked.sum() < 3:
            return Shake()
        motion, _ = cv2.estimateAffinePartial2D(
            2 * self._corners[tracked], 2 * found[tracked], ransacReprojThreshold=0.8, maxIters=100
        )
        if motion is None:
            return Shake()
        # As complex numbers, a point z moves by twist * z + origin.
        (a, _, dx), (b, _, dy) = motion.tolist()
        twist, middle = complex(a - 1, b), complex(self._width, self._height) / 2
        shift, turn = twist * middle + complex(dx, dy), abs(twist * middle)
        reach = abs(shift) + turn
        if not reach <= max(MAX_SHAKE * max(self._width, self._height), _LEAST_MAX_SHAKE):
            return Shake()
        return Shake((shift.real, shift.imag), motion if turn > _NEGLIGIBLE else None, reach)


def expose(plane: Pixels, gain: float, offset: float) -> Pixels:
    return cv2.addWeighted(plane, gain, plane, 0, offset)


def _unclipped(plane: Pixels) -> Pixels:
    return cv2.inRange(plane, np.array(BLACK + 1), np.array(WHITE))
