"""Local change between two pictures: what tells a new hand shape from a second shot of the same.

Camera shake and exposure are taken out first. A pixel then counts only by how far it lies outside
the range of its counterpart's neighbours. So noise, blur and a tremor of one pixel count as
nothing, while a finger that only one picture has counts in full.
"""

from functools import cached_property

import cv2
import numpy as np

from gesturedata.media.alignment import BLACK, WHITE, Aligner, Shake, expose
from gesturedata.media.images import Pixels
from gesturedata.media.sketch import Sketch, resize, smooth

_RIM = 3  # Pixels at the edge, where cropping and shifting leave their marks.
NEIGHBOURS = np.ones((3, 3), np.uint8)
_EDGE_SLACK = 0.15  # Blur and compression overshoot at an edge, by this share of its height.
_SPOT, _SURROUNDINGS, _MAX_TONE_CHANGE = (2, 2), (21, 21), 16
_COLOUR_WEIGHT, _FULL_COLOUR_SIDE = 1.5, 480
_USUAL_CONTRAST, _LEAST_CONTRAST = 40, 15


class _Plane:
    """One channel of one picture, whose true levels lie between `lower` and `upper`."""

    def __init__(self, lower: Pixels, upper: Pixels) -> None:
        self._lower, self._upper = lower, upper
        low, high = cv2.erode(lower, NEIGHBOURS), cv2.dilate(upper, NEIGHBOURS)
        slack = cv2.convertScaleAbs(cv2.subtract(high, low), alpha=_EDGE_SLACK)
        self._floor, self._ceiling = cv2.subtract(low, slack), cv2.add(high, slack)

    def excess(self, other: "_Plane") -> Pixels:
        return cv2.max(self._outside(other), other._outside(self))

    def _outside(self, other: "_Plane") -> Pixels:
        above = cv2.subtract(self._lower, other._ceiling)
        return cv2.max(above, cv2.subtract(other._floor, self._upper))


class _Colour:
    """One colour channel of a reference. It is prepared only if brightness leaves a doubt."""

    def __init__(self, levels: Pixels) -> None:
        self._levels = levels

    @cached_property
    def _prepared(self) -> tuple[_Plane, float]:
        levels = smooth(self._levels)
        return _Plane(levels, levels), cv2.mean(levels)[0]

    def excess(self, other: Pixels, shake: Shake, gain: float) -> Pixels:
        plane, mean = self._prepared
        other = shake.undone(smooth(resize(other, self._levels.shape)))
        other = expose(other, gain, mean - gain * cv2.mean(other)[0])
        return _inside(plane.excess(_Plane(other, other)), shake)


class Reference:
    """A picture made ready to be compared with many others."""

    def __init__(self, sketch: Sketch) -> None:
        grey = smooth(sketch.grey)
        self._aligner, self._shape, self._grey = Aligner(grey), grey.shape, _Plane(grey, grey)
        self._red, self._blue = _Colour(sketch.red), _Colour(sketch.blue)
        # In a dim or flat picture a finger stands out by fewer levels.
        contrast = cv2.meanStdDev(grey)[1].item()
        self._grey_weight = _USUAL_CONTRAST / min(max(contrast, _LEAST_CONTRAST), _USUAL_CONTRAST)
        # Files store colour at half size, so a small picture's is coarse.
        self._red_weight = _COLOUR_WEIGHT * min(sketch.short_side / _FULL_COLOUR_SIDE, 1)

    def change_to(self, sketch: Sketch, limit: float | None = None) -> float:
        """The largest local change, in grey levels. Copies give under 10, a new finger over 20.

        With a `limit`, the work stops as soon as it is clear on which side of it the answer lies.
        """
        grey = smooth(resize(sketch.grey, self._shape))
        shake, gain, offset = self._aligner.fit(grey)
        grey = shake.undone(grey)
        exposed = expose(grey, gain, offset)
        lower = cv2.min(exposed, cv2.threshold(grey, BLACK, 255, cv2.THRESH_BINARY)[1])
        upper = cv2.max(exposed, cv2.threshold(grey, WHITE, 255, cv2.THRESH_BINARY)[1])
        grey = _inside(self._grey.excess(_Plane(lower, upper)), shake)
        if limit is not None and grey.max() > limit + _MAX_TONE_CHANGE:
            at_least = float(cv2.blur(grey, _SPOT).max()) - _MAX_TONE_CHANGE
            if at_least > limit:
                return at_least
        red = self._red.excess(sketch.red, shake, gain)
        fine = cv2.addWeighted(grey, self._grey_weight, red, self._red_weight, 0)
        coarse = self._blue.excess(sketch.blue, shake.halved(), gain)
        return max(_peak(fine, limit), _peak(coarse, limit))

    def matches(self, sketch: Sketch, max_change: float) -> bool:
        return self.change_to(sketch, max_change) <= max_change


def change_between(first: Sketch, second: Sketch) -> float:
    """`Reference.change_to`, at the detail of the smaller picture."""
    smaller, larger = sorted((first, second), key=lambda sketch: sketch.short_side)
    return Reference(smaller).change_to(larger)


def _inside(plane: Pixels, shake: Shake) -> Pixels:
    rim = _RIM + round(shake.reach)
    return plane[rim:-rim, rim:-rim] if min(plane.shape) > 4 * rim else plane


def _peak(excess: Pixels, limit: float | None) -> float:
    """The highest spot, less a faint part that its surroundings share: that is light or tone."""
    if limit is not None and (at_most := float(excess.max())) <= limit:
        return at_most
    usual = cv2.convertScaleAbs(cv2.blur(excess, _SURROUNDINGS), alpha=3)
    tone = cv2.threshold(usual, _MAX_TONE_CHANGE, 0, cv2.THRESH_TRUNC)[1]
    return float(cv2.subtract(cv2.blur(excess, _SPOT), tone).max())
