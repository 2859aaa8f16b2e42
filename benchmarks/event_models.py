"""The models that the events benchmark listens to."""

import os
from pathlib import Path

import numpy as np

import gesturedata
from benchmarks.timing import INPUTS, cached_input
from benchmarks.training_data import fixed_split
from gesturedata import Box, ClassList, Sample
from gesturedata.media.images import encode_jpeg
from gesturedata.synthetic import HAND_HELD, Scene, clip
from gesturetrain.runs import is_run, read_run

DATA = Path(os.environ.get("GESTUREDATA_REAL_DATA", "../shared/data")).absolute()
WITHHELD = "rock"
"""Neither `rf` is ever shown it."""
WITHHELD_FROM_QUICK = ("ok", "one", "three2")
DRAWN_GESTURES = ("call", "like", "stop", "fist", "one", "two")
DRAWN_SIZE = (256, 192)
DRAWN_PEOPLE = 240
"""Those in the dataset. Clips show people with higher numbers."""


def drawn_scene(person: int, random: np.random.Generator) -> Scene:
    return Scene(
        person=person,
        room=int(random.integers(1 << 30)),
        size=DRAWN_SIZE,
        hand_width=random.uniform(0.26, 0.38),
        centre=(random.uniform(0.3, 0.7), random.uniform(0.55, 0.68)),
        tilt=random.uniform(-12, 12),
    )


def _draw_dataset(folder: Path) -> None:
    random, samples = np.random.default_rng(0), []
    for person in range(DRAWN_PEOPLE):
        for gesture in DRAWN_GESTURES:
            scene, path = drawn_scene(person, random), folder / f"{gesture}_{person}.jpg"
            (frame,) = clip([(gesture, 1)], scene, HAND_HELD, fps=1, seed=len(samples))
            path.write_bytes(encode_jpeg(frame.pixels))
            samples.append(
                Sample(
                    path=str(path),
                    width=DRAWN_SIZE[0],
                    height=DRAWN_SIZE[1],
                    boxes=(Box(gesture, frame.box),),
                    split="train" if person % 10 else "val",
                    group=str(person),
                )
            )
    classes = ClassList.of(DRAWN_GESTURES)
    gesturedata.write_dataset(samples, classes, folder / "dataset", notes=["All is synthetic."])


def rf_on_drawn_hands() -> Path:
    """YOLOv8n-RF, trained from scratch on synthetic pictures in about five minutes of a core."""
    data = cached_input("events-drawn", _draw_dataset) / "dataset"
    settings = {"mosaic": 0, "scale": 0.2}
    run = INPUTS / "events-rf"
    gesturedata.train(
        "rf", data=data, out=run, imgsz=128, epochs=9, weights="none", settings=settings, workers=1
    )
    return run


def rf_on_webcam_photos() -> Path:
    """The same design, trained briefly on real photos of one person who holds up 0 to 5 fingers."""
    run = INPUTS / "events-rf-webcam"
    if not _is_finished(run):
        gesturedata.train("rf", data=fixed_split(), out=run, imgsz=224, epochs=5, weights="none")
    return run


def quick_on_hagrid() -> Path:
    """`quick`, on HaGRID's photos of 15 gestures, with boxes from `label`."""
    workspace, run = INPUTS / "events-hagrid", INPUTS / "events-quick"
    if not _is_finished(run):
        gesturedata.ingest(DATA / "hagrid-unboxed", workspace=workspace)
        gesturedata.label(workspace=workspace)
        gesturedata.train("quick", workspace=workspace, out=run, withhold=WITHHELD_FROM_QUICK)
    return run


def _is_finished(run: Path) -> bool:
    return is_run(run) and read_run(run).finished
