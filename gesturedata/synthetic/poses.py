"""Named hand poses, as joint settings that can be blended."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _pose(raised: str, spread: float = 1, roll: float = 0) -> Floats:
    """Five curls from thumb to little finger (0 straight, 1 closed), the spread, and the roll.

    `raised` holds the initials of the straight fingers. The roll is in degrees, clockwise.
    """
    return np.array([*(finger not in raised for finger in "timrl"), spread, roll], dtype=float)


POSES: dict[str, Floats] = {
    "fist": _pose(""),
    "one": _pose("i"),
    "two": _pose("im", spread=1.3),
    "three": _pose("imr"),
    "four": _pose("imrl"),
    "palm": _pose("timrl"),
    "stop": _pose("timrl", spread=0),
    "like": _pose("t", spread=1.7, roll=68),
    "call": _pose("tl", spread=1.5, roll=25),
    "rock": _pose("il"),
    "point_left": _pose("i", roll=-75),
    "point_right": _pose("i", roll=75),
}


def ease(share: float) -> float:
    """From 0 to 1, starting and ending at rest."""
    share = min(max(share, 0), 1)
    return share * share * (3 - 2 * share)


def between(start: Floats, end: Floats, share: float) -> Floats:
    return start + (end - start) * ease(share)
