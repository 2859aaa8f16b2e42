"""Following sources that were moved or copied together with the workspace."""

import json
import os
import sqlite3
from functools import cache
from pathlib import Path

from gesturedata.files import holds


def _home(connection: sqlite3.Connection) -> str | None:
    found = connection.execute("SELECT value FROM settings WHERE name = 'home'").fetchone()
    return json.loads(found[0]) if found else None


def has_moved(connection: sqlite3.Connection, root: Path) -> bool:
    return _home(connection) != str(root)


def follow_move(connection: sqlite3.Connection, root: Path) -> None:
    """Point each source at its old place relative to the workspace, if the same file is there."""
    home = _home(connection)
    if home == str(root):
        return
    connection.execute("REPLACE INTO settings VALUES ('home', ?)", [json.dumps(str(root))])
    if home is None:
        return

    @cache
    def folder_now(folder: str) -> str | None:
        if os.path.splitdrive(folder)[0] != os.path.splitdrive(home)[0]:
            return None
        beside = os.path.normpath(root / os.path.relpath(folder, home))
        return beside if beside != folder and os.path.isdir(beside) else None

    sources = connection.execute(
        "SELECT path, stamp, digest FROM videos UNION"
        " SELECT source, stamp, digest FROM images WHERE video IS NULL AND parent IS NULL"
    )
    for old, stamp, digest in sources.fetchall():
        folder, name = os.path.split(old)
        if (beside := folder_now(folder)) and holds(
            new := os.path.join(beside, name), digest, stamp
        ):
            connection.execute("UPDATE videos SET path = ? WHERE path = ?", [new, old])
            connection.execute(
                "UPDATE imported_boxes SET place = ?1"
                " WHERE place = ?2 AND image IN (SELECT id FROM images WHERE source = ?2)",
                [new, old],
            )
            connection.execute("UPDATE images SET source = ? WHERE source = ?", [new, old])
