"""YOLOv8n at 224 px and batch 32, with the same settings here and in stock ultralytics.

python -m benchmarks.training [IMAGES]
"""

import csv
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.timing import cached_input, race, run, run_cli
from benchmarks.training_data import fixed_split
from gesturedata.formats.writing import write_dataset
from gesturedata.parallel import worker_count
from gesturetrain.dataset import read_dataset

SHARED = {"imgsz": 224, "batch": 32, "epochs": 2}


def subset(images: int, folder: Path) -> None:
    whole = read_dataset(fixed_split().parent)
    write_dataset(
        [*whole.train[:images], *whole.val[: images // 8]], whole.classes, folder / "ours"
    )
    # Its own copy, since it writes caches there.
    write_dataset([*whole.train[:images], *whole.val[: images // 8]], whole.classes, folder / "its")


def stock(data: Path, scratch: Path, **more: object) -> None:
    arguments = {"model": "yolov8n.yaml", "data": str(data / "its/data.yaml"), **SHARED, **more}
    arguments.update(optimizer="SGD", momentum=0.9, close_mosaic=0)
    run(sys.executable, "-m", "benchmarks.training_stock", scratch, json.dumps(arguments))


def ours(data: Path, scratch: Path, precision: str) -> None:
    options = [f"--{name}={value}" for name, value in SHARED.items()]
    options += ["--recipe=rf-paper", "--set=mosaic_until=1", f"--set=precision={precision}"]
    options += [f"--data={data / 'ours'}", f"--out={scratch / 'run'}", "--device=cpu"]
    run_cli("train", "--model=yolov8n", "--weights=none", *options)


def second_epoch_seconds(folder: Path) -> float:
    """Validation included. Both tables have the time so far in their second column."""
    with open(folder / "results.csv") as file:
        _, first, second = csv.reader(file)
    return float(second[1]) - float(first[1])


def main(images: int) -> None:
    data = cached_input(f"training-{images}", partial(subset, images))
    contenders = {
        "stock ultralytics": partial(stock, data),
        "stock ultralytics, given every core": partial(stock, data, threads=worker_count()),
        "gesturedata, float32": partial(ours, data, precision="float32"),
        "gesturedata": partial(ours, data, precision="auto"),
    }
    epochs: dict[str, float] = {}

    def timed(name: str, contender: Callable[[Path], None], scratch: Path) -> None:
        contender(scratch)
        epochs[name] = second_epoch_seconds(scratch / "run")

    commands = {name: partial(timed, name, contender) for name, contender in contenders.items()}
    race("The whole command, two epochs", commands, 2 * images, rounds=1)
    print("\nThe second epoch alone")
    for name, seconds in epochs.items():
        print(f"  {name:<40}{seconds:9.3f} s{images / seconds:12,.1f} /s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 384)
