"""What the parts of `label` pass to each other."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from gesturedata.records import Box, Corners, overlap
from gesturedata.runtime.hand_search import Hand
from gesturedata.runtime.hands import Floats

SURE = 0.6
"""The score from which a hand is beyond doubt."""

_LOOK_SIZE = 256


class Spot(Hand, frozen=True, array_like=True, gc=False):
    """A hand in a clip."""

    track: int = 0
    """The same for one hand from frame to frame."""
    given: str | None = None
    """The class of a person's box, here or in a frame where the hand looks the same."""
    shape: bytes = b""
    """The directions of its edges. Within one clip, they tell poses apart better than `look`."""


class Shot(Struct, frozen=True, gc=False):
    """A photo or a frame."""

    id: str
    path: str
    aspect: float
    """Width over height."""
    time: float
    gesture: str | None
    hands: tuple[Hand, ...]
    drawn: tuple[Box, ...] | None
    """What a person says it shows."""
    is_open: bool
    """Whether this run may set its boxes."""

    def side_of(self, corners: Corners) -> float:
        """That of a square of the same area, in picture heights."""
        left, top, right, bottom = corners
        return math.sqrt((right - left) * self.aspect * (bottom - top))

    def distance(self, first: Corners, second: Corners) -> float:
        """Between the middles, in the first one's sides."""
        (x, y), (u, v) = middle_of(first), middle_of(second)
        return math.hypot((x - u) * self.aspect, y - v) / self.side_of(first)

    def drop(self, upper: Corners, lower: Corners) -> float:
        """How far the second lies below the first, in the first one's sides."""
        return (middle_of(lower)[1] - middle_of(upper)[1]) / self.side_of(upper)

    def touch(self, first: Corners, second: Corners) -> bool:
        across = max(first[0], second[0]) - min(first[2], second[2])
        down = max(first[1], second[1]) - min(first[3], second[3])
        return max(across * self.aspect, down) < 0.15 * self.side_of(first)


def middle_of(corners: Corners) -> tuple[float, float]:
    return (corners[0] + corners[2]) / 2, (corners[1] + corners[3]) / 2


def clipped(corners: Iterable[float]) -> Corners:
    """The part within the picture of a box whose middle is."""
    left, top, right, bottom = (round(limited(it, 0, 1), 6) for it in corners)
    return left, top, right, bottom


def looks_of(hands: Sequence[Hand]) -> Floats:
    """Rows whose products are likenesses up to 1. A hand with no look is like nothing."""
    joined = b"".join(hand.look or bytes(_LOOK_SIZE) for hand in hands)
    looks = np.frombuffer(joined, np.uint8).reshape(-1, _LOOK_SIZE).astype(np.float32)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True).clip(1)
    return looks


def drawn_spots(shot: Shot) -> list[Spot]:
    """A person's boxes, each with the look of the hand that was found there."""
    return [
        Spot(box.xyxy, 1, next(_looks_at(shot, box.xyxy), b""), given=box.label)
        for box in shot.drawn or ()
    ]


def _looks_at(shot: Shot, corners: Corners) -> Iterator[bytes]:
    return (hand.look for hand in shot.hands if overlap(hand.xyxy, corners) >= 0.4)


def limited(value: float, low: float, high: float) -> float:
    return min(max(float(value), low), high)
