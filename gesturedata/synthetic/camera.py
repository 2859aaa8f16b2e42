"""What a camera and a living arm add to a scene."""

from functools import lru_cache

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gesturedata.media.images import Pixels
from gesturedata.synthetic.poses import Floats

_NOISE_STARTS = 1 << 20


class Camera(Struct, frozen=True, kw_only=True):
    """Each figure is a standard deviation. The defaults give a perfectly steady picture."""

    shake: float = 0
    """The camera's wandering, as a share of the frame's longer side."""
    turn: float = 0
    """The camera's rotation, in degrees."""
    sway: float = 0
    """The hand's own wandering, as a share of its width. It tilts by 50 times this in degrees."""
    noise: float = 0
    """Sensor noise, in grey levels."""
    drift: float = 0
    """The exposure's wandering, as a share of the brightness."""
    shutter: float = 0
    """The share of a frame's time that the shutter is open, which blurs what moves."""


TRIPOD = Camera(sway=0.01, noise=2)
HAND_HELD = Camera(shake=0.004, turn=0.3, sway=0.025, noise=3, drift=0.03, shutter=0.5)


class Wander:
    """Smooth random curves over time, each of deviation 1: slow drift with a little tremor."""

    def __init__(self, random: np.random.Generator, curves: int) -> None:
        typical = np.array([0.15, 0.4, 0.9, 2.0, 5.0])
        self._hertz = typical * random.uniform(0.75, 1.3, (curves, len(typical)))
        self._phases = random.uniform(0, 2 * np.pi, self._hertz.shape)
        heights = np.array([1, 0.7, 0.35, 0.14, 0.04])
        self._heights = heights / np.sqrt((heights**2).sum() / 2)

    def at(self, seconds: float) -> Floats:
        values: Floats = np.sin(2 * np.pi * self._hertz * seconds + self._phases) @ self._heights
        return values


def smear(picture: Pixels, distance: Floats) -> None:
    """Blur in place, as if the picture moved by `distance` pixels while it was taken."""
    if (kernel := _kernel(distance)) != (1, 1):
        cv2.blur(picture, kernel, picture)


def smear_foreground(picture: Pixels, background: Pixels, distance: Floats) -> None:
    """`smear` only what was painted over `background`."""
    if (kernel := _kernel(distance)) != (1, 1):
        change = cv2.blur(cv2.subtract(picture, background, dtype=cv2.CV_16S), kernel)
        cv2.add(background, change, picture, dtype=cv2.CV_8U)


def _kernel(distance: Floats) -> tuple[int, int]:
    """Odd lengths, which leave everything where it is."""
    across, down = (2 * np.rint(np.abs(distance) / 2).astype(int) + 1).tolist()
    return across, down


def expose(picture: Pixels, gain: float, noise: float, random: np.random.Generator) -> None:
    """Scale the brightness and add sensor noise, in place."""
    if gain != 1:
        cv2.convertScaleAbs(picture, picture, gain)
    if noise:
        start = random.integers(_NOISE_STARTS)
        grain = _grain(picture.size, noise)[start : start + picture.size].reshape(picture.shape)
        cv2.add(picture, grain, picture, dtype=cv2.CV_8U)


@lru_cache(maxsize=2)
def _grain(length: int, sigma: float) -> NDArray[np.int16]:
    """More noise than one frame needs, so that each frame can take another stretch of it."""
    normal = np.random.default_rng(3).standard_normal(length + _NOISE_STARTS, np.float32)
    return np.array(np.rint(normal * sigma), np.int16)
