"""Following each hand from frame to frame, and steadying its position."""

import math
from itertools import count

from msgspec import Struct

from gesturedata.records import Box, Corners
from gesturedata.runtime.detector import Boxes, one_for_each_hand, score_of

Point = complex
"""Across and down, in heights of the picture, so that both directions have one unit."""

MAX_HANDS = 16
_NESTED_SHARE = 0.7
# How far from its expected place a hand is still itself, in hand sizes.
_NEAR, _NEAR_PER_SECOND, _NEAR_AT_MOST = 0.8, 8.0, 2.5
_OTHER_LABEL_COST = 0.25
_COASTING_SECONDS = 0.2
# The 1 euro filter of Casiez, Roussel and Vogel (2012), with speed in hand sizes a second.
_RESTING_HERTZ, _HERTZ_PER_SPEED, _SPEED_HERTZ = 1.0, 2.0, 2.0


class Sighting(Struct, frozen=True):
    box: Box
    centre: Point
    size: float
    """The side of a square with the box's area."""

    @classmethod
    def of(cls, box: Box, aspect: float) -> "Sighting":
        left, top, right, bottom = box.xyxy
        centre = complex((left + right) / 2 * aspect, (top + bottom) / 2)
        return cls(box, centre, math.sqrt(_area(box.xyxy) * aspect))


class Track:
    """One hand. `last` is its latest sighting, made at `seen`."""

    def __init__(self, number: int, time: float, sighting: Sighting) -> None:
        self.number, self.seen, self.last = number, time, sighting
        self.smooth, self.velocity = sighting.centre, 0j
        self.visible = True

    def cost(self, time: float, sighting: Sighting) -> float:
        """How unlike this hand the sighting is; infinite if it is too far away."""
        gap, last = time - self.seen, self.last
        expected = last.centre + self.velocity * min(gap, _COASTING_SECONDS)
        distance = abs(sighting.centre - expected) / max(last.size, sighting.size)
        if distance > min(_NEAR + _NEAR_PER_SECOND * gap, _NEAR_AT_MOST):
            return math.inf
        resized = abs(math.log(sighting.size / last.size))
        return distance + resized + _OTHER_LABEL_COST * (sighting.box.label != last.box.label)

    def follow(self, time: float, sighting: Sighting) -> None:
        """Smooth much while the hand rests, against jitter, and little while it moves."""
        if (gap := time - self.seen) > 0:
            velocity = (sighting.centre - self.last.centre) / gap
            self.velocity += _share(_SPEED_HERTZ, gap) * (velocity - self.velocity)
            hertz = _RESTING_HERTZ + _HERTZ_PER_SPEED * abs(self.velocity) / sighting.size
            self.smooth += _share(hertz, gap) * (sighting.centre - self.smooth)
        self.seen, self.last, self.visible = time, sighting, True


class Tracker:
    """Numbers hands from 1. A new one needs `min_score`; one unseen for `memory` s is dropped."""

    def __init__(self, min_score: float, memory: float) -> None:
        self.tracks: list[Track] = []
        self._min_score, self._memory = min_score, memory
        self._numbers = count(1)

    def update(self, time: float, guesses: Boxes, aspect: float) -> None:
        unclaimed = dict(enumerate(Sighting.of(box, aspect) for box in _hands_among(guesses)))
        for track in self.tracks:
            track.visible = False
        pairs = sorted(
            (track.cost(time, sighting), place, index)
            for place, track in enumerate(self.tracks)
            for index, sighting in unclaimed.items()
        )
        for cost, place, index in pairs:
            if cost < math.inf and index in unclaimed and not self.tracks[place].visible:
                self.tracks[place].follow(time, unclaimed.pop(index))
        self.tracks = [track for track in self.tracks if time - track.seen < self._memory]
        self.tracks += [
            Track(next(self._numbers), time, sighting)
            for sighting in unclaimed.values()
            if score_of(sighting.box) >= self._min_score
        ]


def _hands_among(guesses: Boxes) -> list[Box]:
    """A box within a surer one, or around it, is the same hand again."""
    hands: list[Box] = []
    for box in one_for_each_hand(guesses)[:MAX_HANDS]:
        if not any(_are_nested(box.xyxy, surer.xyxy) for surer in hands):
            hands.append(box)
    return hands


def _are_nested(a: Corners, b: Corners) -> bool:
    shared = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    return _area(shared) > _NESTED_SHARE * min(_area(a), _area(b))


def _area(corners: Corners) -> float:
    return max(corners[2] - corners[0], 0) * max(corners[3] - corners[1], 0)


def _share(hertz: float, seconds: float) -> float:
    """How far a low-pass filter goes towards a new value in this time."""
    return 1 - math.exp(-2 * math.pi * hertz * seconds)
