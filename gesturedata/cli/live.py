"""The `live` command."""

import os
import sys
import threading
from typing import Annotated

import typer

from gesturedata.cli.app import Workers, app
from gesturedata.cli.evaluation import Device
from gesturedata.cli.output import count, finish, print_json
from gesturedata.errors import UsageError

_SOURCE = "A camera's number or device, a stream's URL or a video. [default: the first camera]"


@app.command()
def live(
    context: typer.Context,
    model: Annotated[str, typer.Argument(help="A deployed folder, a run, or a run's name.")],
    source: Annotated[str | None, typer.Argument(help=_SOURCE, show_default=False)] = None,
    named_source: Annotated[
        str | None, typer.Option("--source", metavar="SOURCE", help="The same as the argument.")
    ] = None,
    bindings: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Commands to run: a file, or the shipped `television`."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the bindings' commands, and run none.")
    ] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="Serve a private page with the picture and events.")
    ] = False,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", show_default=False, help="The preview's. [default: any]"
        ),
    ] = 0,
    hold: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a gesture is shown to start.")
    ] = 0.2,
    release: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long it is missing to end.")
    ] = 0.3,
    threshold: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="The confidence that starts one. [default: from validation]"
        ),
    ] = None,
    mirror: Annotated[
        bool | None,
        typer.Option(
            "--mirror/--no-mirror",
            show_default=False,
            help="Give positions as in a mirror. [default: for cameras and streams]",
        ),
    ] = None,
    every_frame: Annotated[
        bool,
        typer.Option("--every-frame", help="Take each frame of a video, as fast as possible."),
    ] = False,
    duration: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop after this much of the source.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a camera or stream may be silent.")
    ] = 10,
    device: Device = None,
    workers: Workers = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Changes nothing: events are always JSON Lines.")
    ] = False,
) -> None:
    """Turn gestures into events and commands, from a camera, stream or video."""
    from gesturedata.workflows.live import live

    if source is not None and named_source is not None:
        raise UsageError("give the source once, as the argument or with --source")
    stop = threading.Event()

    def print_event(event: object) -> None:
        try:
            print_json(event)
            print(end="", flush=True)
        except BrokenPipeError:  # The reader has had enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            stop.set()

    report = live(
        model,
        source if named_source is None else named_source,
        on_event=print_event,
        bindings=bindings,
        dry_run=dry_run,
        preview=preview,
        port=port,
        hold=hold,
        release=release,
        threshold=threshold,
        mirror=mirror,
        every_frame=every_frame,
        duration=duration,
        timeout=timeout,
        stop=stop,
        workspace=context.obj,
        device=device,
        workers=workers,
    )
    listed = ", ".join(f"{gesture} {number:,}" for gesture, number in report.starts.items())
    summary = [
        f"Looked at {count(report.frames, 'frame')} in {report.seconds:.1f} s of {report.source}"
        + (f", passing over {report.skipped:,} to keep up." if report.skipped else "."),
        f"{count(sum(report.starts.values()), 'gesture')} started at confidence"
        f" {report.start_score:.3f}{': ' if listed else ''}{listed}.",
    ]
    if report.unsure:
        unsure = ", ".join(f"{gesture} {score:.2f}" for gesture, score in report.unsure.items())
        summary.append(f"Seen, but too unsure to start: {unsure}. `--threshold` lowers the bar.")
    if bindings is None:
        summary.append("`--bindings FILE` runs commands; `--preview` shows what the model sees.")
    else:
        late = report.commands_skipped
        summary.append(
            f"{'Would have run' if dry_run else 'Ran'} {count(report.commands, 'command')}"
            + (f", and skipped {late:,} behind slow ones." if late else ".")
        )
    finish(context, report, summary, problems=report.problems)
