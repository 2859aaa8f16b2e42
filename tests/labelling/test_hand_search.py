"""The thorough search, on photos that people boxed and on awkward pictures."""

import numpy as np
import pytest

from gesturedata import Box
from gesturedata.formats.reading import read_annotations
from gesturedata.media.images import read_rgb
from gesturedata.runtime.hand_search import search_hands, search_network
from gesturedata.runtime.hands import hand_network
from gesturedata.stages.labelling.spots import SURE, looks_of
from tests.footage import blobs
from tests.labelling.staging import is_on, scene, still


@pytest.fixture(scope="module")
def network(hand_model):
    return hand_network(search_network(hand_model), 1)


@pytest.mark.parametrize(
    ("name", "step", "least"), [("webcam-voc", 45, 0.95), ("roboflow-yolo", 28, 0.8)]
)
def test_it_finds_the_hands_that_people_boxed(network, real_data, name, step, least):
    samples = sorted(read_annotations(real_data / name), key=lambda sample: sample.path)[::step]
    found = right = 0
    for sample in samples:
        sure = [it for it in search_hands(network, read_rgb(sample.path)) if it.score >= SURE]
        found += len(sure)
        right += sum(any(is_on(box, hand.xyxy) for hand in sure) for box in sample.boxes)
    assert right >= least * sum(len(sample.boxes) for sample in samples)
    assert right >= 0.85 * found  # Second hands are sifted further before they get a box.


@pytest.mark.parametrize(
    "where",
    [
        scene(hand_width=0.6, size=(240, 320), centre=(0.5, 0.65)),
        scene(hand_width=0.045, size=(1280, 720), centre=(0.8, 0.3)),
    ],
    ids=["close", "far"],
)
def test_it_finds_a_hand_of_any_size(network, where):
    frame = still("palm", where)
    best = search_hands(network, frame.pixels)[0]
    assert best.score >= SURE and is_on(Box("", best.xyxy), frame.box)


def test_it_finds_hands_that_lie_on_their_side(network, real_data):
    for path in sorted((real_data / "hagrid-unboxed/palm").iterdir())[:5]:
        picture = read_rgb(str(path))
        left, top, right, bottom = search_hands(network, picture)[0].xyxy
        turned = search_hands(network, np.rot90(picture).copy())[0]
        assert is_on(Box("", turned.xyxy), (top, 1 - right, bottom, 1 - left))


def test_a_hand_looks_like_its_mirror_image(network):
    palm, two = (still(pose, scene()).pixels for pose in ("palm", "two"))
    looks = looks_of([search_hands(network, it)[0] for it in (palm, palm[:, ::-1].copy(), two)])
    assert looks[0] @ looks[1] > max(looks[0] @ looks[2], 0.98)


@pytest.mark.parametrize("size", [(1, 1), (3, 1900), (1900, 3), (9, 9), (320, 240)])
def test_pictures_without_a_hand_give_none(network, size):
    for picture in blobs(1, size), np.zeros((*size[::-1], 3), np.uint8):
        assert all(hand.score < 0.4 for hand in search_hands(network, picture))
