"""What is audited: a workspace as it stands, or a dataset as it came."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import BadInput, GestureDataError, Problem
from gesturedata.files import CATALOG_NAME, StrPath
from gesturedata.formats.options import ReadOptions
from gesturedata.formats.reading import read_annotations
from gesturedata.progress import track
from gesturedata.records import Sample
from gesturedata.stages.naming import Namer, person_of
from gesturedata.stages.photos import Photo, PhotoIntake
from gesturedata.workspace import COPIES, KEPT, ORIGINALS, Row, Workspace, open_workspace


class Subject(Struct, frozen=True, kw_only=True):
    folder: Path
    workspace: Workspace
    """For a dataset, a temporary one."""
    is_dataset: bool
    rows: list[Row]
    """The kept images, less augmented copies."""
    copies: list[Row]
    classes: dict[str, int]
    """The number of boxes of each class, including classes that are only declared."""
    problems: list[Problem]
    repairs: dict[str, int] = {}
    inputs: list[str] = []
    """A dataset's files."""

    def name_of(self, row: Row) -> str:
        """Short, but enough to find the image."""
        if self.is_dataset and Path(row.source).is_relative_to(self.folder):
            return os.path.relpath(row.source, self.folder)
        name = os.path.join(*Path(row.source).parts[-2:])
        return name if row.frame is None else f"{name}, frame {row.frame}"


def _box_counts(declared: tuple[str, ...], rows: list[Row]) -> dict[str, int]:
    found = Counter(box.label for row in rows if not row.doubt for box in row.boxes or ())
    return dict.fromkeys(declared, 0) | dict(found)


@contextmanager
def of_workspace(root: Path) -> Iterator[Subject]:
    nothing = (
        f"there are no images in {root}; name a dataset to check, or `ingest` or `import` some"
    )
    if not (root / CATALOG_NAME).exists():
        raise GestureDataError(nothing)
    with open_workspace(root) as workspace:
        rows = list(workspace.rows(f"{ORIGINALS} AND {KEPT}"))
        if not rows:
            raise GestureDataError(nothing)
        problems = []
        for row in rows:
            try:
                workspace.checked_path(row)
            except BadInput as error:
                problems.append(Problem.of(workspace.path_of(row), error))
        yield Subject(
            folder=root,
            workspace=workspace,
            is_dataset=False,
            rows=rows,
            copies=list(workspace.rows(f"{COPIES} AND {KEPT}")),
            classes=_box_counts(workspace.classes.class_list(unboxed=True).names, rows),
            problems=problems,
        )


@contextmanager
def of_dataset(path: StrPath, options: ReadOptions, namer: Namer | None) -> Iterator[Subject]:
    """Unlike `import`, this takes every file for an image of its own, so that no leak is hidden."""
    reading = read_annotations(path, options)
    with TemporaryDirectory() as scratch, open_workspace(scratch, write=True) as workspace:
        intake = PhotoIntake(workspace, copy=False, workers=options.workers)
        photos = (Photo(sample.path, sample) for sample in reading)
        ids: dict[str | None, str] = {}
        copies = []
        for admitted in track(intake.admit(photos), "Reading", reading.total):
            sample = admitted.photo.extra
            row = _labelled(admitted.row, sample, namer)
            if sample.parent:
                copies.append(row)
            elif admitted.how == "new":
                workspace.add([row])
                ids[sample.id] = row.id
        rows, problems = list(workspace.rows()), [*reading.problems, *intake.problems]
        if not rows:
            first = f" The first fault is {problems[0]}" if problems else ""
            raise GestureDataError(f"no image in {path} can be read.{first}")
        place = Path(os.path.abspath(os.path.expanduser(path)))
        yield Subject(
            folder=place if place.is_dir() else place.parent,
            workspace=workspace,
            is_dataset=True,
            rows=rows,
            copies=[replace(row, parent=ids.get(row.parent, row.parent)) for row in copies],
            classes=_box_counts(reading.classes, rows),
            problems=problems,
            repairs=dict(reading.notes),
            inputs=reading.inputs,
        )


def _labelled(row: Row, sample: Sample, namer: Namer | None) -> Row:
    return replace(
        row,
        boxes=sample.boxes,
        split=sample.split,
        person=person_of(sample, namer),
        family=sample.group,
        group=sample.group if sample.id else None,  # Only our own exports come with their groups.
        parent=sample.parent,
    )
