"""Commands that bring pictures in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gesturedata.cli import exchange
from gesturedata.cli.app import AsJson, Workers, app
from gesturedata.cli.output import count, finish_stage, table
from gesturedata.media.strictness import Strictness

if TYPE_CHECKING:
    from gesturedata.stages.ingest import IngestReport

Copy = Annotated[
    bool, typer.Option("--copy", help="Copy photos into the workspace, not just refer to them.")
]
_MOST_NAMES = 40


@app.command()
def ingest(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Videos, photos, folders.")
    ],
    fps: Annotated[float | None, typer.Option(help="Take at most so many frames a second.")] = None,
    keep_all: Annotated[
        bool, typer.Option("--keep-all", help="Skip no near-identical frame.")
    ] = False,
    strictness: Annotated[
        Strictness, typer.Option(help="How alike skipped frames must be.")
    ] = "normal",
    max_side: Annotated[
        int | None, typer.Option(help="Scale frames down to this many pixels.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="Where names stand in a path, as in '{gesture}/{person}_*'.")
    ] = None,
    gesture: Annotated[str | None, typer.Option(help="The gesture that all these show.")] = None,
    person: Annotated[str | None, typer.Option(help="The person that all these show.")] = None,
    copy: Copy = False,
    workers: Workers = None,
    ray: exchange.Ray = None,
    as_json: AsJson = False,
) -> None:
    """Take in videos and photo folders, named like videos/fist/anna_1.mp4."""
    from gesturedata.stages.ingest import ingest

    report = ingest(
        paths,
        workspace=context.obj,
        fps=fps,
        keep_all=keep_all,
        strictness=strictness,
        max_side=max_side,
        pattern=pattern,
        gesture=gesture,
        person=person,
        copy=copy,
        workers=workers,
        ray=ray,
    )
    finish_stage(context, report, _ingest_summary(report), as_json)


def _ingest_summary(report: "IngestReport") -> list[str]:
    lines = []
    if report.names:
        rows = [(n.gesture or "?", n.person or "?", n.videos, n.photos) for n in report.names]
        lines.append(table(("gesture", "person", "videos", "photos"), rows[:_MOST_NAMES]))
        if len(rows) > _MOST_NAMES:
            lines.append(f"... and {len(rows) - _MOST_NAMES:,} more, which --json lists.")
        lines.append(
            "If these names are wrong, run it again with --pattern, --gesture or --person."
        )
    if report.videos:
        lines.append(
            f"{count(report.videos, 'video')}: {count(report.frames_added, 'frame')} added"
            f" of {report.frames_decoded:,} decoded."
        )
    for repeat, first in report.repeated_videos.items():
        lines.append(f"Passed over {repeat}: the same video as {first}")
    if report.photos:
        lines.append(f"{count(report.photos, 'photo')}: {report.photos_added:,} added.")
    return lines or ["Nothing was taken in."]


@app.command("import")
def import_annotations(
    context: typer.Context,
    path: exchange.AnnotationsPath,
    images: exchange.ImagesFolder = None,
    format: exchange.SourceFormat = None,
    encoding: exchange.Encoding = "utf-8",
    exif: exchange.ExifRule = "upright",
    classes: exchange.ClassFilter = None,
    per_class: exchange.PerClass = None,
    drop_no_gesture: exchange.DropNoGesture = False,
    pattern: Annotated[
        str | None, typer.Option(help="Where the person stands in a path, as in '{person}_*'.")
    ] = None,
    copy: Copy = False,
    workers: Workers = None,
    ray: exchange.Ray = None,
    as_json: AsJson = False,
) -> None:
    """Take in annotated data: LabelImg, HaGRID, YOLO or COCO."""
    from gesturedata.stages.importing import import_annotations

    report = import_annotations(
        path,
        workspace=context.obj,
        images=images,
        format=format,
        encoding=encoding,
        exif=exif,
        classes=exchange.class_names(classes),
        per_class=per_class,
        drop_no_gesture=drop_no_gesture,
        pattern=pattern,
        copy=copy,
        workers=workers,
        ray=ray,
    )
    summary = [
        f"Read {count(report.images, 'image')} with {count(report.boxes, 'box', 'boxes')} of"
        f" {count(len(report.classes), 'class', 'classes')} ({report.format}):"
        f" {report.added:,} new, {report.updated:,} with new labels.",
        *exchange.note_lines(report.notes),
    ]
    if report.unlabelled:
        summary.append(f"{count(report.unlabelled, 'image')} with no label file will not train.")
    if report.clashes:
        summary.append(
            f"{count(report.clashes, 'image')} kept later edits that the import disagrees with;"
            " see `gesturedata list --flagged`."
        )
    finish_stage(context, report, summary, as_json)
