"""What the catalog remembers of a picture's looks: its perceptual hash, sharpness and thumbnail."""

from contextlib import suppress
from io import BytesIO

import cv2
import numpy as np
import simplejpeg
from msgspec import Struct
from PIL import Image

from gesturedata.media.header import Header, opened, read_header
from gesturedata.media.images import Pixels, as_rgb, turn_upright
from gesturedata.media.sketch import SHORT_SIDE, halve, shrink, smooth

THUMBNAIL_SIDE = 16
_HASHED_SIDE = 32
_COSINES = np.cos(np.pi / _HASHED_SIDE * np.outer(np.arange(8), np.arange(_HASHED_SIDE) + 0.5))


class Fingerprint(Struct, frozen=True, gc=False):
    phash: str
    """As imagehash prints its pHash: 16 hex digits."""
    sharpness: float
    thumbnail: bytes


def fingerprint(grey: Pixels) -> Fingerprint:
    """Of an upright grey picture of any size."""
    grey = shrink(grey)
    reduced = halve(grey) if min(grey.shape) >= SHORT_SIDE else grey
    side = (_HASHED_SIDE, _HASHED_SIDE)
    small = np.asarray(Image.fromarray(reduced).resize(side, Image.Resampling.LANCZOS))
    # Rounded, so that a flat picture's zeros do not become noise.
    frequencies = (_COSINES @ small @ _COSINES.T).round(6).ravel()
    bits = frequencies > np.sort(frequencies)[31:33].mean()
    return Fingerprint(np.packbits(bits).tobytes().hex(), sharpness(grey), halve(small).tobytes())


def sharpness(grey: Pixels) -> float:
    """The strength of a sketch's fine detail, after smoothing away most of its noise."""
    smoothed = smooth(grey)
    detail = cv2.subtract(smoothed, smooth(smoothed), dtype=cv2.CV_16S)
    return round(cv2.meanStdDev(detail)[1].item(), 4)


def examine(content: bytes) -> tuple[Header, Fingerprint]:
    """Decode an image file once, as small as will do. A damaged one raises `BadInput`."""
    header = read_header(BytesIO(content))
    return header, fingerprint(turn_upright(_small_grey(content, header), header.orientation))


def _small_grey(content: bytes, header: Header) -> Pixels:
    """For a flawless JPEG, simplejpeg gives the same pixels as Pillow, with far less ado."""
    if header.format == "JPEG" and header.mode in ("RGB", "L"):
        side = min(header.width, header.height)
        least = -(-side // next((n for n in (8, 4, 2) if side >= n * SHORT_SIDE), 1))
        with suppress(ValueError):
            grey = simplejpeg.decode_jpeg(content, "GRAY", min_height=least, min_width=least)
            return np.asarray(grey[..., 0])
    with opened(BytesIO(content)) as image:
        image.draft("L", (SHORT_SIDE, SHORT_SIDE))
        if image.mode == "L":
            return np.asarray(image)
        return cv2.cvtColor(as_rgb(image), cv2.COLOR_RGB2GRAY)
