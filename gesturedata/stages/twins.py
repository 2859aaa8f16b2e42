"""Telling what a photo is to the catalog's images that have the very same bytes."""

import os
from functools import cache

from gesturedata.files import holds
from gesturedata.workspace import Row, Workspace


class Twins:
    """The images of one digest. Each file is looked at once, however many more come in."""

    def __init__(self, workspace: Workspace, fresh: Row) -> None:
        self._workspace, self._id = workspace, fresh.id
        self._places: dict[str, int] = {}
        """The order in which the images came in, by id."""
        self._made: list[str] = []
        """Frames and augmented copies, for which any equal file stands."""
        self._files: dict[tuple[str, str], str] = {}
        """The id of the first image in each real folder under each name."""
        self._real = cache(os.path.realpath)
        self._gone: dict[str, None] = {}
        self._numbered = workspace.count("id >= ? AND id < ?", fresh.id, fresh.id + "~")
        for row in workspace.rows("digest = ?", fresh.digest):
            self.note(row)
            if row.video or row.parent:
                self._made.append(row.id)
            elif not holds(row.source, row.digest, row.stamp):
                self._gone[row.id] = None

    def __len__(self) -> int:
        return len(self._places)

    def note(self, row: Row) -> None:
        """Take note of an image that is new, or has been found at a new place."""
        self._places.setdefault(row.id, len(self._places))
        self._gone.pop(row.id, None)
        self._files.setdefault(self._file(self._workspace.path_of(row)), row.id)

    def stood_for_by(self, path: str) -> Row | None:
        """The image that the file is a copy of, or is, as reached through a linked folder."""
        same_file = self._files.get(self._file(path))
        return self._first([*self._made, same_file] if same_file else self._made, path)

    def moved_to(self, path: str) -> Row | None:
        """An image whose source is no longer where it was."""
        return self._first(list(self._gone), path)

    def next_id(self) -> str:
        """Ids come from content. Identical files in several places are numbered."""
        self._numbered += 1
        return f"{self._id}-{self._numbered - 1}" if self._numbered > 1 else self._id

    def _file(self, path: str) -> tuple[str, str]:
        folder, name = os.path.split(path)
        return self._real(folder), name

    def _first(self, ids: list[str], path: str) -> Row | None:
        """Frames can be equal files, so one that the path names goes first."""
        if not ids:
            return None
        return self._workspace.row(min(ids, key=lambda id: (id not in path, self._places[id])))
