"""What splitting holds of each image: a fifth of its row, so that a million fit in memory."""

from typing import Any

from msgspec import Struct

from gesturedata.records import Split
from gesturedata.workspace import Row


class Member(Struct, frozen=True, gc=False):
    """The fields are as in `Row`, but for the last two."""

    id: str
    source: str
    frame: int | None
    duplicate_of: str | None
    trainable: bool
    video: str | None
    gesture: str | None
    person: str | None
    family: str | None
    group: str | None
    split: Split | None
    labels: frozenset[str]
    labelled: bool
    kept: bool


def member_of(values: dict[Any, Any], row: Row) -> Member:
    """Members that are made with the same `values` share those that recur."""
    shared, labels = values.setdefault, row.labels
    return Member(
        row.id,
        row.source,
        row.frame,
        row.duplicate_of,
        row.trainable,
        shared(row.video, row.video),
        shared(row.gesture, row.gesture),
        shared(row.person, row.person),
        shared(row.family, row.family),
        shared(row.group, row.group),
        shared(row.split, row.split),
        shared(labels, labels),
        row.boxes is not None,
        row.status == "kept",
    )
