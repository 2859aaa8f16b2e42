"""`train`, from its arguments to the run's folder."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch

import gesturedata
from gesturedata import GestureDataError, UsageError, train
from gesturedata.formats.manifest import read_manifest
from gesturetrain.checkpoints import load_model, read_weights
from gesturetrain.dataset import read_dataset
from gesturetrain.folders import locked
from gesturetrain.loading import ValidationPictures
from gesturetrain.model import Detector
from gesturetrain.runs import find_dataset, read_run, write_run
from gesturetrain.settings import Request, seconds_of, settings_for


def history(folder):
    with open(folder / "results.csv") as file:
        return [{**row, "seconds": None} for row in csv.DictReader(file)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_acbot_learns_from_scratch_and_leaves_a_record(cli, tmp_path, draw_dataset):
    data = draw_dataset(tmp_path, train=96)
    before = contents(data.parent)
    options = ["--imgsz", 64, "--epochs", 10, "--batch", 8, "--set", "hsv=0,0,0", "--workers", 1]
    options += ["--set", "mosaic=0"]
    result = cli("train", "--data", data, "--out", "run", "--weights", "none", "--json", *options)
    report, folder = json.loads(result.stdout), tmp_path / "run"
    assert report["validation"]["map50"] > 0.7
    assert result.stderr.index("This will take about") < result.stderr.index("Epoch ")

    run = read_run(folder)
    assert (run.model, run.finished, run.epochs_done) == ("acbot", True, 10)
    assert run.dataset.version == read_manifest(data.parent).version
    assert run.libraries["torch"].startswith(torch.__version__.partition("+")[0])
    assert len(history(folder)) == 10 and (folder / "curves.png").stat().st_size
    assert not (folder / "checkpoint.pt").exists() and contents(data.parent) == before

    dataset, model = read_dataset(find_dataset(folder)), load_model(folder)
    right = 0
    for item in ValidationPictures(dataset.val, dataset.classes, 64, 10**9):
        scores = model(item["img"][None] / 255)[0][0, 4:].amax(1)
        right += scores.argmax() == item["cls"].item() and scores.max() >= run.validation.threshold
    assert right >= 6


def test_a_killed_run_ends_exactly_as_an_unbroken_one(tmp_path, quick):
    options = {**quick, "model": "yolov8n", "epochs": 4}
    whole = train(**options, out=tmp_path / "whole")
    command = [sys.executable, "-m", "gesturedata", "train", "--out", tmp_path / "broken"]
    command += [f"--{name}={value}" for name, value in options.items()]
    for stop, epoch in (signal.SIGKILL, 1), (signal.SIGINT, 2):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
            while child.poll() is None and epochs_done(tmp_path / "broken") < epoch:
                time.sleep(0.005)
            child.send_signal(stop)
            assert "Traceback" not in child.stderr.read()
        assert child.returncode and not read_run(tmp_path / "broken").finished
    broken = train(resume=True, out=tmp_path / "broken", workers=1)
    assert history(broken.folder) == history(whole.folder)
    weights = [read_weights(report.weights).tensors for report in (whole, broken)]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def epochs_done(folder):
    return read_run(folder).epochs_done if (folder / "run.json").exists() else 0


def test_a_run_in_a_moved_workspace_resumes(workspace, tmp_path, quick, interrupted):
    gesturedata.import_annotations(quick["data"])
    interrupted("yolov8n", **{**quick, "data": None, "epochs": 2})
    moved = workspace.rename(tmp_path / "moved")
    with pytest.raises(UsageError, match="keeps its settings"):
        train(workspace=moved, resume=True, epochs=3)
    report = train(workspace=moved, resume=True, workers=1)
    assert (report.folder, report.epochs) == (moved / "runs" / "yolov8n-1", 2)
    assert find_dataset(report.folder).is_relative_to(moved)
    with pytest.raises(GestureDataError, match="no unfinished"):
        train(workspace=moved, resume=True)


def test_the_same_call_continues_and_another_never_overwrites(workspace, quick, interrupted):
    options = {**quick, "model": "yolov8n", "epochs": 2}
    interrupted(**options)
    folder = workspace / "runs" / "yolov8n-1"
    with locked(folder), pytest.raises(GestureDataError, match="another command"):
        train(**options)
    report = train(**options)
    before = contents(folder)
    assert report.folder == folder and train(**options, out=folder) == report
    with pytest.raises(UsageError, match="other data or settings"):
        train(**options, out=folder, seed=1)
    with pytest.raises(UsageError, match="something else"):
        train(**options, out=workspace)
    assert contents(folder) == before


def test_somebody_elses_dataset_is_never_written_to(tmp_path, quick):
    source = shutil.copytree(quick["data"].parent, tmp_path / "theirs")
    (source / "manifest.json").unlink()
    (source / "data.yaml").write_text(
        "path: /content/drive/x\ntrain: ../images/train\nval: ../images/val\n"
        "names: [fist, palm, rock]\ndownload: raise SystemExit\n"
    )
    with open(source / "images/train/0.jpg", "ab") as file:
        file.write(b"after the end marker")
    (source / "labels/train/1.txt").write_text("0 0.5 nan 0.1 0.1\n")
    before = contents(source)
    options = {**quick, "model": "yolov8n", "data": source / "data.yaml", "out": source / "run"}
    report = train(**options)
    assert [problem.path for problem in report.problems] == [str(source / "labels/train/1.txt")]
    assert train(**options) == report
    moved = report.folder.rename(tmp_path / "moved")
    assert contents(source) == before
    assert len(read_dataset(find_dataset(moved)).train) == 23


def test_an_edited_export_is_another_version(tmp_path, quick):
    edited = shutil.copytree(quick["data"].parent, tmp_path / "edited")
    (edited / "labels/train/0.txt").write_text("1 0.5 0.5 0.2 0.2\n")
    report = train("yolov8n", **{**quick, "data": edited})
    assert report.dataset_version != read_manifest(edited).version


def test_a_withheld_class_is_not_an_output(quick):
    folder = train("yolov8n", **quick, withhold=["rock"]).folder
    run = read_run(folder)
    assert (run.classes, run.withheld, run.dataset.train_images) == (
        ("fist", "palm"),
        ("rock",),
        16,
    )
    assert load_model(folder).names == {0: "fist", 1: "palm"}


def test_a_time_limit_ends_the_schedule_too(quick):
    folder = train("yolov8n", **{**quick, "epochs": None}, time="1s").folder
    run = read_run(folder)
    assert run.finished and run.settings.epochs is None and run.seconds >= 1
    assert float(history(folder)[-1]["lr"]) < run.settings.lr


def test_a_papers_recipe_in_half_precision(quick):
    report = train("rf", **quick, recipe="rf-paper", settings={"precision": "float16"})
    settings = read_run(report.folder).settings
    assert (settings.optimizer, settings.lr, settings.momentum) == ("sgd", 0.01, 0.9)
    assert (settings.epochs, settings.imgsz) == (1, 64)


def test_default_lengths_suit_the_dataset():
    def epochs(images, **request):
        return settings_for(Request(model="acbot", **request), images, on_cpu=True).epochs

    assert epochs(10) == 300 and epochs(100_000) < epochs(2000) < epochs(500)
    assert epochs(2000, recipe="acbot-paper") == 1200
    assert [seconds_of(time) for time in ("90s", "2 min", "1.5h", 3)] == [90, 120, 5400, 180]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"model": "acbott"}, "choose from quick, yolov5s"),
        ({"imgsz": 100}, "imgsz cannot be 100"),
        ({"epochs": 0}, "epochs cannot be 0"),
        ({"batch": -1}, "batch cannot be -1"),
        ({"time": "soon"}, "90s"),
        ({"seed": 2**40}, "seed"),
        ({"recipe": "mine"}, "rf-paper"),
        ({"settings": {"lr": "nan"}}, "lr cannot be"),
        ({"settings": {"hsv": "1,2"}}, "hsv cannot be"),
        ({"settings": {"rate": 1}}, "no setting 'rate'"),
        ({"weights": "missing.pt"}, "missing.pt"),
        ({"withhold": ["paper"]}, "fist, palm, rock"),
        ({"device": "0,99"}, "this machine has: cpu"),
    ],
)
def test_wrong_usage_names_the_cause(quick, options, message):
    with pytest.raises(UsageError, match=message):
        train(**quick | options)


def test_an_empty_workspace_stops_before_torch():
    script = (
        "import sys, gesturedata\n"
        "try: gesturedata.train()\n"
        "except gesturedata.GestureDataError as error: print(error, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "import" in printed and printed.endswith("False\n")


def test_a_record_of_format_1_opens_and_a_newer_one_is_refused(tmp_path, request):
    run = read_run(request.path.parent / "run_format_1")
    assert (run.model, run.settings.imgsz, run.finished) == ("acbot", 224, True)
    write_run(tmp_path, run)
    record = tmp_path / "run.json"
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(GestureDataError, match="newer"):
        read_run(tmp_path)
    record.write_text("{")
    with pytest.raises(GestureDataError, match="damaged"):
        read_run(tmp_path)


@pytest.mark.parametrize("model, images", [("acbot", 1), ("yolov8n", 6)])
def test_one_class_with_backgrounds_and_hardly_any_images(
    tmp_path, draw_dataset, quick, model, images
):
    data = draw_dataset(tmp_path, images, 2, {"fist": (0, 0, 255)})
    for label in sorted(data.parent.glob("labels/*/*.txt"))[1:-1]:
        label.write_text("")
    run = read_run(train(model, **{**quick, "data": data, "batch": 2, "epochs": 2}).folder)
    assert (run.finished, run.classes, run.dataset.train_images) == (True, ("fist",), images)


def test_a_diverging_run_stops_with_advice(tmp_path, quick):
    weights = Detector("ghost", "abc").state_dict()
    weights["model.0.conv.weight"].fill_(torch.nan)
    torch.save(weights, tmp_path / "nan.pt")
    with pytest.raises(GestureDataError, match=r"diverged.*--set lr=0.025"):
        train("ghost", **{**quick, "weights": tmp_path / "nan.pt"}, settings={"lr": 0.1})


def test_a_run_stopped_while_choosing_its_threshold_goes_on(quick, monkeypatch):
    from gesturetrain.evaluation import calibration

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(calibration, "Scoring", stop)
        train("yolov8n", **quick)
    report = train("yolov8n", **quick)
    assert report.folder.name == "yolov8n-1" and not read_run(report.folder).awaits_threshold
