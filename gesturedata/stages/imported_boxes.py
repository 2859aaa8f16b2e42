"""Deciding whether imported boxes replace those that an image already has."""

from typing import Literal

import msgspec

from gesturedata.records import Box
from gesturedata.workspace import Row, Workspace
from gesturedata.workspace.edits import renamed

Boxes = tuple[Box, ...]
Outcome = Literal["unchanged", "updated", "clash"]

_decode = msgspec.json.Decoder(Boxes).decode


def remember_import(workspace: Workspace, image: str, place: str, boxes: Boxes) -> None:
    workspace.db.execute(
        "REPLACE INTO imported_boxes VALUES (?, ?, ?)",
        [image, place, msgspec.json.encode(boxes).decode()],
    )


def merge_boxes(workspace: Workspace, row: Row, place: str, boxes: Boxes) -> Outcome:
    """Take the boxes that the image's file at `place` now has, if they are news.

    A file that says what it said before is no news, so importing an old folder again undoes no
    later correction. Edits made in the workspace stay, as do a person's boxes against a model's.
    """
    query = "SELECT place, boxes FROM imported_boxes WHERE image = ?"
    earlier = {at: _decode(text) for at, text in workspace.db.execute(query, [row.id])}
    if earlier.get(place) == boxes:
        return "unchanged"
    remember_import(workspace, row.id, place, boxes)
    if row.boxes is not None:
        if _same(renamed(workspace, boxes), row.boxes, row):
            workspace.change(row.id, clash=False)
            return "unchanged"
        stale = [earlier[place]] if place in earlier else earlier.values()
        if any(_same(boxes, old, row) for old in stale):
            return "unchanged"
        if _by_model(boxes) and not _by_model(row.boxes):
            return "unchanged"
        if row.edited:
            workspace.change(row.id, clash=True)
            return "clash"
    return "updated" if workspace.change(row.id, boxes=boxes) else "unchanged"


def _by_model(boxes: Boxes) -> bool:
    return bool(boxes) and all(box.origin == "model" for box in boxes)


def _same(first: Boxes, second: Boxes, row: Row) -> bool:
    """Equal but for the rounding that a trip through another format brings."""
    sides = (row.width, row.height) * 2
    return len(first) == len(second) and all(
        a.label == b.label
        and all(abs(p - q) * side <= 0.51 for p, q, side in zip(a.xyxy, b.xyxy, sides, strict=True))
        for a, b in zip(first, second, strict=True)
    )
