"""The command line. A command parses, calls one function and prints.

Commands import their function when they run, which keeps `--help` and completion quick.
"""

import os
import signal
import sys


def main() -> None:
    # Otherwise NumPy's and OpenCV's idle BLAS threads spin on every core as they load.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    interrupts = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        _run()
    except (KeyboardInterrupt, Exception):
        # Within an import or a starting pool, Ctrl-C can come out as any other error.
        if not interrupts:
            raise
        sys.exit(130)


def _run() -> None:
    from gesturedata.cli.commands import app
    from gesturedata.errors import GestureDataError, UsageError
    from gesturedata.progress import say

    try:
        app(prog_name="gesturedata")
    except GestureDataError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        sys.exit(1)
