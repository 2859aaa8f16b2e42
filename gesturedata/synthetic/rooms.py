"""Rooms to stand in: a lit wall with furniture, pictures and books, and a fine grain."""

from functools import lru_cache

import cv2
import numpy as np

from gesturedata.media.images import Pixels


@lru_cache(maxsize=4)
def room_numbered(number: int, width: int, height: int) -> Pixels:
    """The same room at any size. The array is shared, and so read-only."""
    random = np.random.default_rng([2, number])
    room = np.empty((height, width, 3), np.uint8)
    room[:] = _muted(random, 110, 225)
    _block(room, (0, random.uniform(0.7, 0.92), 1, 1), _muted(random, 50, 170))
    for _ in range(random.integers(6, 11)):
        left, top = random.uniform(-0.1, 0.9, 2)
        place = (left, top, left + random.uniform(0.1, 0.35), top + random.uniform(0.12, 0.45))
        (_shelf, _picture, _blind)[random.integers(3)](room, place, random)
    light = np.ones((height, width), np.float32)
    for cells, depth in ((3, 0.12), (14, 0.035), (90, 0.025), (320, 0.02)):
        coarse = random.normal(0, depth, (cells, cells * 4 // 3)).astype(np.float32)
        light += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    lit = np.asarray(cv2.multiply(room, cv2.merge([light] * 3), dtype=cv2.CV_8U), np.uint8)
    lit.flags.writeable = False
    return lit


Place = tuple[float, float, float, float]


def _muted(random: np.random.Generator, darkest: float, lightest: float) -> list[float]:
    return list(random.uniform(darkest, lightest) + random.uniform(-28, 28, 3))


def _block(room: Pixels, place: Place, colour: list[float]) -> None:
    left, top, right, bottom = np.rint(np.array(place) * np.tile(room.shape[1::-1], 2)).astype(int)
    cv2.rectangle(room, (left, top), (right, bottom), colour, -1)


def _shelf(room: Pixels, place: Place, random: np.random.Generator) -> None:
    left, top, right, bottom = place
    _block(room, place, _muted(random, 30, 100))
    for floor in np.arange(top + 0.115, bottom, 0.125):
        for x in np.arange(left + 0.008, right - 0.02, 0.018):
            book = (x, floor - random.uniform(0.06, 0.105), x + random.uniform(0.01, 0.016), floor)
            _block(room, book, _muted(random, 50, 220))


def _picture(room: Pixels, place: Place, random: np.random.Generator) -> None:
    left, top, right, bottom = place
    _block(room, place, _muted(random, 30, 220))
    _block(
        room, (left + 0.012, top + 0.016, right - 0.012, bottom - 0.016), _muted(random, 80, 225)
    )
    for _ in range(3):
        corners = random.uniform((left + 0.02, top + 0.02), (right - 0.02, bottom - 0.02), (3, 2))
        triangle = np.rint(corners * room.shape[1::-1]).astype(np.int32)
        cv2.fillConvexPoly(room, triangle, _muted(random, 40, 220), cv2.LINE_AA)


def _blind(room: Pixels, place: Place, random: np.random.Generator) -> None:
    left, top, right, bottom = place
    _block(room, place, _muted(random, 170, 227))
    slat = _muted(random, 100, 190)
    for y in np.arange(top, bottom - 0.01, random.uniform(0.025, 0.06)):
        _block(room, (left, y, right, y + 0.01), slat)
