import json
import shutil

import lxml.html
import numpy as np
import pytest

import gesturedata
from gesturedata import GestureDataError, UsageError
from gesturedata.synthetic import write_video
from gesturetrain.runs import read_run
from tests.evaluation.blocks import block_dataset, image

RIGHT, MISSED = ("fist", "fist", 0.9), ("fist", None, 0)


def noted(report, words):
    return any(words in note for note in report.notes)


def test_counts_by_class_and_by_person(plug, tmp_path):
    images = [
        image(RIGHT, ("palm", "palm", 0.8), person="ana"),
        image(("palm", "fist", 0.7), person="ana"),
        image(("fist", "fist", 0.2), (None, "palm", 0.6), person="bo"),
        image(person="bo"),
        image(MISSED, split="val", person="cy"),
    ]
    data = block_dataset(tmp_path / "data", images, notes=["New people, one room."])
    report = gesturedata.evaluate(plug(), data=data)
    overall = report.overall
    assert (report.split, overall.images, overall.boxes, overall.groups) == ("test", 4, 4, 2)
    assert (overall.precision.value, overall.recall.value, overall.f1.value) == (0.5, 0.5, 0.5)
    assert report.by_class["fist"].map50.value == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert report.by_class["palm"].recall.low is None
    assert report.by_person["ana"].recall.value == pytest.approx(2 / 3)
    assert report.by_person["bo"].f1.value == 0
    assert report.confusion.counts == [[1, 0, 0, 1], [1, 1, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0]]
    assert noted(report, "New people, one room.")
    assert noted(report, "Only 2 people are scored")
    assert not noted(report, "No scored image shows no_gesture")
    assert report.best_threshold is None
    assert json.loads(report.page.with_suffix(".json").read_text())["overall"]["boxes"] == 4


def test_more_frames_of_the_same_recordings_do_not_narrow_the_interval(plug, tmp_path):
    model, recalls = plug(), []
    for frames in 1, 10:
        images = [image(RIGHT if n % 3 else MISSED, group=f"clip{n}") for n in range(12)] * frames
        data = block_dataset(tmp_path / f"data{frames}", images)
        report = gesturedata.evaluate(model, data=data, save=False)
        recalls.append(report.overall.recall)
    assert recalls[0] == recalls[1]
    assert recalls[0].low < 0.45 and recalls[0].high > 0.85
    assert (report.resampled, len(report.by_group)) == ("recordings", 12)
    assert not noted(report, "too few")
    assert not list(model.iterdir())


def test_one_recording_gives_no_interval(plug, tmp_path):
    data = block_dataset(tmp_path / "data", [image(h, group="clip") for h in (RIGHT, MISSED) * 9])
    report = gesturedata.evaluate(plug(), data=data)
    assert report.overall.map50.low is None
    assert noted(report, "There are no intervals")


def test_a_persons_interval_resamples_their_clips(plug, tmp_path):
    for seed in range(3):
        noise = np.random.default_rng(seed).integers(0, 256, (2, 32, 32, 3), np.uint8)
        write_video(tmp_path / f"{seed}.mp4", noise, 1)
    gesturedata.ingest(sorted(tmp_path.glob("*.mp4")), keep_all=True)
    images = [
        image(
            MISSED if frame.source.endswith("0.mp4") else RIGHT, id=frame.id, person="a", group="a"
        )
        for frame in gesturedata.list_images()
    ]
    report = gesturedata.evaluate(plug(), data=block_dataset(tmp_path / "data", images))
    person = report.by_person["a"]
    assert (person.images, person.groups, person.recall.low, person.recall.high) == (6, 3, 0, 1)
    assert noted(report, "Only one person is scored")


def test_a_perfect_score_claims_no_certainty(plug, tmp_path):
    data = block_dataset(tmp_path / "data", [image(RIGHT, person=name) for name in "abc"])
    assert str(gesturedata.evaluate(plug(), data=data).overall.recall) == "1.000"


def test_false_detections_on_a_withheld_gesture(plug, tmp_path):
    images = [
        image(("rock", "fist", 0.9), ("palm", "palm", 0.4)),
        image(("rock", "palm", 0.3)),
        image(("rock", "no_gesture", 0.95)),
        image(("rock", None, 0)),
        image(RIGHT, ("no_gesture", None, 0)),
    ]
    data = block_dataset(tmp_path / "data", images)
    report = gesturedata.evaluate(plug(), data=data)
    own, paper = report.withheld.at_threshold, report.withheld.at_paper_threshold
    assert (own.rate.value, own.recall.value, own.taken_for) == (0.25, 0.5, {"fist": 1})
    assert (paper.rate.value, paper.recall.value) == (0.5, 1)
    assert report.withheld.curve[50] == (0.5, 0.25, 0.5)
    assert (report.overall.images, report.overall.precision.value) == (2, 1)
    assert report.confusion.counts[report.confusion.labelled.index("rock")] == [1, 0, 1, 2]

    silent = gesturedata.evaluate(plug("silent", blind_to=("fist", "palm")), data=data)
    at = silent.withheld.at_threshold
    assert (at.rate.value, at.recall.value, silent.overall.map50.value) == (0, 0, 0)


def test_scores_against_model_made_boxes_are_marked(plug, tmp_path):
    data = block_dataset(tmp_path / "data", [image(RIGHT, origin="model")] * 3 + [image(MISSED)])
    report = gesturedata.evaluate(plug(), data=data)
    assert (report.model_made_boxes, report.overall.recall.value) == (3, 0.75)
    assert report.on_human_boxes.recall.value == 0
    assert noted(report, "3 of the 4 boxes scored against are model-made")
    assert "Scored against model-made boxes" in report.page.read_text()


def test_a_best_threshold_comes_only_from_validation_images(plug, tmp_path):
    hands = [("fist", "fist", 0.4), (None, "palm", 0.1)]
    data = block_dataset(tmp_path / "data", [image(*hands, split="val"), image(*hands)])
    model = plug()
    assert 0.2 < gesturedata.evaluate(model, data=data, split="val").best_threshold < 0.3
    given = gesturedata.evaluate(model, data=data, threshold=0.25)
    assert (given.overall.f1.value, given.best_threshold) == (1, None)
    assert noted(given, "The threshold was given")


def test_hostile_names_stay_text_and_the_page_needs_nothing_else(plug, tmp_path):
    name, person = '"></style><script>alert(1)</script>{{7*7}}', "<img src=x onerror=alert(2)>"
    images = [image((name, "手", 0.9), ("手", name, 0.8), ("<b>", name, 0.7), person=person)]
    data = block_dataset(tmp_path / "data", images, (name, "手"), notes=["<iframe>"])
    report = gesturedata.evaluate(plug("<svg onload=x>", classes=(name, "手")), data=data)
    page = lxml.html.parse(str(report.page)).getroot()
    assert not page.xpath("//script | //iframe | //*[@onerror or @onload]")
    assert all(link.startswith("data:") for link in page.xpath("//@src | //@href"))
    assert all(text in page.text_content() for text in (name, person, "手", "<iframe>", "<b>"))


def test_damaged_and_missing_images_are_reported_and_the_rest_scored(plug, tmp_path):
    data = block_dataset(tmp_path / "data", [image(RIGHT)] * 4)
    damaged, gone, *_ = sorted(data.glob("images/test/*"))
    damaged.write_bytes(damaged.read_bytes()[:50])
    gone.unlink()
    report = gesturedata.evaluate(plug(), data=data)
    assert {problem.path for problem in report.problems} == {str(damaged), str(gone)}
    assert (report.overall.images, report.overall.recall.value) == (2, 1)


def test_refusals_name_the_cause(plug, tmp_path):
    data, model = block_dataset(tmp_path / "data", [image(("wave", None, 0))]), plug()
    for error, words, arguments in [
        (GestureDataError, "none of the model's classes", {"data": data}),
        (GestureDataError, "no val image .* from test", {"data": data, "split": "val"}),
        (GestureDataError, "absent", {"data": tmp_path / "absent"}),
        (UsageError, "must be one of", {"data": data, "split": "dev"}),
        (UsageError, "from 0 to 1", {"data": data, "threshold": float("nan")}),
        (UsageError, "--data", {}),
    ]:
        with pytest.raises(error, match=words):
            gesturedata.evaluate(model, **arguments)


def test_a_real_run_from_the_command_line(run, cli, tmp_path):
    result = cli("evaluate", run, "--json", "--workers", 1, "--out", tmp_path)
    report = json.loads(result.stdout)
    assert (report["split"], report["resampled"]) == ("test", "people")
    assert report["threshold"] == read_run(run).validation.threshold
    assert report["overall"]["map50"]["value"] > 0.5
    assert list(report["by_person"]) == ["person13", "person14", "person15"]
    assert (report["withheld"]["classes"], report["withheld"]["boxes"]) == (["two"], 6)
    assert report["size"]["parameters"] == pytest.approx(3.01e6, rel=0.01)
    assert report["size"]["gflops"] == pytest.approx(8.2 / 100, rel=0.05)
    assert (
        0 < report["latency"]["median"] <= report["latency"]["p95"] <= report["latency"]["maximum"]
    )
    assert "All is synthetic." in result.stderr and "with recall" in result.stderr
    page = lxml.html.parse(report["page"]).getroot()
    assert page.xpath("//h2[.='Gradient heat maps']/following-sibling::div[1]//img")


def test_validation_scores_are_those_of_training(run):
    report = gesturedata.evaluate(run, split="val", save=False, workers=1)
    assert report.overall.map50.value == pytest.approx(read_run(run).validation.map50, abs=0.05)
    assert noted(report, "chose the epoch and the threshold")


def test_other_data_is_scored_without_the_training_images_in_it(run, hands, tmp_path):
    gesturedata.convert(hands, tmp_path / "voc", to="voc")
    (tmp_path / "flat").mkdir()
    for path in (*(tmp_path / "voc").rglob("*.jpg"), *(tmp_path / "voc").rglob("*.xml")):
        shutil.copy(path, tmp_path / "flat")
    report = gesturedata.evaluate(run, data=tmp_path / "flat", save=False, workers=1)
    assert (report.split, report.overall.images, report.withheld.boxes) == ("all", 24, 12)
    assert noted(report, "Left out 60 images") and noted(report, "18 of the images also chose")


def test_the_stored_threshold_is_the_best_for_the_boxes_that_predict_gives(run):
    report, stored = gesturedata.evaluate(run, split="val", save=False), read_run(run).validation
    assert stored.threshold == report.best_threshold
    assert stored.recall == pytest.approx(report.overall.recall.value)


def test_a_workspace_as_data_stands_for_its_current_dataset(run, hands, workspace):
    gesturedata.import_annotations(hands)
    before = gesturedata.evaluate(run, data=workspace, save=False).overall.images
    gesturedata.reject(next(gesturedata.list_images(split="test", label="fist")).id)
    assert gesturedata.evaluate(run, data=workspace, save=False).overall.images == before - 1


def test_copies_of_training_images_in_somebody_elses_split_are_not_scored(hands, tmp_path):
    theirs = shutil.copytree(hands, tmp_path / "theirs", ignore=shutil.ignore_patterns("*.json"))
    for part, suffix in (("images", ".jpg"), ("labels", ".txt")):
        shutil.copy(theirs / part / f"train/fist_0_0{suffix}", theirs / part / f"test/leak{suffix}")
    run = gesturedata.train("ghost", data=theirs, imgsz=64, epochs=1, weights="none", workers=1)
    report = gesturedata.evaluate(run.folder.name, save=False)
    assert report.overall.images == 18
    assert noted(report, "Left out 1 copies") and noted(report, "may leak")
