import errno
import json
import os
import shutil

import numpy as np
import pytest
import torch
from msgspec.structs import replace

import gesturedata
from gesturedata.errors import GestureDataError, UsageError
from gesturedata.media.images import read_rgb
from gesturetrain.deploying import building, conversion
from gesturetrain.deploying.card import card_of
from gesturetrain.deploying.verification import Mismatch
from gesturetrain.runs import read_run, write_run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def orphan(run, tmp_path):
    """A run whose dataset is gone."""
    copy = shutil.copytree(run, tmp_path / "orphan")
    record = read_run(copy)
    write_run(copy, replace(record, dataset=replace(record.dataset, relative="x", absolute="/x")))
    return copy


def test_the_folder_detects_what_the_run_detects(run, hands, deployment, folder):
    assert sorted(contents(folder)) == ["README.md", "model.json", "model.onnx"]
    assert os.listdir(deployment.folder.parent) == ["model"]
    scores = gesturedata.evaluate(run, split="val", save=False, workers=1).overall
    for figures in deployment.trained, deployment.deployed:
        assert figures.accuracy.map50 == pytest.approx(scores.map50.value, abs=1e-3)
        assert figures.accuracy.recall == scores.recall.value > 0.5
    assert (deployment.images, deployment.agreement, deployment.precision) == (18, 1, "float32")

    trained, deployed = gesturedata.load_detector(run, workers=1), gesturedata.load_model(folder)
    assert (deployed.classes, deployed.threshold) == (trained.classes, trained.threshold)
    pictures = [read_rgb(str(path)) for path in sorted((hands / "images/test").iterdir())]
    expected, found = (sum(gesturedata.detect(m, pictures), ()) for m in (trained, deployed))
    assert [box.label for box in found] == [box.label for box in expected] != []
    numbers = [[(*box.xyxy, box.score) for box in boxes] for boxes in (found, expected)]
    np.testing.assert_allclose(*numbers, atol=1e-4)


def test_the_folder_names_no_path_and_no_person(run, hands, folder):
    everything = b"".join(contents(folder).values())
    for private in str(run.parent), run.name, str(hands), "person1", "All is synthetic":
        assert private.encode() not in everything
    card = (folder / "README.md").read_text()
    assert "AGPL-3.0" in card and "fist, palm" in card and "not shown two" in card


def test_class_names_stay_text_in_the_card(run, deployment, folder):
    names = ("no_gesture", "![x](y)", "<b>", "_{a}_")
    record = replace(gesturedata.load_model(folder).record, classes=names, class_count=4)
    assert r"no_gesture, !\[x\](y), \<b\>, \_{a}\_." in card_of(record, read_run(run), deployment)


def test_the_command_replaces_its_own_folder(run, folder, cli):
    (folder / "README.md").unlink()
    (folder / ".DS_Store").touch()
    result = cli("deploy", run, folder, "--json", "--workers", 1)
    assert json.loads(result.stdout)["folder"] == str(folder)
    assert "+0.000" in result.stderr and "x as fast" in result.stderr
    assert sorted(contents(folder)) == ["README.md", "model.json", "model.onnx"]


def _edit_threshold(folder):
    fields = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(fields | {"threshold": 0.987}))


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda f: (f / "bindings.yaml").write_text("mine"), "changed.*bindings.yaml"),
        (lambda f: (f / "README.md").write_text("mine"), "changed.*README.md"),
        (_edit_threshold, "changed.*model.json"),
        (lambda f: (f / "model.json").unlink(), "holds something else"),
        (lambda f: (f / "model.json").write_text('{"layers": []}'), "not written by"),
    ],
)
def test_nobodys_work_is_overwritten(run, folder, change, message):
    change(folder)
    before = contents(folder)
    with pytest.raises(GestureDataError, match=message):
        gesturedata.deploy(run, folder)
    assert contents(folder) == before


def test_wrong_requests_are_refused(run, folder, tmp_path):
    with pytest.raises(UsageError, match="deployed already"):
        gesturedata.deploy(folder, tmp_path / "new")
    with pytest.raises(UsageError, match="is a file"):
        gesturedata.deploy(run, folder / "model.onnx")
    with pytest.raises(UsageError, match="not nan"):
        gesturedata.deploy(run, tmp_path / "new", max_loss=float("nan"))
    with pytest.raises(GestureDataError, match="holds something else"):
        gesturedata.deploy(run, run)
    assert os.listdir(tmp_path) == [folder.name]


def test_a_faulty_export_fails_even_without_labels(orphan, tmp_path, monkeypatch):
    export = conversion.export_yolo

    def export_with_a_fault(model):
        return export(model).replace(np.float32(255).tobytes(), np.float32(200).tobytes())

    monkeypatch.setattr(conversion, "export_yolo", export_with_a_fault)
    with pytest.raises(Mismatch, match=r"other outputs.*Nothing was written"):
        gesturedata.deploy(orphan, tmp_path / "model", workers=1)
    assert os.listdir(tmp_path) == ["orphan"]


def test_a_ruinous_calibration_fails_and_keeps_the_earlier_folder(run, folder, monkeypatch):
    def ruined(_, *others):
        model = gesturedata.load_detector(run, workers=1).model
        for branch in model.head.cv3:
            branch[-1].bias.data -= torch.tensor([20.0, 0])
        return conversion.export_yolo(model)

    monkeypatch.setattr(building, "quantized", ruined)
    before = contents(folder)
    with pytest.raises(Mismatch, match="without --int8"):
        gesturedata.deploy(run, folder, int8=True, workers=1)
    assert contents(folder) == before and os.listdir(folder.parent) == [folder.name]


def test_a_full_disk_keeps_the_earlier_folder(run, folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    before = contents(folder)
    with pytest.raises(OSError, match="No space"):
        gesturedata.deploy(run, folder, workers=1)
    assert contents(folder) == before and os.listdir(folder.parent) == [folder.name]


@pytest.mark.parametrize("openvino", [False, True])
def test_int8_is_calibrated_on_training_images(run, deployment, tmp_path, monkeypatch, openvino):
    read, seen = building.read_photos, []
    monkeypatch.setattr(building, "read_photos", lambda p, *o: read(seen.extend(p) or p, *o))
    options = {"int8": True, "openvino": openvino, "max_loss": 10, "workers": 1}
    report = gesturedata.deploy(run, tmp_path / "model", **options)
    assert len(seen) == 60 and {path.split(os.sep)[-2] for path in seen} == {"train"}
    assert report.megabytes < deployment.megabytes / 2
    assert report.deployed.accuracy.map50 > 0.5
    assert gesturedata.load_model(report.folder).engine.name == report.engine


def test_a_run_whose_dataset_is_gone(orphan, hands, deployment, tmp_path):
    out = tmp_path / "model"
    with pytest.raises(GestureDataError, match=r"training images.*gone.*--data"):
        gesturedata.deploy(orphan, out, int8=True)
    report = gesturedata.deploy(orphan, out, openvino=True, workers=1)
    assert (report.images_kind, report.precision) == ("synthetic", "float32")
    assert report.deployed.accuracy is None
    assert "accuracy was not measured" in (out / "README.md").read_text()
    report = gesturedata.deploy(orphan, out, data=hands, workers=1)
    assert report.deployed.accuracy == deployment.deployed.accuracy


def test_bfloat16_that_does_harm_gives_way_to_float32(run, tmp_path, monkeypatch):
    check = building.check_results

    def strict(*arguments, is_exact):
        if not is_exact:
            raise Mismatch("mAP50 falls")
        return check(*arguments, is_exact=is_exact)

    monkeypatch.setattr(building, "check_results", strict)
    monkeypatch.setattr("gesturedata.runtime.openvino_sessions.has_bfloat16", lambda: True)
    monkeypatch.setattr(
        building, "DeployedModel", lambda *_: gesturedata.load_detector(run, workers=1)
    )
    report = gesturedata.deploy(run, tmp_path / "model", openvino=True, workers=1)
    assert "in bfloat16, mAP50 falls" in report.notes[-1]
    assert gesturedata.load_model(report.folder).engine.precision == "float32"


def test_quick_takes_both_its_networks_along(hands, hand_model, tmp_path, monkeypatch):
    options = {"epochs": 1, "weights": "none", "workers": 1}
    run = gesturedata.train("quick", data=hands, out=tmp_path / "run", **options).folder
    monkeypatch.setenv("GESTUREDATA_HAND_MODEL", str(tmp_path / "gone.onnx"))
    folder = gesturedata.deploy(run, tmp_path / "model", workers=1).folder
    assert sorted(contents(folder)) == ["README.md", "classifier.onnx", "hands.onnx", "model.json"]
    card = (folder / "README.md").read_text()
    assert "dynamic_gestures" in card and "timm's `mobilenet" in card and "AGPL" not in card

    pictures = [read_rgb(str(path)) for path in sorted((hands / "images/test").iterdir())[:5]]
    trained = gesturedata.load_detector(run, workers=1)
    expected = sum(trained.guess(pictures, 0.001), ())
    shutil.rmtree(run)
    for engine in "onnxruntime", "openvino":
        deployed = gesturedata.load_model(folder, engine=engine, workers=1)
        assert deployed.sure_score == trained.sure_score
        found = sum(deployed.guess(pictures, 0.001), ())
        numbers = [np.sort([(*b.xyxy, b.score) for b in boxes], 0) for boxes in (found, expected)]
        assert len(found) >= 5
        np.testing.assert_allclose(*numbers, atol=1e-3)
