"""An open workspace: reading and writing its catalog."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import astuple

from gesturedata.workspace.class_table import ClassTable
from gesturedata.workspace.rows import KEPT, UNDOUBTED, Row, VideoRow
from gesturedata.workspace.store import MediaStore

Stage = Literal["label", "dedupe", "split", "augment", "export"]
Value = TypeVar("Value")

_COLUMNS = Row.__struct_fields__
_COLUMN_LIST = ", ".join(f'"{column}"' for column in _COLUMNS)
_INSERT = f"INSERT INTO images ({_COLUMN_LIST}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_GESTURE, _BOXES = _COLUMNS.index("gesture"), _COLUMNS.index("boxes")
_PAGE = 2000
COMMIT_SECONDS = 1
_QUICK_COMMIT = 0.02


class Workspace:
    """Made by `open_workspace`. Changes count from the next `commit`, or the end of the block."""

    def __init__(self, root: Path, connection: sqlite3.Connection) -> None:
        self.root = root
        self.db = connection
        self.classes = ClassTable(connection)
        self.media = MediaStore(root)
        self.path_of, self.checked_path = self.media.path_of, self.media.checked_path
        self._commit_due = time.monotonic() + COMMIT_SECONDS

    def commit(self) -> None:
        start = time.monotonic()
        self.db.commit()
        end = time.monotonic()
        self._commit_due = end + COMMIT_SECONDS * min(1 + (end - start) / _QUICK_COMMIT, 30)

    def commit_now_and_then(self) -> None:
        """For long loops, at points where the catalog is whole: a kill loses about a second.

        A large catalog takes longer to commit, and so does it less often: at least every 30 s.
        """
        if time.monotonic() > self._commit_due:
            self.commit()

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

    def original(self, id: str) -> Row:
        """`row` for an image that is no augmented copy, and so never leaves the catalog."""
        (row,) = self.rows("id = ?", id)
        return row

    def some_paths(self) -> list[str]:
        """The files of up to a thousand images from all over the catalog."""
        (last,) = self.db.execute("SELECT ifnull(max(rowid), 0) FROM images").fetchone()
        spread = _json(list(range(last, 0, -(last // 1000 + 1))))
        rows = self.rows("rowid IN (SELECT value FROM json_each(?))", spread)
        return [self.path_of(row) for row in rows]

    def has(self, where: str, *values: object) -> bool:
        return any(self.db.execute(f"SELECT 1 FROM images WHERE {where} LIMIT 1", values))

    def count(self, where: str = "1", *values: object) -> int:
        query = f"SELECT count(*) FROM images WHERE {where}"
        return int(self.db.execute(query, values).fetchone()[0])

    def trainable_condition(self) -> str:
        """`Row.trainable`, as SQL."""
        return f"({KEPT} AND {UNDOUBTED} AND {self.classes.labelled_condition()})"

    def has_boxes(self) -> bool:
        return self.has(f"boxes <> '[]' AND {self.trainable_condition()}")

    def add(self, rows: Iterable[Row]) -> None:
        encoded = []
        for row in rows:
            fields = list(astuple(row))
            fields[_GESTURE] = self._encode("gesture", row.gesture)
            fields[_BOXES] = self._encode("boxes", row.boxes)
            encoded.append(fields)
        self.db.executemany(_INSERT, encoded)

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
