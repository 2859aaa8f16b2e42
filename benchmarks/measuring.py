"""The time and memory that one command takes, with all its child processes."""

import os
import re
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
        while not ended.wait(min(0.02 + (time.perf_counter() - start) / 20, _SAMPLE_SECONDS)):
            with suppress(psutil.Error, OSError):
                # Samples can miss a short peak, but the system knows that of each process.
                highest = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{top.pid}/status").read_text())
                peak = max([peak, *(1024 * int(kilobytes) for kilobytes in highest)])
                tree = [top, *top.children(recursive=True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in tree))

    Thread(target=watch, daemon=True).start()
    said = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    ended.set()
    if status:
        raise RuntimeError(f"{command} failed:\n{said}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6)


def measure_cli(*arguments: object) -> Cost:
    return measure(Path(sys.executable).with_name("gesturedata"), *arguments)
