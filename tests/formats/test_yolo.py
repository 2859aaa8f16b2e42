import pytest

from tests.formats.made import HAND_ROW, HAND_XYXY, Read, image, put

HASH = "0123456789abcdef" * 2


def pair(root, images, labels, stem="1", row=f"1 {HAND_ROW}"):
    image(root / images / f"{stem}.jpg")
    put(root / labels / f"{stem}.txt", row)


@pytest.mark.parametrize(
    "config",
    [
        "train: ../train/images\nval: ../valid/images\nnc: 2\nnames: ['palm', 'fist']",
        "train: /content/drive/set 6//train/images\nval: /gone/valid/images\nnames: [palm, fist]",
        'path: "C:\\Users\\me"\ntrain: train\\images\nnames:\n\t1: fist\n\t0: palm',
        "\ufeffnames: &all\r\n  - palm\r\n  - fist\r\nalso: *all\r\ntest:\r\n",
    ],
)
@pytest.mark.parametrize("inside", ["", "data.yaml"])
def test_a_roboflow_export_loads_wherever_its_paths_point(tmp_path, config, inside):
    for folder in ("train", "valid", "test"):
        pair(tmp_path, f"{folder}/images", f"{folder}/labels")
    put(tmp_path / "data.yaml", config)
    put(tmp_path / "README.roboflow.txt", "Hands - v6")
    read = Read(tmp_path, inside)
    assert list(read.splits.values()) == ["test", "train", "val"]
    assert set(read.labels.values()) == {"fist"}
    assert (read.classes, read.problems, read.notes) == (("palm", "fist"), [], {})


def test_copies_of_one_original_share_a_group(tmp_path):
    stems = [f"x_jpg.rf.{HASH}", f"x_jpg.rf.{HASH[::-1]}_jpg.rf.{HASH}", f"y_png.rf.{HASH}", "z"]
    for stem in stems:
        pair(tmp_path, "", "", stem)
    put(tmp_path / "_darknet.labels", "palm\nfist")
    assert [sample.group for sample in Read(tmp_path).samples.values()] == ["x", "x", "y", None]


@pytest.mark.parametrize("inside", ["labels", "labels/val", "labels/val/1.txt"])
def test_part_of_an_ultralytics_tree_finds_its_images_and_names(tmp_path, inside):
    pair(tmp_path, "images/train", "labels/train", row=f"0 {HAND_ROW}")
    pair(tmp_path, "images/val", "labels/val")
    put(tmp_path / "hands.yaml", "names: [no, 007]")
    read = Read(tmp_path, inside)
    assert (read.labels["images/val/1.jpg"], read.splits["images/val/1.jpg"]) == ("007", "val")
    assert read.labels.get("images/train/1.jpg") == ("no" if inside == "labels" else None)
    assert len(read.samples) == 1 + (inside == "labels")


def test_the_configuration_says_which_folder_is_which_split(tmp_path):
    for folder in ("monday", "tuesday", "test"):
        pair(tmp_path, f"set/images/{folder}", f"set/labels/{folder}")
    config = (
        "path: ../set\ntrain: [images/monday, images/tuesday]\nval: [images/test, images/monday]"
    )
    put(tmp_path / "configs/hands.yaml", config + "\nnames: [palm, fist]")
    for inside in ("", "configs/hands.yaml"):
        assert list(Read(tmp_path, inside).splits.values()) == ["train", "val", "train"]


def test_darknet_lists_and_names(tmp_path):
    for stem in "123":
        pair(tmp_path, "data/obj", "data/obj", stem)
    put(tmp_path / "data/coco.names", "person\nbicycle")
    put(tmp_path / "data/hands.names", "palm\nfist")
    put(tmp_path / "data/train.txt", "data/obj/1.jpg\r\n")
    put(tmp_path / "data/test.txt", "C:\\darknet\\data\\obj\\2.jpg\ndata/obj/1.jpg")
    assert "name different classes" in Read(tmp_path).problems[0]
    config = "classes = 2\ntrain = data/train.txt\nvalid = data/test.txt\nnames = data/hands.names"
    put(tmp_path / "data/obj.data", config)
    read = Read(tmp_path)
    assert list(read.splits.values()) == ["train", "val", None]
    assert (set(read.labels.values()), read.problems) == ({"fist"}, [])


def test_cvat_subsets_with_the_same_frame_names(tmp_path):
    for class_id, subset in enumerate(["train", "valid"]):
        folder = f"obj_{subset}_data"
        pair(tmp_path, folder, folder, "frame_000000", f"{class_id} {HAND_ROW}")
        put(tmp_path / f"{subset}.txt", f"data/{folder}/frame_000000.jpg")
    put(tmp_path / "obj.names", "palm\nfist")
    read = Read(tmp_path)
    assert list(read.splits.values()) == ["train", "val"]
    assert list(read.labels.values()) == ["palm", "fist"]


@pytest.mark.parametrize(
    ("row", "score"),
    [
        ("0 0.1 0.1 0.5 0.2 0.3 0.6", None),
        ("0 0.1 0.1 0.5 0.1 0.5 0.6 0.1 0.6", None),
        ("0 0.1 0.1 0.5 0.1 0.5 0.6 0.1 0.6 0.75", 0.75),
        (f"0 {HAND_ROW} 0.75", 0.75),
        (f"0 {HAND_ROW} 0.75 12", 0.75),
        (f"0 {HAND_ROW} 1", None),
        (f"0 {HAND_ROW} 0.2 0.2 2 0 0 0", None),
        ("0.0 3e-1 .35 0.4 0.5 # checked", None),
        ("0,0.3,0.35,0.4,0.5", None),
        ("0 0,3 0,35 0,4 0,5", None),
    ],
)
def test_polygons_predictions_tracks_and_keypoints_give_their_box(tmp_path, row, score):
    pair(tmp_path, "", "", row=row)
    put(tmp_path / "classes.txt", "fist")
    read = Read(tmp_path)
    assert read.boxes == {"1.jpg": [("fist", HAND_XYXY)]}
    (box,) = read.samples["1.jpg"].boxes
    assert (box.score, box.origin) == (score, "model" if score else "imported")


def test_keypoints_without_visibility_are_no_polygon(tmp_path):
    pair(tmp_path, "", "", row=f"0 {HAND_ROW} 0.2 0.2 0.9 0.9")
    put(tmp_path / "data.yaml", "kpt_shape: [2, 2]\nnames: [fist]")
    assert Read(tmp_path).boxes == {"1.jpg": [("fist", HAND_XYXY)]}


@pytest.mark.parametrize(
    "row", [f"-1 {HAND_ROW}", f"0.5 {HAND_ROW}", f"nan {HAND_ROW}", "0 .1 .1 .5 nan .3 .6"]
)
def test_a_bad_row_names_its_line(tmp_path, row):
    pair(tmp_path, "", "", row=f"0 {HAND_ROW}\n{row}")
    put(tmp_path / "classes.txt", "fist")
    read = Read(tmp_path)
    assert read.samples == {}
    assert read.problems[0].startswith("1.txt: line 2: ")


def test_a_damaged_configuration_is_one_problem(tmp_path):
    for folder in ("train", "val"):
        pair(tmp_path, f"images/{folder}", f"labels/{folder}")
    put(tmp_path / "data.yaml", "nc: 2\nnames: [palm, fist")
    read = Read(tmp_path)
    assert (read.samples, len(read.problems)) == ({}, 1)
    assert read.problems[0].startswith("data.yaml: line 2: damaged YAML")
