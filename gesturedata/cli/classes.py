"""The `classes` command and its subcommands."""

from typing import Annotated, Any

import typer

from gesturedata.cli.app import AsJson, app
from gesturedata.cli.output import finish, next_step, table

classes_app = typer.Typer(rich_markup_mode=None)
app.add_typer(classes_app, name="classes")


def _change_classes(context: typer.Context, as_json: bool = False, **changes: Any) -> None:
    from gesturedata.stages.classes import classes

    listing = classes(workspace=context.obj, **changes)
    rows = [
        (
            info.name + " (dropped)" * info.dropped,
            f"{info.boxes:,}",
            f"{info.named:,}",
            "never" if info.mirror is None else "" if info.mirror == info.name else info.mirror,
        )
        for info in listing
    ]
    summary = (
        table(("class", "boxes", "named images", "mirror"), rows) if rows else "No classes yet."
    )
    finish(context, listing, [summary], as_json=as_json, next_command=next_step(context))


@classes_app.callback(invoke_without_command=True)
def classes(context: typer.Context, as_json: AsJson = False) -> None:
    """List, rename, merge and drop classes; declare mirror partners."""
    if context.invoked_subcommand is None:
        _change_classes(context, as_json)


@classes_app.command()
def rename(context: typer.Context, old: str, new: str) -> None:
    """Give a class a new name. Files that use the old one keep reaching it."""
    _change_classes(context, rename={old: new})


@classes_app.command()
def merge(context: typer.Context, names: list[str], into: str) -> None:
    """Join classes to the last one named."""
    _change_classes(context, merge=dict.fromkeys(names, into))


@classes_app.command()
def drop(context: typer.Context, names: list[str]) -> None:
    """Hide classes. Images that show nothing else stay out of training."""
    _change_classes(context, drop=names)


@classes_app.command("restore")
def restore_classes(context: typer.Context, names: list[str]) -> None:
    """Bring dropped or merged classes back."""
    _change_classes(context, restore=names)


@classes_app.command()
def mirror(
    context: typer.Context,
    name: str,
    partner: Annotated[str | None, typer.Argument(help="[default: the class itself]")] = None,
    never: Annotated[bool, typer.Option("--never", help="Never mirror this class.")] = False,
) -> None:
    """Say what a class becomes in a mirror."""
    if never and partner:
        raise typer.BadParameter("name a partner or give --never, not both")
    _change_classes(context, mirror={name: None if never else partner or name})
