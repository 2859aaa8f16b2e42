"""Opening the App, beside FiftyOne's own importer: `python -m benchmarks.curate [IMAGES] [ROUNDS]`.

Every contender is a whole process, and includes starting and stopping the same MongoDB.
`curate` also serves the App before it is stopped; the importer does not.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import gesturedata
from benchmarks.timing import INPUTS, cached_input, race, run_cli
from gesturedata.curation.database import open_database
from gesturedata.curation.mongod import find_mongod
from gesturedata.curation.processes import free_port
from gesturedata.formats.yolo import yolo_text
from gesturedata.formats.yolo_config import data_yaml
from gesturedata.media.images import encode_jpeg

CLASSES = {name: id for id, name in enumerate(["fist", "like", "ok", "palm", "peace", "stop"])}
IMPORTER = """
dataset = fo.Dataset.from_dir(sys.argv[1], fo.types.YOLOv5Dataset, split="train", persistent=True)
assert len(dataset) == int(sys.argv[2])
"""
EMPTY_APP = (
    "fo.launch_app(fo.Dataset(), address='127.0.0.1', port=int(sys.argv[1]), remote=True).close()"
)


def make_yolo_folder(images: int, folder: Path) -> None:
    """Synthetic: small JPEGs of noise, an eighth of them with a second box."""
    chance, noise = random.Random(0), np.random.default_rng(0)
    for kind in ("images", "labels"):
        (folder / kind / "train").mkdir(parents=True)
    (folder / "dataset.yaml").write_text(data_yaml(CLASSES, ["train"]))
    for number in range(images):
        corners = [(chance.uniform(0, 0.6), chance.uniform(0, 0.6)) for _ in range(2)]
        boxes = [
            gesturedata.Box(chance.choice([*CLASSES]), (x, y, x + 0.3, y + 0.3))
            for x, y in corners[: 1 + (number % 8 == 0)]
        ]
        pixels = noise.integers(256, size=(48, 64, 3), dtype=np.uint8)
        (folder / f"images/train/{number:06d}.jpg").write_bytes(encode_jpeg(pixels, 60))
        (folder / f"labels/train/{number:06d}.txt").write_text(yolo_text(boxes, CLASSES))


def open_and_close(workspace: Path) -> None:
    command = [sys.executable, "-m", "gesturedata", "-w", workspace, "curate", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        said += process.stderr.read()
    if process.returncode or not said.startswith("The App is at"):
        raise RuntimeError(said)


def with_fiftyone(script: str, scratch: Path, *arguments: object) -> None:
    with open_database(scratch) as connection:
        settings = {
            "FIFTYONE_DATABASE_URI": connection.uri.partition("?")[0],
            "FIFTYONE_DO_NOT_TRACK": "true",
            "FIFTYONE_SHOW_PROGRESS_BARS": "false",
        }
        command = [sys.executable, "-c", f"import sys, fiftyone as fo\n{script}"]
        command += map(str, arguments)
        subprocess.run(command, env=os.environ | settings, check=True, stdout=subprocess.DEVNULL)


def compare(images: int, rounds: int, kept: Path) -> None:
    source = cached_input(f"yolo-small-{images}", partial(make_yolo_folder, images))
    single = cached_input("yolo-small-1", partial(make_yolo_folder, 1))
    full, empty = kept / "full", kept / "empty"
    gesturedata.import_annotations(single, workspace=empty)
    open_and_close(empty)

    def take_in(scratch: Path) -> None:
        shutil.rmtree(full, ignore_errors=True)
        run_cli("-w", full, "import", source)

    contenders = {
        "import, which decodes every image": take_in,
        "curate, first load": lambda _: open_and_close(full),
        "FiftyOne's importer": lambda scratch: with_fiftyone(IMPORTER, scratch, source, images),
    }
    race("First load", contenders, images, rounds)
    contenders = {
        "curate": lambda _: open_and_close(full),
        "curate on one image": lambda _: open_and_close(empty),
        "FiftyOne's launch_app, empty": lambda at: with_fiftyone(EMPTY_APP, at, free_port()),
    }
    race("Opening again", contenders, images, rounds)


if __name__ == "__main__":
    os.environ.pop("FIFTYONE_DATABASE_URI", None)
    find_mongod()  # Any download comes before the clock starts.
    size, repeats = map(int, [*sys.argv[1:], *["50000", "3"][len(sys.argv) - 1 :]])
    INPUTS.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=INPUTS) as folder:
        compare(size, repeats, Path(folder))
