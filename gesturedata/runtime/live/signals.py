"""Holding Ctrl-C and its kin back until every gesture has had its end."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from gesturedata.signals import on_stop

_ECHO_SECONDS = 1
"""One request may come twice, as from `timeout`, which also signals the process's group."""


@contextmanager
def noted_signals() -> Iterator[list[int]]:
    """The first signal is only put in the list. A later one interrupts."""
    noted: list[int] = []
    first = 0.0

    def note(number: int, frame: object) -> None:
        nonlocal first
        if not noted:
            first = time.monotonic()
            noted.append(number)
        elif time.monotonic() - first > _ECHO_SECONDS:
            raise KeyboardInterrupt

    with on_stop(note):
        yield noted
