"""Local change between two pictures: what tells a new hand shape from a second shot of the same.

Camera shake and exposure are taken out first. A pixel then counts only by how far it lies outside
the range of its counterpart's neighbours. So noise, blur and a tremor of one pixel count as
nothing, while a finger that only one picture has counts in full.
"""

import cv2
import numpy as np
from cv2.typing import MatLike

from gesturedata.media.alignment import BLACK, WHITE, Aligner
from gesturedata.media.sketch import Sketch

_RIM = 3  # Pixels at the edge, where cropping and shifting leave their marks.
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_EDGE_SLACK = 0.3  # Blur and compression overshoot at an edge, by this share of its height.
_SURROUNDINGS, _MAX_TONE_CHANGE = (21, 21), 16
_COLOUR_WEIGHT, _FULL_COLOUR_SIDE = 1.5, 480
_USUAL_CONTRAST, _LEAST_CONTRAST = 40, 15


class _Plane:
    """One channel of one picture, whose true levels lie between `lower` and `upper`."""

    def __init__(self, lower: MatLike, upper: MatLike) -> None:
        self._lower, self._upper = lower, upper
        low, high = cv2.erode(lower, _NEIGHBOURS), cv2.dilate(upper, _NEIGHBOURS)
        slack = cv2.convertScaleAbs(cv2.subtract(high, low), alpha=_EDGE_SLACK)
        self._floor, self._ceiling = cv2.subtract(low, slack), cv2.add(high, slack)

    def excess(self, other: "_Plane") -> MatLike:
        return cv2.max(self._outside(other), other._outside(self))

    def _outside(self, other: "_Plane") -> MatLike:
        above = cv2.subtract(self._lower, other._ceiling)
        return cv2.max(above, cv2.subtract(other._floor, self._upper))


class Reference:
    """A picture made ready to be compared with many others."""

    def __init__(self, sketch: Sketch) -> None:
        self._aligner = Aligner(sketch)
        grey, red = self._aligner.own.grey, self._aligner.own.red
        self._grey, self._red = _Plane(grey, grey), _Plane(red, red)
        # In a dim or flat picture a finger stands out by fewer levels.
        contrast = cv2.meanStdDev(grey)[1].item()
        self._grey_weight = _USUAL_CONTRAST / min(max(contrast, _LEAST_CONTRAST), _USUAL_CONTRAST)
        # Files store colour at half size, so a small picture's is coarse.
        self._red_weight = _COLOUR_WEIGHT * min(sketch.short_side / _FULL_COLOUR_SIDE, 1)

    def change_to(self, sketch: Sketch) -> float:
        """The largest local change, in grey levels. Copies give under 10, a new finger over 20."""
        other = self._aligner.fit(sketch)
        lower, upper = (
            limit(other.grey, cv2.threshold(other.unexposed, level, 255, cv2.THRESH_BINARY)[1])
            for limit, level in ((cv2.min, BLACK), (cv2.max, WHITE))
        )
        grey = self._grey.excess(_Plane(lower, upper))
        red = self._red.excess(_Plane(other.red, other.red))
        excess = cv2.addWeighted(grey, self._grey_weight, red, self._red_weight, 0)
        rim = _RIM + round(other.moved)
        return _peak(excess[rim:-rim, rim:-rim] if min(excess.shape) > 4 * rim else excess)


def change_between(first: Sketch, second: Sketch) -> float:
    """`Reference.change_to`, at the detail of the smaller picture."""
    smaller, larger = sorted((first, second), key=lambda sketch: sketch.short_side)
    return Reference(smaller).change_to(larger)


def _peak(excess: MatLike) -> float:
    """The highest spot, less a faint part that its surroundings share: that is light or tone."""
    usual = cv2.convertScaleAbs(cv2.blur(excess, _SURROUNDINGS), alpha=3)
    tone = cv2.threshold(usual, _MAX_TONE_CHANGE, 0, cv2.THRESH_TRUNC)[1]
    return float(cv2.subtract(cv2.blur(excess, (2, 2)), tone).max())
