"""Commands for looking at the data."""

from pathlib import Path
from typing import Annotated

import typer

from gesturedata.cli.app import AsJson, app
from gesturedata.cli.output import count, finish, next_step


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
    as_json: AsJson = False,
) -> None:
    """Review and edit in the FiftyOne App. Every edit comes back."""
    from gesturedata.workflows.curation import curate

    report = curate(
        workspace=context.obj, port=port, browser=not no_browser, run=run, undo=undo, redo=redo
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
