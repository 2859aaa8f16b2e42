"""Telling a crop's hand from its surroundings by colour, roughly."""

import cv2
import numpy as np

from gesturedata.media.images import Pixels

_SKIN_SPREAD = np.array([[45, 7, 8]])
"""In Lab. Skin varies much more in lightness than in colour."""
_MOST_SKIN = 0.5


def skin_of(crop: Pixels) -> Pixels:
    """From 0 to 1: how like this hand's own palm each pixel is, whatever its colour."""
    lab = cv2.cvtColor(cv2.blur(crop, (3, 3)), cv2.COLOR_RGB2LAB).astype(np.float32)
    top, bottom, left, right = (int(len(crop) * share) for share in (0.4, 0.7, 0.38, 0.62))
    palm = np.median(lab[top:bottom:2, left:right:2].reshape(-1, 3), 0)
    return np.asarray((2.2 - cv2.transform(np.square(lab - palm), 1 / _SKIN_SPREAD**2)).clip(0, 1))


def stands_out(skin: Pixels) -> bool:
    """False before a wall of the hand's own colour, where an edit would only change the wall."""
    return bool(skin.mean() < _MOST_SKIN)


def before_scenery(crop: Pixels, scenery: Pixels, strength: float) -> Pixels:
    """The crop with other things showing through all that is not the hand."""
    hand = cv2.blur(cv2.dilate(skin_of(crop), np.ones((3, 3))), (3, 3))
    weight = (strength * (1 - hand)).astype(np.float32)
    return cv2.blendLinear(scenery, crop, weight, 1 - weight)
