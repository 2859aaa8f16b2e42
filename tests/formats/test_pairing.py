import pytest

from gesturedata.formats.reading import ReadOptions, read_annotations
from tests.formats.made import HAND_ROW, Read, coco, image, put, voc, voc_pair

MISSING = "annotations whose image is not there"


def test_the_files_own_stem_comes_before_the_name_inside_it(tmp_path):
    for name in ("a.b.JPG", "other.jpg", "inside.jpg"):
        image(tmp_path / name)
    put(tmp_path / "a.b.xml", voc("fist", filename="other.jpg"))
    put(tmp_path / "renamed.xml", voc("palm", filename="C:\\old\\inside.jpg"))
    put(tmp_path / "a.b copy.xml", voc("ok", filename="a.b.JPG"))
    read = Read(tmp_path)
    assert read.labels == {"a.b.JPG": "fist", "inside.jpg": "palm", "other.jpg": None}
    assert read.notes == {MISSING: 1}


def test_two_images_of_one_stem_are_ambiguous(tmp_path):
    for name in ("x.jpg", "x.png", "y.jpg", "y.png"):
        image(tmp_path / name)
    put(tmp_path / "x.xml", voc("fist"))
    put(tmp_path / "y.png.xml", voc("fist"))
    read = Read(tmp_path)
    assert read.labels == {"y.jpg": None, "y.png": "fist"}
    assert read.problems[0].startswith("x.xml: ambiguous: it could belong to x.jpg or x.png")


def test_a_stem_may_end_like_an_image(tmp_path):
    voc_pair(tmp_path / "a", "fist")
    voc_pair(tmp_path / "a.jpg", "palm")
    assert Read(tmp_path).labels == {"a.jpg": "fist", "a.jpg.jpg": "palm"}


def test_names_match_across_case_and_accent_forms(tmp_path):
    image(tmp_path / "Cafe\u0301.jpg")
    put(tmp_path / "café.xml", voc("fist"))
    assert list(Read(tmp_path).labels.values()) == ["fist"]


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("{}", "{}"),
        ("Annotations/{}", "JPEGImages/{}"),
        ("{}/labels", "{}/images"),
        ("{}/xml", "{}"),
        ("drawn/{}", "shots/{}"),
    ],
)
def test_a_name_that_recurs_pairs_within_its_own_folder(tmp_path, labels, images):
    for gesture in ("fist", "palm"):
        put(tmp_path / labels.format(gesture) / "1.xml", voc(gesture))
        image(tmp_path / images.format(gesture) / "1.jpg")
    expected = {images.format(gesture) + "/1.jpg": gesture for gesture in ("fist", "palm")}
    assert Read(tmp_path).labels == expected


@pytest.mark.parametrize("labels", ["{}", "labels/{}", "drawn/{}"])
def test_an_annotation_without_its_image_does_not_take_a_namesake(tmp_path, labels):
    for gesture in ("fist", "palm"):
        put(tmp_path / labels.format(gesture) / "1.xml", voc(gesture))
        image(tmp_path / gesture / "1.jpg")
    put(tmp_path / labels.format("fist") / "2.xml", voc("fist"))
    put(tmp_path / labels.format("ok") / "2.xml", voc("ok"))
    image(tmp_path / "palm/2.jpg")
    read = Read(tmp_path)
    assert read.labels == {"fist/1.jpg": "fist", "palm/1.jpg": "palm", "palm/2.jpg": None}
    assert read.notes == {MISSING: 2}


def test_one_save_folder_for_images_in_many(tmp_path):
    for name in ("anna/1.jpg", "ben/1.jpg", "ben/2.jpg"):
        image(tmp_path / "clips" / name)
    put(tmp_path / "saved/1.xml", voc("fist", folder="ben", filename="1.jpg"))
    put(tmp_path / "saved/2.xml", voc("palm"))
    read = Read(tmp_path, "saved", images=tmp_path / "clips")
    assert list(read.labels.values()) == [None, "fist", "palm"]


@pytest.mark.parametrize("inside", ["", "Annotations", "Annotations/a.xml"])
def test_the_voc_tree_is_found_from_any_part_of_it(tmp_path, inside):
    for stem in "abcd":
        put(tmp_path / f"Annotations/{stem}.xml", voc("fist"))
        image(tmp_path / f"JPEGImages/{stem}.jpg")
    image(tmp_path / "SegmentationClass/a.png")
    lists = {"train": "a", "val": "b", "test": "c\r\n", "trainval": "a\nb\nd", "fist_val": "a -1"}
    for name, stems in lists.items():
        put(tmp_path / f"ImageSets/Main/{name}.txt", stems)
    read = Read(tmp_path, inside)
    splits = ["train"] if inside.endswith(".xml") else ["train", "val", "test", "train"]
    assert (list(read.splits.values()), read.problems) == (splits, [])
    assert set(read.labels.values()) == {"fist"}


def test_coco_paths_select_among_namesakes(tmp_path):
    image(tmp_path / "media/clip2/0.jpg")
    labels = {"/dead/clip1/0.jpg": "fist", "D:\\dead\\clip2\\0.jpg": "palm"}
    put(tmp_path / "hands.json", coco(labels))
    read = Read(tmp_path)
    assert (read.labels, read.notes) == ({"media/clip2/0.jpg": "palm"}, {MISSING: 1})


def test_a_name_never_leads_outside_the_source(tmp_path):
    image(tmp_path / "private.jpg")
    image(tmp_path / "set/a.jpg")
    labels = {"../private.jpg": "fist", str(tmp_path / "private.jpg"): "fist", "a.jpg": "palm"}
    put(tmp_path / "set/hands.json", coco(labels))
    assert Read(tmp_path, "set").labels == {"set/a.jpg": "palm"}


def test_a_lone_folder_called_test_is_no_split(tmp_path):
    voc_pair(tmp_path / "test/a", "fist")
    assert Read(tmp_path, "test").splits == {"test/a.jpg": None}
    voc_pair(tmp_path / "train/a", "fist")
    voc_pair(tmp_path / "test2/a", "fist")
    assert Read(tmp_path, "test").splits == {"test/a.jpg": "test"}
    assert list(Read(tmp_path).splits.values()) == ["test", None, "train"]


def test_labels_drawn_inside_a_workspace_are_found(tmp_path):
    put(tmp_path / "workspace/catalog.sqlite", "")
    voc_pair(tmp_path / "workspace/frames/clip/000001", "fist")
    for inside in ("workspace", "workspace/frames", "workspace/frames/clip"):
        assert list(Read(tmp_path, inside).labels.values()) == ["fist"]


def test_the_stamp_follows_every_input_and_option(tmp_path):
    def stamp(**options):
        return read_annotations(tmp_path / "labels", ReadOptions(**options)).stamp()

    image(tmp_path / "images/a.jpg")
    put(tmp_path / "labels/a.txt", f"0 {HAND_ROW}")
    put(tmp_path / "data.yaml", "names: [fist]")
    stamps = [stamp(), stamp(exif="stored")]
    assert stamp(workers=1) == stamps[0]
    for name in ("data.yaml", "labels/a.txt", "images/a.jpg", "labels/b.txt", "val.txt"):
        put(tmp_path / name, "changed")
        stamps.append(stamp())
    assert len(set(stamps)) == len(stamps)


def test_workers_do_not_change_the_result(tmp_path, monkeypatch):
    monkeypatch.setattr("gesturedata.formats.reading._WORTH_PROCESSES", 0)
    for number in range(30):
        voc_pair(tmp_path / str(number), ("fist", (-1, 10, 100, number)))
    one, two = (Read(tmp_path, workers=workers) for workers in (1, 2))
    assert list(one.samples.items()) == list(two.samples.items())
    assert (one.problems, one.notes) == (two.problems, two.notes)
    assert (len(one.samples), len(one.problems)) == (29, 1)
