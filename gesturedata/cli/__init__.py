"""The command line. A command parses, calls one function and prints.

Commands import their function when they run, which keeps `--help` and completion quick.
"""

import os
import sys
from importlib import import_module

from gesturedata.cli.app import app
from gesturedata.errors import GestureDataError, UsageError
from gesturedata.progress import say

for module in (
    "sources",
    "exchange",
    "catalog",
    "classes",
    "curation",
    "dataset",
    "augment",
    "training",
    "evaluation",
    "demo",
):
    import_module(f"{__name__}.{module}")  # Each adds its commands to `app`.


def main() -> None:
    # Otherwise NumPy's and OpenCV's idle BLAS threads spin on every core as they load.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        app(prog_name="gesturedata")
    except GestureDataError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
        sys.exit(1)
