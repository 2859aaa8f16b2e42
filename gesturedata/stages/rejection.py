"""`reject` and `restore`: taking images out of the dataset, and putting them back."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import Problem
from gesturedata.files import StrPath, digest_of_file, is_storable_name, one_or_many
from gesturedata.workspace import ORIGINALS, Row, VideoRow, Workspace, open_workspace
from gesturedata.workspace.store import MEDIA

Targets = StrPath | Iterable[StrPath]


class RejectionReport(Struct, frozen=True):
    matched: int
    changed: int
    released: int
    """Duplicates that are back in the dataset, as the image kept for them has left it."""
    problems: list[Problem]


def reject(targets: Targets, *, workspace: StrPath | None = None) -> RejectionReport:
    """Take images out of the dataset. A target is an id, an image, a video or a folder of them."""
    return _mark(targets, workspace, rejected=True)


def restore(targets: Targets, *, workspace: StrPath | None = None) -> RejectionReport:
    """Put rejected images back. A duplicate that is named itself comes back too, for good."""
    return _mark(targets, workspace, rejected=False)


def _mark(targets: Targets, workspace: StrPath | None, rejected: bool) -> RejectionReport:
    matched = changed = 0
    problems = []
    with open_workspace(workspace, write=True) as opened:
        duplicates = opened.count("duplicate_of IS NOT NULL")
        for target in one_or_many(targets):
            rows, videos = _find(opened, target)
            if not rows:
                problems.append(Problem(target, "no image in the workspace has this id or source"))
            matched += len(rows)
            for row in rows:
                is_changed = opened.change(row.id, rejected=rejected)
                # Undoing the rejection of a clip must not also bring back all its duplicates.
                if not rejected and row.duplicate_of and not (is_changed and len(rows) > 1):
                    is_changed = opened.change(row.id, duplicate_of=None, pinned=True)
                changed += is_changed
            for video in videos:
                opened.save_video(replace(video, rejected=rejected))
        released = duplicates - opened.count("duplicate_of IS NOT NULL") if rejected else 0
    return RejectionReport(matched, changed, released, problems)


def _find(workspace: Workspace, target: str) -> tuple[list[Row], list[VideoRow]]:
    """The images that a target stands for, and the videos that it covers whole."""
    if not target or not is_storable_name(target):
        return [], []
    if row := workspace.row(target):
        return [row], []
    path = os.path.abspath(os.path.expanduser(target))
    real = Path(path).resolve()
    if real.is_relative_to(workspace.root / MEDIA):
        stored = real.relative_to(workspace.root).as_posix()
        return list(workspace.rows(*_at_or_below("stored", stored, "/"))), []
    where, *values = _at_or_below("source", path, os.sep)
    rows = list(workspace.rows(f"{ORIGINALS} AND ({where})", *values))
    if not rows and real.is_file():  # A copy, as in an export.
        rows = list(workspace.rows("digest = ?", digest_of_file(real)))
        rows = [row for row in rows if row.id in real.name] or rows
    return rows, workspace.videos(*_at_or_below("path", path, os.sep))


def _at_or_below(column: str, path: str, separator: str) -> tuple[str, str, str, str]:
    """A range, not a pattern, so that no character of the path has a meaning."""
    folder = path.rstrip(separator)
    where = f"{column} = ? OR {column} >= ? AND {column} < ?"
    return where, path, folder + separator, folder + chr(ord(separator) + 1)
