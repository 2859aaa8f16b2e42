"""What a workspace remembers of its pipeline, and the state of its catalog to compare with."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import msgspec
import xxhash
from msgspec import Struct

from gesturedata.errors import GestureDataError
from gesturedata.files import CATALOG_NAME
from gesturedata.workspace import COPIES, ORIGINALS, Workspace, schema

RECORD_FORMAT = 1
_SETTING = "pipeline"


class Done(Struct, frozen=True):
    """A stage's last run."""

    options: dict[str, Any]
    state: dict[str, str]
    """Digests of what it read and left, by the name that `Stage.CHANGES` explains."""
    summary: str
    notes: tuple[str, ...] = ()
    result: str = ""
    """The name of what it made."""
    trouble: str | None = None
    """Why it must run again even if nothing changes."""


class ClassChanges(Struct, frozen=True):
    """What the pipeline did to the classes, so that it can be taken back."""

    renamed: dict[str, str] = {}
    merged: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    mirrored: tuple[str, ...] = ()


class Record(Struct):
    format: int = RECORD_FORMAT
    home: str = ""
    """Where the workspace was, for recognising the sources that moved with it."""
    stages: dict[str, Done] = {}
    classes: ClassChanges = ClassChanges()
    frames: dict[str, list[int]] = {}
    """The frames that the settings select, for videos that were also ingested with others."""

    def save(self, workspace: Workspace) -> None:
        workspace.save_setting(_SETTING, self)


class _Stamp(Struct):
    format: int


class Snapshot(Struct, frozen=True):
    """Digests of the catalog's content, which neither a move nor an undone edit changes."""

    images: str = ""
    classes: str = ""
    duplicates: str = ""
    splits: str = ""
    copies: str = ""
    class_names: tuple[str, ...] = ()
    has_boxes: bool = False
    has_lost_pictures: bool = False


def digest(values: Iterable[object]) -> str:
    total = xxhash.xxh3_64()
    for value in values:
        total.update(ascii(value).encode())
    return total.hexdigest()


def look_at(root: Path) -> tuple[Record, Snapshot]:
    """Read a workspace as it lies: not making it, upgrading it or following its move."""
    path = root / CATALOG_NAME
    if not path.is_file():
        return Record(), Snapshot()
    try:
        with ExitStack() as held:
            connection = held.enter_context(closing(sqlite3.connect(path, timeout=60)))
            if schema.stored_format(connection, path) < len(schema.MIGRATIONS):
                # No name: a temporary file, which ends with its connection.
                copy = held.enter_context(closing(sqlite3.connect("")))
                connection.backup(copy)
                schema.migrate(connection := copy, path)
            workspace = Workspace(root, connection)
            return _record_of(workspace), snapshot_of(workspace)
    except sqlite3.DatabaseError as error:
        raise GestureDataError(f"{path}: it cannot be read ({error})") from error


def _record_of(workspace: Workspace) -> Record:
    try:
        if (workspace.setting(_SETTING, _Stamp) or Record()).format > RECORD_FORMAT:
            raise GestureDataError(
                f"a newer gesturedata ran a pipeline in {workspace.root}; upgrade to go on"
            )
        return workspace.setting(_SETTING, Record) or Record()
    except msgspec.DecodeError as error:
        raise GestureDataError(f"the pipeline's record in {workspace.root} is damaged") from error


def snapshot_of(workspace: Workspace) -> Snapshot:
    images, duplicates, splits = (xxhash.xxh3_64() for _ in range(3))
    lost = False
    for source, stored, labels, duplicate, split in workspace.db.execute(
        "SELECT source, iif(superseded, NULL, stored), json_array(id, digest, gesture, person,"
        " family, boxes, doubt, edited, rejected, superseded, pinned), json_array(duplicate_of),"
        f' json_array(split, "group") FROM images WHERE {ORIGINALS} ORDER BY rowid'
    ):
        images.update(f"{source.rpartition(os.sep)[2]}{labels}".encode())
        duplicates.update(duplicate.encode())
        splits.update(split.encode())
        lost = lost or bool(stored and not os.path.exists(os.path.join(workspace.root, stored)))
    table = workspace.classes
    return Snapshot(
        images=images.hexdigest(),
        classes=digest([*table.names.items(), sorted(table.dropped), *_class_rules(workspace)]),
        duplicates=duplicates.hexdigest(),
        splits=splits.hexdigest(),
        copies=digest(workspace.db.execute(f"SELECT id FROM images WHERE {COPIES} ORDER BY id")),
        class_names=tuple(name for (name,) in workspace.db.execute(_EVERY_NAME)),
        has_boxes=workspace.has_boxes(),
        has_lost_pictures=lost,
    )


_EVERY_NAME = "SELECT name FROM classes UNION SELECT key FROM former_class_names"


def _class_rules(workspace: Workspace) -> Iterable[object]:
    return workspace.db.execute("SELECT merged_into, mirror FROM classes ORDER BY id")
