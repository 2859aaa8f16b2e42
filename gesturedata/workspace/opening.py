"""Finding, making, locking and upgrading a workspace."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path

from gesturedata.errors import GestureDataError
from gesturedata.files import CATALOG_NAME, StrPath
from gesturedata.progress import say
from gesturedata.workspace import schema
from gesturedata.workspace.catalog import Workspace
from gesturedata.workspace.relocation import follow_move, has_moved

# Holds the indexes of a million images, in which each new row lands on another page.
_CACHE_KILOBYTES = 160_000
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and run the command again",
    sqlite3.SQLITE_IOERR: "the disk failed or is full. Nothing half-done was saved",
    sqlite3.SQLITE_READONLY: "it is read-only",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened or written",
    sqlite3.SQLITE_BUSY: "another program keeps it locked",
    sqlite3.SQLITE_NOTADB: "it is damaged, or not a gesturedata catalog",
    sqlite3.SQLITE_CORRUPT: "it is damaged",
}


def workspace_root(workspace: StrPath | None = None) -> Path:
    chosen = workspace or os.environ.get("GESTUREDATA_WORKSPACE") or "gesture-workspace"
    return Path(chosen).expanduser().resolve()


@contextmanager
def open_workspace(workspace: StrPath | None = None, *, write: bool = False) -> Iterator[Workspace]:
    """Open a workspace, making it on first use.

    With `write`, wait to be its only writer; what the block changed is committed at its end, and
    an exception takes back everything since the last commit.
    """
    root = workspace_root(workspace)
    path = root / CATALOG_NAME
    if root.exists() and not root.is_dir():
        raise GestureDataError(f"{root} is a file, so it cannot be the workspace")
    root.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection, ExitStack() as held:
            outdated = schema.stored_format(connection, path) < len(schema.MIGRATIONS)
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES if write else 2000}")
            if write or outdated or (has_moved(connection, root) and os.access(root, os.W_OK)):
                held.enter_context(_writer_lock(root))
                schema.migrate(connection, path)
                with connection:
                    follow_move(connection, root)
                if not write:
                    held.close()
            with connection:
                yield Workspace(root, connection)
    except sqlite3.Error as error:
        if cause := _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF):
            raise GestureDataError(f"{path}: {cause}") from error
        raise


def _writer_lock(root: Path) -> AbstractContextManager[object]:
    """The system frees this lock when its holder dies, so it is never stale."""
    from filelock import FileLock, Timeout

    lock = FileLock(root / ".lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another gesturedata command to finish with {root} ...")
        return lock.acquire()
