"""Sketches: small versions of a picture that still show single fingers."""

from typing import IO

import cv2
from msgspec import Struct

from gesturedata.media.header import header_of, opened
from gesturedata.media.images import Pixels, as_rgb, turn_upright

SHORT_SIDE = 240


class Sketch(Struct, frozen=True):
    grey: Pixels
    red: Pixels
    """The Cr channel, which shows skin on a background of equal brightness."""
    blue: Pixels
    """The Cb channel at half the size, which does the same for a coloured glove."""
    short_side: int
    """Of the full picture, which tells how fine its colour can be."""


def shrink(plane: Pixels, short_side: int = SHORT_SIDE) -> Pixels:
    """Scale down to between `short_side` and a quarter more. A smaller picture stays as it is."""
    while min(plane.shape[:2]) >= 2 * short_side:
        plane = halve(plane)
    height, width = plane.shape[:2]
    scale = short_side / min(height, width)
    if scale >= 0.8:
        return plane
    return resize(plane, (round(height * scale), round(width * scale)))


def halve(plane: Pixels) -> Pixels:
    """Average each 2 x 2 pixels, which OpenCV does ten times faster than any other ratio."""
    height, width = max(plane.shape[0] // 2, 1), max(plane.shape[1] // 2, 1)
    return resize(plane[: 2 * height, : 2 * width], (height, width))


def resize(plane: Pixels, shape: tuple[int, ...]) -> Pixels:
    if plane.shape[:2] == shape:
        return plane
    # Under a ratio of 2, linear interpolation reads every pixel and is much the faster.
    method = cv2.INTER_AREA if plane.shape[0] >= 2 * shape[0] else cv2.INTER_LINEAR
    return cv2.resize(plane, shape[::-1], interpolation=method)


def smooth(plane: Pixels) -> Pixels:
    return cv2.GaussianBlur(plane, (3, 3), 0)


def sketch_of_planes(luma: Pixels, red: Pixels, blue: Pixels, short_side: int) -> Sketch:
    grey = shrink(luma)
    red, blue = (resize(shrink(colour), grey.shape) for colour in (red, blue))
    return Sketch(grey, red, halve(blue), short_side)


def sketch_of_rgb(rgb: Pixels, short_side: int) -> Sketch:
    luma, red, blue = cv2.split(cv2.cvtColor(shrink(rgb), cv2.COLOR_RGB2YCrCb))
    return sketch_of_planes(luma, red, blue, short_side)


def read_sketch(file: str | IO[bytes]) -> Sketch:
    """Sketch an image file, upright. A JPEG is decoded at no more than the size needed."""
    with opened(file) as image:
        orientation, short_side = header_of(image).orientation, min(image.size)
        image.draft("RGB", (SHORT_SIDE, SHORT_SIDE))
        return sketch_of_rgb(turn_upright(as_rgb(image), orientation), short_side)
