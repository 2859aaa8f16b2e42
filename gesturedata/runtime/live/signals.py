"""Holding Ctrl-C and its kin back until every gesture has had its end."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP")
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

    known = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        known = []
    # One that is ignored, as under `nohup`, stays so.
    heeded = [number for number in known if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, note) for number in heeded}
    try:
        yield noted
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
