"""`label` against people's boxes, beside the bare hand detector, and how long it takes.

The data are in `../shared/data`, or the folder that `GESTUREDATA_REAL_DATA` names; docs/label.md
credits them. `python -m benchmarks.label quality` or `speed` runs one half.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import gesturedata
from benchmarks.timing import race, run_cli
from benchmarks.training_data import HELD_OUT
from gesturedata import Box, Sample
from gesturedata.formats.reading import read_annotations
from gesturedata.media.images import read_rgb
from gesturedata.parallel import parallel_map
from gesturedata.records import NO_GESTURE
from gesturedata.runtime.hand_model import find_hand_model
from gesturedata.runtime.hands import network_input
from gesturedata.runtime.sessions import open_session
from gesturedata.stages.labelling.spots import clipped

DATA = Path(os.environ.get("GESTUREDATA_REAL_DATA", "../shared/data")).absolute()

Found = Mapping[str, Sequence[Box]]
"""By the image's path."""


def bare(paths: Sequence[str]) -> Found:
    """The detector's file as its makers run it."""
    session = open_session(find_hand_model().read_bytes(), 1)

    def boxes_in(path: str) -> list[Box]:
        (corners,) = session.run(["boxes"], {"input": network_input([read_rgb(path)])})
        return [Box("hand", clipped(each)) for each in corners]

    return dict(zip(paths, parallel_map(boxes_in, paths), strict=True))


def proposed(samples: Sequence[Sample]) -> tuple[Found, Found]:
    """All boxes, and those of sure images, from the photos alone in a folder for each gesture."""
    with tempfile.TemporaryDirectory() as scratch:
        photos, workspace = Path(scratch, "photos"), Path(scratch, "workspace")
        originals = {}
        for sample in samples:
            link = photos / gesturing(sample.boxes or ())[0].label / Path(sample.path).name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(sample.path)
            originals[link.name] = sample.path
        gesturedata.ingest(photos, workspace=workspace, pattern="{gesture}/*")
        gesturedata.label(workspace=workspace)
        listed = gesturedata.list_images(workspace=workspace)
        images = {originals[Path(image.source).name]: image for image in listed}
    sure = {path: it.boxes for path, it in images.items() if it.labelled and not it.doubt}
    return {path: image.boxes for path, image in images.items()}, sure


def gesturing(boxes: Iterable[Box]) -> list[Box]:
    return [box for box in boxes if box.label != NO_GESTURE]


def pairs(found: Sequence[Box], truth: Sequence[Box]) -> list[tuple[Box, Box]]:
    """One to one at IoU 0.5, whatever their classes."""
    free, matched = list(truth), []
    for box in found:
        if (best := max(free, key=box.overlap, default=None)) and box.overlap(best) >= 0.5:
            free.remove(best)
            matched.append((box, best))
    return matched


def report(title: str, samples: Sequence[Sample], results: Mapping[str, Found]) -> None:
    """Recall is of gesturing hands. A box on a resting hand that people boxed is no mistake."""
    wanted = sum(len(gesturing(sample.boxes or ())) for sample in samples)
    print(f"\n{title} ({len(samples):,} images, {wanted:,} gesturing hands)")
    print(f"  {'':10}images  recall  precision  class right  of boxes with a gesture, right")
    for name, found in results.items():
        boxes = [box for sample in samples for box in found.get(sample.path, ())]
        matched = [it for s in samples for it in pairs(found.get(s.path, ()), s.boxes or ())]
        hits = [(box, truth) for box, truth in matched if truth.label != NO_GESTURE]
        line = f"  {name:10}{sum(bool(found.get(it.path)) for it in samples) / len(samples):6.1%}"
        line += f"{len(hits) / wanted:8.1%}{len(matched) / len(boxes):11.1%}"
        if name != "bare":
            right = [box for box, truth in matched if box.label == truth.label]
            line += f"{len(right) / len(matched):13.1%}"
            line += f"{len(gesturing(right)) / len(gesturing(boxes)):32.1%}"
        print(line, flush=True)


def quality() -> None:
    webcam, hagrid, roboflow = (
        [sample for sample in read_annotations(DATA / name) if gesturing(sample.boxes or ())]
        for name in ("webcam-voc", "hagrid", "roboflow-yolo")
    )
    held_out = [s for s in webcam if Path(s.path).stem.partition("pic")[0].rstrip("_") in HELD_OUT]
    close_ups = [sample for sample in roboflow if sample.split != "train"]
    for samples, parts in (
        (webcam, {"webcam-voc": webcam, "webcam-voc, held-out recordings": held_out}),
        (hagrid, {"hagrid": hagrid}),
        (close_ups, {"roboflow-yolo, val and test": close_ups}),
    ):
        every, sure = proposed(samples)
        results = {"bare": bare([it.path for it in samples]), "proposed": every, "sure": sure}
        for title, part in parts.items():
            report(title, part, results)


def speed() -> None:
    for name in ("hagrid-unboxed", "sign-clips"):
        with tempfile.TemporaryDirectory() as workspace:
            _time(name, workspace)


def _time(name: str, workspace: str) -> None:
    command = partial(run_cli, "-w", workspace)
    race(name, {"ingest": lambda _: command("ingest", DATA / name)}, 1, rounds=1)
    paths = [image.path for image in gesturedata.list_images(workspace=workspace)]
    contenders: dict[str, Callable[[Path], object]] = {
        "label": lambda _: command("label"),
        "label again": lambda _: command("label"),
        "label again, in Python": lambda _: gesturedata.label(workspace=workspace),
        "label --replace": lambda _: command("label", "--replace"),
        "the bare detector, in Python": lambda _: bare(paths),
    }
    race(name, contenders, len(paths), rounds=1)
    print(f"  {gesturedata.label(workspace=workspace)}")


if __name__ == "__main__":
    for half in sys.argv[1:] or ("quality", "speed"):
        {"quality": quality, "speed": speed}[half]()
