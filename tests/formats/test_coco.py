import pytest

from tests.formats.made import HAND_XYXY, Read, coco, image, put


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("annotations/instances_{}2017.json", "{}2017"),
        ("annotations/instances_{}.json", "images/{}"),
        ("{}/_annotations.coco.json", "{}"),
        ("{}/labels.json", "{}/data"),
        ("hands-{}.json", "{}"),
    ],
)
def test_splits_come_from_file_or_folder_names(tmp_path, labels, images):
    for split, label in (("train", "fist"), ("val", "palm")):
        put(tmp_path / labels.format(split), coco({"1.jpg": label, "2.jpg": None}))
        image(tmp_path / images.format(split) / "1.jpg")
    image(tmp_path / images.format("val") / "2.jpg")
    read = Read(tmp_path)
    assert list(read.boxes.values()) == [[("fist", HAND_XYXY)], [("palm", HAND_XYXY)], []]
    assert list(read.splits.values()) == ["train", "val", "val"]
    assert list(Read(tmp_path, labels.format("val")).labels.values()) == ["palm", ""]


@pytest.mark.parametrize("folder", ["images", "train2017"])
def test_splits_that_share_one_folder_of_images(tmp_path, folder):
    for split in ("train", "test"):
        put(tmp_path / f"annotations/{split}.json", coco({f"{split}.jpg": "fist"}))
        image(tmp_path / folder / f"{split}.jpg")
    assert Read(tmp_path).splits == {f"{folder}/train.jpg": "train", f"{folder}/test.jpg": "test"}


def test_captions_and_keypoints_beside_the_instances_are_passed_over(tmp_path):
    image(tmp_path / "val/1.jpg")
    put(tmp_path / "instances_val.json", coco({"1.jpg": "fist"}))
    put(tmp_path / "person_keypoints_val.json", coco({"1.jpg": "person"}))
    put(tmp_path / "captions.json", {"images": [], "annotations": [{"caption": "a fist"}]})
    read = Read(tmp_path)
    assert (read.labels, read.problems) == ({"val/1.jpg": "fist"}, [])


def test_classes_keep_their_id_order_without_roboflows_parent(tmp_path):
    content = coco({"1.jpg": "fist"})
    content["categories"] = [
        {"id": 10, "name": "call", "supercategory": "hands"},
        {"id": 0, "name": "hands", "supercategory": "none"},
        {"id": 1, "name": "fist", "supercategory": "hands"},
    ]
    image(tmp_path / "1.jpg")
    put(tmp_path / "a.json", content)
    assert Read(tmp_path).classes == ("fist", "call")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [], "segmentation": [[20, 10, 100, 10, 50, 60]]}, None),
        ({"bbox": ["20", "10", "80.0", "50"], "image_id": "0", "category_id": "1"}, None),
        ({"iscrowd": 1, "segmentation": {"counts": "x", "size": [100, 200]}}, None),
        ({"image_id": 0.0, "category_id": 1.0}, None),
        ({"bbox": None}, "neither a bbox nor a polygon"),
        ({"bbox": [20, 10, float("nan"), 50]}, "Expected float"),
        ({"category_id": 7}, "category 7"),
    ],
)
def test_the_forms_of_an_annotation(tmp_path, change, cause):
    content = coco({"1.jpg": "fist", "2.jpg": "fist"})
    content["annotations"][0] |= change
    put(tmp_path / "a.json", content)
    image(tmp_path / "1.jpg")
    image(tmp_path / "2.jpg")
    read = Read(tmp_path)
    assert list(read.boxes.values()) == [[("fist", HAND_XYXY)]] * (1 if cause else 2)
    assert [cause in problem for problem in read.problems] == [True] * bool(cause)


@pytest.mark.parametrize(
    ("part", "change"),
    [("images", {"id": 1}), ("categories", {"id": 2}), ("annotations", {"image_id": None})],
)
def test_boxes_that_cannot_be_placed_make_no_backgrounds(tmp_path, part, change):
    content = coco({"1.jpg": "fist", "2.jpg": "palm"})
    content[part][0] |= change
    put(tmp_path / "a.json", content)
    image(tmp_path / "1.jpg")
    read = Read(tmp_path)
    assert read.samples == {}
    assert len(read.problems) == 1
