"""Synthetic photo folders."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing import cached_input
from gesturedata import synthetic
from gesturedata.media.images import encode_jpeg

_POSES = ("fist", "one", "two", "three", "four", "palm")
_SHOTS_IN_A_ROOM = 100


def _make(count: int, size: tuple[int, int], folder: Path) -> None:
    """Each photo is another crop of one of a few drawn pictures, with sensor noise of its own."""
    random = np.random.default_rng(0)
    noise = random.normal(0, 3, (2 * size[1], size[0], 3)).astype(np.int16)
    width, height = size
    for part in ("images", "labels"):
        (folder / part).mkdir()
    (folder / "labels/classes.txt").write_text("\n".join(_POSES))
    for room in range(-(-count // _SHOTS_IN_A_ROOM)):
        scene = synthetic.Scene(person=room, room=room, size=(width * 5 // 4, height * 5 // 4))
        stills = [synthetic.still(pose, scene) for pose in _POSES]
        for shot in range(min(_SHOTS_IN_A_ROOM, count - room * _SHOTS_IN_A_ROOM)):
            label, (x, y, start) = shot % len(_POSES), random.integers(height // 4, size=3)
            crop = stills[label].pixels[y : y + height, x : x + width]
            pixels = cv2.add(crop, noise[start : start + height], dtype=cv2.CV_8U)
            stem = f"{room}_pic{shot:05d}"
            (folder / f"images/{stem}.jpg").write_bytes(encode_jpeg(pixels, 85))
            corners = (np.reshape(stills[label].box, (2, 2)) * scene.size - (x, y)) / size
            row = [*corners.clip(0, 1).mean(axis=0), *np.ptp(corners.clip(0, 1), axis=0)]
            np.savetxt(folder / f"labels/{stem}.txt", [[label, *row]], "%g")


def photos(count: int, size: tuple[int, int]) -> Path:
    """`images/` and their YOLO `labels/`, in recordings of a hundred photos."""
    return cached_input(f"photos-{count}-{size[0]}", partial(_make, count, size))
