import os

import pytest

from gesturedata import GestureDataError
from tests.formats.made import HAND, HAND_ROW, HAND_XYXY, Read, createml, image, put, voc, voc_pair

FIST = [("fist", HAND_XYXY)]


def test_the_three_formats_mix_and_give_the_same_box(tmp_path):
    for stem in "abc":
        image(tmp_path / f"{stem}.jpg")
    put(tmp_path / "a.xml", voc("fist"))
    put(tmp_path / "b.txt", f"1 {HAND_ROW}\n")
    put(tmp_path / "classes.txt", "palm\nfist\n")
    put(tmp_path / "c.json", [createml("renamed since.jpg")])
    read = Read(tmp_path)
    assert read.boxes == {"a.jpg": FIST, "b.jpg": FIST, "c.jpg": FIST}
    assert set(read.reading.format.split("+")) == {"voc", "yolo", "createml"}
    assert (read.classes, read.problems, read.notes) == (("palm", "fist"), [], {})


def test_two_files_for_one_image_must_agree(tmp_path):
    put(tmp_path / "classes.txt", "fist\npalm")
    for stem, class_id in (("same", 0), ("other", 1)):
        voc_pair(tmp_path / stem, "fist")
        put(tmp_path / f"{stem}.txt", f"{class_id} {HAND_ROW}")
    read = Read(tmp_path)
    assert read.boxes == {"same.jpg": FIST}
    assert "other.txt: disagrees with other.xml" in read.problems[0]
    assert Read(tmp_path, format="yolo").labels == {"other.jpg": "palm", "same.jpg": "fist"}


@pytest.mark.parametrize("size", [None, (0, 0), ("", ""), ("nan", 100), (50, 50)])
def test_a_missing_or_impossible_size_comes_from_the_image(tmp_path, size):
    image(tmp_path / "a.png", kind="JPEG")
    put(tmp_path / "a.xml", voc("fist", size=size))
    read = Read(tmp_path)
    assert read.boxes == {"a.png": FIST}
    assert (read.samples["a.png"].width, read.samples["a.png"].height) == (200, 100)


def test_boxes_follow_a_resize_but_not_a_crop(tmp_path):
    for stem, size in (("half", (100, 50)), ("cropped", (120, 100))):
        image(tmp_path / f"{stem}.jpg", size)
        put(tmp_path / f"{stem}.xml", voc("fist"))
    read = Read(tmp_path)
    assert read.boxes == {"half.jpg": FIST}
    assert "drawn on a picture of 200x100, but the image is 120x100" in read.problems[0]


@pytest.mark.parametrize(
    ("corners", "xyxy", "note"),
    [
        (("20.0", " 10 ", "48.5", "6e1"), (0.1, 0.1, 0.2425, 0.6), None),
        ((100, 60, 20, 10), HAND_XYXY, "boxes with swapped corners put in order"),
        ((-2, 10, 201, 103), (0, 0.1, 1, 1), "boxes clipped to the frame"),
    ],
)
def test_coordinates_are_read_ordered_and_clipped(tmp_path, corners, xyxy, note):
    voc_pair(tmp_path / "a", ("fist", corners))
    read = Read(tmp_path)
    assert read.boxes == {"a.jpg": [("fist", xyxy)]}
    assert read.notes == ({note: 1} if note else {})


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (("fist", ("NaN", 10, 100, 60)), "not a finite number"),
        (("fist", (20, 10, "inf", 60)), "not a finite number"),
        (("fist", (20, 10, 20, 60)), "empty"),
        (("fist", (201, 10, 205, 60)), "outside the frame"),
        (("fist", (20, 10, 900, 60)), "far outside"),
        (("fist", (20, "", 100, 60)), "<ymin> needs a number"),
        (("fist", HAND_XYXY), "from 0 to 1"),
        ((" ", HAND), "no name"),
    ],
)
def test_one_bad_box_leaves_its_whole_image_out(tmp_path, bad, cause):
    voc_pair(tmp_path / "bad", "palm", bad)
    voc_pair(tmp_path / "good", "fist")
    read = Read(tmp_path)
    assert (read.boxes, read.classes) == ({"good.jpg": FIST}, ("fist",))
    assert read.problems[0].startswith("bad.xml: object 2: ")
    assert cause in read.problems[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", voc("fist")[:-30]),
        ("a.xml", ""),
        ("a.xml", voc("fist").replace("object>", "thing>")),
        ("a.json", '[{"image": "a.jpg", "annot'),
        ("a.json", {"shapes": [], "imagePath": "a.jpg"}),
        ("a.txt", "0 0.5 0.5"),
        ("a.txt", f"fist {HAND_ROW}"),
        ("a.txt", "0 60 35 80 50"),
        ("a.txt", b"\0" * 40),
    ],
)
def test_a_damaged_label_file_never_passes_for_no_labels(tmp_path, name, content):
    image(tmp_path / "a.jpg")
    put(tmp_path / name, content)
    put(tmp_path / "classes.txt", "fist")
    read = Read(tmp_path)
    assert read.samples == {}
    assert [problem.split(":")[0] for problem in read.problems] == [name]


def test_a_damaged_image_is_named(tmp_path):
    voc_pair(tmp_path / "a", "fist")
    put(tmp_path / "a.jpg", b"")
    assert Read(tmp_path).problems[0].startswith("a.jpg: empty, or not an image")


def test_no_label_file_is_unlabelled_and_an_empty_one_is_a_background(tmp_path):
    for stem in ("none", "txt", "json"):
        image(tmp_path / f"{stem}.jpg")
    voc_pair(tmp_path / "xml")
    put(tmp_path / "txt.txt", "\r\n")
    put(tmp_path / "json.json", [{"image": "json.jpg", "annotations": []}])
    read = Read(tmp_path)
    assert read.boxes == {"json.jpg": [], "none.jpg": None, "txt.jpg": [], "xml.jpg": []}
    assert read.problems == []


def test_parts_and_repeats_of_an_object_are_not_more_hands(tmp_path):
    part = "<part><name>thumb</name><bndbox><xmin>1</xmin></bndbox></part><name>"
    image(tmp_path / "a.jpg")
    put(tmp_path / "a.xml", voc("fist", "fist").replace("<name>", part))
    read = Read(tmp_path)
    assert (read.boxes, read.notes) == ({"a.jpg": FIST}, {"repeated boxes dropped": 1})


def test_spellings_of_a_class_are_one_class(tmp_path):
    for stem, name in zip("abcde", ["fist", "Fist", "fist ", "café", "cafe\u0301"], strict=True):
        voc_pair(tmp_path / stem, name)
    read = Read(tmp_path)
    assert read.classes == ("café", "fist")
    assert list(read.labels.values()) == ["fist", "fist", "fist", "café", "café"]


def test_files_as_windows_saves_them_read_like_clean_ones(tmp_path):
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    for stem in ("жест 1", "手", "c"):
        image(tmp_path / f"{stem}.JPG")
    put(tmp_path / "жест 1.XML", saved('\n<?xml version="1.0"?>\n' + voc("кулак")))
    put(tmp_path / "手.txt", saved("\n1\t" + HAND_ROW.replace(" ", "\t") + "  \n\n"))
    put(tmp_path / "classes.txt", saved("\n".join(["palm ", "кулак", "", ""])))
    put(tmp_path / "c.json", saved(str([createml("c.JPG", "кулак")]).replace("'", '"')))
    put(tmp_path / "._c.json", b"\0\5\x16\7")
    read = Read(tmp_path)
    assert list(read.boxes.values()) == [[("кулак", HAND_XYXY)]] * 3
    assert (read.classes, read.problems) == (("palm", "кулак"), [])


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16"])
def test_another_encoding_is_asked_for_by_name(tmp_path, encoding):
    image(tmp_path / "a.jpg")
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + voc("кулак")
    put(tmp_path / "a.xml", text.encode(encoding))
    assert "--encoding" in Read(tmp_path).problems[0]
    assert Read(tmp_path, encoding=encoding).labels == {"a.jpg": "кулак"}


def test_class_ids_map_by_name_folder_by_folder(tmp_path):
    for folder, names in (("anna", "fist\npalm"), ("ben", "Palm\nfist"), ("cy", "fist")):
        image(tmp_path / folder / "1.jpg")
        put(tmp_path / folder / "1.txt", f"\n1 {HAND_ROW}")
        put(tmp_path / folder / "classes.txt", names)
    image(tmp_path / "anna/classes.jpg")
    read = Read(tmp_path)
    assert read.labels == {"anna/1.jpg": "palm", "anna/classes.jpg": None, "ben/1.jpg": "fist"}
    assert read.problems[0].startswith("cy/1.txt: line 2: class id 1 is not in cy/classes.txt")


def test_a_folder_never_borrows_the_class_list_of_another(tmp_path):
    for folder in ("anna", "ben"):
        image(tmp_path / folder / "1.jpg")
        put(tmp_path / folder / "1.txt", f"0 {HAND_ROW}")
    put(tmp_path / "anna/classes.txt", "fist")
    read = Read(tmp_path)
    assert read.labels == {"anna/1.jpg": "fist"}
    assert read.problems == ["ben: no class names for the YOLO labels here; add a classes.txt"]


@pytest.mark.parametrize(
    ("ids", "labels"), [((0, 1, 2), "a b c"), ((0, 2, 3), "a b c"), ((0, 2), None)]
)
def test_the_ids_in_use_tell_whether_a_blank_line_counts(tmp_path, ids, labels):
    image(tmp_path / "1.jpg")
    put(tmp_path / "1.txt", "".join(f"{class_id} {HAND_ROW}\n" for class_id in ids))
    put(tmp_path / "classes.txt", "a\n\nb\nc\n")
    read = Read(tmp_path)
    assert read.labels.get("1.jpg") == labels
    assert labels or read.problems[0].startswith("classes.txt: line 2: a blank line")


def test_one_createml_file_for_many_images(tmp_path):
    for stem in "abc":
        image(tmp_path / f"{stem}.jpg")
    apple = {"imagefilename": "b.jpg", "annotation": createml("")["annotations"]}
    broken = {"image": "c.jpg", "annotations": [{"label": "fist"}]}
    put(tmp_path / "a.json", [createml("a.jpg"), apple, broken, createml("gone.jpg")])
    read = Read(tmp_path)
    assert read.boxes == {"a.jpg": FIST, "b.jpg": FIST}
    assert read.problems[0].startswith("a.json: c.jpg: Object missing required field coordinates")
    assert read.notes == {"annotations whose image is not there": 1}


def test_other_files_are_passed_over(tmp_path):
    voc_pair(tmp_path / "a", "fist")
    put(tmp_path / "a.jpg.json", {"title": "a.jpg", "photoTakenTime": {}})
    put(tmp_path / "README.txt", "2 people took these")
    put(tmp_path / "requirements.txt", "")
    put(tmp_path / "pom.xml", "<project/>")
    put(tmp_path / "mkdocs.yml", "nav: [")
    os.mkfifo(tmp_path / "pipe.txt")
    read = Read(tmp_path)
    assert (read.boxes, read.problems, read.notes) == ({"a.jpg": FIST}, [], {})


@pytest.mark.parametrize(
    ("inside", "message"),
    [
        ("absent", "does not exist"),
        ("photos", "use `gesturedata ingest`"),
        ("set.zip", "unpack it first"),
        ("boxes", "with --images"),
    ],
)
def test_a_source_with_nothing_to_read_says_why(tmp_path, inside, message):
    image(tmp_path / "photos/a.jpg")
    put(tmp_path / "set.zip", "PK")
    put(tmp_path / "boxes/a.xml", voc("fist"))
    with pytest.raises(GestureDataError, match=message):
        Read(tmp_path, inside)
