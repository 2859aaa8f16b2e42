import json
import re
import shutil
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from PIL import Image

import gesturedata
from gesturedata import Box
from gesturedata.formats.yolo import yolo_text
from gesturedata.formats.yolo_config import data_yaml
from gesturedata.media.fingerprint import fingerprint
from gesturedata.stages.audit.typos import look_alike
from gesturedata.workspace import Row
from gesturedata.workspace.quality import qualities
from tests import footage
from tests.curation import album as albums

CLASSES = ["fist", "palm", "plam"]
SPLITS = ["train"] * 10 + ["val"] * 2 + ["test"] * 2
photo = cache(albums.photo)


def put(folder, split, name, pixels, *boxes):
    for kind in ("images", "labels"):
        (folder / kind / split).mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(folder / "images" / split / f"{name}.jpg", quality=90)
    ids = {name: id for id, name in enumerate(CLASSES)}
    (folder / "labels" / split / f"{name}.txt").write_text(yolo_text(boxes, ids))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def dataset(tmp_path):
    """Someone's YOLO dataset, with nothing wrong."""
    folder = tmp_path / "theirs"
    for number, split in enumerate(SPLITS):
        frame = photo(pose := CLASSES[number % 2], number)
        put(folder, split, f"{'abcdefghijklmn'[number]}_{pose}", frame.pixels, Box(pose, frame.box))
    (folder / "data.yaml").write_text(data_yaml(CLASSES[:2], SPLITS))
    return folder


def contents(folder):
    return {
        it: it.is_file() and (it.read_bytes(), it.stat().st_mtime_ns) for it in folder.rglob("*")
    }


def found(report, kind):
    cases = (case for it in report.findings if it.kind == kind for case in it.files)
    return [[Path(file).stem for file in case] for case in cases]


def errors(report):
    return {it.kind for it in report.findings if it.severity == "error"}


def test_a_sound_dataset_passes_and_nothing_but_the_page_is_written(dataset, cli, workspace):
    before = contents(dataset)
    report = json.loads(cli("check", dataset / "data.yaml", "--strict", "--json").stdout)
    assert report["findings"] == [] and (report["images"], report["boxes"]) == (14, 14)
    assert report["by_split"]["train"] == {"fist": 5, "palm": 5}
    assert Path(report["page"]) == dataset.with_name("gesturedata-check.html")
    assert contents(dataset) == before and not workspace.exists()


def test_each_planted_fault_is_found(dataset, cli):
    (dataset / "data.yaml").write_text(data_yaml(CLASSES, SPLITS))
    first, second, third = (photo(CLASSES[number % 2], number) for number in range(3))
    put(dataset, "val", "leaked", first.pixels[:, 1:], Box("fist", first.box))
    put(dataset, "train", "disputed", second.pixels, Box("fist", second.box))
    put(dataset, "train", "twin", third.pixels, Box("fist", third.box))
    others = [photo("palm", number) for number in range(20, 25)]
    put(dataset, "train", "blurry", cv2.GaussianBlur(others[0].pixels, (0, 0), 3))
    put(dataset, "train", "dark", others[1].pixels // 5)
    put(dataset, "train", "typo", others[2].pixels, Box("plam", others[2].box))
    put(
        dataset,
        "train",
        "doubled",
        others[3].pixels,
        *(Box(it, others[3].box) for it in CLASSES[:2]),
    )
    Image.fromarray(others[4].pixels).save(dataset / "images" / "train" / "bare.jpg")

    report = gesturedata.check(dataset)
    assert found(report, "leak") == [["a_fist", "leaked"]]
    assert [sorted(case) for case in found(report, "disagreement")] == [["b_palm", "disputed"]]
    assert ["c_fist", "twin"] in map(sorted, found(report, "duplicates"))
    for kind, name in {
        "blurry": "blurry",
        "dark": "dark",
        "typo": "typo",
        "odd-labels": "doubled",
        "unlabelled": "bare",
    }.items():
        assert found(report, kind) == [[name]]
    assert errors(report) == {"leak", "disagreement", "typo", "odd-labels"}

    assert "looks like a typo" in cli("check", dataset).stderr
    cli("check", dataset, "--strict", status=1)
    assert gesturedata.check(dataset, ignore=errors(report)).passed


@pytest.mark.parametrize("emptied", ["*", "train", "val"])
def test_empty_label_files_fail(dataset, emptied):
    for file in dataset.glob(f"labels/{emptied}/*.txt"):
        file.write_text("")
    report = gesturedata.check(dataset)
    assert errors(report) == {"split"} and not report.passed


def test_an_exact_copy_in_two_splits_is_a_leak(dataset):
    for kind, suffix in (("images", "jpg"), ("labels", "txt")):
        shutil.copy(dataset / kind / "train" / f"a_fist.{suffix}", dataset / kind / "test")
    assert found(gesturedata.check(dataset), "leak") == [["a_fist", "a_fist"]]


def test_copies_of_one_original_and_people_leak_too(dataset):
    frame = photo("fist", 30)
    put(dataset, "train", f"x_jpg.rf.{'a' * 32}", frame.pixels, Box("fist", frame.box))
    put(dataset, "val", f"x_jpg.rf.{'b' * 32}", frame.pixels[::-1].copy(), Box("fist", frame.box))
    assert len(found(gesturedata.check(dataset), "leak")) == 1
    frame = photo("palm", 31)
    put(dataset, "test", "a_palm", frame.pixels, Box("palm", frame.box))
    assert ["a_fist", "a_palm"] in found(gesturedata.check(dataset, pattern="{person}_*"), "leak")


@pytest.mark.parametrize(
    ("yaml", "kind"),
    [
        ("train: images/train\nval: images/train\nnames: [fist, palm]", "leak"),
        ("train: images\nval: images/val\nnames: [fist, palm]", "leak"),
        ("train: train.txt\nval: val.txt\nnames: [fist, palm]", "leak"),
        ("train: images/train\nval: images/val\nnames: [fist, Fist]", "typo"),
        ("train: images/train\nval: images/val\nnames: [thumbs_up, thumbs up]", "typo"),
    ],
)
def test_faults_of_the_yaml(dataset, yaml, kind):
    (dataset / "data.yaml").write_text(yaml)
    if ".txt" in yaml:
        (dataset / "train.txt").write_text("./images/train/a_fist.jpg\n./images/train/b_palm.jpg\n")
        (dataset / "val.txt").write_text("images/train/b_palm.jpg\n")
    assert kind in errors(gesturedata.check(dataset))


def test_a_bad_file_is_named_and_the_rest_is_checked(dataset, cli):
    (dataset / "labels" / "train" / "a_fist.txt").write_text("7 0.5 0.5 0.1 0.1")
    (dataset / "images" / "train" / "b_palm.jpg").write_bytes(b"")
    said = cli("check", dataset, status=1).stderr
    assert "a_fist.txt: line 1" in said and "b_palm.jpg" in said and "Checked 12 images" in said


def test_a_workspace_is_checked_as_it_stands_and_left_so(dataset, workspace):
    frame = photo("fist", 0)
    put(dataset, "val", "leaked", frame.pixels[:, 1:], Box("fist", frame.box))
    gesturedata.import_annotations(dataset)
    before = contents(workspace)
    assert found(gesturedata.check(), "leak") == [["a_fist", "leaked"]]
    assert not gesturedata.check(workspace).passed and contents(workspace) == before
    gesturedata.dedupe()
    gesturedata.split()
    assert found(report := gesturedata.check(), "duplicates") == [] and report.passed


def test_our_own_export_passes_until_a_copy_leaves_train(dataset, tmp_path):
    gesturedata.import_annotations(dataset, pattern="{person}_*")
    gesturedata.split()
    gesturedata.augment()
    gesturedata.export(export := tmp_path / "export")
    report = gesturedata.check(export)
    assert report.findings == [] and len(report.by_person) == report.images == 14
    copy = next(Path(it.path) for it in gesturedata.read_annotations(export) if it.parent)
    copy.rename(export / "images" / "val" / copy.name)
    (export / "labels" / "train" / f"{copy.stem}.txt").rename(
        export / f"labels/val/{copy.stem}.txt"
    )
    assert found(gesturedata.check(export), "leak")[0][1] == copy.stem


def test_the_page_is_self_contained_and_names_stay_text(filled):
    name = '<script>alert("x")</script>'
    gesturedata.classes(rename={"fist": name})
    page = html.parse(gesturedata.check().page).getroot()
    assert not page.xpath("//script") and name in page.text_content()
    assert all(re.match("data:|#", link) for _, _, link, _ in page.iterlinks())
    assert len(page.xpath("//img")) >= 12 and page.xpath("//div[@class='box']")


def test_the_page_goes_neither_into_the_dataset_nor_over_another_file(
    dataset, monkeypatch, tmp_path
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(dataset / "images")
    before = contents(dataset)
    assert Path(gesturedata.check("..").page).is_file()
    with pytest.raises(gesturedata.UsageError, match="no earlier report"):
        gesturedata.check(dataset, out=dataset / "data.yaml")
    assert contents(dataset) == before


def test_nothing_to_check(cli, workspace, tmp_path):
    assert "no images" in cli("check", status=1).stderr and not workspace.exists()
    cli("check", tmp_path / "absent", status=1)
    assert "leak" in cli("check", "--ignore", "leeks", status=2).stderr


@pytest.mark.parametrize(
    "pair",
    ["fist/fsit", "two/tow", "palm/plm", "thumbs_up/thumsup", "peace/peacee", "straße/strase"],
)
def test_typos(pair):
    assert look_alike(*pair.split("/"))


@pytest.mark.parametrize(
    "pair",
    [
        *("three/three2", "0-hand/1-hand", "sign_a/sign_b", "like/dislike", "zoom_in/zoom_out"),
        *("A/B", "eat/hat", "point_left/point_right", "selected/unselected", "vol+/vol-", "10/100"),
    ],
)
def test_classes_that_only_resemble_each_other(pair):
    assert not look_alike(*pair.split("/"))


@given(st.text(max_size=12), st.text(max_size=12))
def test_likeness_of_names_is_mutual(first, second):
    assert look_alike(first, second) == look_alike(second, first)


def test_blur_and_darkness_are_told_apart_on_real_photos(real_data):
    def faults(grey):
        looks = fingerprint(grey)
        row = Row("", "", None, "", 0, 0, sharpness=looks.sharpness, thumbnail=looks.thumbnail)
        return qualities([row])[""].faults

    greys = [cv2.imread(str(it), 0) for it in sorted((real_data / "hagrid").rglob("*.jpg"))]
    assert np.mean([faults(it) == () for it in greys]) > 0.95
    assert np.mean([faults(it // 5) == ("dark",) for it in greys]) > 0.95
    assert np.mean([faults(cv2.GaussianBlur(it, (0, 0), 5)) == ("blurry",) for it in greys]) > 0.95


@pytest.mark.parametrize("idle", ["no_gesture", "No_Gesture"])
def test_idle_hands_are_no_gesture_however_they_are_spelled(idle, tmp_path):
    for number, name in enumerate(["fist", *[idle] * 6]):
        footage.label(
            footage.photo(tmp_path / f"photos/fist/IMG_{number}.jpg", footage.blobs(number)), name
        )
    gesturedata.ingest(tmp_path / "photos", workers=1)
    gesturedata.import_annotations(tmp_path / "photos", workers=1)
    kinds = {finding.kind for finding in gesturedata.check(workers=1).findings}
    assert not kinds & {"balance", "odd-labels"}
