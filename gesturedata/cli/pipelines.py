"""The `run` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gesturedata.cli.app import AsJson, Workers, app
from gesturedata.cli.exchange import Ray
from gesturedata.cli.output import count, finish, next_step, print_json
from gesturedata.cli.training import parse_settings
from gesturedata.errors import UsageError
from gesturedata.progress import say
from gesturedata.shipped import shipped

if TYPE_CHECKING:
    from gesturedata.workflows.pipelines import PipelineReport


def _complete_name(start: str) -> list[str]:
    return [name for name in shipped("pipeline") if name.startswith(start)]


@app.command()
def run(
    context: typer.Context,
    pipeline: Annotated[
        str | None,
        typer.Argument(
            autocompletion=_complete_name,
            help="A YAML file, or a shipped pipeline's name. Without it, the names are listed.",
        ),
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATA]...", help="Paths for the sources that name none."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, such as train.epochs=3."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="STAGE", help="Stop after this stage, such as label.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would run and why; change nothing.")
    ] = False,
    copy_to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only copy the pipeline here, to edit it.")
    ] = None,
    workers: Workers = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Run a pipeline from sources to an evaluated model, redoing only what changed."""
    from gesturedata.workflows import pipelines

    if pipeline is None:
        if copy_to or changes or until or dry_run:
            raise UsageError(f"name a pipeline file, or one of {', '.join(shipped('pipeline'))}")
        _list(context, pipelines.shipped_pipelines(), as_json)
        return
    if copy_to:
        if data or changes or until or dry_run:
            raise UsageError("--copy-to only copies; make your changes in the copy")
        copy = pipelines.copy_pipeline(pipeline, copy_to)
        finish(context, copy, [f"Wrote {copy}."], as_json=as_json, next_command=["run", copy])
        return
    try:
        report = pipelines.run_pipeline(
            pipeline,
            data or (),
            workspace=context.obj,
            settings=parse_settings(changes),
            until=until,
            dry_run=dry_run,
            workers=workers,
            ray=ray,
        )
    except KeyboardInterrupt:
        say("Stopped. The same command again goes on from here.")
        raise
    _finish(context, report, dry_run, as_json)


def _list(context: typer.Context, descriptions: dict[str, str], as_json: bool) -> None:
    if as_json:
        print_json(descriptions)
        return
    width = max(map(len, descriptions))
    for name, description in descriptions.items():
        print(f"{name:{width}}  {description}")
    finish(context, descriptions, [], next_command=["run", "clips", "videos/"])


def _finish(context: typer.Context, report: "PipelineReport", dry_run: bool, as_json: bool) -> None:
    from gesturedata.workspace import workspace_root

    if report.workspace != workspace_root(context.obj):  # The file chose it.
        context.obj = report.workspace
    following: tuple[object, ...] = ()
    if model := report.deployed or (report.run and report.run.name):
        following = "live", model
    elif report.stages and not dry_run:
        following = ("curate",) if report.stages[-1].stage == "label" else next_step(context)
    summary = _summary(report, dry_run)
    finish(
        context, report, summary, as_json=as_json, problems=report.problems, next_command=following
    )


def _summary(report: "PipelineReport", dry_run: bool) -> Iterator[str]:
    titles = [f"{s.stage} {Path(s.source or '').name}".rstrip() for s in report.stages]
    width = max(map(len, titles), default=0)
    for title, step in zip(titles, report.stages, strict=True):
        detail = step.reason if dry_run and step.reason else step.summary
        yield f"{title:{width}}  {step.status:10}  {detail}"
    if not any(step.reason for step in report.stages):
        yield "Everything is up to date."
    if dry_run:
        sure = count(sum(step.status == "will run" for step in report.stages), "stage")
        yield f"Nothing was changed. {sure} would run in {report.workspace}"
        return
    yield from dict.fromkeys(
        f"{step.stage}: {note}" for step in report.stages for note in step.notes
    )
    for name, path in (
        ("Run", report.run),
        ("Report", report.evaluation and report.evaluation.page),
        ("Model", report.deployed),
    ):
        if path:
            yield f"{name}: {path}"
