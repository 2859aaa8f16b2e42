"""Timing contenders side by side."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

INPUTS = Path(os.environ.get("GESTUREDATA_BENCHMARK_INPUTS", ".benchmark-inputs")).absolute()


def cached_input(name: str, make: Callable[[Path], object]) -> Path:
    """A folder of generated input, which `make` fills the first time it is asked for."""
    folder = INPUTS / name
    if not folder.exists():
        partial = INPUTS / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        make(partial)
        partial.rename(folder)
    return folder


def run(*command: object) -> None:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{command} failed:\n{result.stderr}")


def run_cli(*arguments: object) -> None:
    run(Path(sys.executable).with_name("gesturedata"), *arguments)


def race(
    title: str, contenders: Mapping[str, Callable[[Path], object]], items: int, rounds: int = 3
) -> dict[str, float]:
    """Run the contenders in turn, each in an empty folder; print and return median seconds."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    INPUTS.mkdir(parents=True, exist_ok=True)
    for _ in range(rounds):
        for name, contender in contenders.items():
            with tempfile.TemporaryDirectory(dir=INPUTS) as scratch:
                start = time.perf_counter()
                contender(Path(scratch))
                seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    print(f"\n{title} ({items:,} items, median of {rounds})")
    for name, median in medians.items():
        print(f"  {name:<40}{median:9.3f} s{items / median:12,.0f} /s", flush=True)
    return medians
