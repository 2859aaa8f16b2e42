"""Commands that exchange labels with other tools."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

import typer

from gesturedata.cli.app import AsJson, Workers, app
from gesturedata.cli.output import count, finish
from gesturedata.formats.options import Exif, Format, Layout

AnnotationsPath = Annotated[
    Path, typer.Argument(metavar="PATH", help="A folder of annotated data, or an annotation file.")
]
ImagesFolder = Annotated[
    Path | None,
    typer.Option("--images", metavar="DIR", help="The images, if they lie apart from the labels."),
]
SourceFormat = Annotated[
    Format | None,
    typer.Option("--format", help="Read only this format. [default: whatever is found]"),
]
Encoding = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The label files' text encoding.")
]
ExifRule = Annotated[
    Exif,
    typer.Option(
        "--exif",
        help="What boxes on a turned photo were drawn on, where the label file does not tell.",
    ),
]
ClassFilter = Annotated[
    list[str] | None,
    typer.Option(
        "--classes", metavar="A,B", help="Take only images of these classes. May be repeated."
    ),
]
PerClass = Annotated[
    int | None,
    typer.Option(
        "--per-class", min=1, metavar="N", help="Take at most N images of a class in each split."
    ),
]
DropNoGesture = Annotated[
    bool, typer.Option("--drop-no-gesture", help="Leave out the boxes of idle hands.")
]
Link = Annotated[bool, typer.Option("--link", help="Link to the images instead of copying them.")]
Ray = Annotated[
    str | None,
    typer.Option(
        "--ray", metavar="ADDRESS", help="Do the work on a Ray cluster: HOST:PORT, or auto."
    ),
]


def class_names(given: Iterable[str] | None) -> tuple[str, ...]:
    """The names in a `ClassFilter`."""
    return tuple(name.strip() for part in given or () for name in part.split(",") if name.strip())


def note_lines(notes: Mapping[str, int]) -> list[str]:
    return [f"  {phrase}: {number:,}" for phrase, number in notes.items()]


@app.command()
def convert(
    context: typer.Context,
    source: AnnotationsPath,
    destination: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write.")],
    to: Annotated[Layout, typer.Option(help="The layout to write.")] = "yolo",
    images: ImagesFolder = None,
    format: SourceFormat = None,
    encoding: Encoding = "utf-8",
    exif: ExifRule = "upright",
    classes: ClassFilter = None,
    per_class: PerClass = None,
    drop_no_gesture: DropNoGesture = False,
    link: Link = False,
    labels_only: Annotated[
        bool, typer.Option("--labels-only", help="Write YOLO labels alone; images may be absent.")
    ] = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Convert annotated data to another format, with no workspace."""
    from gesturedata.stages.convert import convert

    report = convert(
        source,
        destination,
        to=to,
        images=images,
        format=format,
        encoding=encoding,
        exif=exif,
        classes=class_names(classes),
        per_class=per_class,
        drop_no_gesture=drop_no_gesture,
        link=link,
        labels_only=labels_only,
        workers=workers,
    )
    shares = ", ".join(f"{split} {number:,}" for split, number in report.splits.items())
    summary = [
        f"{'Nothing new:' if report.unchanged else 'Wrote'} "
        f"{count(report.images, 'label file' if labels_only else 'image')} with "
        f"{count(report.boxes, 'box', 'boxes')} of {count(len(report.classes), 'class', 'classes')}"
        f", from {report.format} to {to}, in {destination}" + (f" ({shares})." if shares else "."),
        *note_lines(report.notes),
    ]
    missing = [split for split in ("train", "val") if split not in report.splits]
    next_command: list[object] = ["import", destination]
    if labels_only:
        summary.append(f"Put each split's images into {destination / 'images'} before training.")
    elif missing and to != "labelimg":
        summary.append(
            f"It has no {' or '.join(missing)} images, as convert does not split. "
            "To split it by person and recording, use import, then split and export."
        )
    elif to == "yolo":
        next_command = ["train", "--model", "acbot", "--data", destination / "data.yaml"]
    finish(
        context,
        report,
        summary,
        as_json=as_json,
        problems=report.problems,
        next_command=next_command,
    )
