"""Keeping ultralytics off the network and away from the user's files and settings.

What it would do, and what stops it:

- Send analytics, pip-install what a checkpoint names, rewrite the user's settings:
  `set_environment`, which importing `gesturetrain` runs before ultralytics can be loaded.
- Upload checkpoints when `ULTRALYTICS_API_KEY` is set, or log to trackers that happen to be
  installed: `Isolated` runs none of its callbacks, even if the user imported it first.
- Download a font or run a `download:` script: it is never given a data.yaml, and draws no plot.
- Download weights to check mixed precision: its own is off, and the model autocasts itself.
- Delete the output folder before multi-GPU training: it is only given a scratch folder.
- Write caches, rewrite JPEGs, drop images, mirror blindly, add blur: `loading` replaces its label
  scan and its list of augmentations.
- Run code in a pickle, or rebuild a model without our blocks: `checkpoints` reads only tensors.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gesturedata.downloads import cache_folder
from gesturedata.parallel import worker_count


def set_environment() -> None:
    os.environ.update(
        YOLO_OFFLINE="true",
        YOLO_AUTOINSTALL="false",
        YOLO_VERBOSE="false",
        YOLO_CONFIG_DIR=str(cache_folder()),
        HF_HUB_DISABLE_TELEMETRY="1",
    )
    # Unset, ultralytics makes it 1.
    os.environ.setdefault("OMP_NUM_THREADS", str(worker_count()))
    # Threads that spin long for each other crawl as soon as another program wants a core.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")


@contextmanager
def silenced() -> Iterator[None]:
    """Keep ultralytics' log and progress bars, which it writes to stdout, quiet."""
    logger = logging.getLogger("ultralytics")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


class Isolated:
    """A base for trainers: each event goes to the method of its name, and to nobody else.

    Keep `Trainer` out of a subclass's name, or ultralytics imports every tracker it can find.
    """

    def run_callbacks(self, event: str) -> None:
        if handler := getattr(self, event, None):
            handler()

    @staticmethod
    def isolating_arguments(scratch: Path) -> dict[str, Any]:
        return {"save_dir": str(scratch), "plots": False, "amp": False, "pretrained": False}
