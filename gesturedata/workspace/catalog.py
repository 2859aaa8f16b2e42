"""An open workspace: reading and writing its catalog."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import astuple

from gesturedata.errors import BadInput
from gesturedata.files import holds
from gesturedata.workspace.class_table import ClassTable
from gesturedata.workspace.rows import KEPT, UNDOUBTED, Row, VideoRow
from gesturedata.workspace.store import MediaStore

Stage = Literal["label", "dedupe", "split", "augment", "export"]
Value = TypeVar("Value")

_COLUMNS = Row.__struct_fields__
_COLUMN_LIST = ", ".join(f'"{column}"' for column in _COLUMNS)
_GESTURE, _BOXES = _COLUMNS.index("gesture"), _COLUMNS.index("boxes")
_PAGE = 2000
COMMIT_SECONDS = 1


class Workspace:
    """Made by `open_workspace`. Changes count from the next `commit`, or the end of the block."""

    def __init__(self, root: Path, connection: sqlite3.Connection) -> None:
        self.root = root
        self.db = connection
        self.classes = ClassTable(connection)
        self.media = MediaStore(root)
        self._committed = time.monotonic()

    def commit(self) -> None:
        self.db.commit()
        self._committed = time.monotonic()

    def commit_now_and_then(self) -> None:
        """For long loops, at points where the catalog is whole: a kill loses about a second."""
        if time.monotonic() - self._committed > COMMIT_SECONDS:
            self.commit()

    def path_of(self, row: Row) -> str:
        """Where the image's file is."""
        return os.path.join(self.root, row.stored) if row.stored else row.source

    def checked_path(self, row: Row) -> str:
        """`path_of`, but a file that is gone, or is not the one taken in, raises `BadInput`."""
        path = self.path_of(row)
        again = "run `ingest` or `import` on it again"
        if not os.path.exists(path):
            where = f"it came from {row.source}" if row.stored else "if it was moved"
            raise BadInput(f"the file is gone; {where}, {again}")
        if not row.stored and not holds(path, row.digest, row.stamp):
            from gesturedata.workspace.photo_reading import read_photo

            if not (isinstance(now := read_photo(None, path), Row) and now.looks_like(row)):
                raise BadInput(f"the file has changed since it was taken in; {again}")
        return path

    def rows(self, where: str = "1", *values: object, by_id: bool = False) -> Iterator[Row]:
        """The images that meet an SQL condition, oldest first or else `by_id`.

        They are fetched a page at a time, so a slow reader never holds up a writer.
        """
        key, last = ("id", "") if by_id else ("rowid", 0)
        query = (
            f"SELECT {key}, {_COLUMN_LIST} FROM images"
            f" WHERE ({where}) AND {key} > ? ORDER BY {key} LIMIT {_PAGE}"
        )
        while True:
            page = self.db.execute(query, [*values, last]).fetchall()
            for last, *fields in page:  # noqa: B007
                if fields[_GESTURE] is not None:
                    fields[_GESTURE] = self.classes.name_of(fields[_GESTURE])
                if fields[_BOXES] is not None:
                    fields[_BOXES] = self.classes.decode(fields[_BOXES])
                yield Row(*fields)
            if len(page) < _PAGE:
                return

    def row(self, id: str) -> Row | None:
        return next(self.rows("id = ?", id), None)

    def count(self, where: str = "1", *values: object) -> int:
        query = f"SELECT count(*) FROM images WHERE {where}"
        return int(self.db.execute(query, values).fetchone()[0])

    def trainable_condition(self) -> str:
        """`Row.trainable`, as SQL."""
        return f"({KEPT} AND {UNDOUBTED} AND {self.classes.labelled_condition()})"

    def has_boxes(self) -> bool:
        where = f"boxes <> '[]' AND {self.trainable_condition()}"
        return any(self.db.execute(f"SELECT 1 FROM images WHERE {where} LIMIT 1"))

    def add(self, rows: Iterable[Row]) -> None:
        encoded = []
        for row in rows:
            fields = list(astuple(row))
            fields[_GESTURE] = self._encode("gesture", row.gesture)
            fields[_BOXES] = self._encode("boxes", row.boxes)
            encoded.append(fields)
        marks = ", ".join("?" * len(_COLUMNS))
        self.db.executemany(f"INSERT INTO images ({_COLUMN_LIST}) VALUES ({marks})", encoded)

    def update(self, where: str, values: Sequence[object], **fields: object) -> int:
        """Set fields on the images that meet a condition, and count those that changed.

        A field that already has its value is not written, so it outdates no stage.
        """
        changed = 0
        for column, value in fields.items():
            encoded = self._encode(column, value)
            statement = f'UPDATE images SET "{column}" = ? WHERE "{column}" IS NOT ? AND ({where})'
            changed = max(changed, self.db.execute(statement, [encoded, encoded, *values]).rowcount)
        return changed

    def change(self, id: str, **fields: object) -> bool:
        """`update` for one image."""
        return bool(self.update("id = ?", [id], **fields))

    def delete(self, ids: Iterable[str]) -> None:
        self.db.executemany("DELETE FROM images WHERE id = ?", [(id,) for id in ids])

    def _encode(self, column: str, value: Any) -> object:
        if value is not None and column == "gesture":
            return self.classes.id_of(value)
        if value is not None and column == "boxes":
            return self.classes.encode(value)
        return value

    def videos(self, where: str = "1", *values: object) -> list[VideoRow]:
        found = self.db.execute(f"SELECT * FROM videos WHERE {where} ORDER BY path", values)
        return [
            VideoRow(digest, path, stamp, tuple(msgspec.json.decode(passes)), short, bool(rejected))
            for digest, path, stamp, passes, short, rejected in found
        ]

    def save_video(self, video: VideoRow) -> None:
        self.db.execute(
            "REPLACE INTO videos VALUES (?, ?, ?, ?, ?, ?)",
            [*astuple(video)[:3], _json(video.passes), video.shortfall, video.rejected],
        )

    def setting(self, name: str, kind: type[Value]) -> Value | None:
        """A choice of the user's that later commands repeat."""
        found = self.db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return msgspec.json.decode(found[0], type=kind) if found else None

    def save_setting(self, name: str, value: object | None) -> None:
        """Store a setting, or with None forget it. A stage's setting outdates its result."""
        if value is None:
            changed = self.db.execute("DELETE FROM settings WHERE name = ?", [name]).rowcount
        else:
            changed = self.db.execute(
                "INSERT INTO settings VALUES (?, ?) ON CONFLICT DO UPDATE"
                " SET value = excluded.value WHERE value <> excluded.value",
                [name, _json(value)],
            ).rowcount
        if changed:
            self.db.execute("DELETE FROM results WHERE stage = ?", [name])

    def result(self, stage: Stage, kind: type[Value]) -> Value | None:
        """What the stage last reported, if nothing that it depends on has changed since."""
        found = self.db.execute("SELECT value FROM results WHERE stage = ?", [stage]).fetchone()
        return msgspec.json.decode(found[0], type=kind) if found else None

    def save_result(self, stage: Stage, report: object) -> None:
        self.db.execute("REPLACE INTO results VALUES (?, ?)", [stage, _json(report)])


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
