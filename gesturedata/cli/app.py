"""The Typer application and the options that commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer.core import TyperGroup

_ORDER_OF_WORK = (
    "demo run ingest import convert status list classes reject restore dedupe label curate check"
    " split augment export models train evaluate compare deploy predict live"
)


class _Commands(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        return sorted(self.commands, key=_ORDER_OF_WORK.split().index)


app = typer.Typer(
    cls=_Commands,
    help="From your own gesture videos to a detector you can trust.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

AsJson = Annotated[bool, typer.Option("--json", help="Print the report to stdout as JSON.")]
HandModel = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The hand detector's file. [default: $GESTUREDATA_HAND_MODEL, or a download]",
    ),
]
Seed = Annotated[int, typer.Option(min=0, help="Seed for every random choice.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Cores to use. [default: all]")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gesturedata {version('gesturedata')}")
        raise typer.Exit


@app.callback()
def choose_workspace(
    context: typer.Context,
    workspace: Annotated[
        Path | None,
        typer.Option(
            "--workspace",
            "-w",
            metavar="DIR",
            help="The workspace. [default: $GESTUREDATA_WORKSPACE or ./gesture-workspace]",
        ),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    context.obj = workspace
