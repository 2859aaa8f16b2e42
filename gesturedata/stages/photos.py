"""Taking photo files into the catalog, for `ingest` and `import` alike."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, tee
from typing import Generic, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import BadInput, Problem
from gesturedata.files import check_storable, holds, stamp_of
from gesturedata.parallel import parallel_map
from gesturedata.workspace import ORIGINALS, Row, Workspace

Extra = TypeVar("Extra")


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
        try:
            check_storable(photo.path)
            stamp = stamp_of(photo.path)
        except (BadInput, OSError):
            return None
        unchanged = f"source = ? AND stamp = ? AND NOT superseded AND {ORIGINALS}"
        row = next(workspace.rows(unchanged, photo.path, stamp), None)
        if row and (self._copy or row.stored):
            return row if row.stored and os.path.exists(workspace.path_of(row)) else None
        return row

    def _match(self, photo: Photo[Extra], fresh: Row) -> Admitted[Extra]:
        """Find the row that a file just read stands for, and bring it up to date."""
        workspace = self._workspace
        here = list(workspace.rows(f"source = ? AND video IS NULL AND {ORIGINALS}", photo.path))
        same = next((row for row in here if row.looks_like(fresh)), None)
        for other in here:
            if other is not same and not other.stored:
                workspace.change(other.id, superseded=True)
        row = same
        if not row:
            twins = list(workspace.rows("digest = ?", fresh.digest))
            twins.sort(key=lambda twin: twin.id not in photo.path)  # Frames can be equal files.
            for twin in twins:
                if twin.video or twin.parent or _same_file(workspace.path_of(twin), photo.path):
                    return Admitted(photo, twin, "copy")
            row = next((t for t in twins if not holds(t.source, t.digest, t.stamp)), None)
        if not row:
            return Admitted(photo, self._with_free_id(fresh), "new")
        workspace.db.execute(
            "UPDATE imported_boxes SET place = ? WHERE image = ? AND place = ?",
            [photo.path, row.id, row.source],
        )
        workspace.change(row.id, source=photo.path, stamp=fresh.stamp, superseded=False)
        if fresh.stored or not row.stored:
            workspace.change(row.id, digest=fresh.digest, stored=fresh.stored)
        return Admitted(photo, row, "known" if same else "moved")

    def _with_free_id(self, row: Row) -> Row:
        """Ids come from content. Identical files in several places are numbered."""
        taken = self._workspace.count("id >= ? AND id < ?", row.id, row.id + "~")
        return replace(row, id=f"{row.id}-{taken}") if taken else row


def _same_file(first: str, second: str) -> bool:
    """Also when one is reached through a linked folder."""
    (folder, name), (other_folder, other_name) = os.path.split(first), os.path.split(second)
    return name == other_name and os.path.realpath(folder) == os.path.realpath(other_folder)


def _as_known(photo: Photo[Extra], row: Row) -> Admitted[Extra]:
    return Admitted(photo, row, "known" if row.source == photo.path else "copy")
