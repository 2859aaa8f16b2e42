"""Hand shapes that nobody taught, made by adding fingers to a hand or taking some away.

Trained on its own gestures alone, a classifier looks only at what tells those apart, and takes a
hand with one more finger for the nearest. Against these it has to look at every finger.
"""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from gesturedata.media.images import Pixels
from gesturedata.runtime.hands import Floats
from gesturetrain.quick.skin import skin_of, stands_out

_PALM = np.array([0.5, 0.62])
"""Where the fingers fan out from, from 0 to 1 on a crop."""
_CHANGED_LEVELS = 25


def with_other_fingers(crop: Pixels, random: Generator) -> tuple[Pixels, float]:
    """The edited crop, and the share of its pixels that visibly changed."""
    if not stands_out(skin := skin_of(crop)):
        return crop, 0
    edit = _added if random.random() < 0.6 else _erased
    paint, weight = edit(crop, skin, random)
    weight = cv2.blur(weight.astype(np.float32), (3, 3))
    edited = cv2.blendLinear(paint, crop, weight, 1 - weight)
    return edited, float((cv2.absdiff(crop, edited).max(2) > _CHANGED_LEVELS).mean())


def _added(crop: Pixels, skin: Pixels, random: Generator) -> tuple[Pixels, Pixels]:
    """The hand's fingers once more, mirrored or turned about the palm."""
    side, is_mirrored = len(crop), random.random() < 0.5
    turn = (
        random.uniform(-25, 25) if is_mirrored else random.uniform(25, 60) * random.choice([-1, 1])
    )
    matrix = cv2.getRotationMatrix2D(tuple(_PALM * side), turn, random.uniform(0.85, 1.05))
    if is_mirrored:
        matrix = matrix @ np.array([[-1, 0, side], [0, 1, 0], [0, 0, 1]])
    angle, radius = _around_palm(side)
    fingers = cv2.warpAffine(skin * ((radius < 0.56) & (abs(angle) < 1.9)), matrix, (side, side))
    paint = cv2.warpAffine(crop, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return paint, fingers * (1 - skin)


def _erased(crop: Pixels, skin: Pixels, random: Generator) -> tuple[Pixels, Pixels]:
    """A wedge that holds fingers, painted over with the colours around the hand."""
    angle, radius = _around_palm(len(crop))
    ring = ((radius - 0.2) * 25).clip(0, 1) * (radius < 0.6)
    wedges = (
        ring * ((0.3 - abs(angle - at)) * 12).clip(0, 1) for at in random.uniform(-1.2, 1.2, 3)
    )
    hand = cv2.dilate(skin, np.ones((5, 5)))
    around = 1.0001 - hand
    paint = _smeared(crop * around[..., None]) / _smeared(around)[..., None]
    return paint.clip(0, 255).astype(np.uint8), max(wedges, key=lambda w: (w * skin).sum()) * hand


def _smeared(pixels: Pixels) -> Pixels:
    small = cv2.resize(pixels, (16, 16), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 1.2), pixels.shape[:2])


@cache
def _around_palm(side: int) -> tuple[Floats, Floats]:
    """Each pixel's angle from straight up, and its distance."""
    steps = np.linspace(0, 1, side)
    across, up = steps[None] - _PALM[0], _PALM[1] - steps[:, None]
    return np.arctan2(across, up).astype(np.float32), np.hypot(across, up).astype(np.float32)
