"""`import`: annotated data in."""

import os
from collections import Counter
from collections.abc import Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import Problem
from gesturedata.files import StrPath, one_or_many
from gesturedata.formats.options import Exif, Format, ReadOptions
from gesturedata.formats.reading import Reading, read_annotations
from gesturedata.parallel import on_cluster
from gesturedata.progress import track
from gesturedata.records import Sample
from gesturedata.stages.imported_boxes import merge_boxes, remember_import
from gesturedata.stages.naming import Namer, person_of
from gesturedata.stages.photos import Admitted, Photo, PhotoIntake
from gesturedata.workspace import Workspace, open_workspace
from gesturedata.workspace.class_table import NEVER_MIRROR


class ImportReport(Struct, frozen=True, kw_only=True):
    format: str
    images: int
    """All that the source holds, new or not; likewise the next three."""
    unlabelled: int
    boxes: int
    classes: tuple[str, ...]
    added: int = 0
    updated: int = 0
    """Images already in the workspace whose boxes the import set or changed."""
    clashes: int = 0
    """Images whose edits stay although the import says otherwise."""
    notes: dict[str, int]
    problems: list[Problem]


def import_annotations(
    path: StrPath,
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    format: Format | None = None,
    encoding: str = "utf-8",
    exif: Exif = "upright",
    classes: Iterable[str] = (),
    per_class: int | None = None,
    drop_no_gesture: bool = False,
    pattern: str | None = None,
    copy: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> ImportReport:
    """Take in annotated images. Labels of images that the workspace has attach to those images.

    `pattern`, such as `{person}_*`, reads people from file names where the labels name none.
    `ray` is the address of a Ray cluster to read the images.
    """
    options = ReadOptions(
        images=images,
        format=format,
        encoding=encoding,
        exif=exif,
        classes=tuple(one_or_many(classes)),
        per_class=per_class,
        drop_no_gesture=drop_no_gesture,
        workers=workers,
    )
    namer = Namer(pattern) if pattern else None
    reading = read_annotations(path, options)
    key, stamp = os.fsencode(os.path.abspath(path)), f"{reading.stamp()} {pattern!a}"
    with (
        open_workspace(workspace, write=True) as opened,
        on_cluster(ray, lambda: reading.inputs, opened.root if copy else None),
    ):
        query = "SELECT report FROM imports WHERE path = ? AND stamp = ?"
        if not copy and (earlier := opened.db.execute(query, [key, stamp]).fetchone()):
            return msgspec.json.decode(earlier[0], type=ImportReport)
        report = _import(opened, reading, PhotoIntake(opened, copy=copy, workers=workers), namer)
        if not report.problems:
            again = msgspec.json.encode(replace(report, added=0, updated=0, clashes=0)).decode()
            opened.db.execute("REPLACE INTO imports VALUES (?, ?, ?)", [key, stamp, again])
        return report


def _import(
    workspace: Workspace, reading: Reading, intake: PhotoIntake, namer: Namer | None
) -> ImportReport:
    tally: Counter[str] = Counter()

    def is_original(sample: Sample) -> bool:
        if sample.parent:
            reading.notes["augmented copies left out, as `augment` makes them anew"] += 1
        return not sample.parent

    photos = (Photo(sample.path, sample, sample.id) for sample in reading if is_original(sample))
    for admitted in track(intake.admit(photos), "Importing", reading.total):
        sample = admitted.photo.extra
        tally[_take(workspace, admitted, person_of(sample, namer))] += 1
        tally["images"] += 1
        tally["unlabelled"] += sample.boxes is None
        tally["boxes"] += len(sample.boxes or ())
    workspace.classes.place(reading.classes)
    _adopt_mirror_rules(workspace, reading.mirrors)
    return ImportReport(
        format=reading.format,
        images=tally["images"],
        unlabelled=tally["unlabelled"],
        boxes=tally["boxes"],
        classes=reading.classes,
        added=tally["added"],
        updated=tally["updated"],
        clashes=tally["clash"],
        notes=dict(reading.notes),
        problems=[*reading.problems, *intake.problems],
    )


def _take(workspace: Workspace, admitted: Admitted[Sample], person: str | None) -> str:
    sample, row = admitted.photo.extra, admitted.row
    if admitted.how == "new":
        labels = {"boxes": sample.boxes, "split": sample.split}
        workspace.add([replace(row, person=person, family=sample.group, **labels)])
        if sample.boxes is not None:
            remember_import(workspace, row.id, sample.path, sample.boxes)
        return "added"
    if row.parent:
        return "unchanged"
    if admitted.how != "copy":
        workspace.change(row.id, person=person or row.person, family=sample.group or row.family)
        if row.group is None:  # Never split here yet.
            workspace.change(row.id, split=sample.split or row.split)
    return merge_boxes(workspace, row, sample)


def _adopt_mirror_rules(workspace: Workspace, mirrors: dict[str, str | None]) -> None:
    """Declare what an export's manifest says, where neither names nor the user have."""
    classes = workspace.classes
    for name, partner in mirrors.items():
        id = classes.find(name)
        if id and not classes.has_mirror_rule(id) and classes.class_list().mirrored(name) == name:
            classes.set_mirror(id, (partner and classes.find(partner)) or NEVER_MIRROR)
