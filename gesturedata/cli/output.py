"""How commands print: reports as JSON on stdout, everything for people on stderr."""

import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import msgspec
import typer

from gesturedata.errors import Problem
from gesturedata.progress import printable, say
from gesturedata.wording import count as count


def print_json(value: object) -> None:
    """One value on one line."""
    if sys.stdout:  # None if it was closed, as by `>&-`
        sys.stdout.buffer.write(msgspec.json.encode(value, enc_hook=str) + b"\n")


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns of plain text: the first to the left, the others to the right."""
    cells = [[printable(str(cell)) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


def next_step(context: typer.Context) -> tuple[str, ...]:
    """The command that the workspace is waiting for."""
    from gesturedata.stages import overview

    return overview.next_step(workspace=context.obj)


def finish(
    context: typer.Context,
    report: object,
    summary: Iterable[str],
    *,
    as_json: bool = False,
    problems: Sequence[Problem] = (),
    next_command: Sequence[object] = (),
) -> None:
    """End a command: its problems, its summary and the next step. Problems make the status 1."""
    if as_json:
        print_json(report)
    for problem in problems:
        say(f"Problem: {problem}")
    for line in summary:
        say(line)
    if next_command:
        workspace = ["-w", context.obj] if context.obj else []
        words = ["gesturedata", *workspace, *map(_nearby, next_command)]
        say(f"Next: {shlex.join(map(str, words))}")
    if problems:
        raise typer.Exit(1)


def _nearby(word: object) -> object:
    """A path below the current folder, relative to it."""
    if isinstance(word, Path) and Path.cwd() in word.parents:
        relative = word.relative_to(Path.cwd())
        return word if str(relative).startswith("-") else relative
    return word


class _WithProblems(Protocol):
    @property
    def problems(self) -> Sequence[Problem]: ...


def finish_stage(
    context: typer.Context, report: _WithProblems, summary: Iterable[str], as_json: bool
) -> None:
    """`finish`, naming whatever the workspace is now waiting for."""
    following = next_step(context)
    finish(
        context, report, summary, as_json=as_json, problems=report.problems, next_command=following
    )
