"""The `augment` command."""

from typing import Annotated

import typer

from gesturedata.cli.app import AsJson, Seed, Workers, app
from gesturedata.cli.exchange import Ray
from gesturedata.cli.output import count, finish


@app.command()
def augment(
    context: typer.Context,
    copies: Annotated[int, typer.Option(help="Copies of each training image.")] = 1,
    flip: Annotated[
        bool, typer.Option(help="Mirror left to right, where the class allows.")
    ] = True,
    vertical_flip: Annotated[
        bool, typer.Option(help="Flip top to bottom. This turns a like into a dislike.")
    ] = False,
    brightness: Annotated[
        float, typer.Option(metavar="SHARE", help="Largest change of brightness; 0 for none.")
    ] = 0.25,
    contrast: Annotated[
        float, typer.Option(metavar="SHARE", help="Largest change of contrast; 0 for none.")
    ] = 0.2,
    noise: Annotated[
        float, typer.Option(metavar="SIGMA", help="Gaussian noise, in grey levels; 0 for none.")
    ] = 6,
    rotation: Annotated[
        float, typer.Option(metavar="DEGREES", help="Largest rotation either way; 0 for none.")
    ] = 10,
    seed: Seed = 0,
    undo: Annotated[bool, typer.Option("--undo", help="Remove all the copies.")] = False,
    workers: Workers = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Add flipped, relit, noisy and rotated copies of the training images."""
    import gesturedata

    report = gesturedata.augment(
        workspace=context.obj,
        copies=copies,
        flip=flip,
        vertical_flip=vertical_flip,
        brightness=brightness,
        contrast=contrast,
        noise=noise,
        rotation=rotation,
        seed=seed,
        undo=undo,
        workers=workers,
        ray=ray,
    )
    if undo:
        summary = [f"Removed {count(report.removed, 'copy', 'copies')}."]
    else:
        originals = count(report.originals, "training image")
        changes = f"{report.added:,} added, {report.removed:,} removed"
        summary = [f"{count(report.copies, 'copy', 'copies')} of {originals} ({changes})."]
    if report.copies < report.originals * copies and not report.problems:
        summary.append("That is fewer than asked for: further copies would only repeat a picture.")
    if report.preview:
        summary.append(f"Preview: {report.preview}")
    finish(
        context,
        report,
        summary,
        as_json=as_json,
        problems=report.problems,
        next_command=["train", "--model", "acbot"],
    )
