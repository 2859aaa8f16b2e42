"""Changing an image's boxes as a person does."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from gesturedata.records import Box
from gesturedata.workspace.catalog import Workspace
from gesturedata.workspace.rows import Row

_decode = msgspec.json.Decoder(tuple[Box, ...]).decode


def hidden_boxes(workspace: Workspace, image: str) -> list[msgspec.Raw]:
    """The image's boxes of dropped classes, as they are stored."""
    if not workspace.classes.dropped:
        return []
    (stored,) = workspace.db.execute("SELECT boxes FROM images WHERE id = ?", [image]).fetchone()
    boxes = msgspec.json.decode(stored or "[]", type=list[msgspec.Raw])
    return [box for box in boxes if not workspace.classes.name_of(msgspec.json.decode(box)[0])]


def replace_boxes(workspace: Workspace, image: str, boxes: Sequence[Box] | None) -> bool:
    """Set the boxes, None for unlabelled, and tell whether they changed.

    Those of dropped classes stay, unless the new ones come from a source that shows such classes.
    """
    kept = msgspec.json.decode(workspace.classes.encode(boxes or ()), type=list[msgspec.Raw])
    if len(renamed(workspace, boxes or ())) == len(kept):
        kept += hidden_boxes(workspace, image)
    stored = msgspec.json.encode(kept).decode() if kept or boxes is not None else None
    statement = (
        "UPDATE images SET boxes = ?1, doubt = NULL, proposed = proposed AND ?1 IS NULL"
        " WHERE id = ?2 AND boxes IS NOT ?1"
    )
    return bool(workspace.db.execute(statement, [stored, image]).rowcount)


def edit_boxes(workspace: Workspace, row: Row, boxes: Sequence[Box] | None) -> None:
    """`replace_boxes`, as a person's own edit, which no import overwrites."""
    replace_boxes(workspace, row.id, boxes)
    workspace.change(row.id, edited=True)
    if row.disputes:  # The next dedupe flags the pair again if it still disagrees.
        workspace.update("id = ? AND disputes = ?", [row.disputes, row.id], disputes=None)
        workspace.change(row.id, disputes=None)


def flag_clash(workspace: Workspace, image: str, rival: Sequence[Box]) -> None:
    """Keep the boxes that gave way to an edit, until the user chooses between the two."""
    text = msgspec.json.encode(rival).decode()
    workspace.db.execute("REPLACE INTO rival_boxes VALUES (?, ?)", [image, text])
    workspace.change(image, clash=True)


def rival_boxes(workspace: Workspace, image: str) -> tuple[Box, ...] | None:
    """The other side of the image's clash, by today's class names."""
    query = "SELECT boxes FROM rival_boxes WHERE image = ?"
    found = workspace.db.execute(query, [image]).fetchone()
    return renamed(workspace, _decode(found[0])) if found else None


def renamed(workspace: Workspace, boxes: Sequence[Box]) -> tuple[Box, ...]:
    """The boxes under their classes' current names, less those of dropped classes."""
    name_of = workspace.classes.current_name
    return tuple(replace(box, label=name) for box in boxes if (name := name_of(box.label)))
