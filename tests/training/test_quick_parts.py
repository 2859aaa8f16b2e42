"""The pieces of `quick`: crops, augmentation, the threshold and the answers."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gesturedata import Box, ClassList, Sample, detect
from gesturedata.media.images import encode_jpeg
from gesturedata.runtime.quick import QuickDetector, cut, from_crop, square_around
from gesturetrain.quick.batches import Batches
from gesturetrain.quick.fingers import with_other_fingers
from gesturetrain.quick.patches import Patch, at_most
from gesturetrain.quick.validation import HIGHEST, USUAL, threshold_from
from gesturetrain.settings import Settings


def bright_corners(crop):
    grey = crop.mean(2)
    x, y, width, height = cv2.boundingRect((grey > (grey.min() + grey.max()) / 2).astype(np.uint8))
    return np.array([x, y, x + width, y + height]) / len(crop)


@given(st.integers(200, 400), st.integers(200, 300), st.integers(12, 190), st.integers(12, 190))
def test_a_place_on_a_crop_maps_back_to_its_pixels(left, top, width, height):
    picture = np.zeros((700, 800, 3), np.uint8)
    picture[top : top + height, left : left + width] = 255
    corners = np.array([left, top, left + width, top + height], np.float32)
    square = square_around(corners)
    back = from_crop(bright_corners(cut(picture, square, 96)), square)
    assert back == pytest.approx(corners, abs=float(square[2] - square[0]) / 96)


def pointing(label):
    """A white ellipse, with a red tip on its right."""
    pixels = np.zeros((288, 288, 3), np.uint8)
    cv2.ellipse(pixels, (144, 144), (48, 30), 0, 0, 360, (255, 255, 255), -1)
    pixels[138:150, 170:186] = (255, 0, 0)
    corners = np.array([96, 114, 192, 174], np.float32)
    return Patch(encode_jpeg(pixels), label, corners, corners[None] + 6)


def test_boxes_and_sides_follow_the_pixels():
    names = ("point_left", "point_right", "letter", "no_gesture")
    classes = ClassList.of(names, {"letter": None})
    settings = Settings(batch=300, unknown_shapes=0)
    batch = Batches([pointing("point_right"), pointing("letter")], classes, settings, 0).at(0)
    seen = set()
    for crop, label, corners in zip(*batch, strict=True):
        if corners.min() > 0 and corners.max() < 1:
            assert bright_corners(crop) == pytest.approx(corners, abs=0.04)
        inside = cv2.erode((crop[..., 1] > crop[..., 1].max() / 2).astype(np.uint8), None)
        hull = cv2.fillConvexPoly(inside * 0, cv2.convexHull(cv2.findNonZero(inside)), 1)
        tip = np.nonzero(hull > inside)[1].mean() / len(crop)
        seen.add((names[label], "right" if tip > (corners[0] + corners[2]) / 2 else "left"))
    assert seen == {("point_left", "left"), ("point_right", "right"), ("letter", "right")}


def test_fingers_are_edited_only_where_the_hand_stands_out():
    crop = np.full((96, 96, 3), (40, 90, 160), np.uint8)
    crop[45:85, 32:64] = crop[10:45, 34:42] = skin = (200, 150, 120)
    random = np.random.default_rng(0)
    edits = [with_other_fingers(crop, random) for _ in range(20)]
    areas = [(edited[..., 0] > 120).sum() - (crop[..., 0] > 120).sum() for edited, _ in edits]
    assert min(areas) < -100 and max(areas) > 100
    crop[:, :80] = skin
    assert all(with_other_fingers(crop, random)[1] == 0 for _ in range(5))


def test_a_large_dataset_keeps_its_rare_classes_and_originals():
    def sample(label, parent=None):
        boxes = (Box(label, (0, 0, 1, 1)),)
        return Sample(path=label, width=1, height=1, boxes=boxes, parent=parent)

    samples = [sample("common")] * 100 + [sample("rare")] * 3 + [sample("rare", "1")] * 50
    chosen = at_most(samples, 10, 0)
    assert sorted(s.path for s in chosen) == ["common"] * 7 + ["rare"] * 3
    assert not any(s.parent for s in chosen)


def test_the_threshold_follows_validation_as_far_as_it_can_be_trusted():
    assert threshold_from([]) == USUAL
    assert threshold_from([0.99] * 3) == pytest.approx(USUAL, abs=0.03)
    assert threshold_from([0.2, 0.2, 0.9]) == 0.2
    assert threshold_from([0.99] * 5000) == HIGHEST
    assert threshold_from(np.linspace(0.2, 0.6, 5000)) == pytest.approx(0.22)


@pytest.mark.parametrize(
    ("hand", "fist", "labels"), [(0.9, 0.7, ["fist"]), (0.9, 0.2, ["no_gesture"]), (0.1, 0.05, [])]
)
def test_a_hand_of_no_known_shape_is_no_gesture(hand, fist, labels):
    def hands(batch):
        corners = np.array([[[0.2, 0.2, 0.6, 0.6], [0.3, 0.2, 0.4, 0.3]]], np.float32)  # a finger
        return corners, np.array([[[0.1, 0.9], [0.2, 0.8]]], np.float32)

    def classifier(crops):
        return np.array([[0.1, 0.1, 0.9, 0.9, hand, fist, 0.01]] * len(crops), np.float32)

    detector = QuickDetector(hands, classifier, ("fist", "no_gesture"), 96, 0.3)
    (boxes,) = detect(detector, [np.zeros((100, 100, 3), np.uint8)])
    assert [box.label for box in boxes] == labels
    assert all(box.xyxy == pytest.approx((0.2, 0.2, 0.6, 0.6), abs=0.01) for box in boxes)
