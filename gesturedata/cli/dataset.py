"""Commands that shape the dataset."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gesturedata.cli.app import AsJson, Workers, app
from gesturedata.cli.exchange import Link, Ray
from gesturedata.cli.output import count, finish, finish_stage, next_step, table
from gesturedata.formats.options import Layout
from gesturedata.media.strictness import Strictness

if TYPE_CHECKING:
    from gesturedata.stages.split import SplitReport


@app.command()
def dedupe(
    context: typer.Context,
    strictness: Annotated[
        Strictness | None,
        typer.Option(help="How alike duplicates must be. [default: as last time, else normal]"),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what each strictness would keep.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Unmark all duplicates.")] = False,
    workers: Workers = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Mark near-duplicates, never at the cost of a gesture."""
    from gesturedata.stages.dedupe import dedupe

    report = dedupe(
        workspace=context.obj,
        strictness=strictness,
        dry_run=dry_run,
        undo=undo,
        workers=workers,
        ray=ray,
    )
    total = report.kept + report.duplicates
    if dry_run:
        rows = [
            (name, f"{kept:,}", f"{total - kept:,}") for name, kept in report.would_keep.items()
        ]
        summary = [table(("strictness", "kept", "duplicates"), rows), "Nothing was marked."]
        if report.preview:
            summary.append(f"Borderline pairs: {report.preview}")
    else:
        summary = [
            f"Kept {report.kept:,} of {total:,} images; {count(report.duplicates, 'duplicate')}."
        ]
    if report.disputed:
        summary.append(
            f"{count(report.disputed, 'image')} are near-duplicates whose labels disagree. All are"
            " kept; see `gesturedata list --flagged`."
        )
    following = ["dedupe", "--strictness", report.strictness] if dry_run else next_step(context)
    finish(
        context, report, summary, as_json=as_json, problems=report.problems, next_command=following
    )


@app.command()
def split(
    context: typer.Context,
    ratios: Annotated[
        str | None, typer.Option(help="train:val:test. [default: as last time, else 8:1:1]")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Another seed gives another split.")
    ] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Forget an earlier or imported split.")
    ] = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Split into train, val and test, keeping people and recordings whole."""
    from gesturedata.stages.split import split

    report = split(workspace=context.obj, ratios=ratios, seed=seed, new=new, workers=workers)
    parts = report.splits.values()
    rows: list[list[str]] = [
        ["images", *(f"{part.images:,}" for part in parts)],
        ["share", *(f"{part.share:.1%}" for part in parts)],
        ["groups", *(f"{part.groups:,}" for part in parts)],
    ]
    for name in report.splits["train"].classes:
        rows.append([f"  {name}", *(f"{part.classes[name]:,}" for part in parts)])
    summary = [table(("", *report.splits), rows)]
    for name, part in report.splits.items():
        if part.people and report.by == "person":
            people = ", ".join(person[:12] for person in part.people)
            summary.append(
                f"In {name}: {people}{', ...' if part.groups > len(part.people) else ''}"
            )
    if report.moved:
        summary.append(
            f"{count(report.moved, 'image')} left an earlier split, to mend a leak or fill a"
            " missing split."
        )
    summary += _shortcomings(report)
    if abs(report.splits["train"].share - report.ratios[0]) > 0.1:
        summary.append("Whole groups and earlier splits outrank the ratios; --new deals afresh.")
    finish_stage(context, report, [*summary, *report.notes], as_json)


def _shortcomings(report: "SplitReport") -> list[str]:
    lines = [
        f"Missing from {name}: {', '.join(part.missing)}."
        for (name, part), ratio in zip(report.splits.items(), report.ratios, strict=True)
        if part.missing and ratio
    ]
    if report.left_out:
        lines.append(f"{count(report.left_out, 'image')} in no split, to keep the splits apart.")
    return lines


@app.command()
def export(
    context: typer.Context,
    destination: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write.")],
    to: Annotated[Layout, typer.Option(help="The layout to write.")] = "yolo",
    link: Link = False,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Write the unlabelled images, to open in LabelImg.")
    ] = False,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Write a dataset version as YOLO, COCO or VOC."""
    from gesturedata.stages.export import export

    report = export(
        destination, workspace=context.obj, to=to, link=link, unlabelled=unlabelled, workers=workers
    )
    wrote = f"{'Nothing new:' if report.unchanged else 'Wrote'} {count(report.images, 'image')}"
    following: list[object] = ["train", "--model", "acbot"]
    if unlabelled or to == "labelimg":
        summary = [f"{wrote} in {destination}. Open it in LabelImg and draw the boxes."]
        following = ["import", destination]
    else:
        shares = ", ".join(f"{name} {number:,}" for name, number in report.splits.items())
        summary = [
            f"{wrote} ({shares}) with {count(report.boxes, 'box', 'boxes')} in {destination},"
            f" as version {report.version}.",
            *(_shortcomings(report.split) if report.split else ()),
            *report.notes,
        ]
    finish(
        context, report, summary, as_json=as_json, problems=report.problems, next_command=following
    )
