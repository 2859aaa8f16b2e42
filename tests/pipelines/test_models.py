"""Pipelines that train: each shipped one at a tiny size, and what becomes of runs."""

import os
import shutil
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

import gesturedata
from gesturedata.media.images import read_rgb
from gesturedata.shipped import find, shipped
from gesturedata.workflows.pipelines.loading import load_pipeline
from gesturetrain.runs import read_run
from gesturetrain.settings import RECIPES
from tests.footage import label, labelled_photos, listed, video


@pytest.fixture
def run_shipped(tiny):
    def run(name, *data, **changes):
        settings = {f"train.{key}": value for key, value in (tiny | changes).items()}
        report = gesturedata.run_pipeline(name, data, settings=settings, workers=1)
        assert not report.problems
        assert report.evaluation.page.is_file()
        return report, read_run(report.run)

    return run


def test_each_shipped_pipeline_has_a_test_here():
    assert all(f"test_{name.replace('-', '_')}" in globals() for name in shipped("pipeline"))


@pytest.mark.parametrize("name", ["paper-acbot", "paper-cbam", "paper-rf"])
def test_a_papers_file_agrees_with_its_recipe(name):
    train = load_pipeline(find("pipeline", name), ["data"], {}).train
    assert all(getattr(train, key) == RECIPES[train.recipe][key] for key in ("epochs", "batch"))


def test_paper_acbot(run_shipped, tmp_path):
    labelled_photos(tmp_path / "photos", 20, ("fist", "own", "one", "heartSingle"))
    _, run = run_shipped("paper-acbot", tmp_path / "photos")
    assert run.classes == ("one", "fist", "heartSingle", "own")
    assert (run.model, run.settings.optimizer, run.settings.momentum) == ("acbot", "sgd", 0.937)


def test_paper_cbam(run_shipped, tmp_path):
    labelled_photos(tmp_path / "photos", 10)
    report, run = run_shipped("paper-cbam", tmp_path / "photos")
    assert (run.model, run.dataset.train_images, report.evaluation.split) == ("cbam", 8, "val")


def test_paper_rf(run_shipped, real_data):
    report, run = run_shipped("paper-rf", real_data / "hagrid")
    assert (run.model, run.classes, run.withheld) == ("rf", ("call", "like", "stop"), ("rock",))
    assert report.evaluation.withheld.boxes > 0
    assert any(image.parent for image in listed())


def test_labelimg(run_shipped, tmp_path):
    for number, name in enumerate(["first", "second"]):
        labelled_photos(tmp_path / name, 6, first=6 * number)
    _, run = run_shipped("labelimg", tmp_path / "first", tmp_path / "second", model="yolov8n")
    assert run.dataset.train_images == len(listed(split="train")) > 12


def test_clips(tmp_path, hand_model, real_data):
    for gesture, clip in enumerate(sorted((real_data / "hagrid-unboxed").iterdir())[:2]):
        for person, photo in enumerate(sorted(clip.iterdir())[:5]):
            pixels = cv2.resize(read_rgb(photo), (256, 320), interpolation=cv2.INTER_AREA)
            frames = [np.roll(pixels, 3 * step, axis=1) for step in range(4)]
            video(tmp_path / "videos" / clip.name / f"p{5 * gesture + person}_1.mp4", frames, fps=4)
    settings = {"train.epochs": 1, "train.weights": "none", "train.settings.crop": 64}

    def run(**changes):
        report = gesturedata.run_pipeline(
            "clips", tmp_path / "videos", settings=settings | changes, workers=1
        )
        return report, [step.stage for step in report.stages if step.status == "ran"]

    report, ran = run()
    assert ran[-4:] == ["export", "train", "evaluate", "deploy"]
    assert report.evaluation.model_made_boxes > 0
    assert set(gesturedata.load_model(report.deployed).classes) >= {"call", "dislike"}
    assert run()[1] == []
    shutil.rmtree(report.deployed)
    plan = gesturedata.run_pipeline("clips", tmp_path / "videos", settings=settings, dry_run=True)
    assert [step.stage for step in plan.stages if step.reason] == ["deploy"]
    assert "label" in run(label=False, train=False, evaluate=False, deploy=False)[1]
    assert not any(image.labelled for image in listed())


def test_runs_are_made_found_again_and_never_overwritten(project, tiny, tmp_path):
    project.keys |= {"train": {**tiny, "model": "yolov8n"}, "evaluate": True}
    first = project.run()

    script = "import sys, gesturedata as g; r = g.run_pipeline(sys.argv[1]); print(r.run.name,"
    script += " {s.status for s in r.stages}, r.evaluation.split, 'torch' in sys.modules)"
    again = subprocess.check_output([sys.executable, "-c", script, project.file], text=True)
    assert again == f"{first.run.name} {{'up to date'}} test False\n"

    project.keys["train"]["device"] = "cpu"
    project.keys["evaluate"] = {"split": "val"}
    assert project.work() == {"evaluate": "split changed from the default to val"}
    project.keys["train"]["settings"] = {"lr": 0.001}
    assert project.work(dry_run=True)["train"] == "settings.lr changed from the default to 0.001"
    del project.keys["train"]["settings"]

    photo = project.folder / "photos/IMG_0000.jpg"
    label(photo, "palm")
    second = project.run()
    assert second.run != first.run
    label(photo, "fist")
    back = project.run()
    assert back.run == first.run
    assert "trained earlier" in back.stages[-2].summary

    before = {image.id: image.split for image in listed()}
    more = labelled_photos(project.folder / "photos", 9, first=50)
    project.run(settings={"train.weights": first.run.name}, until="split")
    assert before.items() < {image.id: image.split for image in listed()}.items()
    for photo in more:
        photo.unlink(), photo.with_suffix(".xml").unlink()
    assert project.run().run == first.run

    project.workspace = project.workspace.rename(tmp_path / "moved")
    assert project.work() == {}
    report = project.run()
    report.evaluation.page.unlink()
    shutil.rmtree(report.dataset)
    assert list(project.work()) == ["export", "evaluate"]
    (report.run / "weights/best.pt").unlink()
    assert project.work(dry_run=True)["train"] == "its run is gone or was changed"
    shutil.rmtree(report.run)
    assert list(project.work()) == ["train", "evaluate"]


@pytest.mark.parametrize("stage", ["select", "classes", "augment"])
def test_a_kill_midway_is_made_good(project, stage):
    project.keys |= {"classes": {"rename": {"fist": "grab"}}, "augment": {"copies": 3}}
    command = [sys.executable, "-m", "gesturedata", "run", project.file, "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as child:
        next(line for line in child.stderr if line.startswith(f"== {stage}".encode()))
        os.killpg(child.pid, signal.SIGKILL)
    assert "import" not in project.settles_as_a_clean_run()


def test_a_stopped_training_goes_on(project, tiny, monkeypatch):
    from gesturetrain.journal import Journal

    save = Journal.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    project.keys["train"] = {**tiny, "model": "yolov8n", "epochs": 2}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "save_checkpoint", save_and_stop)
        project.run()
    assert project.work() == {"train": "it did not finish"}
    (folder,) = (project.workspace / "runs").iterdir()
    assert read_run(folder).epochs_done == 2
