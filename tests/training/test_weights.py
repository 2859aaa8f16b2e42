"""Starting from other weights: transfer, the download, and files that cannot be trusted."""

import functools
import http.server
import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import pytest
import torch
from msgspec.structs import replace
from torch.testing import assert_close

import gesturedata as gd
from gesturedata import GestureDataError, train
from gesturetrain.checkpoints import Weights, load_model, read_weights
from gesturetrain.model import Detector
from gesturetrain.runs import read_run
from gesturetrain.settings import Settings
from gesturetrain.transfer import transfer

CLASSES = ["fist", "palm", "rock"]


@pytest.fixture(scope="module")
def stock(tmp_path_factory, data, request):
    """A YOLOv8n that stock ultralytics has trained."""
    folder = tmp_path_factory.mktemp("stock")
    own_data = shutil.copytree(data.parent, folder / "data") / "data.yaml"
    arguments = {"model": "yolov8n.yaml", "data": str(own_data), "epochs": 1, "imgsz": 64}
    command = [sys.executable, "-m", "benchmarks.training_stock", folder, json.dumps(arguments)]
    subprocess.run(command, check=True, capture_output=True, cwd=request.config.rootpath)
    return folder / "run/weights/last.pt"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that a local server offers in the place of the release, and an empty cache."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("GESTUREDATA_WEIGHTS_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path
        server.shutdown()


def test_our_yolov8n_is_the_stock_one(stock, lively):
    from ultralytics import YOLO

    images = torch.rand(2, 3, 64, 96)
    theirs, ours = lively(YOLO(stock).model, images), Detector("yolov8n", CLASSES).eval()
    assert transfer(read_weights(stock), ours) == 1
    ours.load_state_dict(theirs.state_dict())
    assert_close(ours(images)[0], theirs(images)[0])


def test_the_stock_yolov5_gives_its_backbone_and_neck(lively):
    from ultralytics.nn.tasks import DetectionModel

    images = torch.rand(2, 3, 64, 96)
    theirs = lively(DetectionModel("yolov5s.yaml", verbose=False), images)
    weights, ours = Weights(theirs.state_dict(), ()), Detector("yolov5s", CLASSES).eval()
    assert 0.99 < transfer(weights, ours) < 1
    assert_close(ours(images)[1]["feats"], theirs(images)[1]["feats"])

    acbot = Detector("acbot", CLASSES)
    assert 0.45 < transfer(weights, acbot) < 0.55
    widened = acbot.model[20].cv1
    assert (widened.bn.weight == 1).all(), "a new convolution keeps its own normalisation"


@pytest.mark.parametrize("design, name", [("acbot", "m.0.bias"), ("rf", "cv3.0.2.bias")])
def test_class_outputs_are_carried_by_name(design, name):
    source, target = Detector(design, "abc"), Detector(design, "CxA")
    theirs, ours = (model.head.get_parameter(name).data for model in (source, target))
    theirs.copy_(torch.arange(len(theirs)))
    ours.fill_(-1)
    assert 0.99 < transfer(Weights(source.state_dict(), tuple("abc")), target) < 1
    assert ours[:8].tolist() == ([0, 1, 2, 3, 4, 7, -1, 5] if design == "acbot" else [2, -1, 0])


def test_coco_weights_are_announced_and_downloaded_once(mirror, stock, quick, capsys):
    shutil.copy(stock, mirror / "yolov8n.pt")
    for downloads in 1, 0:
        run = read_run(train("rf", **{**quick, "weights": None}).folder)
        said = capsys.readouterr().err
        assert said.count("Downloading COCO weights from http://127.0.0.1") == downloads
        assert run.settings.lr < Settings().lr
        assert run.start.carried_share > 0.3 and f"{run.start.carried_share:.0%}" in said


@pytest.mark.parametrize("served", [None, b"<html>Sign in to the network</html>"])
def test_a_failed_download_starts_from_scratch_and_says_so(mirror, quick, capsys, served):
    if served:
        (mirror / "yolov8n.pt").write_bytes(served)
    run = read_run(train("yolov8n", **{**quick, "weights": None}).folder)
    assert run.start.weights is None and "starts from scratch" in capsys.readouterr().err
    assert not list(mirror.glob("cache/gesturedata/weights/*"))


def test_a_run_serves_as_weights_and_in_stock_ultralytics(quick):
    from ultralytics import YOLO

    first = train("acbot", **quick)
    assert (
        read_run(train("yolov5s", **{**quick, "weights": first.folder}).folder).start.carried_share
        > 0.8
    )
    image = cv2.imread(str(quick["data"].parent / "images/train/0.jpg"))
    loaded = YOLO(first.weights)
    assert len(loaded.predict(image, conf=1e-4)[0].boxes)
    images = torch.rand(1, 3, 64, 64)
    assert_close(loaded.model(images)[0], load_model(first.folder)(images)[0], rtol=0, atol=0.2)


def test_reading_weights_runs_nothing_that_they_name(tmp_path):
    class Touches:
        def __reduce__(self):
            return exec, (f"open({str(tmp_path / 'touched')!r}, 'w')",)

    torch.save({"model": torch.nn.Linear(2, 2), "extra": Touches()}, tmp_path / "a.pt")
    assert set(read_weights(tmp_path / "a.pt").tensors) == {"weight", "bias"}
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    "write, message",
    [
        (lambda path: Path.write_bytes(path, b""), "damaged"),
        (lambda path: Path.write_bytes(path, b"PK\x03\x04 cut short"), "damaged"),
        (lambda path: torch.save([1, 2], path), "holds no model"),
        (lambda path: torch.save(torch.nn.Linear(2, 2), path), "no layer"),
    ],
)
def test_useless_weights_are_refused(tmp_path, quick, write, message):
    write(tmp_path / "bad.pt")
    with pytest.raises(GestureDataError, match=message):
        train("yolov8n", **{**quick, "weights": tmp_path / "bad.pt"})


def test_a_run_is_not_scored_on_what_its_starting_weights_trained_on(quick, tmp_path):
    samples = list(gd.read_annotations(quick["data"]))

    def dataset(name, validated):
        placed = [
            replace(s, person=f"p{n % 4}", split="val" if n % 4 in validated else "train")
            for n, s in enumerate(samples)
        ]
        gd.write_dataset(placed, gd.ClassList.of(["fist", "palm", "rock"]), tmp_path / name)
        return tmp_path / name

    first = gd.train("yolov8n", **{**quick, "data": dataset("first", {0})})
    again = {"data": dataset("second", {0, 1}), "weights": first.folder}
    report = gd.evaluate(gd.train("yolov8n", **{**quick, **again}).folder, save=False)
    assert set(report.by_person) == {"p0"}
    assert any("gave the starting weights" in note for note in report.notes)
