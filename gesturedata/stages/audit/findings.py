"""What an audit finds."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct

from gesturedata.workspace import Row

Severity = Literal["error", "warning"]
Kind = Literal[
    "unreadable",
    "leak",
    "shared-recording",
    "split",
    "typo",
    "disagreement",
    "odd-labels",
    "balance",
    "unlabelled",
    "model-labelled",
    "duplicates",
    "blurry",
    "dark",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
Case = Sequence[Row]
"""One image, or several that belong side by side."""


class Found(Struct, frozen=True):
    kind: Kind
    severity: Severity
    message: str
    advice: str
    cases: Sequence[Case] = ()
    """The most telling first."""


def singly(rows: Iterable[Row]) -> list[Case]:
    return [(row,) for row in rows]
