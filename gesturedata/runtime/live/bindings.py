"""The bindings file: which command an event of a gesture runs."""

import os
import shutil
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from gesturedata import shipped
from gesturedata.config_files import read_config
from gesturedata.errors import UsageError
from gesturedata.files import StrPath
from gesturedata.records import class_key, is_gesture
from gesturedata.runtime.live import placeholders

FORMAT = 1
STEP = 0.25
DIRECTIONS = {"right": 1 + 0j, "left": -1 + 0j, "down": 1j, "up": -1j}

When = Literal["start", "hold", "move", "end", "up", "down", "left", "right"]
_Seconds = Annotated[float, Meta(ge=0, le=86_400)]
_MAX_SCALE = 1e6


class Binding(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One command, and when to run it."""

    gesture: Annotated[str, Meta(min_length=1, description="One of the model's classes.")]
    when: Annotated[
        When,
        Meta(
            description="An event, or a direction: that runs the command once for each `step`"
            " that the hand moves that way."
        ),
    ] = "start"
    run: Annotated[
        tuple[str, ...],
        Meta(
            min_length=1,
            description="The program and its arguments; no shell reads them. An argument may hold"
            " {gesture}, {event}, {hand}, {time}, {held}, {score}, {x}, {y}, {dx}, {dy},"
            " {moved_x} and {moved_y}.",
        ),
    ]
    step: Annotated[
        Annotated[float, Meta(ge=0.01, le=100)] | None,
        Meta(description="For a direction: the way between two runs, in hand sizes. Default 0.25."),
    ] = None
    scale: Annotated[
        # Limits on a number beside a fixed tuple crash msgspec 0.23, so they are checked below.
        float | tuple[float, float] | None,
        Meta(
            description="Multiplies positions and movements in `run`, and makes them whole"
            " numbers. Two numbers are for across and down."
        ),
    ] = None
    after: Annotated[
        _Seconds, Meta(description="Run only once the gesture has lasted this many seconds.")
    ] = 0
    cooldown: Annotated[_Seconds, Meta(description="The least seconds between two runs.")] = 0

    def __post_init__(self) -> None:
        if not self.run or not self.run[0] or any("\0" in argument for argument in self.run):
            raise ValueError("run needs a program, and no NUL character")
        for argument in self.run[1:]:
            placeholders.check(argument)
        if self.step is not None and self.when not in DIRECTIONS:
            raise ValueError(f"step is only for {', '.join(DIRECTIONS)}, not for {self.when}")
        if not all(abs(factor) <= _MAX_SCALE for factor in self.factors):
            raise ValueError(f"scale is past the limit of {_MAX_SCALE:,.0f}")
        if self.after and self.when == "start":
            raise ValueError("after needs a later event than start; use `when: hold`")

    @property
    def factors(self) -> tuple[float, float]:
        """`scale`, across and down."""
        scale = 1 if self.scale is None else self.scale
        return (scale, scale) if isinstance(scale, int | float) else scale


class Bindings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Commands for `gesturedata live --bindings` to run."""

    format: Annotated[int, Meta(ge=1, description="The version of the file's layout.")] = FORMAT
    bindings: Annotated[tuple[Binding, ...], Meta(min_length=1, description="The commands.")]

    def __post_init__(self) -> None:
        if self.format > FORMAT:
            raise ValueError(f"format {self.format} is from a newer gesturedata; upgrade it")


def read_bindings(given: StrPath | Bindings) -> tuple[Binding, ...]:
    """From a file, or a shipped one's name."""
    if not isinstance(given, Bindings):
        given = read_config(shipped.find("bindings", given), Bindings)
    return tuple(replace(each, run=tuple(map(_at_home, each.run))) for each in given.bindings)


def _at_home(argument: str) -> str:
    return os.path.expanduser(argument) if argument.startswith("~/") else argument


def missing_programs(bindings: Sequence[Binding]) -> str | None:
    """A sentence about the programs that cannot be run, if there are any."""
    missing = dict.fromkeys(each.run[0] for each in bindings if not shutil.which(each.run[0]))
    if not missing:
        return None
    is_a_line = any(" " in program for program in missing)
    return f"the bindings need programs that are not installed: {', '.join(missing)}" + (
        "; list each argument apart, as in [xdotool, key, space]" if is_a_line else ""
    )


def fitted(bindings: Sequence[Binding], classes: Sequence[str]) -> tuple[Binding, ...]:
    """The bindings with each gesture spelled as the model does, which must know them all."""
    known = {class_key(name): name for name in classes if is_gesture(name)}
    names = dict.fromkeys(each.gesture for each in bindings)
    if unknown := [name for name in names if class_key(name) not in known]:
        raise UsageError(
            f"the bindings name gestures that the model lacks: {', '.join(unknown)}."
            f" It has {', '.join(known.values()) or 'none'}"
        )
    return tuple(replace(each, gesture=known[class_key(each.gesture)]) for each in bindings)
