"""What `live` tells of a gesture: that it starts, is held, moves and ends."""

from typing import Literal

from msgspec import Struct

from gesturedata.records import Corners

Kind = Literal["start", "hold", "move", "end"]
Reason = Literal["released", "changed", "lost", "stopped"]


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    event: Kind
    gesture: str
    hand: int
    """The same number for as long as the hand stays in view."""
    time: float
    """Seconds since the first frame."""
    frame: int
    held: float
    """Seconds since the gesture's start event."""
    score: float
    x: float
    y: float
    """The hand's steadied centre, from 0 to 1, rightwards and downwards."""
    dx: float
    dy: float
    """Its movement since the gesture's last event, in hand sizes."""
    moved_x: float
    moved_y: float
    """Its movement since the gesture's start, in hand sizes."""
    reason: Reason | None = None
    """Why it ended: the hand let go, began another gesture or went out of sight, or `live` ends."""


class Hand(Struct, frozen=True, kw_only=True):
    """A hand in the latest frame, as the preview draws it."""

    number: int
    label: str
    score: float
    xyxy: Corners
    gesture: str | None
    """The gesture that has started on it and not yet ended."""
