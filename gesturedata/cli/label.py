"""The command that proposes boxes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gesturedata.cli.app import AsJson, HandModel, Workers, app
from gesturedata.cli.exchange import Ray
from gesturedata.cli.output import count, finish, next_step

if TYPE_CHECKING:
    from gesturedata.stages.labelling.report import LabelReport


@app.command()
def label(
    context: typer.Context,
    model: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Label with a run or a deployed model of your own."),
    ] = None,
    hand_model: HandModel = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Also replace the sure boxes of another model.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Remove proposed boxes that nobody accepted or edited.")
    ] = False,
    device: Annotated[
        str | None, typer.Option(help="Where a run is run: cpu, mps or a GPU's number.")
    ] = None,
    workers: Workers = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Propose boxes for unlabelled images."""
    from gesturedata.workflows.labelling import label

    report = label(
        workspace=context.obj,
        model=model,
        hand_model=hand_model,
        replace=replace,
        undo=undo,
        device=device,
        workers=workers,
        ray=ray,
    )
    removed = f"Removed the proposed boxes of {count(report.changed, 'image')}."
    following = next_step(context)
    if report.lacking and not undo:
        following = ("curate",)
    elif report.sure:
        following = ("train", "--model", "quick")
    summary = [removed] if undo else _summary(report)
    finish(
        context, report, summary, as_json=as_json, problems=report.problems, next_command=following
    )


def _summary(report: "LabelReport") -> list[str]:
    lines = [
        f"Searched {count(report.searched, 'image')}, and changed the boxes of {report.changed:,}.",
        f"Model-labelled: {report.sure:,} sure, {report.doubtful:,} doubtful."
        f" Unlabelled, with no hand found: {report.unlabelled:,}.",
    ]
    if report.boxes:
        lines.append("Sure boxes: " + ", ".join(f"{it} {n:,}" for it, n in report.boxes.items()))
    if report.doubts:
        lines.append("Doubtful images do not train until you accept them in `gesturedata curate`:")
        lines += [f"  {number:,}: {doubt}" for doubt, number in report.doubts.items()]
    if report.lacking:
        lines.append(
            f"Nothing to train on for {', '.join(report.lacking)}. Accept or draw a box in each"
            " clip, and run `gesturedata label` again to carry it along."
        )
    if report.left:
        lines.append(f"{count(report.left, 'image')} keep another model's boxes; see --replace.")
    if report.preview:
        lines.append(f"A sample: {report.preview}")
    return lines
