"""`export`: a dataset version, or a folder of images to label."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec.structs import asdict, replace

from gesturedata.errors import BadInput, GestureDataError, Problem, UsageError
from gesturedata.files import StrPath, size_in, stamp_of
from gesturedata.formats.manifest import read_manifest
from gesturedata.formats.options import Layout, check_choice
from gesturedata.formats.writing import Written, write_dataset
from gesturedata.records import Sample
from gesturedata.stages.augment import refresh_copies
from gesturedata.stages.split import SplitReport, refresh_split
from gesturedata.workspace import KEPT, Row, Workspace, open_workspace
from gesturedata.workspace.open_round import require_all_edits
from gesturedata.workspace.store import MEDIA


class ExportReport(Written, frozen=True, kw_only=True):
    notes: tuple[str, ...]
    """What a score on this dataset measures."""
    split: SplitReport | None = None


def export(
    destination: StrPath,
    *,
    workspace: StrPath | None = None,
    to: Layout = "yolo",
    link: bool = False,
    unlabelled: bool = False,
    workers: int | None = None,
) -> ExportReport:
    """Write the kept, labelled images as a dataset, first bringing the split and copies up to date.

    With `unlabelled`, write the images with no labels or doubtful ones, as a folder for LabelImg.
    """
    check_choice("the layout", to, Layout)
    if unlabelled and to in ("coco", "voc"):
        raise UsageError(f"unlabelled images are written as a flat folder, not as {to}")
    with open_workspace(workspace, write=True) as opened:
        folder = Path(destination).expanduser().resolve()
        if opened.root.is_relative_to(folder) or folder.is_relative_to(opened.root / MEDIA):
            raise UsageError(f"{destination} is part of the workspace; export to another folder")
        if not unlabelled:
            return export_dataset(opened, folder, to, link, workers)
        require_all_edits(opened.root)
        waiting = opened.rows(f"{KEPT} AND NOT {opened.trainable_condition()}", by_id=True)
        if not (first := next(waiting, None)):
            raise GestureDataError("there are no unlabelled images to export")
        # Never linked: some labelling tools save over the images that they show.
        return _write(opened, chain([first], waiting), folder, "labelimg", False, workers)


def require_boxes(workspace: Workspace) -> None:
    """Stop unless the catalog has boxes, and all that were drawn in the App."""
    require_all_edits(workspace.root)
    if not workspace.has_boxes():
        raise GestureDataError(
            "no image has boxes yet, or all wait for review. Let `gesturedata label` propose them;"
            " draw or accept them in `gesturedata curate`; or draw in LabelImg on a folder from"
            " `gesturedata export DIR --unlabelled`, and then run `gesturedata import DIR`"
        )


def export_dataset(
    workspace: Workspace, folder: Path, layout: Layout, link: bool, workers: int | None = None
) -> ExportReport:
    """`export` on an open workspace, whose writer the caller is."""
    require_boxes(workspace)
    split = refresh_split(workspace, workers)
    problems = [*split.problems, *refresh_copies(workspace)]
    workspace.commit()
    # By id, so that the dataset does not depend on the order in which things came in.
    rows = workspace.rows(f"{workspace.trainable_condition()} AND split IS NOT NULL", by_id=True)
    report = _write(workspace, rows, folder, layout, link, workers, split.notes)
    return replace(
        report,
        split=split,
        problems=tuple({p.path: p for p in (*problems, *report.problems)}.values()),
    )


def _write(
    workspace: Workspace,
    rows: Iterator[Row],
    folder: Path,
    layout: Layout,
    link: bool,
    workers: int | None,
    notes: tuple[str, ...] = (),
) -> ExportReport:
    problems: list[Problem] = []
    to_label = layout == "labelimg"

    def samples() -> Iterator[Sample]:
        found, lost = False, set()
        for row in rows:
            try:
                yield _sample(workspace, row, to_label)
                found = True
            except BadInput as error:
                problems.append(Problem.of(workspace.path_of(row), error))
                lost.add(row.id)
        if problems and not found:
            raise GestureDataError(f"no image can be read. The first is {problems[0]}")
        if lost and (earlier := read_manifest(folder)) and lost & {i.id for i in earlier.images}:
            raise GestureDataError(
                f"{folder} was left as it is, since it holds images whose sources cannot be read"
                f" now. Reject them, or export to another folder. The first is {problems[0]}"
            )

    classes = workspace.classes.class_list(unboxed=to_label)
    written = write_dataset(
        samples(), classes, folder, layout=layout, link=link, notes=notes, workers=workers
    )
    return ExportReport(
        **{**asdict(written), "problems": (*problems, *written.problems)}, notes=notes
    )


def _sample(workspace: Workspace, row: Row, to_label: bool) -> Sample:
    name = os.path.splitext(os.path.basename(row.source))[0]
    if row.video or row.parent:
        name = f"{name[:60]}_{row.id}"
    if to_label and row.gesture and not name.startswith(row.gesture):
        name = f"{row.gesture}_{name}"
    plain = _known_plain(row)
    return Sample(
        path=row.source if plain else workspace.checked_path(row),
        width=row.width,
        height=row.height,
        boxes=None if row.doubt else row.boxes,
        split=None if to_label else row.split,
        person=row.person,
        group=row.group,
        id=row.id,
        parent=row.parent,
        name=name,
        plain=plain,
    )


def _known_plain(row: Row) -> tuple[str, int] | None:
    """Opening a million files that have not changed is much of a linked export's time."""
    with suppress(OSError):
        if row.plain and not row.stored and (stamp := stamp_of(row.source)) == row.stamp:
            return row.plain, size_in(stamp)
    return None
