"""Taking one image's edits from the App into the catalog, which may have changed as well."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.curation.cards import (
    ACCEPT,
    BACKGROUND,
    DUPLICATE,
    KEEP_MINE,
    REJECT,
    RESTORE,
    TAKE_RIVAL,
)
from gesturedata.curation.documents import Drawn
from gesturedata.errors import Problem
from gesturedata.records import Box
from gesturedata.workspace import Row, Workspace
from gesturedata.workspace.edits import edit_boxes, flag_clash, hidden_boxes, renamed, rival_boxes
from gesturedata.workspace.rounds import recording

Boxes = tuple[Box, ...]


class Base(Struct, frozen=True, array_like=True, gc=False):
    """What an image had in the App when the two sides last agreed."""

    image: str
    boxes: Boxes
    tags: tuple[str, ...]


class Edit(Struct, frozen=True):
    base: Base
    boxes: list[Drawn] | None
    """None says nothing of the boxes."""
    tags: frozenset[str]
    deleted: bool = False
    unseen: bool = False
    """The browser did not show the boxes of `base` yet when the user made this edit."""

    def gained(self, tag: str) -> bool:
        return tag in self.tags and tag not in self.base.tags

    def lost(self, tag: str) -> bool:
        return tag in self.base.tags and tag not in self.tags


class Merged(Struct, frozen=True):
    base: Base
    whole: bool = True
    """False while the boxes wait in the App for the user to finish them."""
    refusal: Problem | None = None


def merge(workspace: Workspace, round: str, edit: Edit) -> Merged:
    base = replace(edit.base, tags=tuple(sorted(edit.tags & {REJECT, DUPLICATE, BACKGROUND})))
    if not (row := workspace.row(base.image)):
        cause = "it has left the workspace, as an augmented copy does when its original changes"
        return Merged(base, refusal=Problem(base.image, cause))
    with recording(workspace, round, row):
        _merge_status(workspace, row, edit)
        if any(not drawn.label for drawn in edit.boxes or ()):
            cause = "a box has no class, so the edits to this image's boxes wait in the App"
            return Merged(base, False, Problem(row.source, cause, row.id))
        before = renamed(workspace, base.boxes)
        after = before if edit.boxes is None else _boxes_now(workspace, edit, before)
        refused = _merge_boxes(workspace, row, edit, before, after)
    refusal = Problem(row.source, refused, row.id) if refused else None
    return Merged(replace(base, boxes=after), refusal=refusal)


def _merge_status(workspace: Workspace, row: Row, edit: Edit) -> None:
    restoring = RESTORE in edit.tags
    if edit.lost(DUPLICATE) or (restoring and DUPLICATE in edit.base.tags):
        workspace.change(row.id, duplicate_of=None, pinned=True)
    if restoring or edit.lost(REJECT):
        workspace.change(row.id, rejected=False)
    elif edit.deleted or edit.gained(REJECT) or (edit.gained(DUPLICATE) and not row.duplicate_of):
        workspace.change(row.id, rejected=True)


def _boxes_now(workspace: Workspace, edit: Edit, before: Boxes) -> Boxes:
    """The App's boxes. One that was not touched stays exactly what it was."""
    untouched, boxes = list(before), []
    for drawn in edit.boxes or ():
        label = workspace.classes.current_name(drawn.label)
        if REJECT in drawn.tags or not label:
            continue
        old = next((box for box in untouched if box.label == label and drawn.is_at(box)), None)
        if old:
            untouched.remove(old)
        if not old:
            boxes.append(Box(label, drawn.xyxy, "edited"))
        elif old.origin == "model" and ACCEPT in edit.tags | drawn.tags:
            boxes.append(Box(label, old.xyxy, "edited"))
        else:
            boxes.append(old)
    return tuple(boxes)


def _merge_boxes(
    workspace: Workspace, row: Row, edit: Edit, before: Boxes, after: Boxes
) -> str | None:
    """Returns the reason if part of the edit is refused."""
    if row.clash and edit.tags & {KEEP_MINE, TAKE_RIVAL}:
        workspace.change(row.id, clash=False)
        if TAKE_RIVAL in edit.tags and (rival := rival_boxes(workspace, row.id)) is not None:
            edit_boxes(workspace, row, rival)
            return None
    refusal = None
    was = before or (() if BACKGROUND in edit.base.tags else None)
    # Deleting the last box leaves the image unlabelled. Only the tag makes it a background.
    wanted = after or (() if BACKGROUND in edit.tags and not before else None)
    if edit.gained(BACKGROUND):
        if not _by_model(after) or hidden_boxes(workspace, row.id):
            what = "boxes; delete them first" if after else "boxes of a dropped class"
            refusal, wanted = f"not made a background, as it has {what}", after or None
        else:
            wanted = ()
    if wanted not in (was, row.boxes):
        is_news = edit.unseen or row.boxes != was
        if is_news and row.boxes is not None and not (row.boxes and _by_model(row.boxes)):
            flag_clash(workspace, row.id, row.boxes)
        edit_boxes(workspace, row, wanted)
    return refusal


def _by_model(boxes: Sequence[Box]) -> bool:
    return all(box.origin == "model" for box in boxes)
