from uuid import UUID

import pytest

from gesturedata import GestureDataError
from tests.formats.made import HAND_XYXY, Read, hagrid, image, put

A, B, C, D = (str(UUID(int=number)) for number in range(4))
LAYOUTS = {
    "2022": ("ann_train_val", "train_val_call", {"landmarks": [[]], "leading_hand": "left"}),
    "2023": ("annotations/train", "hagrid_dataset_512/call", {}),
    "2024": (
        "hagrid_annotations/train",
        "hagrid_dataset/call",
        {"united_bbox": None, "united_label": None, "hand_landmarks": [], "meta": {"age": [24]}},
    ),
}


@pytest.mark.parametrize("year", LAYOUTS)
def test_each_layout_gives_box_person_and_split(tmp_path, year):
    labels, images, more = LAYOUTS[year]
    records = {key: hagrid("no_gesture", "call", user_id="u1", **more) for key in (A, B, C)}
    put(tmp_path / labels / "call.json", records)
    image(tmp_path / images / f"{A}.jpg")
    for read in (Read(tmp_path), Read(tmp_path, f"{labels}/call.json", images=tmp_path / images)):
        (sample,) = read.samples.values()
        assert (sample.person, sample.split, read.reading.format) == ("u1", "train", "hagrid")
        assert [*read.boxes.values()] == [
            [("no_gesture", HAND_XYXY), ("call", (0.5, 0.1, 0.9, 0.6))]
        ]
        assert (read.notes, read.problems) == ({"annotations whose image is not there": 2}, [])


def test_a_two_handed_gesture_is_one_box(tmp_path):
    united = {"united_bbox": [[0.1, 0.1, 0.8, 0.5]], "united_label": ["timeout"]}
    put(tmp_path / "timeout.json", {A: hagrid("timeout", "timeout", **united)})
    image(tmp_path / f"{A}.jpg")
    assert Read(tmp_path).boxes == {f"{A}.jpg": [("timeout", (0.1, 0.1, 0.9, 0.6))]}


@pytest.mark.parametrize(
    "record",
    [
        {"bboxes": [[0.1, 0.1, 0.4, 0.5]], "labels": ["call", "like"]},
        {"bboxes": [[0.1, float("nan"), 0.4, 0.5]], "labels": ["call"]},
        {"bboxes": [[0.1, 0.1, 0.4]], "labels": ["call"]},
        {"labels": ["call"]},
        None,
    ],
)
def test_a_bad_record_spoils_only_its_image(tmp_path, record):
    put(tmp_path / "call.json", {A: record, B: hagrid("call")})
    image(tmp_path / f"{A}.jpg")
    image(tmp_path / f"{B}.jpg")
    read = Read(tmp_path)
    assert read.labels == {f"{B}.jpg": "call"}
    assert read.problems[0].startswith(f"call.json: {A}: ")


def test_with_no_image_at_all_the_message_names_the_option(tmp_path):
    put(tmp_path / "call.json", {A: hagrid("call")})
    with pytest.raises(GestureDataError, match="--images"):
        Read(tmp_path)


@pytest.mark.parametrize(
    ("options", "labels", "classes"),
    [
        ({"classes": ("Call",)}, ["call no_gesture", "call"], ("call", "no_gesture")),
        ({"per_class": 1}, ["call no_gesture", "like"], ("call", "like", "no_gesture")),
        ({"drop_no_gesture": True}, ["call", "call", "call like", "like"], ("call", "like")),
    ],
)
def test_filters_never_leave_a_gesture_unboxed(tmp_path, options, labels, classes):
    records = [hagrid("call", "no_gesture"), hagrid("call"), hagrid("call", "like"), hagrid("like")]
    put(tmp_path / "all.json", dict(zip((A, B, C, D), records, strict=True)))
    for key in (A, B, C, D):
        image(tmp_path / f"{key}.jpg")
    read = Read(tmp_path, **options)
    assert (list(read.labels.values()), read.classes, read.problems) == (labels, classes, [])


def test_a_mistyped_class_is_reported(tmp_path):
    put(tmp_path / "call.json", {A: hagrid("call")})
    image(tmp_path / f"{A}.jpg")
    assert "no image of cal; its classes: call" in Read(tmp_path, classes=("cal",)).problems[0]


def test_a_record_that_is_repeated_counts_once_and_keeps_its_split(tmp_path):
    for folder in ("ann_subsample", "ann_test"):
        put(tmp_path / folder / "call.json", {A: hagrid("call")})
    image(tmp_path / f"subsample/call/{A}.jpg")
    read = Read(tmp_path)
    assert list(read.splits.values()) == ["test"]
    assert read.notes == {"repeated annotations passed over": 1}
