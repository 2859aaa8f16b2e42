import numpy as np
import pytest
from PIL import Image

import gesturedata
from gesturedata import Box, ClassList, Sample
from gesturedata.synthetic import Scene, still
from gesturedata.workflows import evaluation
from gesturetrain.evaluation import comparing
from tests.evaluation.blocks import BlockDetector

SPLIT_OF_PERSON = ["train"] * 10 + ["val"] * 3 + ["test"] * 3


@pytest.fixture(scope="session")
def hands(tmp_path_factory):
    """A synthetic dataset of 16 people who show fist, palm and two, twice each."""
    folder = tmp_path_factory.mktemp("hands")
    random, samples = np.random.default_rng(0), []
    for person, split in enumerate(SPLIT_OF_PERSON):
        for take, pose in enumerate(["fist", "palm", "two"] * 2):
            centre = (random.uniform(0.35, 0.65), random.uniform(0.58, 0.66))
            scene = Scene(person=person, room=person, size=(128, 96), hand_width=0.4, centre=centre)
            frame, path = still(pose, scene), folder / f"{pose}_{person}_{take}.jpg"
            Image.fromarray(frame.pixels).save(path, quality=92)
            who = {"person": f"person{person}", "group": f"{person}-{take // 3}", "split": split}
            boxes = (Box(pose, frame.box),)
            samples.append(Sample(path=str(path), width=128, height=96, boxes=boxes, **who))
    classes = ClassList.of(["fist", "palm", "two"])
    gesturedata.write_dataset(samples, classes, folder / "dataset", notes=["All is synthetic."])
    return folder / "dataset"


@pytest.fixture(scope="session")
def run(hands, tmp_path_factory):
    """A real, tiny detector that was never shown `two`."""
    return gesturedata.train(
        "yolov8n",
        data=hands,
        out=tmp_path_factory.mktemp("runs") / "tiny",
        imgsz=64,
        epochs=30,
        batch=10,
        weights="none",
        withhold=["two"],
        settings={"mosaic": 0, "scale": 0.1, "lr": 0.004},
        device="cpu",
        workers=1,
    ).folder


@pytest.fixture
def plug(tmp_path, monkeypatch):
    """Give a folder that opens as a `BlockDetector`: a model that is no run, and no network."""
    detectors = {}
    for module in evaluation, comparing:
        monkeypatch.setattr(module, "open_detector", lambda folder, *_: detectors[folder.name])

    def add(name="blocks", **options):
        (tmp_path / name).mkdir()
        detectors[name] = BlockDetector(**options)
        return tmp_path / name

    return add
