"""Holding Ctrl-C and its kin back until every gesture has had its end."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP")


@contextmanager
def noted_signals() -> Iterator[list[int]]:
    """Signals are only put in the list, except that Ctrl-C after any of them interrupts."""
    noted: list[int] = []

    def note(number: int, frame: object) -> None:
        is_repeat = bool(noted) and number == signal.SIGINT
        noted.append(number)
        if is_repeat:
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
