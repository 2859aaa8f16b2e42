"""The time and memory that one command takes, with all its child processes."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import psutil
from msgspec import Struct

_SAMPLE_SECONDS = 1


class Cost(Struct, frozen=True):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of all its processes together, with pages that they share counted once."""

    def __str__(self) -> str:
        return f"{self.seconds:8.1f} s{self.cpu_seconds:8.1f} s of CPU{self.megabytes:7,.0f} MB"


def measure(*command: object) -> Cost:
    start, ended, peak = time.perf_counter(), Event(), 0
    child = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    top = psutil.Process(child.pid)

    def watch() -> None:
        nonlocal peak
        while not ended.wait(_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                tree = [top, *top.children(recursive=True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in tree))

    Thread(target=watch, daemon=True).start()
    said = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    ended.set()
    if status:
        raise RuntimeError(f"{command} failed:\n{said}")
    # Samples can miss a short peak, but the system knows that of the largest process.
    megabytes = max(peak, usage.ru_maxrss * 1024) / 1e6
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def measure_cli(*arguments: object) -> Cost:
    return measure(Path(sys.executable).with_name("gesturedata"), *arguments)
