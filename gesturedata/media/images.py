"""Reading pictures upright, and encoding them."""

from typing import IO

import cv2
import numpy as np
from numpy.typing import NDArray

from gesturedata.errors import BadInput
from gesturedata.media.header import header_of, opened

Pixels = NDArray[np.uint8]

JPEG_QUALITY = 95


def turn_upright(pixels: Pixels, orientation: int) -> Pixels:
    """Apply an EXIF orientation to stored pixels."""
    if orientation > 4:
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)


def read_rgb(file: str | IO[bytes]) -> Pixels:
    """The upright picture as height x width x 3, whatever its format, depth and channels."""
    with opened(file) as image:
        orientation = header_of(image).orientation
        if image.mode.startswith("I"):
            pixels = cv2.cvtColor((np.asarray(image) >> 8).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        else:
            pixels = np.asarray(image.convert("RGB"))
    return turn_upright(pixels, orientation)


def encode_jpeg(rgb: Pixels, quality: int = JPEG_QUALITY) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    encoded, content = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    if not encoded:
        raise BadInput("the picture is too large for a JPEG file")
    return content.tobytes()
