"""`quick` through train, evaluate, compare and predict."""

import json
import os
import shutil

import numpy as np
import pytest
import torch
from msgspec.structs import replace

import gesturedata as gd
from gesturedata.media.images import read_rgb
from gesturetrain.checkpoints import read_weights
from gesturetrain.runs import read_run

VAL = "3_pic", "35_pic", "46_pic"

pytestmark = pytest.mark.usefixtures("hand_model")


@pytest.fixture(scope="module")
def photos(real_data, tmp_path_factory):
    """Fists, open hands and two fingers; other recordings validate."""
    kept = {"0-hand": [], "2-hand": [], "5-hand": []}
    for sample in gd.read_annotations(real_data / "webcam-voc"):
        if sample.boxes and len(sample.boxes) == 1 and sample.boxes[0].label in kept:
            split = "val" if os.path.basename(sample.path).startswith(VAL) else "train"
            kept[sample.boxes[0].label].append(replace(sample, split=split))
    samples = []
    for of_class in kept.values():
        for split, number in ("train", 32), ("val", 6):
            part = [sample for sample in of_class if sample.split == split]
            samples += part[:: max(len(part) // number, 1)][:number]
    folder = tmp_path_factory.mktemp("photos") / "export"
    gd.write_dataset(samples, gd.ClassList.of(kept), folder)
    return folder


@pytest.fixture(scope="module")
def run(photos, hand_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "quick"
    gd.train("quick", data=photos, out=out, withhold="2-hand", epochs=30, batch=16, workers=1)
    if read_run(out).start.weights is None:
        pytest.skip("the ImageNet weights could not be downloaded")
    return out


def test_it_learns_real_hands_and_reports_the_withheld_ones(run):
    report = gd.evaluate(run, workers=1)
    assert report.overall.map50.value > 0.6
    assert report.overall.map50.value == pytest.approx(read_run(run).validation.map50, abs=0.01)
    assert report.withheld.classes == ("2-hand",)
    assert report.withheld.at_threshold.recall.value > report.withheld.at_threshold.rate.value
    assert 3e6 < report.size.parameters < 4e6
    assert report.page.exists() and (run / "curves.png").exists()


def test_a_copied_run_predicts_without_the_hand_model(run, photos, tmp_path, cli):
    shutil.copytree(run, tmp_path / "copy")
    environment = {**os.environ, "GESTUREDATA_HAND_MODEL": str(tmp_path / "gone.onnx")}
    arguments = "predict", "copy", photos / "images/val", "--json"
    lines = cli(*arguments, env=environment).stdout.splitlines()
    labels = {box["label"] for line in lines for box in json.loads(line)["boxes"]}
    assert {"0-hand", "5-hand"} <= labels <= {"0-hand", "5-hand", "no_gesture"}


def test_pictures_do_not_affect_each_other(run, photos):
    detector = gd.load_detector(run, workers=1)
    pictures = [read_rgb(str(path)) for path in sorted(photos.glob("images/val/*"))[:3]]
    pictures += [np.zeros(shape, np.uint8) for shape in [(1, 1, 3), (3, 900, 3), (480, 640, 3)]]
    together = gd.detect(detector, pictures)
    assert together[3:] == [(), (), ()]
    for picture, boxes in zip(pictures, together, strict=True):
        (alone,) = gd.detect(detector, [picture])
        assert [box.label for box in alone] == [box.label for box in boxes]
        assert np.allclose([box.xyxy for box in alone], [box.xyxy for box in boxes], atol=1e-4)
    box = together[0][0]
    heat = detector.heat_map(pictures[0], box)
    y, x = np.array(np.unravel_index(heat.argmax(), heat.shape)) / heat.shape
    assert box.xyxy[0] - 0.1 < x < box.xyxy[2] + 0.1 and box.xyxy[1] - 0.1 < y < box.xyxy[3] + 0.1


def test_a_resumed_run_ends_like_an_unbroken_one(quick, interrupted, tmp_path):
    options = {**quick, "epochs": 2, "settings": {"crop": 64}}
    whole = gd.train("quick", out=tmp_path / "whole", **options)
    interrupted("quick", out=tmp_path / "broken", **options)
    assert read_run(tmp_path / "broken").epochs_done == 1
    resumed = gd.train(resume=tmp_path / "broken", workers=1)
    first, second = (read_weights(report.weights).tensors for report in (whole, resumed))
    assert all(torch.equal(first[name], second[name]) for name in first)
    further = gd.train("quick", **{**quick, "weights": whole.folder})
    assert read_run(further.folder).start.carried_share > 0.98


def test_compare_trains_it_beside_a_yolo(quick):
    report = gd.compare(["yolov8n", "quick"], **quick)
    assert {row.name for row in report.rows} == {"yolov8n", "quick"}


def test_files_that_are_something_else_are_refused(quick, tmp_path):
    for name in "notes.safetensors", "notes.pt":
        (tmp_path / name).write_text("not weights")
        with pytest.raises(gd.GestureDataError, match="is damaged"):
            gd.train("quick", **{**quick, "weights": tmp_path / name})
    torch.save({"layer.weight": torch.zeros(1)}, tmp_path / "other.pt")
    with pytest.raises(gd.GestureDataError, match="holds neither"):
        gd.train("quick", **{**quick, "weights": tmp_path / "other.pt"})
    with pytest.raises(gd.GestureDataError, match="is not the hand detector"):
        gd.train("quick", hand_model=tmp_path / "other.pt", **quick)
    with pytest.raises(gd.UsageError, match="for the YOLO designs"):
        gd.train("quick", recipe="rf-paper", **quick)


def test_without_the_download_it_starts_from_scratch_and_says_so(data, cli, tmp_path):
    environment = {**os.environ, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    arguments = "train", "--model", "quick", "--data", data, "--time", "1s", "--workers", 1
    errors = cli(*arguments, env=environment).stderr
    assert "The download failed" in errors and "Training quick from scratch" in errors
