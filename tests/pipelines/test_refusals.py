"""Loading a pipeline, and all that is refused before its first stage."""

import json

import pytest
from filelock import FileLock

import gesturedata
from gesturedata.errors import GestureDataError
from gesturedata.shipped import find, shipped
from gesturedata.workflows.pipelines import copy_pipeline, runner
from gesturedata.workflows.pipelines.loading import load_pipeline
from gesturedata.workspace import open_workspace
from tests.footage import changing_video, files_in

VIDEOS = [{"path": "videos"}]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"trian": {}}, "trian: no such key; did you mean train?"),
        ({"train": {"settings": {"momentun": 1}}}, "did you mean momentum?"),
        ({"import": []}, "has no sources"),
        ({"import": [{}]}, "needs your data"),
        ({"import": [{"path": "photos"}, {"path": "gone"}]}, "gone does not exist"),
        ({"import": [{"path": "photos"}, {"path": "videos"}]}, "found no annotations"),
        ({"import": [{"path": "photos", "encoding": "klingon"}]}, "not a text encoding"),
        ({"import": [{"path": "photos", "pattern": "{who}"}]}, "import: "),
        ({"ingest": [{"path": "empty"}]}, "holds no videos or photos"),
        ({"ingest": [{"path": "videos", "fps": 0}]}, "frame rate must be above 0"),
        ({"classes": {"drop": ["rokc"]}}, "no class rokc; did you mean rock?"),
        ({"classes": {"keep": ["a", "b"]}}, "keep: the sources have no class a"),
        ({"classes": {"keep": "fist"}}, "the shipped ones are acbot-paper"),
        ({"classes": {"rename": {"fist": "palm", "palm": "fist"}}}, "both an old name and a new"),
        ({"classes": {"rename": {"fist": "palm"}}}, "merge"),
        ({"classes": {"drop": ["rock"]}, "train": {"withhold": ["rock"]}}, "dropped, and also"),
        ({"split": {"ratios": "8-1-1"}}, "such as 8:1:1"),
        ({"split": {"ratios": [1, 0, 1]}, "train": True}, "no validation images"),
        ({"split": {"ratios": "4:1"}, "train": True, "evaluate": {"split": "test"}}, "no test"),
        ({"augment": {"rotation": 90}}, "rotation takes 0 to 45"),
        ({"label": {"hand_model": "gone.onnx"}}, "gone.onnx does not exist"),
        ({"train": {"model": "yolov99"}}, "there is no model"),
        ({"train": {"imgsz": 100}}, "imgsz cannot be 100"),
        ({"train": {"time": "soon"}}, "the time must look like"),
        ({"train": {"weights": "gone.pt"}}, "the weights must be"),
        ({"train": {"withhold": ["pakm"]}}, "did you mean palm?"),
        ({"train": {"device": "77"}}, "there is no device"),
        ({"import": [], "ingest": VIDEOS, "train": True}, "nothing gives it boxes"),
        ({"evaluate": True}, "needs a `train` stage"),
        ({"train": True, "evaluate": {"threshold": 5}}, "from 0 to 1"),
        ({"train": True, "evaluate": {"data": "gone"}}, "gone does not exist"),
        ({"train": True, "deploy": {"path": "photos"}}, "deploy: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_refused_before_there_is_a_workspace(project, keys, message, monkeypatch):
    monkeypatch.setattr(runner, "_run", lambda *_: pytest.fail("the first stage began"))
    changing_video(project.folder / "videos/fist/anna_1.mp4", frames=2)
    (project.folder / "empty").mkdir()
    project.keys |= keys
    with pytest.raises(GestureDataError) as raised:
        project.run()
    assert message in str(raised.value)
    assert not project.workspace.exists()


def test_a_dry_run_tells_the_plan_and_makes_nothing(project, cli, tmp_path):
    project.keys |= {"train": True, "evaluate": True, "workspace": "own"}
    file, before = project.file, files_in(tmp_path)
    result = cli("run", file, "--dry-run", "--json", "--until", "train")
    plan = json.loads(result.stdout)
    assert plan["workspace"] == str(project.folder / "own")
    assert [step["stage"] for step in plan["stages"]][-3:] == ["split", "export", "train"]
    assert "import photos  will run    it has not run yet" in result.stderr
    assert files_in(tmp_path) == before
    assert not (project.folder / "own").exists()


def test_paths_follow_where_they_were_written(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project.keys = {"ingest": [{"path": "a\\b"}, {"fps": 2}], "import": [{"images": "~/i"}]}
    changes = {"ingest[0].pattern": "{person}_*", "train.weights": "w.pt", "evaluate.out": "o"}
    loaded = load_pipeline(project.file, ["x", "y", "z"], changes)
    assert [s.path for s in loaded.ingest] == [str(project.folder / "a/b"), str(tmp_path / "x")]
    assert [s.path for s in loaded.imports] == [str(tmp_path / "y"), str(tmp_path / "z")]
    assert "~" not in loaded.imports[1].images
    assert [s.pattern for s in loaded.ingest] == ["{person}_*", None]
    assert (loaded.train.weights, loaded.evaluate.out) == (f"{tmp_path}/w.pt", f"{tmp_path}/o")


def test_settings_are_read_as_the_file_would_be(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hagrid").mkdir()  # Not the class list of that name.
    changes = {
        "import.per_class": "5",
        "train.withhold": "no,1",
        "train.settings.lr": "1e-3",
        "train.epochs": 2,
        "classes.keep": "hagrid",
        "classes.rename.call": "v1.0",
        "augment": "off",
    }
    loaded = load_pipeline(find("pipeline", "paper-rf"), ["a", "b"], changes)
    assert [source.per_class for source in loaded.imports] == [5, 5]
    train = loaded.train
    assert (train.withhold, train.settings.lr, train.epochs) == (("no", "1"), 0.001, 2)
    assert (train.model, loaded.augment, loaded.classes.rename) == ("rf", False, {"call": "v1.0"})
    assert len(loaded.classes.keep) == 19


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"train.epocs": 1}}, "did you mean epochs"),
        ({"settings": {"epochs": 1}}, "no key epochs"),
        ({"settings": {"train.epochs": "many"}}, "train.epochs: needs a whole number"),
        ({"settings": {"train.epochs.x": 1}}, "no keys below train.epochs"),
        ({"settings": {"import[7].path": "x"}}, "numbered from 0 to 0"),
        ({"data": "more"}, "names its own sources"),
        ({"until": "trian"}, "did you mean train"),
    ],
)
def test_a_wrong_argument_is_named(project, options, message):
    with pytest.raises(gesturedata.UsageError, match=message):
        project.run(**options)


def test_shipped_pipelines_are_listed_and_copied(cli, tmp_path):
    assert [line.split()[0] for line in cli("run").stdout.splitlines()] == list(shipped("pipeline"))
    copy = copy_pipeline("paper-rf", tmp_path)
    assert copy.read_bytes() == find("pipeline", "paper-rf").read_bytes()
    with pytest.raises(gesturedata.UsageError, match="exists already"):
        copy_pipeline("clips", copy)
    with pytest.raises(gesturedata.UsageError, match="the shipped ones are clips, labelimg"):
        gesturedata.run_pipeline("paper")


def test_two_pipelines_never_share_a_workspace_at_once(project):
    project.workspace.mkdir()
    with (
        FileLock(project.workspace / ".pipeline.lock"),
        pytest.raises(GestureDataError, match="another pipeline is running"),
    ):
        project.run()


def test_the_first_record_format_opens_and_a_newer_one_is_refused(project):
    stage = {"options": {"copies": 2}, "state": {"copies": "0"}, "summary": "2 copies"}
    record = {"format": 1, "home": "/old", "stages": {"augment": stage}, "frames": {"0": [0]}}
    record["classes"] = {"renamed": {"a": "b"}, "merged": ["c"], "dropped": [], "mirrored": []}
    claim = {"names": {"gesture": None, "person": "anna"}, "split": "val", "labels": ["00"]}
    with open_workspace(write=True) as opened:
        opened.save_setting("pipeline", record)
        opened.save_setting("pipeline claims", {"images": {"0": claim}, "classes": ["a"]})
    assert project.work()["augment"] == "it was taken out of the pipeline"
    with open_workspace(write=True) as opened:
        opened.save_setting("pipeline", {"format": 2, "stages": []})
    with pytest.raises(GestureDataError, match="a newer gesturedata"):
        project.run()
