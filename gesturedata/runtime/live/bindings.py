"""The bindings file: which command an event of a gesture runs."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

When = Literal["start", "hold", "move", "end", "up", "down", "left", "right"]
_Seconds = Annotated[float, Meta(ge=0, le=86_400)]
_Factor = Annotated[float, Meta(ge=-1e6, le=1e6)]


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
        _Factor | tuple[_Factor, _Factor] | None,
        Meta(
            description="Multiplies positions and movements in `run`, and makes them whole"
            " numbers. Two numbers are for across and down."
        ),
    ] = None
    after: Annotated[
        _Seconds, Meta(description="Run only once the gesture has lasted this many seconds.")
    ] = 0
    cooldown: Annotated[_Seconds, Meta(description="The least seconds between two runs.")] = 0


class Bindings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Commands for `gesturedata live --bindings` to run."""

    format: Annotated[int, Meta(ge=1, description="The version of this file's layout.")] = 1
    bindings: Annotated[tuple[Binding, ...], Meta(min_length=1, description="The commands.")]
