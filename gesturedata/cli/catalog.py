"""Commands that show and correct what the workspace holds."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from gesturedata.cli.app import AsJson, app
from gesturedata.cli.output import count, finish, finish_stage, print_json
from gesturedata.progress import printable
from gesturedata.records import Split, Status

if TYPE_CHECKING:
    from gesturedata.stages.overview import Image

Targets = Annotated[
    list[str],
    typer.Argument(metavar="TARGET...", help="Image ids, or paths of images, videos or folders."),
]


@app.command()
def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the counts and the next step."""
    from gesturedata.stages.overview import status

    report = status(workspace=context.obj)
    summary = [
        f"Workspace: {report.workspace}",
        f"Images: {report.images:,} ({report.kept:,} kept, {count(report.duplicates, 'duplicate')},"
        f" {report.rejected:,} rejected)",
        f"Videos: {report.videos:,}",
        f"People known by name: {report.people:,}",
        f"Labels: {report.labelled:,} labelled, {report.unlabelled:,} unlabelled",
    ]
    if report.model_labelled:
        summary.append(
            f"Model-labelled: {report.model_labelled:,}, of which {report.awaiting_review:,} await"
            " review and do not train"
        )
    for title, counts in (("Boxes", report.boxes), ("Split, of all kept images", report.splits)):
        if counts:
            summary.append(f"{title}: " + ", ".join(f"{name} {n:,}" for name, n in counts.items()))
    if report.copies:
        summary.append(f"Augmented copies: {report.copies:,}")
    if report.flagged:
        summary.append(f"Flagged: {report.flagged:,}; see `gesturedata list --flagged`")
    finish(context, report, summary, as_json=as_json, next_command=report.next)


@app.command("list")
def list_images(
    context: typer.Context,
    status: Annotated[Status | None, typer.Option(help="Only images of this status.")] = None,
    split: Annotated[Split | None, typer.Option(help="Only images of this split.")] = None,
    label: Annotated[str | None, typer.Option(help="Only images of this class.")] = None,
    flagged: Annotated[bool, typer.Option("--flagged", help="Only disagreeing labels.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """List the images, one a line."""
    from gesturedata.stages.overview import list_images

    for image in list_images(
        workspace=context.obj, status=status, split=split, label=label, flagged=flagged
    ):
        if as_json:
            print_json(image)
        else:
            print(printable(_line(image)).replace("\n", "\\n"))


def _line(image: "Image") -> str:
    labels = ",".join(box.label for box in image.boxes) or "background"
    source = os.path.relpath(image.source) if image.source.startswith(os.getcwd()) else image.source
    remarks = {
        f"frame {image.frame}": image.frame is not None,
        f"duplicate of {image.duplicate_of}": image.duplicate_of,
        f"copy of {image.parent}": image.parent,
        f"labels differ from {image.disputes}": image.disputes,
        "an import disagrees with its edits": image.clash,
        f"awaits review: {image.doubt}": image.doubt,
    }
    columns = [
        f"{image.id:19}  {image.status:9}  {image.split or '-':5}",
        f"{labels if image.labelled else 'unlabelled':12}",
        source,
        *(remark for remark, applies in remarks.items() if applies),
    ]
    return "  ".join(columns)


@app.command()
def reject(context: typer.Context, targets: Targets, as_json: AsJson = False) -> None:
    """Take images or whole sources out of the dataset."""
    from gesturedata.stages.rejection import reject

    report = reject(targets, workspace=context.obj)
    summary = [f"Rejected {count(report.changed, 'image')}. Nothing was deleted."]
    if report.released:
        summary.append(f"{count(report.released, 'duplicate')} of those came back in their place.")
    finish_stage(context, report, summary, as_json)


@app.command()
def restore(context: typer.Context, targets: Targets, as_json: AsJson = False) -> None:
    """Put rejected images and duplicates back."""
    from gesturedata.stages.rejection import restore

    report = restore(targets, workspace=context.obj)
    summary = [f"Restored {count(report.changed, 'image')}."]
    finish_stage(context, report, summary, as_json)
