"""Turning HDR video frames (HLG or PQ, after ITU-R BT.2100) into ordinary pictures."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from gesturedata.media.images import Pixels

PQ, HLG = 16, 18
"""FFmpeg's numbers for the two transfer curves."""

_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000  # Paper white and the reference display, from BT.2408.
_KNEE = 0.7  # Light up to this share of white is kept as it is; the rest is squeezed in above.
_BRIGHTEST = 8  # In multiples of white.
_LEVELS = 1 << 16
_LUMINANCE = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    np.float32,
)


def tone_map(rgb: NDArray[np.uint16], transfer: int) -> Pixels:
    """From 16-bit BT.2020 signal values to 8-bit RGB."""
    light = _light_table(transfer)[rgb]
    if transfer == HLG:  # HLG records the scene's light, and leaves a gamma of 1.2 to the display.
        light *= cv2.pow(cv2.transform(light, _LUMINANCE), 0.2)[..., None]
        light *= _HLG_PEAK_NITS / _WHITE_NITS
    scaled = cv2.transform(light, _BT2020_TO_BT709 * (_LEVELS / _BRIGHTEST))
    return _display_table()[scaled.clip(0, _LEVELS - 1).astype(np.uint16)]


@cache
def _light_table(transfer: int) -> NDArray[np.float32]:
    signal = np.linspace(0, 1, _LEVELS)
    if transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper).astype(np.float32)
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return np.asarray(ratio ** (1 / 0.1593017578125) * 10_000 / _WHITE_NITS, np.float32)


@cache
def _display_table() -> Pixels:
    light = np.arange(_LEVELS) * _BRIGHTEST / _LEVELS
    squeezed = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
    return np.rint(255 * np.where(light > _KNEE, squeezed, light) ** (1 / 2.4)).astype(np.uint8)
