"""Finding a known hand in the next frame by its pattern and colour, where the detector cannot."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np
from msgspec import Struct

from gesturedata.errors import BadInput, Problem
from gesturedata.media.images import Pixels
from gesturedata.records import Corners
from gesturedata.stages.labelling.finders import read_picture
from gesturedata.stages.labelling.spots import middle_of

_FRAME_SIDE = 640
_PATCH_SIDE = 28
_BINS, _RANGES = [6, 48, 48], [0, 256] * 3  # Brightness counts for little.
_SAMPLES = 12
_GROWTHS = 1, 0.93, 1.075


class Film:
    """A clip's frames in YCrCb, read when they are needed."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self.frame = lru_cache(maxsize=96)(self._read)

    def _read(self, place: int) -> Pixels:
        picture = read_picture(self._paths[place], _FRAME_SIDE)
        if isinstance(picture, Problem):
            raise BadInput(picture.cause, picture.path)
        return cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb)

    def samples(self) -> list[Pixels]:
        places = np.unique(np.linspace(0, len(self._paths) - 1, _SAMPLES).round().astype(int))
        return [cv2.resize(self.frame(place), (160, 120)) for place in places.tolist()]


class Match(Struct, frozen=True):
    xyxy: Corners
    likeness: float
    """Of its pattern to that of the hand where it was last known for certain, up to 1."""


class Pattern:
    """A hand in one frame."""

    def __init__(self, film: Film, place: int, corners: Corners) -> None:
        self.film, self.place, self.corners = film, place, corners

    @cached_property
    def size(self) -> tuple[int, int]:
        """Of the patch, in pixels."""
        left, top, right, bottom = self.corners
        height, width = self.film.frame(self.place).shape[:2]
        shape = np.clip((right - left) * width / ((bottom - top) * height), 1 / 9, 9) ** 0.5
        return round(_PATCH_SIDE * shape), round(_PATCH_SIDE / shape)

    @cached_property
    def patch(self) -> Pixels:
        return _cut(self.film.frame(self.place), self.corners, self.size)

    @cached_property
    def colours(self) -> Pixels:
        """For each colour, how much it speaks for the hand and against the rest of the frame."""
        width, height = self.size
        inner = self.patch[height // 4 : -height // 4, width // 4 : -width // 4]
        hand, frame = (
            cv2.calcHist([it], [0, 1, 2], None, _BINS, _RANGES) / (it.size / 3)
            for it in (inner, self.film.frame(self.place)[::4, ::4])
        )
        hand = hand + (np.roll(hand, 1, 0) + np.roll(hand, -1, 0)) / 2
        return np.asarray(hand / (hand + 3 * frame + 1e-3), np.float32)

    @cached_property
    def elsewhere(self) -> Pixels:
        """Where the frame has the hand's colour nearly all the time, as a face does."""
        usual = np.quantile([self.coloured(frame) for frame in self.film.samples()], 0.25, axis=0)
        return cv2.dilate(usual.astype(np.float32), np.ones((3, 3), np.uint8))

    def coloured(self, pixels: Pixels) -> Pixels:
        bins = pixels.astype(np.intp) * _BINS >> 8
        return np.asarray(self.colours[bins[..., 0], bins[..., 1], bins[..., 2]])


def follow(known: Pattern, last: Pattern, place: int, reach: float) -> Match | None:
    """The hand in frame `place`, within `reach` sides of where it `last` was."""
    frame, (width, height) = known.film.frame(place), known.size
    margin = round(reach * _PATCH_SIDE)

    def around(pixels: Pixels, corners: Corners) -> Pixels:
        return _cut(pixels, corners, known.size, margin)

    region = around(frame, last.corners)
    steps = np.arange(-margin, margin + 1) / margin
    nearness = -0.15 * (steps[:, None] ** 2 + steps**2)
    same = _correlation(region, known.patch)
    if same.max() >= 0.75:
        y, x = np.unravel_index((same + nearness).argmax(), same.shape)
    else:
        # The hand is blurred or has changed its shape. Its colour and its last pattern lead on.
        recent = _correlation(region, _cut(known.film.frame(last.place), last.corners, known.size))
        colour = known.coloured(region) * (1 - around(known.elsewhere, last.corners))
        filled = cv2.blur(colour, (width * 3 // 4, height * 3 // 4))
        filled = filled[height // 2 :, width // 2 :][: len(steps), : len(steps)]
        filled = filled / max(known.coloured(known.patch).mean(), 0.1)
        y, x = np.unravel_index((recent + filled.clip(0, 1) + nearness).argmax(), same.shape)
        if recent[y, x] < 0.45 or (filled[y, x] < 0.45 and same[y, x] < 0.6):
            return None
    left, top, right, bottom = last.corners
    shift = (x - margin) * (right - left) / width, (y - margin) * (bottom - top) / height
    moved = np.add(last.corners, shift * 2)
    matches = [_match(known, frame, moved, growth) for growth in _GROWTHS]
    best = max(matches, key=lambda match: match.likeness - 0.02 * (match is not matches[0]))
    best = best if best.likeness >= 0.75 else matches[0]
    return best if all(0.01 < it < 0.99 for it in middle_of(best.xyxy)) else None


def _match(known: Pattern, frame: Pixels, corners: Pixels, growth: float) -> Match:
    middle = np.tile((corners[:2] + corners[2:]) / 2, 2)
    left, top, right, bottom = (middle + (corners - middle) * growth).tolist()
    xyxy = left, top, right, bottom
    return Match(xyxy, float(_correlation(_cut(frame, xyxy, known.size), known.patch)[0, 0]))


def _correlation(region: Pixels, patch: Pixels) -> Pixels:
    """A flat patch would match everything, and so matches nothing."""
    found = cv2.matchTemplate(region, patch, cv2.TM_CCOEFF_NORMED)
    return found if patch.std((0, 1)).max() > 1 else np.zeros_like(found)


def _cut(pixels: Pixels, corners: Corners, size: tuple[int, int], margin: int = 0) -> Pixels:
    """The box at `size`, with `margin` pixels around it. It may reach past the picture's edge."""
    height, width = pixels.shape[:2]
    left, top, right, bottom = np.multiply(corners, (width, height) * 2)
    across, down = (right - left) / size[0], (bottom - top) / size[1]
    start = left + (0.5 - margin) * across - 0.5, top + (0.5 - margin) * down - 0.5
    shrink = max(round(min(across, down)), 1) | 1
    return cv2.warpAffine(
        cv2.blur(pixels, (shrink, shrink)) if shrink > 1 else pixels,
        np.array([[across, 0, start[0]], [0, down, start[1]]]),
        (size[0] + 2 * margin, size[1] + 2 * margin),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
