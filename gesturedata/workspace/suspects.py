"""Signs that an image's labels may be wrong."""

from collections.abc import Sequence
from itertools import combinations

from gesturedata.records import Box, is_gesture
from gesturedata.workspace.rows import Row

CLASH = "a clash between an import and an edit"
DISPUTED = "a near-duplicate that is labelled otherwise"
AGAINST_NAME = "a class that differs from the file or folder name"
DOUBLED = "two boxes on one hand"
TINY = "a box of a few pixels"
SLIVER = "a box far longer than wide"

_SAME_HAND_IOU = 0.7
_FEWEST_PIXELS = 8  # The finest cell of a detector.
_LONGEST_SHAPE = 6


def suspicions(row: Row) -> list[str]:
    found = [CLASH] if row.clash else []
    if row.disputes:
        found.append(DISPUTED)
    if row.boxes:
        shown = set(filter(is_gesture, row.labels))
        if row.gesture and shown and row.gesture not in shown:
            found.append(AGAINST_NAME)
        found += _misshapen(row.boxes, row.width, row.height)
    return found


def _misshapen(boxes: Sequence[Box], width: int, height: int) -> list[str]:
    found = set()
    if any(a.overlap(b) >= _SAME_HAND_IOU for a, b in combinations(boxes, 2)):
        found.add(DOUBLED)
    for box in boxes:
        left, top, right, bottom = box.xyxy
        short, long = sorted(((right - left) * width, (bottom - top) * height))
        if short < _FEWEST_PIXELS:
            found.add(TINY)
        # The frame's edge can cut a hand down to any shape.
        elif long > _LONGEST_SHAPE * short and min(left, top, 1 - right, 1 - bottom) > 0.01:
            found.add(SLIVER)
    return sorted(found)
