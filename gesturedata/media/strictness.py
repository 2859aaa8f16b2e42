"""How much local change still counts as the same picture."""

from typing import Literal

from gesturedata.errors import UsageError

Strictness = Literal["strict", "normal", "loose"]
MAX_CHANGE: dict[Strictness, float] = {"strict": 6, "normal": 12, "loose": 24}


def max_change(strictness: Strictness) -> float:
    if strictness not in MAX_CHANGE:
        raise UsageError(f"strictness is one of {', '.join(MAX_CHANGE)}, not {strictness!r}")
    return MAX_CHANGE[strictness]
