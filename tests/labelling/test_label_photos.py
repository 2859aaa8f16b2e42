"""Which hands in photos get a box, and which class."""

import numpy as np
import pytest
from PIL import Image

import gesturedata
from gesturedata.formats.reading import read_annotations
from tests.footage import blobs, by_name, photo
from tests.labelling.staging import (
    RESTING,
    half,
    is_on,
    labels,
    relabelled,
    scene,
    side_by_side,
    some_photos,
    still,
)


def one_photo(path, pixels, **options):
    gesturedata.ingest(photo(path, pixels, **options), pattern="{gesture}/*", workers=1)
    return relabelled()[-1]


def test_a_photo_gets_its_folders_class_as_a_scored_model_box(tmp_path):
    frame = still("two", scene())
    image = one_photo(tmp_path / "victory/a.jpg", frame.pixels)
    (box,) = image.boxes
    assert (box.label, box.origin, image.doubt) == ("victory", "model", None)
    assert 0.6 < box.score <= 1 and is_on(box, frame.box)


def test_a_large_turned_photo_is_boxed_upright(tmp_path):
    frame, exif = still("palm", scene()), Image.Exif()
    exif[0x0112] = 6
    stored = np.rot90(np.asarray(Image.fromarray(frame.pixels).resize((4000, 3000))))
    assert is_on(one_photo(tmp_path / "palm/a.jpg", stored, exif=exif).boxes[0], frame.box)


def test_a_photo_without_a_hand_stays_unlabelled(tmp_path):
    assert not one_photo(tmp_path / "palm/a.jpg", blobs(3, (320, 240))).labelled
    report = gesturedata.label()
    assert (report.unlabelled, report.lacking) == (1, ("palm",))
    assert gesturedata.status().next == ("curate",)


@pytest.mark.parametrize(
    ("folder", "second", "expected"),
    [
        ("two", ("palm", RESTING), ["two", "no_gesture"]),
        ("two", ("two", half()), ["two", "two"]),
        ("No Gesture", ("palm", RESTING), ["no_gesture", "no_gesture"]),
    ],
)
def test_a_second_hand_rests_or_joins_in(tmp_path, folder, second, expected):
    pixels = side_by_side(still("two", half()), still(*second))
    image = one_photo(tmp_path / folder / "a.jpg", pixels)
    assert (labels(image), image.doubt) == (expected, None)


def test_without_a_name_the_class_is_a_guess_that_waits(tmp_path):
    gesturedata.ingest(photo(tmp_path / "photos/IMG_1.jpg", still("two", scene(2)).pixels))
    (image,) = relabelled()
    assert (labels(image), image.doubt) == (["unnamed"], "no name tells the gesture")
    some_photos(tmp_path / "named")
    relabelled()
    assert labels(image := by_name()["IMG_1.jpg"]) == ["two"] and image.doubt

    gesturedata.ingest(tmp_path / "photos", gesture="peace")
    assert gesturedata.label().searched == 0
    assert labels(image := by_name()["IMG_1.jpg"]) == ["peace"] and not image.doubt
    assert "unnamed" not in [info.name for info in gesturedata.classes()]


def test_real_photos_get_the_classes_that_people_gave(real_data):
    classes = ["like", "palm", "peace", "stop"]
    gesturedata.ingest([real_data / "hagrid/images" / name for name in classes], workers=1)
    truth = {it.path: it.boxes for it in read_annotations(real_data / "hagrid")}
    images = relabelled()
    sure = [image for image in images if image.labelled and not image.doubt]
    right = [
        any(is_on(box, it.xyxy) and box.label == it.label for it in truth[image.source])
        for image in sure
        for box in image.boxes
    ]
    assert len(sure) >= 0.8 * len(images) and np.mean(right) >= 0.93
    assert any("no_gesture" in labels(image) for image in sure)
