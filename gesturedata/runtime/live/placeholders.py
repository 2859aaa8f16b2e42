"""The `{name}` in a command's arguments. Other braces, as in JSON, are left as they are."""

import re
from collections.abc import Mapping

from gesturedata.wording import suggestion

NAMES = (
    *("gesture", "event", "hand", "time", "held", "score"),
    *("x", "y", "dx", "dy", "moved_x", "moved_y"),
)
_PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{([A-Za-z_]\w*)\}")


def check(argument: str) -> None:
    for _, name in _PLACEHOLDER.findall(argument):
        if name and name not in NAMES:
            raise ValueError(
                f"{{{name}}} is no placeholder (write {{{{{name}}}}} for that text itself);"
                f" {suggestion(name, NAMES)}"
            )


def filled(argument: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value is never read as a placeholder itself."""
    return _PLACEHOLDER.sub(lambda found: found[1] or values[found[2]], argument)
