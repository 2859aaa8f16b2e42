import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gesturedata
from gesturedata import UsageError
from gesturedata.media.images import read_rgb


def test_an_interrupted_demo_goes_on_to_a_detector_that_finds_new_peoples_hands(
    cli, tmp_path, workspace, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Other tests run beside this one.
    folder = tmp_path / "gesture-demo"
    with subprocess.Popen([sys.executable, "-m", "gesturedata", "demo"], cwd=tmp_path) as child:
        while child.poll() is None and not any(folder.glob("videos/two/person03_*")):
            time.sleep(0.01)
        child.kill()

    # With time to spare, the score does not depend on how busy the machine is.
    result = cli("demo", "--time", "2h", "--json")
    report = json.loads(result.stdout)
    assert report["validation"]["map50"] > 0.7
    assert report["test"]["map50"]["value"] > 0.7
    assert f"mAP50 {report['test']['map50']['value']:.3f}" in result.stderr
    assert read_rgb(report["picture"]).shape[1] > 1000
    assert not workspace.exists()

    images = list(gesturedata.list_images(workspace=report["workspace"]))
    splits_by_person = {}
    for image in images:
        splits_by_person.setdefault(Path(image.source).stem, set()).add(image.split)
        assert [box.label for box in image.boxes] == [Path(image.source).parent.name]
    assert all(len(splits) == 1 for splits in splits_by_person.values())

    again = json.loads(cli("demo", "--json").stdout)
    assert again == report
    assert list(gesturedata.list_images(workspace=report["workspace"])) == images


def test_it_keeps_out_of_a_folder_that_is_not_its_own(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for taken in tmp_path, tmp_path / "notes.txt":
        with pytest.raises(UsageError, match="something else"):
            gesturedata.demo(taken)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_senseless_time_is_refused_before_any_work(cli, tmp_path):
    assert "90s" in cli("demo", "--time", "soon", status=2).stderr
    assert not any(tmp_path.iterdir())
