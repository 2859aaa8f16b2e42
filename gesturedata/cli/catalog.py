"""Commands that show and correct what the workspace holds."""

import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gesturedata.cli.app import AsJson, app
from gesturedata.cli.output import count, finish, next_step, print_json, table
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
    for title, counts in (("Boxes", report.boxes), ("Split", report.splits)):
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
    finish(
        context,
        report,
        summary,
        as_json=as_json,
        problems=report.problems,
        next_command=next_step(context),
    )


@app.command()
def restore(context: typer.Context, targets: Targets, as_json: AsJson = False) -> None:
    """Put rejected images and duplicates back."""
    from gesturedata.stages.rejection import restore

    report = restore(targets, workspace=context.obj)
    summary = [f"Restored {count(report.changed, 'image')}."]
    finish(
        context,
        report,
        summary,
        as_json=as_json,
        problems=report.problems,
        next_command=next_step(context),
    )


classes_app = typer.Typer(rich_markup_mode=None)
app.add_typer(classes_app, name="classes")


def _change_classes(context: typer.Context, as_json: bool = False, **changes: Any) -> None:
    from gesturedata.stages.classes import classes

    listing = classes(workspace=context.obj, **changes)
    rows = [
        (
            info.name + " (dropped)" * info.dropped,
            f"{info.boxes:,}",
            f"{info.named:,}",
            "never" if info.mirror is None else "" if info.mirror == info.name else info.mirror,
        )
        for info in listing
    ]
    summary = (
        table(("class", "boxes", "named images", "mirror"), rows) if rows else "No classes yet."
    )
    finish(context, listing, [summary], as_json=as_json, next_command=next_step(context))


@classes_app.callback(invoke_without_command=True)
def classes(context: typer.Context, as_json: AsJson = False) -> None:
    """List, rename, merge and drop classes; declare mirror partners."""
    if context.invoked_subcommand is None:
        _change_classes(context, as_json)


@classes_app.command()
def rename(context: typer.Context, old: str, new: str) -> None:
    """Give a class a new name. Files that use the old one keep reaching it."""
    _change_classes(context, rename={old: new})


@classes_app.command()
def merge(context: typer.Context, names: list[str], into: str) -> None:
    """Join classes to the last one named."""
    _change_classes(context, merge=dict.fromkeys(names, into))


@classes_app.command()
def drop(context: typer.Context, names: list[str]) -> None:
    """Hide classes. Images that show nothing else stay out of training."""
    _change_classes(context, drop=names)


@classes_app.command("restore")
def restore_classes(context: typer.Context, names: list[str]) -> None:
    """Bring dropped classes back."""
    _change_classes(context, restore=names)


@classes_app.command()
def mirror(
    context: typer.Context,
    name: str,
    partner: Annotated[str | None, typer.Argument(help="[default: the class itself]")] = None,
    never: Annotated[bool, typer.Option("--never", help="Never mirror this class.")] = False,
) -> None:
    """Say what a class becomes in a mirror."""
    if never and partner:
        raise typer.BadParameter("name a partner or give --never, not both")
    _change_classes(context, mirror={name: None if never else partner or name})
