"""Commands for looking at the data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from gesturedata.cli.app import AsJson, Workers, app
from gesturedata.cli.exchange import (
    Encoding,
    ExifRule,
    ImagesFolder,
    SourceFormat,
    class_names,
    note_lines,
)
from gesturedata.cli.output import count, finish, next_step
from gesturedata.files import CATALOG_NAME

_CASES_SHOWN = 3


@app.command()
def curate(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(metavar="N", help="[default: 5151, or the next that is free]")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the App's address.")
    ] = False,
    run: Annotated[
        Path | None, typer.Option("--run", metavar="RUN", help="Show this run's predictions too.")
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take back the last round; opens no App.")
    ] = False,
    redo: Annotated[bool, typer.Option("--redo", help="Bring back an undone round.")] = False,
    recover: Annotated[
        bool, typer.Option("--recover", help="Save the edits of a killed round; opens no App.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Review and edit in the FiftyOne App. Every edit comes back."""
    from gesturedata.workflows.curation import curate

    report = curate(
        workspace=context.obj,
        port=port,
        browser=not no_browser,
        run=run,
        undo=undo,
        redo=redo,
        recover=recover,
    )
    changes = report.changes
    counted = [
        (changes.edited, "with boxes edited"),
        (changes.accepted, "with boxes accepted"),
        (changes.backgrounds, "confirmed as background"),
        (changes.rejected, "rejected"),
        (changes.restored, "restored"),
        (changes.released, "no longer marked as duplicate"),
        (changes.settled, "with a clash settled"),
    ]
    done = ", ".join(f"{count(number, 'image')} {what}" for number, what in counted if number)
    summary = [f"{'Undone' if undo else 'Redone' if redo else 'Saved'}: {done or 'no changes'}."]
    if report.recovered:
        summary.append(
            f"This covers the round that was cut short, with {count(report.recovered, 'image')}"
            " recovered from the App."
        )
    if changes.clashes and not undo:
        summary.append(
            f"{count(changes.clashes, 'image')} also changed outside the App. Your boxes stand; the"
            " view Clashes shows both."
        )
    if done:
        summary.append(f"`gesturedata curate --{'redo' if undo else 'undo'}` reverses this.")
    finish(
        context,
        report,
        summary,
        as_json=as_json,
        problems=report.problems,
        next_command=next_step(context),
    )


@app.command()
def check(
    context: typer.Context,
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PATH]", help="A dataset or its data.yaml. [default: the workspace]"
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if any finding is an error.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="[default: ./gesturedata-check.html]")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Kinds of findings to leave out.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="Read people from a dataset's file names, as in {person}_*.")
    ] = None,
    images: ImagesFolder = None,
    format: SourceFormat = None,
    encoding: Encoding = "utf-8",
    exif: ExifRule = "upright",
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Audit the workspace or a dataset, and write an HTML report."""
    from gesturedata.stages.check import check

    report = check(
        path,
        workspace=context.obj,
        out=out,
        ignore=class_names(ignore),
        images=images,
        format=format,
        encoding=encoding,
        exif=exif,
        pattern=pattern,
        workers=workers,
    )
    summary = []
    for finding in report.findings:
        summary += [f"{finding.severity} [{finding.kind}] {finding.message}", f"  {finding.advice}"]
        if finding.severity == "error":
            summary += [f"  {'  '.join(files[:3])}" for files in finding.files[:_CASES_SHOWN]]
    errors = sum(finding.severity == "error" for finding in report.findings)
    summary += [
        f"Checked {count(report.images, 'image')} with {count(report.boxes, 'box', 'boxes')}:"
        f" {count(errors, 'error')}, {count(len(report.findings) - errors, 'warning')}.",
        *note_lines(report.repairs),
        f"Report: {report.page}",
    ]
    following: Sequence[object] = ()
    if path is None:
        following = next_step(context) if report.passed else ["curate"]
    elif not (path / CATALOG_NAME).exists():
        following = ["import", path]
    finish(
        context, report, summary, as_json=as_json, problems=report.problems, next_command=following
    )
    if strict and not report.passed:
        raise typer.Exit(1)
