import json
import shutil
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

import gesturedata
from gesturedata import GestureDataError, UsageError
from gesturedata.workflows import training
from gesturetrain.designs import ABLATIONS
from gesturetrain.evaluation.entries import entries_of, references, unequal_training
from gesturetrain.runs import WEIGHTS_NAME, read_run, write_run
from tests.evaluation.blocks import block_dataset, image


@pytest.fixture
def record(run, tmp_path):
    """Give a folder with the record of another run."""

    def write(name, model, seed=0, imgsz=64, version=None):
        old = read_run(run)
        new = replace(
            old,
            request=replace(old.request, model=model, seed=seed),
            settings=replace(old.settings, imgsz=imgsz),
            dataset=replace(old.dataset, version=version or old.dataset.version),
        )
        write_run(tmp_path / name, new)
        return tmp_path / name

    return write


def test_a_stopped_comparison_continues_and_keeps_its_finished_runs(hands, tmp_path, monkeypatch):
    gesturedata.convert(hands, tmp_path / "voc", to="voc")
    options = {"data": tmp_path / "voc", "epochs": 1, "imgsz": 64, "weights": "none", "workers": 1}
    train, finished = training.train, []

    def train_two(*arguments, **keywords):
        if len(finished) == 2:
            raise KeyboardInterrupt
        finished.append(train(*arguments, **keywords).folder)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "train", train_two)
        gesturedata.compare(["rf", "yolov8n"], seeds=2, withhold="two", **options)
    stamps = [(folder / WEIGHTS_NAME).stat().st_mtime_ns for folder in finished]

    report = gesturedata.compare(["rf", "yolov8n"], seeds=2, withhold="two", **options)
    assert [row.runs[0] for row in report.rows] == finished
    assert [(folder / WEIGHTS_NAME).stat().st_mtime_ns for folder in finished] == stamps
    assert [(row.name, row.against) for row in report.rows] == [
        ("rf", "yolov8n"),
        ("yolov8n", None),
    ]
    runs = [read_run(folder) for row in report.rows for folder in row.runs]
    assert [run.request.seed for run in runs] == [0, 1, 0, 1]
    assert {run.dataset.version for run in runs} == {report.dataset_version}
    assert report.split == "val"
    assert {"false_detection_rate", "recall"} < report.rows[0].differences.keys()


def test_existing_runs_from_the_command_line(run, cli, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    result = cli("compare", run, copy, "--split", "test", "--json", "--workers", 1)
    report = json.loads(result.stdout)
    first, second = report["rows"]
    alone = gesturedata.evaluate(run, save=False, workers=1).overall.map50
    assert first["scores"]["map50"] == {"value": alone.value, "low": alone.low, "high": alone.high}
    assert (second["against"], second["differences"]["map50"]["value"]) == ("tiny", 0)
    assert "within noise" in result.stderr and "--seeds 3" in result.stderr


def test_the_table_and_the_plot_say_what_is_within_noise(plug, tmp_path):
    hands = [("fist", "fist", 0.9), ("palm", "palm", 0.9)]
    images = [image(*hands, person=f"p{n}") for n in range(12)]
    images[0] = image(("fist", "no_gesture", 0.9), *hands, person="p0")
    data = block_dataset(tmp_path / "data", images)
    models = [plug("a"), plug("<b>&"), plug("c", blind_to=("palm",))]
    report = gesturedata.compare(models, data=data)
    changes = [row.differences["recall"] for row in report.rows[1:]]
    assert [change.verdict for change in changes] == ["within noise", "unconfirmed"]
    assert changes[1].value == pytest.approx(-12 / 25)
    texts = list(ElementTree.parse(report.plot).getroot().itertext())
    assert {"<b>&", "within noise against a", "unconfirmed against a"} <= set(texts)
    assert "<b>&" not in report.page.read_text()
    with pytest.raises(GestureDataError, match="only some of these models know wave"):
        other = plug("d", classes=("fist", "palm", "no_gesture", "wave"))
        gesturedata.compare([models[0], other], data=data)


def test_only_runs_that_differ_in_nothing_but_the_seed_are_pooled(record):
    folders = [record("a", "rf"), record("b", "rf", 1), record("c", "rf"), record("d", "rf", 2, 96)]
    entries = entries_of([*folders, record("e", "yolov8n")])
    assert [(e.name, len(e.folders)) for e in entries] == [
        ("a", 2),
        ("c", 1),
        ("d", 1),
        ("yolov8n", 1),
    ]
    assert unequal_training(entries) == ["The runs also differ in: imgsz."]


def test_each_design_is_set_against_its_own_baseline(record):
    entries = entries_of([record(f"{m}-1", m) for m in ("acbot", "rf", "yolov5s", "yolov8n")])
    expected = {"acbot": "yolov5s", "rf": "yolov8n", "yolov5s": None, "yolov8n": "yolov5s"}
    assert references(entries, None) == expected
    assert set(references(entries, "rf-1").values()) == {"rf", None}


def test_an_ablation_trains_each_of_the_papers_variants(hands, monkeypatch):
    asked = []

    def note(model, **_):
        asked.append(model)
        if len(asked) == len(ABLATIONS["rf"]):
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "train", note)
    with pytest.raises(KeyboardInterrupt):
        gesturedata.compare(["rf"], ablation="rf", seeds=3, data=hands)
    assert tuple(asked) == ABLATIONS["rf"]


def test_refusals_come_before_any_training(record, workspace):
    a, b = record("a", "rf"), record("b", "yolov8n", version="other")
    for words, entries, options in [
        ("at least two", ["rf", "rf"], {}),
        ("no run yolo9.*The models are", ["rf", "yolo9"], {}),
        ("no ablation", [], {"ablation": "all"}),
        ("--against must be", ["rf", "cbam"], {"against": "acbot"}),
        ("split must be", ["rf", "cbam"], {"split": "dev"}),
        ("seeds must be", ["rf", "cbam"], {"seeds": 0}),
        ("epochs is for training", [a, b], {"epochs": 3}),
        ("seeds of one model", [a, record("c", "rf", 1)], {}),
    ]:
        with pytest.raises(UsageError, match=words):
            gesturedata.compare(entries, **options)
    with pytest.raises(GestureDataError, match="different dataset versions"):
        gesturedata.compare([a, b])
    assert not workspace.exists()
