"""Hearing the signals that ask a command to stop: Ctrl-C, `kill` and a closed terminal."""

import signal
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def on_stop(handler: Callable[[int, object], None], always: Collection[int] = ()) -> Iterator[None]:
    """Within the block they go to `handler`, if this is the main thread.

    One that is ignored, as under `nohup`, stays so unless it is in `always`.
    """
    stops = _STOPS if threading.current_thread() is threading.main_thread() else []
    heeded = [it for it in stops if it in always or signal.getsignal(it) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, its_handler in earlier.items():
            signal.signal(number, its_handler)
