"""Taking photo files into the catalog, for `ingest` and `import` alike."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, tee
from typing import Generic, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import Problem
from gesturedata.files import is_storable_name, stamp_of
from gesturedata.parallel import parallel_map
from gesturedata.stages.twins import Twins
from gesturedata.workspace import ORIGINALS, Row, Workspace

Extra = TypeVar("Extra")

_CROWD = 4  # With so many equal files, it pays to remember them.


class Photo(Struct, Generic[Extra], frozen=True):
    path: str
    extra: Extra
    """Whatever the caller knows of it."""
    exported_as: str | None = None
    """The id that the manifest of one of our exports gives it."""


class Admitted(Struct, Generic[Extra], frozen=True):
    photo: Photo[Extra]
    row: Row
    how: Literal["new", "known", "moved", "copy"]
    """A `new` row is not in the catalog yet: the caller completes and adds it.
    A `copy` is another file, such as an exported one, that stands for the row."""


class PhotoIntake:
    """Reads photos in parallel and tells which of them the catalog already has."""

    def __init__(self, workspace: Workspace, *, copy: bool, workers: int | None) -> None:
        self._workspace, self._copy, self._workers = workspace, copy, workers
        self._crowds: dict[str, Twins] = {}
        self.problems: list[Problem] = []

    def admit(self, photos: Iterable[Photo[Extra]]) -> Iterator[Admitted[Extra]]:
        recognised = ((photo, self._recognise(photo)) for photo in photos)
        for photo, known in recognised:
            if not known:  # Only now are the decoders and workers worth starting.
                yield from self._admit_reading(chain([(photo, None)], recognised))
                return
            yield _as_known(photo, known)

    def _admit_reading(
        self, recognised: Iterator[tuple[Photo[Extra], Row | None]]
    ) -> Iterator[Admitted[Extra]]:
        from gesturedata.media.tuning import tuned_for_pictures
        from gesturedata.workspace.photo_reading import read_photo

        ahead, behind = tee(recognised)
        paths = (None if known else photo.path for photo, known in ahead)
        read = partial(read_photo, self._workspace.media if self._copy else None)
        with tuned_for_pictures():
            results = parallel_map(read, paths, workers=self._workers, chunk=32, processes=True)
            for fresh, (photo, known) in zip(results, behind, strict=True):
                if known:
                    yield _as_known(photo, known)
                elif isinstance(fresh, Row):
                    yield self._match(photo, fresh)
                elif fresh:
                    self.problems.append(fresh)
                self._workspace.commit_now_and_then()

    def _recognise(self, photo: Photo[Extra]) -> Row | None:
        """The photo's row, if that can be told without reading the file."""
        workspace = self._workspace
        if photo.exported_as and (row := workspace.row(photo.exported_as)):
            return row
        if not is_storable_name(photo.path) or not workspace.has("source = ?", photo.path):
            return None
        try:
            stamp = stamp_of(photo.path)
        except OSError:
            return None
        unchanged = f"source = ? AND stamp = ? AND NOT superseded AND {ORIGINALS}"
        row = next(workspace.rows(unchanged, photo.path, stamp), None)
        if row and (self._copy or row.stored):
            return row if row.stored and os.path.exists(workspace.path_of(row)) else None
        return row

    def _match(self, photo: Photo[Extra], fresh: Row) -> Admitted[Extra]:
        """Find the row that a file just read stands for, and bring it up to date."""
        workspace = self._workspace
        known = "source = ?1 OR digest = ?2 OR id BETWEEN ?3 AND ?3 || '~'"
        if not workspace.has(known, photo.path, fresh.digest, fresh.id):
            return Admitted(photo, fresh, "new")
        here = list(workspace.rows(f"source = ? AND video IS NULL AND {ORIGINALS}", photo.path))
        same = next((row for row in here if row.looks_like(fresh)), None)
        for other in here:
            if other is not same and not other.stored:
                workspace.change(other.id, superseded=True)
        if same:
            self._crowds.pop(same.digest, None)
            self._crowds.pop(fresh.digest, None)
            self._follow(same, fresh)
            return Admitted(photo, same, "known")
        twins = self._crowds.get(fresh.digest) or Twins(workspace, fresh)
        if len(twins) >= _CROWD:
            self._crowds[fresh.digest] = twins
        if row := twins.stood_for_by(photo.path):
            return Admitted(photo, row, "copy")
        if row := twins.moved_to(photo.path):
            self._follow(row, fresh)
            twins.note(workspace.original(row.id))
            return Admitted(photo, row, "moved")
        twins.note(row := replace(fresh, id=twins.next_id()))
        return Admitted(photo, row, "new")

    def _follow(self, row: Row, fresh: Row) -> None:
        """Point the row at the file that was just read."""
        workspace = self._workspace
        workspace.db.execute(
            "UPDATE imported_boxes SET place = ? WHERE image = ? AND place = ?",
            [fresh.source, row.id, row.source],
        )
        workspace.change(row.id, source=fresh.source, stamp=fresh.stamp, superseded=False)
        if fresh.stored or not row.stored:
            workspace.change(row.id, digest=fresh.digest, stored=fresh.stored, plain=fresh.plain)


def _as_known(photo: Photo[Extra], row: Row) -> Admitted[Extra]:
    return Admitted(photo, row, "known" if row.source == photo.path else "copy")
