"""The command that writes a model folder."""

from pathlib import Path
from typing import Annotated

import typer

from gesturedata.cli.app import AsJson, Workers, app
from gesturedata.cli.output import finish, table


@app.command()
def deploy(
    context: typer.Context,
    run: Annotated[Path, typer.Argument(help="A run's folder, or its name in the workspace.")],
    destination: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write.")],
    openvino: Annotated[
        bool, typer.Option("--openvino", help="Run in OpenVINO, not in ONNX Runtime.")
    ] = False,
    int8: Annotated[
        bool, typer.Option("--int8", help="8-bit convolutions, calibrated on training images.")
    ] = False,
    max_loss: Annotated[
        float, typer.Option(metavar="POINTS", help="Fail if mAP50 falls by more, out of 100.")
    ] = 1.0,
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Check and calibrate on this, not the run's dataset."),
    ] = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Write a model folder that runs without torch, and check it against the trained model."""
    from gesturedata.workflows import deployment

    report = deployment.deploy(
        run,
        destination,
        openvino=openvino,
        int8=int8,
        max_loss=max_loss,
        data=data,
        workspace=context.obj,
        workers=workers,
    )
    heading, *rows = report.table()
    summary = [
        table(heading, rows),
        report.basis(),
        *report.notes,
        f"Deployed {report.model} ({report.megabytes:.1f} MB) in {report.folder}",
    ]
    finish(
        context,
        report,
        summary,
        as_json=as_json,
        problems=report.problems,
        next_command=["live", report.folder, "--preview"],
    )
