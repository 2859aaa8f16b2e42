import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import gesturedata
from benchmarks.planted import CHANGES, plant
from gesturedata.media.images import read_rgb
from gesturedata.stages import likeness
from tests.footage import blobs, by_name, hand, label, listed, photo

LARGE = (640, 480)


def statuses():
    return {name: image.status for name, image in by_name().items()}


@pytest.fixture
def twins(tmp_path):
    """A sharp photo and a slightly blurred one, in that order of quality but not of name."""
    picture = hand(size=LARGE).pixels
    blurred = photo(tmp_path / "photos/1.jpg", cv2.GaussianBlur(picture, (0, 0), 0.8))
    return photo(tmp_path / "photos/2.jpg", picture), blurred


def test_the_sharpest_is_kept_and_undo_unmarks(tmp_path, twins):
    gesturedata.ingest(tmp_path / "photos")
    assert gesturedata.dedupe().duplicates == 1
    assert by_name()["1.jpg"].duplicate_of == by_name()["2.jpg"].id
    assert gesturedata.dedupe(undo=True).duplicates == 0
    assert set(statuses().values()) == {"kept"}
    assert gesturedata.dedupe().duplicates == 1


@pytest.mark.parametrize(("width", "more"), [(0.3, ["stop"]), (0.1, ["stop"]), (1 / 20, [])])
def test_same_scene_with_other_fingers_is_kept(tmp_path, width, more):
    for room in range(30, 36):
        for number, pose in enumerate(("fist", "one", "two", "three", "four", "palm", *more)):
            picture = hand(pose, room, room, LARGE, width).pixels
            photo(tmp_path / f"photos/{room}{number}.jpg", picture)
    gesturedata.ingest(tmp_path / "photos")
    assert gesturedata.dedupe().duplicates == 0


@pytest.mark.parametrize("colour", [(110, 115, 220), (180, 105, 85), (60, 170, 65)])
def test_a_finger_counts_on_a_wall_that_is_just_as_bright(tmp_path, colour):
    picture = np.full((480, 640, 3), 125, np.uint8)
    picture[240:400, 240:400] = colour
    for finger in range(3):
        picture[120:240, 240 + 50 * finger : 270 + 50 * finger] = colour
        photo(tmp_path / f"photos/{finger}.jpg", picture)
    gesturedata.ingest(tmp_path / "photos")
    assert gesturedata.dedupe().duplicates == 0


def test_a_finger_counts_in_a_dim_room(tmp_path):
    for number, pose in enumerate(("two", "three")):
        photo(tmp_path / f"photos/{number}.jpg", hand(pose, size=LARGE, width=0.1).pixels // 5)
    gesturedata.ingest(tmp_path / "photos")
    assert gesturedata.dedupe().duplicates == 0


def test_a_drifting_hand_does_not_chain(tmp_path):
    for n in range(40):
        photo(tmp_path / f"photos/{n}.jpg", hand(size=LARGE, x=(280 + n) / 640).pixels)
    gesturedata.ingest(tmp_path / "photos")
    assert gesturedata.dedupe().duplicates >= 20
    position = {image.id: int(Path(image.source).stem) for image in listed(status="kept")}
    for image in listed(status="duplicate"):
        assert abs(int(Path(image.source).stem) - position[image.duplicate_of]) <= 5


def test_the_labelled_one_is_kept(tmp_path, twins):
    label(twins[1], "palm")
    gesturedata.import_annotations(tmp_path / "photos")
    gesturedata.dedupe()
    assert statuses() == {"1.jpg": "kept", "2.jpg": "duplicate"}


def test_a_duplicate_that_gets_labels_is_back_at_once(tmp_path, twins):
    gesturedata.ingest(tmp_path / "photos")
    gesturedata.dedupe()
    label(twins[1], "palm")
    gesturedata.import_annotations(tmp_path / "photos")
    assert statuses()["1.jpg"] == "kept"


@pytest.mark.parametrize(
    "other", [["stop"], ["palm", ("fist", (0, 0, 0.2, 0.2))], [("palm", (0, 0, 0.3, 0.3))], []]
)
def test_disagreeing_labels_are_both_kept_and_flagged(tmp_path, twins, cli, other):
    label(twins[0], "palm")
    label(twins[1], *other)
    gesturedata.import_annotations(tmp_path / "photos")
    assert "labels disagree" in cli("dedupe").stderr
    first, second = listed(flagged=True, status="kept")
    assert (first.disputes, second.disputes) == (second.id, first.id)
    label(twins[1], ("Palm", (0.26, 0.24, 0.75, 0.77)))
    gesturedata.import_annotations(tmp_path / "photos")
    assert (gesturedata.dedupe().duplicates, listed(flagged=True)) == (1, [])


def test_one_picture_filed_under_two_gestures_is_kept_in_both(tmp_path):
    for gesture in ("palm", "stop"):
        photo(tmp_path / f"photos/{gesture}/1.jpg", hand().pixels)
    gesturedata.ingest(tmp_path / "photos")
    assert gesturedata.dedupe().disputed == 2


def test_a_restored_duplicate_stays_restored(tmp_path, twins):
    gesturedata.ingest(tmp_path / "photos")
    gesturedata.dedupe()
    assert gesturedata.restore(twins[1]).changed == 1
    assert gesturedata.dedupe(strictness="loose").duplicates == 0


def test_rejecting_the_kept_one_loses_no_picture(tmp_path, twins):
    gesturedata.ingest(tmp_path / "photos")
    gesturedata.dedupe()
    assert gesturedata.reject(twins[0]).released == 1
    gesturedata.dedupe()
    assert statuses() == {"1.jpg": "kept", "2.jpg": "rejected"}


def test_a_dry_run_shows_each_strictness_and_marks_nothing(tmp_path, workspace, cli):
    for n in range(12):
        photo(tmp_path / f"photos/{n}.jpg", hand(size=LARGE, x=(280 + n / 2) / 640).pixels)
    gesturedata.ingest(tmp_path / "photos")
    catalog = (workspace / "catalog.sqlite").read_bytes()
    report = json.loads(cli("dedupe", "--dry-run", "--json").stdout)
    assert (workspace / "catalog.sqlite").read_bytes() == catalog
    assert read_rgb(report["preview"]).shape[1] > 1000
    for strictness, kept in report["would_keep"].items():
        assert gesturedata.dedupe(strictness=strictness).kept == kept
    assert report["would_keep"]["strict"] >= report["would_keep"]["loose"]


def test_only_new_pairs_are_looked_at(tmp_path, twins, monkeypatch):
    gesturedata.ingest(tmp_path / "photos")
    gesturedata.dedupe()
    for number, quality in ((3, 95), (4, 70)):
        photo(tmp_path / f"photos/{number}.jpg", blobs(1, LARGE), quality=quality)
    gesturedata.ingest(tmp_path / "photos")
    opened, read = [], likeness.read_sketch
    monkeypatch.setattr(likeness, "read_sketch", lambda path: opened.append(path) or read(path))
    assert gesturedata.dedupe().duplicates == 2
    assert sorted(Path(path).name for path in opened) == ["3.jpg", "4.jpg"]


def test_many_equal_pictures_leave_one(tmp_path):
    first = photo(tmp_path / "photos/0.jpg", blobs(0))
    for number in range(1, 600):
        shutil.copy(first, first.with_stem(str(number)))
    gesturedata.ingest(tmp_path / "photos")
    assert gesturedata.dedupe().kept == 1


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (7, 5), (900, 3)])
def test_pictures_of_any_shape_can_be_compared(tmp_path, size):
    for level in (100, 101):
        photo(tmp_path / f"photos/{level}.png", np.full((*size, 3), level, np.uint8))
    gesturedata.ingest(tmp_path / "photos")
    assert gesturedata.dedupe().duplicates == 1


def test_real_photos_with_labels_hidden(real_data, tmp_path):
    webcam = real_data / "webcam-voc"
    others = sorted(real_data.glob("hagrid/images/*/*"))[::8]
    others += sorted(real_data.glob("roboflow-yolo/valid/images/*"))[::8]
    originals = sorted(webcam.glob("*.jpg"))[::23] + others
    for number, original in enumerate(originals):
        change = list(CHANGES)[number % len(CHANGES)]
        plant(original, change, tmp_path / "copies" / f"{number}.jpg")
    gesturedata.ingest([webcam, tmp_path / "copies", *others], pattern="{gesture}/nothing")
    gesturedata.dedupe()

    images = {image.id: image for image in listed()}
    kept_for = {image.source: image.duplicate_of or image.id for image in images.values()}
    caught = [
        kept_for[str(original)] == kept_for[str(tmp_path / "copies" / f"{number}.jpg")]
        for number, original in enumerate(originals)
    ]
    assert np.mean(caught) >= 0.98
    gestures = {}
    for path in webcam.glob("*.jpg"):
        names = sorted(re.findall("<name>(.*?)<", path.with_suffix(".xml").read_text()))
        assert gestures.setdefault(kept_for[str(path)], names) == names
