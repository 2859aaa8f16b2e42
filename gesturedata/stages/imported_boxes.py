"""Deciding whether imported boxes replace those that an image already has."""

from typing import Literal

import msgspec

from gesturedata.records import Box, Sample
from gesturedata.workspace import Row, Workspace
from gesturedata.workspace.edits import renamed, replace_boxes

Boxes = tuple[Box, ...]
Outcome = Literal["unchanged", "updated", "clash"]

_decode = msgspec.json.Decoder(Boxes).decode


def remember_import(workspace: Workspace, image: str, place: str, boxes: Boxes) -> None:
    workspace.db.execute(
        "INSERT INTO imported_boxes (image, place, boxes) VALUES (?, ?, ?)",
        [image, place, msgspec.json.encode(boxes).decode()],
    )


def merge_boxes(workspace: Workspace, row: Row, sample: Sample) -> Outcome:
    """Take the sample's boxes, if they are news.

    A file that says what it said before is no news, nor is a new file that repeats an earlier one,
    so importing an old folder undoes no later correction. Edits made in the workspace stay, as do
    a person's boxes against a model's.
    """
    query = "SELECT place, boxes FROM imported_boxes WHERE image = ? ORDER BY id"
    history = [(place, _decode(text)) for place, text in workspace.db.execute(query, [row.id])]
    boxes, last_here = sample.boxes, dict(history).get(sample.path)
    if boxes is None or boxes == last_here:
        return "unchanged"
    remember_import(workspace, row.id, sample.path, boxes)
    if row.proposed and _by_model(boxes) and not sample.revised:  # An export of earlier proposals.
        return "unchanged"
    # Proposals that wait for review, or were deleted, give way to anything that a person says.
    gives_way = row.proposed and (row.doubt or row.boxes is None)
    if not gives_way and (row.boxes is not None or row.edited):
        shown = renamed(workspace, boxes)
        if row.boxes is not None and _same(shown, row.boxes, row):
            workspace.change(row.id, clash=False)
            return "unchanged"
        if last_here is not None:
            stale = [last_here]
        else:
            stale = [] if sample.revised else [old for _, old in history]
        if any(_same(shown, renamed(workspace, old), row) for old in stale):
            return "unchanged"
        if _by_model(boxes) and not _by_model(row.boxes or ()):
            return "unchanged"
        if row.edited:
            workspace.change(row.id, clash=True)
            return "clash"
    return "updated" if replace_boxes(workspace, row.id, boxes) else "unchanged"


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
