"""`classes`: listing, renaming, merging and dropping classes, and declaring mirror partners."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from msgspec import Struct

from gesturedata.errors import BadInput, UsageError
from gesturedata.files import StrPath, one_or_many
from gesturedata.formats.annotation import checked_class_name
from gesturedata.progress import say
from gesturedata.records import NO_GESTURE, class_key
from gesturedata.workspace import KEPT, ORIGINALS, open_workspace
from gesturedata.workspace.class_table import NEVER_MIRROR, ClassTable


class ClassInfo(Struct, frozen=True):
    name: str
    boxes: int
    named: int
    """Images whose name or folder announces it. Both counts are of kept images."""
    mirror: str | None
    """What it becomes in a mirror: itself, its partner, or None if it is never mirrored."""
    dropped: bool


def classes(
    *,
    workspace: StrPath | None = None,
    rename: Mapping[str, str] | None = None,
    merge: Mapping[str, str] | None = None,
    drop: Iterable[str] = (),
    restore: Iterable[str] = (),
    mirror: Mapping[str, str | None] | None = None,
) -> list[ClassInfo]:
    """Apply the changes, all or none, and list the classes in the order that exports have them.

    `rename` and `merge` map a class to its new name or to the class that it joins; files that use
    the old name keep reaching it. `drop` hides a class's boxes. `restore` undoes a drop or a
    merge. `mirror` maps a class to its partner, to itself, or to None for never.
    """
    drop, restore = one_or_many(drop), one_or_many(restore)
    with open_workspace(
        workspace, write=bool(rename or merge or drop or restore or mirror)
    ) as opened:
        table = opened.classes
        for old, new in (rename or {}).items():
            _rename(table, old, new)
        for old, new in (merge or {}).items():
            if (id := _existing(table, old)) != (into := _existing(table, new)):
                table.merge(id, into)
        if any(class_key(old) == NO_GESTURE for old in (*(rename or ()), *(merge or ()))):
            say(f"Models and `live` know idle hands only by the name {NO_GESTURE}.")
        for name in drop:
            table.set_dropped(_existing(table, name), True)
        for name in restore:
            if table.named(name) or not table.unmerge(name):
                table.set_dropped(_existing(table, name), False)
        for name, partner in (mirror or {}).items():
            rule = NEVER_MIRROR if partner is None else _existing(table, partner)
            table.set_mirror(_existing(table, name), rule)
        return _listing(table)


def _rename(table: ClassTable, old: str, new: str) -> None:
    id = _existing(table, old)
    try:
        new = checked_class_name(new)
    except BadInput as error:
        raise UsageError(str(error)) from error
    if (holder := table.named(new)) and holder != id:
        if holder in table.used():
            raise UsageError(f"there is a class {new!r} already; to join the two, merge them")
        table.merge(holder, id)
    table.rename(id, new)


def _existing(table: ClassTable, name: str) -> int:
    if id := table.named(name):
        return id
    if id := table.find(name):
        raise UsageError(f"the class {name!r} is now {table.names[id]!r}")
    near = get_close_matches(name, table.names.values(), n=1)
    raise UsageError(
        f"there is no class {name!r}" + (f"; did you mean {near[0]!r}?" if near else "")
    )


def _listing(table: ClassTable) -> list[ClassInfo]:
    kept = f"{ORIGINALS} AND {KEPT}"
    boxes, named, used = table.box_counts(kept), table.gesture_counts(kept), table.used()
    rules = table.class_list(unboxed=True)
    return [
        ClassInfo(name, boxes[id], named[id], rules.mirrored(name), id in table.dropped)
        for id, name in table.names.items()
        if id in used
    ]
