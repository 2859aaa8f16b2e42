"""Copies of a picture as they arise by accident, for measuring how many dedupe catches."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from gesturedata.media.images import Pixels, read_rgb


def _noisy(rgb: Pixels) -> Pixels:
    noise = np.random.default_rng(0).normal(0, 6, rgb.shape)
    return (rgb + noise).clip(0, 255).astype(np.uint8)


def _shifted(rgb: Pixels) -> Pixels:
    return np.pad(rgb, ((2, 0), (2, 0), (0, 0)), mode="edge")[:-2, :-2]


CHANGES: dict[str, Callable[[Pixels], Pixels]] = {
    "saved-again": lambda rgb: rgb,
    "resized": lambda rgb: cv2.resize(rgb, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA),
    "darker": lambda rgb: (rgb * 0.85).astype(np.uint8),
    "noisy": _noisy,
    "shifted": _shifted,
}


def plant(original: Path, change: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    quality = 60 if change == "saved-again" else 90
    Image.fromarray(CHANGES[change](read_rgb(str(original)))).save(path, quality=quality)
