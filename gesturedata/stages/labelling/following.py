"""Finding a known hand in the next frame by its pattern and colour, where the detector cannot."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import cv2
import numpy as np
from msgspec import Struct

from gesturedata.errors import BadInput, Problem
from gesturedata.media.images import Pixels
from gesturedata.records import Corners
from gesturedata.stages.labelling.pictures import read_picture
from gesturedata.stages.labelling.spots import Shot, middle_of

SAME_PATTERN = 0.8

_FRAME_SIDE = 640
_PATCH_SIDE = 28
_BINS, _RANGES = [6, 48, 48], [0, 256] * 3  # Brightness counts for little.
_SAMPLES = 12
_GRADIENTS = cv2.HOGDescriptor((48, 48), (24, 24), (12, 12), (12, 12), 8)
_LOST_SECONDS, _LOST_FRAMES = 0.35, 2
_GROWTHS = 0.94, 1.064


class Film:
    """A clip's frames in YCrCb, read when they are needed."""

    def __init__(self, shots: Sequence[Shot]) -> None:
        self._shots = shots
        self.frame = lru_cache(maxsize=96)(lambda place: _read(shots[place].path))

    def small(self, place: int) -> Pixels:
        return cv2.resize(self.frame(place), (160, 120))

    def onward(self, start: int, way: int) -> range:
        """The places after `start`, or for a `way` of -1 those before it."""
        return range(start + way, len(self._shots) if way > 0 else -1, way)

    def seconds(self, first: int, second: int) -> float:
        return abs(self._shots[first].time - self._shots[second].time)

    def is_lost(self, last: int, place: int) -> bool:
        """Whether a hand has been missing for too long to be taken up again."""
        return abs(place - last) > _LOST_FRAMES and self.seconds(last, place) > _LOST_SECONDS

    @cached_property
    def samples(self) -> list[Pixels]:
        places = np.unique(np.linspace(0, len(self._shots) - 1, _SAMPLES).round().astype(int))
        return [self.small(place) for place in places.tolist()]

    @cached_property
    def colours(self) -> Pixels:
        return np.asarray(np.mean([_histogram(frame) for frame in self.samples], 0))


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

    def shape(self) -> bytes:
        """Histograms of gradients over the square around the hand."""
        frame, (left, top, right, bottom) = self.film.frame(self.place), self.corners
        size = np.array(frame.shape[1::-1])
        half = (size * (right - left, bottom - top)).max() / size / 2
        square = (*(middle_of(self.corners) - half), *(middle_of(self.corners) + half))
        histograms = _GRADIENTS.compute(_cut(frame, square, (40, 40), 4))
        return bytes((np.asarray(histograms) * 255).astype(np.uint8))

    @property
    def inner(self) -> Pixels:
        """The part of the patch that is mostly hand."""
        width, height = self.size
        return self.patch[height // 5 : -height // 5, width // 5 : -width // 5]


class Skin:
    """The colours of some hands, as far as they set those apart from the rest of their frames."""

    def __init__(self, hands: Sequence[Pattern]) -> None:
        self._film = hands[0].film
        own = np.mean([_histogram(hand.inner) for hand in hands], 0)
        own = own + (np.roll(own, 1, 0) + np.roll(own, -1, 0)) / 2
        self._odds = np.asarray(own / (own + 4 * self._film.colours + 2e-3), np.float32)
        self._odds /= max(np.median([self.of(hand.inner).mean() for hand in hands]), 0.05)

    def of(self, pixels: Pixels) -> Pixels:
        """For each pixel, a figure whose mean over a hand is about 1."""
        bins = pixels.astype(np.intp) * _BINS >> 8
        return np.asarray(self._odds[bins[..., 0], bins[..., 1], bins[..., 2]])

    @cached_property
    def fixed(self) -> Pixels:
        """Where the frame has these colours nearly all the time, as a face does."""
        usual = np.quantile([self.of(frame) for frame in self._film.samples], 0.25, axis=0)
        return cv2.dilate(usual.clip(0, 1).astype(np.float32), np.ones((3, 3), np.uint8))


def follow(known: Pattern, last: Pattern, skin: Skin, place: int) -> Match | None:
    """The hand in frame `place`, near where it `last` was."""
    frame, (width, height) = known.film.frame(place), known.size
    margin = round(min(0.8 + 10 * known.film.seconds(last.place, place), 2) * _PATCH_SIDE)
    steps = np.arange(-margin, margin + 1) / margin
    nearness = -0.15 * (steps[:, None] ** 2 + steps**2)

    def filling(colour: Pixels) -> Pixels:
        """How full of it the box's inner part is, at each place."""
        means = cv2.blur(colour, known.inner.shape[1::-1])
        return means[height // 2 :, width // 2 :][: len(steps), : len(steps)]

    region = _cut(frame, last.corners, known.size, margin)
    colour = skin.of(region)
    # A box is half background, which would match even after the hand has gone.
    is_coloured = filling(colour) >= 0.5 * skin.of(known.inner).mean()
    same = _correlation(region, known.patch) * is_coloured
    if same.max() >= SAME_PATTERN:
        merit = same + nearness
    else:
        # The hand is blurred or has changed its shape. Its colour and its last pattern lead on.
        recent = _correlation(region, _cut(known.film.frame(last.place), last.corners, known.size))
        filled = filling(colour * (1 - _cut(skin.fixed, last.corners, known.size, margin)))
        is_likely = ((filled >= 0.45) & (recent >= 0.2)) | ((same >= 0.6) & (recent >= 0.6))
        if not is_likely.any():
            return None
        merit = np.where(is_likely, recent / 2 + filled + nearness, -np.inf)
    y, x = np.unravel_index(merit.argmax(), merit.shape)
    left, top, right, bottom = last.corners
    shift = (x - margin) * (right - left) / width, (y - margin) * (bottom - top) / height
    moved = np.add(last.corners, shift * 2)
    match = Match(_grown(moved, 1), float(same[y, x]))
    for growth in _GROWTHS if match.likeness >= SAME_PATTERN else ():
        grown = _grown(moved, growth)
        likeness = float(_correlation(_cut(frame, grown, known.size), known.patch)[0, 0])
        match = Match(grown, likeness) if likeness > match.likeness + 0.01 else match
    return match if all(0.01 < it < 0.99 for it in middle_of(match.xyxy)) else None


def _read(path: str) -> Pixels:
    picture = read_picture(path, _FRAME_SIDE)
    if isinstance(picture, Problem):
        raise BadInput(picture.cause, picture.path)
    return cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb)


def _grown(corners: Pixels, growth: float) -> Corners:
    middle = np.tile((corners[:2] + corners[2:]) / 2, 2)
    left, top, right, bottom = (middle + (corners - middle) * growth).tolist()
    return left, top, right, bottom


def _histogram(pixels: Pixels) -> Pixels:
    return cv2.calcHist([pixels], [0, 1, 2], None, _BINS, _RANGES) / (pixels.size / 3)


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
    wanted = size[0] + 2 * margin, size[1] + 2 * margin
    doubled = cv2.warpAffine(
        pixels,
        np.array([[across / 2, 0, start[0] - across / 4], [0, down / 2, start[1] - down / 4]]),
        (2 * wanted[0], 2 * wanted[1]),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return cv2.resize(doubled, wanted, interpolation=cv2.INTER_AREA)
