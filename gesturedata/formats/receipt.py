"""A record of the run that wrote a folder, so that the same run again can be skipped.

It holds file times, so it lives in an extended attribute and not among the dataset's bytes.
Where there are none, a rerun compares contents instead.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from gesturedata.formats.destination import state_of

Report = TypeVar("Report")

_ATTRIBUTE = "user.gesturedata.receipt"


def leave_receipt(folder: Path, stamp: str, report: object) -> None:
    if sys.platform == "linux":
        with suppress(OSError, UnicodeError):
            os.setxattr(folder, _ATTRIBUTE, msgspec.json.encode((stamp, state_of(folder), report)))


def earlier_report(folder: Path, stamp: str, kind: type[Report]) -> Report | None:
    """The report of a run with this stamp, if nothing in the folder has changed since."""
    if sys.platform == "linux":
        with suppress(OSError, msgspec.DecodeError):
            receipt = os.getxattr(folder, _ATTRIBUTE)
            left, state, report = msgspec.json.decode(receipt, type=tuple[str, int, msgspec.Raw])
            if left == stamp and state == state_of(folder):
                return msgspec.json.decode(report, type=kind)
    return None
