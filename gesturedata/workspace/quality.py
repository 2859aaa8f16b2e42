"""Which pictures are blurry or dark, judged from what the catalog remembers of them."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from gesturedata.workspace.rows import Row

Fault = Literal["blurry", "dark"]

_SIDE = 16  # Of a thumbnail.
_LEAST_FOCUS = 2.0
_DARKEST_HIGHLIGHTS = 70
_HIGHLIGHTS = round(0.95 * _SIDE**2)
_FLAT = 2  # Keeps the noise of a blank picture from passing for detail.
_BATCH = 2048


class Quality(Struct, frozen=True, gc=False):
    focus: float
    """Fine detail as a percentage of coarse contrast, so that exposure and scene matter little."""
    brightness: float
    """The mean grey level, from 0 to 255."""
    faults: tuple[Fault, ...]


def qualities(rows: Sequence[Row]) -> dict[str, Quality]:
    """By digest. Augmented copies have none."""
    measured = [row for row in rows if row.thumbnail]
    return {
        row.digest: quality
        for start in range(0, len(measured), _BATCH)
        for row, quality in _judge(measured[start : start + _BATCH])
    }


def _judge(rows: Sequence[Row]) -> Iterator[tuple[Row, Quality]]:
    joined = b"".join(row.thumbnail or b"" for row in rows)
    levels = np.frombuffer(joined, np.uint8).reshape(len(rows), -1).astype(np.float32)
    grids = levels.reshape(-1, _SIDE, _SIDE)
    contrast = np.sqrt(sum((np.diff(grids, axis=axis) ** 2).mean(axis=(1, 2)) for axis in (1, 2)))
    focus = 100 * np.array([row.sharpness for row in rows]) / (contrast + _FLAT)
    # A hand lit against a black room is not dark, so the brightest parts decide.
    dark = np.partition(levels, _HIGHLIGHTS)[:, _HIGHLIGHTS] < _DARKEST_HIGHLIGHTS
    brightness = levels.mean(axis=1, dtype=float).round(1)
    for row, its_focus, its_brightness, is_dark in zip(
        rows, focus.round(2).tolist(), brightness.tolist(), dark.tolist(), strict=True
    ):
        faults: tuple[Fault, ...] = ("blurry",) if its_focus < _LEAST_FOCUS else ()
        yield row, Quality(its_focus, its_brightness, (*faults, "dark") if is_dark else faults)
