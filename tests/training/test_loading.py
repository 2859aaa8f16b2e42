"""Training batches: boxes follow their pixels, and mirrors follow the rules."""

import random

import numpy as np
import pytest

from gesturedata import GestureDataError
from gesturetrain.dataset import read_dataset
from gesturetrain.loading import TrainingPictures, ValidationPictures
from gesturetrain.settings import Settings

COLOURS = {"point_left": (0, 0, 255), "point_right": (0, 255, 0), "wave_left": (255, 0, 0)}
STILL = {"imgsz": 96, "scale": 0, "translate": 0, "hsv": (0, 0, 0)}


@pytest.fixture
def sided(tmp_path, draw_dataset):
    return draw_dataset(tmp_path, 12, 3, COLOURS).parent


def seen(dataset, memory=10**9, **settings):
    """Each box's label, with the class that was drawn under its centre."""
    random.seed(0)
    settings = Settings(**STILL | settings)
    pictures = TrainingPictures(dataset.train, dataset.classes, settings, memory)
    pairs = set()
    for item in (pictures[index] for index in range(len(pictures))):
        for label, (x, y, w, h) in zip(item["cls"], item["bboxes"].tolist(), strict=True):
            if min(w, h) > 0.05:
                rgb = item["img"][:, int(y * 96), int(x * 96)]
                assert rgb.max() > 200
                pairs.add((list(COLOURS)[rgb.argmax()], dataset.classes.names[int(label)]))
    return pairs


@pytest.mark.parametrize("memory", [0, 10**9])
@pytest.mark.parametrize("mosaic", [0, 1])
def test_a_mirror_swaps_partners_and_spares_a_class_without_one(sided, mosaic, memory):
    assert seen(read_dataset(sided), memory, mirror=1, mosaic=mosaic) == {
        ("point_left", "point_right"),
        ("point_right", "point_left"),
        ("wave_left", "wave_left"),
    }


def test_only_a_class_without_a_partner_keeps_its_pixels(sided):
    dataset = read_dataset(sided)
    pictures = TrainingPictures(dataset.train, dataset.classes, Settings(**STILL, mirror=1), 10**9)
    for index, sample in enumerate(dataset.train):
        unchanged = np.array_equal(
            pictures.get_image_and_label(index)["img"], pictures.decoded[index]
        )
        assert unchanged == (sample.boxes[0].label == "wave_left")


def test_without_a_mirror_boxes_follow_their_pixels(sided):
    pairs = seen(read_dataset(sided), mirror=0, mosaic=1, scale=0.5, translate=0.1)
    assert pairs == {(name, name) for name in COLOURS}


def test_a_withheld_class_is_neither_background_nor_made_by_a_mirror(sided):
    dataset = read_dataset(sided, ["Point_Right"])
    assert (dataset.withheld, len(dataset.train), len(dataset.val)) == (("point_right",), 8, 2)
    assert seen(dataset, mirror=1) == {("point_left", "point_left"), ("wave_left", "wave_left")}


def test_validation_pictures_are_only_shrunk_and_padded(sided):
    dataset = read_dataset(sided)
    item = ValidationPictures(dataset.val, dataset.classes, 64, 10**9)[0]
    left, top, right, bottom = dataset.val[0].boxes[0].xyxy
    assert item["img"].shape == (3, 64, 64)
    expected = [(left + right) / 2, ((top + bottom) / 2 * 43 + 10) / 64]
    assert item["bboxes"][0, :2].tolist() == pytest.approx(expected, abs=1e-4)


def test_a_damaged_picture_is_named(sided):
    dataset = read_dataset(sided)
    with open(dataset.val[1].path, "r+b") as file:
        file.truncate(10)
    with pytest.raises(GestureDataError, match=dataset.val[1].path):
        ValidationPictures(dataset.val, dataset.classes, 64, 10**9)
