"""Reading pictures upright, and encoding them."""

from typing import IO, Any

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL.Image import Image

from gesturedata.errors import BadInput
from gesturedata.media.header import header_of, opened

Pixels = NDArray[Any]
"""Rows of 8-bit pixels. The element type is left open because OpenCV's own is."""

JPEG_QUALITY = 95
_MAX_JPEG_SIDE = 65_500


def turn_upright(pixels: Pixels, orientation: int) -> Pixels:
    """Apply an EXIF orientation to stored pixels."""
    if orientation > 4:
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)


def as_rgb(image: Image) -> Pixels:
    """An open image's stored pixels as height x width x 3, whatever their depth and channels."""
    if image.mode.startswith("I"):
        return np.dstack([(np.asarray(image) >> 8).astype(np.uint8)] * 3)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def read_rgb(file: str | IO[bytes]) -> Pixels:
    """The upright picture in an image file of any format."""
    with opened(file) as image:
        orientation = header_of(image).orientation
        return turn_upright(as_rgb(image), orientation)


def encode_jpeg(rgb: Pixels, quality: int = JPEG_QUALITY) -> bytes:
    if max(rgb.shape) > _MAX_JPEG_SIDE:
        raise BadInput(f"a side is past JPEG's limit of {_MAX_JPEG_SIDE:,} pixels")
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality, colorsubsampling="420"))


def scaled_down(pixels: Pixels, max_side: int | None) -> Pixels:
    """The picture with its longer side at most `max_side`."""
    height, width = pixels.shape[:2]
    if max_side is None or max(height, width) <= max_side:
        return pixels
    size = [max(round(side * max_side / max(height, width)), 1) for side in (width, height)]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
