"""Commands that train detectors."""

from pathlib import Path
from typing import Annotated

import typer

from gesturedata.cli.app import AsJson, HandModel, Workers, app
from gesturedata.cli.output import count, finish, print_json, table
from gesturedata.errors import UsageError
from gesturedata.progress import say

_WEAK_MODEL = (
    "This model misses most validation hands. Train for longer if that was cut short; else add"
    " clips of more people, in more places."
)


def _complete_model(start: str) -> list[str]:
    from gesturetrain.designs import MODELS

    return [name for name in MODELS if name.startswith(start)]


def parse_settings(changes: list[str] | None) -> dict[str, str]:
    """The values of `--set`."""
    if malformed := [change for change in changes or () if "=" not in change]:
        raise UsageError(f"--set takes NAME=VALUE, not {malformed[0]!r}")
    return dict(change.split("=", 1) for change in changes or ())


@app.command()
def train(
    context: typer.Context,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            autocompletion=_complete_model,
            help="One of those that `models` lists. [default: acbot]",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="data.yaml", help="Train on this dataset, not on the workspace."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder. [default: in the workspace's runs/]"),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(help="Passes over the images. [default: by dataset and device]")
    ] = None,
    imgsz: Annotated[
        int | None,
        typer.Option(help="Image size, a multiple of 32. [default: 320 on a CPU, else 640]"),
    ] = None,
    batch: Annotated[int | None, typer.Option(help="Images in a step. [default: 16]")] = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="SPAN", help="Train this long: 90s, 10m, 2h. A number is minutes."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in --out, or the last one stopped.")
    ] = False,
    weights: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|RUN|none", help="Start from these. [default: download pretrained ones]"
        ),
    ] = None,
    hand_model: HandModel = None,
    withhold: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="Leave out the images that show it. Repeatable."),
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="default, acbot-paper, cbam-paper or rf-paper."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, such as lr=0.001."),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="cpu, mps, a GPU (0) or several (0,1). [default: best]"),
    ] = None,
    workers: Workers = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Random seed. [default: 0]")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a detector on the workspace, or on a dataset."""
    from gesturedata.workflows import training

    try:
        report = training.train(
            model,
            workspace=context.obj,
            data=data,
            out=out,
            epochs=epochs,
            imgsz=imgsz,
            batch=batch,
            time=time,
            resume=resume,
            weights=weights,
            hand_model=hand_model,
            withhold=withhold or (),
            recipe=recipe,
            settings=parse_settings(changes),
            device=device,
            workers=workers,
            seed=seed,
        )
    except KeyboardInterrupt:
        say("Stopped. The same command again, or `--resume`, continues from the last checkpoint.")
        raise
    best = report.validation
    summary = [
        f"Trained {report.model} for {count(report.epochs, 'epoch')}; kept epoch {best.epoch}.",
        f"Validation: mAP50 {best.map50:.3f}, mAP50-95 {best.map50_95:.3f}; precision "
        f"{best.precision:.3f} and recall {best.recall:.3f} at confidence {best.threshold:.3f}.",
        *report.notes,
        *[_WEAK_MODEL] * (best.recall < 0.5),
        f"Weights of run {report.folder.name}: {report.weights}",
    ]
    finish(
        context,
        report,
        summary,
        as_json=as_json,
        problems=report.problems,
        next_command=["evaluate", report.folder],
    )


@app.command()
def models(
    context: typer.Context,
    classes: Annotated[int, typer.Option(help="Count sizes for this many classes.")] = 14,
    imgsz: Annotated[int, typer.Option(help="Count GFLOPs at this image size.")] = 640,
    as_json: AsJson = False,
) -> None:
    """List the models that can be trained, with their sizes."""
    from gesturedata.workflows import training

    found = training.models(classes=classes, imgsz=imgsz)
    if as_json:
        print_json(found)
        return
    rows = [(info.name, f"{info.parameters:,}", f"{info.gflops:.1f}") for info in found]
    lines = table(("model", "parameters", "GFLOPs"), rows).splitlines()
    for line, summary in zip(lines, ["", *(info.summary for info in found)], strict=True):
        print(f"{line}  {summary}".rstrip())
    finish(context, found, [], next_command=["train", "--model", "acbot"])
