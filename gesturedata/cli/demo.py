"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from gesturedata.cli.app import AsJson, app
from gesturedata.cli.output import count, finish


@app.command()
def demo(
    context: typer.Context,
    folder: Annotated[
        Path, typer.Argument(help="A folder for the demo alone. No workspace of yours is touched.")
    ] = Path("gesture-demo"),
    time: Annotated[
        str, typer.Option(help="The longest that training may take, such as 90s or 10m.")
    ] = "200s",
    as_json: AsJson = False,
) -> None:
    """Run the whole job on synthetic clips, from videos to a tested detector."""
    import gesturedata

    report = gesturedata.demo(folder, time=time)
    validation, test = report.validation, report.test
    summary = [
        "Scores on synthetic people who were not in training:",
        f"  validation  mAP50 {validation.map50:.3f}  mAP50-95 {validation.map50_95:.3f}",
        f"  test        mAP50 {test.map50.value:.3f}  mAP50-95 {test.map50_95.value:.3f}"
        f"  ({count(test.images, 'frame')} of {count(test.groups, 'person', 'people')})",
        f"Detections: {report.picture}",
        f"Report: {report.page}",
        "This detector knows only drawn hands. For real ones, film clips such as"
        " videos/fist/NAME_1.mp4.",
    ]
    finish(
        context,
        report,
        summary,
        as_json=as_json,
        problems=report.problems,
        next_command=["ingest", "videos"],
    )
