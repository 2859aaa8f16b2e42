"""A million records in HaGRID's layout, and what a photo of HaGRID's own size costs.

python -m benchmarks.scale [records] [photos]
"""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import gesturedata
from benchmarks.hagrid_like import hagrid_like
from benchmarks.measuring import Cost, measure_cli
from benchmarks.timing import INPUTS, cached_input
from gesturedata.media.images import encode_jpeg, read_rgb
from gesturedata.workspace import open_workspace

REAL_HAGRID = Path(os.environ.get("GESTUREDATA_REAL_DATA", "../shared/data"), "hagrid").absolute()
_FEW, _MANY = 20, 120


def commands(source: Path, scratch: Path) -> dict[str, list[object]]:
    export = ["export", scratch / "dataset", "--link"]
    steps = {
        "import": ["import", source],
        "dedupe": ["dedupe"],
        "split": ["split"],
        "status": ["status"],
        "export --link": export,
        "import, again": ["import", source],
        "export --link, again": export,
        "classes": ["classes"],
        "list --json": ["list", "--json"],
    }
    return {name: ["-w", scratch / "workspace", *step] for name, step in steps.items()}


def records(count: int, smaller: dict[str, Cost]) -> dict[str, Cost]:
    source, costs = hagrid_like(count), {}
    print(f"\n{count:,} synthetic records")
    with tempfile.TemporaryDirectory(dir=INPUTS) as scratch:
        for name, command in commands(source, Path(scratch)).items():
            cost = costs[name] = measure_cli(*command)
            growth = f"{cost.seconds / smaller[name].seconds:6.1f}x" if smaller else ""
            print(f"  {name:<22}{cost}{growth}", flush=True)
    return costs


def _enlarge(count: int, folder: Path) -> None:
    """Real photos at HaGRID's 1920 pixels, with the sensor noise that gives its 1.4 MB a file."""
    noise = np.random.default_rng(0).normal(0, 5, (1920, 1920, 3)).astype(np.int16)
    shutil.copytree(REAL_HAGRID / "annotations", folder / "annotations")
    for path in sorted(REAL_HAGRID.glob("images/*/*.jpg"), key=lambda path: path.name)[:count]:
        pixels = read_rgb(str(path))
        scale = 1920 / max(pixels.shape)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        pixels = cv2.add(pixels, noise[: len(pixels), : pixels.shape[1]], dtype=cv2.CV_8U)
        for part, quality in (("images", 97), ("again", 96)):
            (folder / part / path.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / part / path.parent.name / path.name).write_bytes(encode_jpeg(pixels, quality))


def _photo_costs(count: int) -> dict[str, tuple[float, int, float]]:
    """Each command's CPU seconds, the number of things it worked on, and its peak memory."""
    source = cached_input(f"hagrid-enlarged-{count}", partial(_enlarge, count))
    costs = {}
    with tempfile.TemporaryDirectory(dir=INPUTS) as scratch:
        boxed, bare = Path(scratch, "boxed"), Path(scratch, "bare")

        def measure(name: str, workspace: Path, counted: str, *command: object) -> None:
            cost = measure_cli("-w", workspace, *command, "--workers", 1)
            with open_workspace(workspace) as opened:
                (things,) = opened.db.execute(f"SELECT count(*) FROM {counted}").fetchone()
            costs[name] = cost.cpu_seconds, things, cost.megabytes

        images = "--images", source / "images"
        measure("import", boxed, "images", "import", source / "annotations", *images)
        gesturedata.split(workspace=boxed)
        measure("export, copying", boxed, "images", "export", Path(scratch, "dataset"))
        measure("augment, a copy", boxed, "images WHERE parent IS NOT NULL", "augment")
        gesturedata.ingest(source / "images", workspace=bare)
        measure("label", bare, "images", "label")
        gesturedata.ingest(source / "again", workspace=bare)
        measure("dedupe, a pair", bare, "comparisons", "dedupe")
        for name, folder in (("photo", source / "images"), ("copy", boxed / "media/copies")):
            sizes = [path.stat().st_size for path in folder.rglob("*.jpg")]
            print(f"  {len(sizes)} files of {np.mean(sizes) / 1e6:.2f} MB a {name}")
    return costs


def photos() -> None:
    """The difference between two sizes leaves out each command's start."""
    print("\nCPU time for one photo of HaGRID's size")
    few = _photo_costs(_FEW)
    for name, (seconds, things, megabytes) in _photo_costs(_MANY).items():
        each = (seconds - few[name][0]) / (things - few[name][1])
        print(f"  {name:<22}{1000 * each:8.1f} ms{megabytes:7,.0f} MB", flush=True)


if __name__ == "__main__":
    jobs = sys.argv[1:] or ["records", "photos"]
    if "records" in jobs:
        records(1_000_000, records(100_000, {}))
    if "photos" in jobs and REAL_HAGRID.is_dir():
        photos()
