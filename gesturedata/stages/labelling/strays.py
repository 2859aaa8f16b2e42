"""Noticing a second hand that no track has, as a moving patch of the first one's colour."""

from collections.abc import Sequence

import cv2
import numpy as np

from gesturedata.media.images import Pixels
from gesturedata.records import Corners
from gesturedata.stages.labelling.following import Film, Skin
from gesturedata.stages.labelling.spots import Shot, Spot, clipped, middle_of

_SCORE = 0.4
_AREAS = 0.25, 1.5  # As shares of the known hand's box.
_MOST_FRAMES = 0.5  # What is there more often is an arm or a face that sways.


def add_strays(shots: Sequence[Shot], tracked: list[list[Spot]], film: Film, skin: Skin) -> None:
    """Each gets a doubtful box, so that its frame does not train with a hand as background."""
    strays = {
        place: corners
        for place, spots in enumerate(tracked)
        if len(spots) == 1 and not spots[0].given and shots[place].drawn is None
        if (corners := _stray_beside(spots[0].xyxy, skin.of(film.small(place)), skin.fixed))
    }
    if len(strays) <= _MOST_FRAMES * sum(map(bool, tracked)):
        for place, corners in strays.items():
            tracked[place].append(Spot(corners, _SCORE, track=-1))


def _stray_beside(hand: Corners, colour: Pixels, fixed: Pixels) -> Corners | None:
    is_skin = (cv2.blur(colour, (3, 3)) >= 0.5).astype(np.uint8)
    count, patches, statistics, _ = cv2.connectedComponentsWithStats(is_skin)
    size = np.array(colour.shape[::-1] * 2)
    left, top, right, bottom = (size * hand).round().astype(int)
    own = np.unique(patches[top:bottom, left:right])
    fixed_areas = np.bincount(patches.ravel(), fixed.ravel(), count)
    for patch in np.argsort(-statistics[:, cv2.CC_STAT_AREA]):
        x, y, width, height, area = statistics[patch]
        if patch and _AREAS[0] <= area / max((right - left) * (bottom - top), 1) <= _AREAS[1]:
            corners = clipped((x, y, x + width, y + height) / size)
            is_not_higher = middle_of(corners)[1] >= hand[1]
            if is_not_higher and patch not in own and fixed_areas[patch] < 0.3 * area:
                return corners
    return None
