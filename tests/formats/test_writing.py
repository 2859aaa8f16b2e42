import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

from gesturedata import Box, ClassList, GestureDataError, Sample, UsageError, write_dataset
from gesturedata.formats.manifest import read_manifest
from gesturedata.records import class_key, tidy_class_name
from tests.formats.made import HAND_ROW, HAND_XYXY, Read, encoded, files_in, image, put, voc

LAYOUTS = ["yolo", "coco", "voc", "labelimg"]
CLASSES = ClassList.of(["fist", "point_left"])
FIST = (Box("fist", HAND_XYXY),)


def sample(path, **fields):
    if not path.exists():
        image(path)
    return Sample(path=str(path), width=200, height=100, **{"boxes": FIST, **fields})


awkward = st.sampled_from(["no", "007", "<script>", "=1+1", "a: b #c", "../../x", "'\"&\\", "✌"])
letters = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=8)
names = (awkward | letters).map(tidy_class_name).filter(bool)
places = st.integers(0, 9973).map(lambda step: step / 9973)  # Far finer than a pixel.
spans = st.lists(places, min_size=2, max_size=2, unique=True).map(sorted)


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=30, phases=[Phase.generate])  # Shrinking through files takes minutes.
@given(classes=st.lists(names, min_size=1, max_size=4, unique_by=class_key), data=st.data())
def test_write_then_read(tmp_path_factory, layout, classes, data):
    root = tmp_path_factory.mktemp(layout)
    box = st.builds(
        lambda label, xs, ys: Box(label, (xs[0], ys[0], xs[1], ys[1])),
        st.sampled_from(classes),
        spans,
        spans,
    )
    fields = st.fixed_dictionaries(
        {
            "boxes": st.lists(box, max_size=3, unique_by=lambda b: b.label).map(tuple),
            "split": st.sampled_from(["train", "val", "test"]),
            "name": awkward | letters | st.sampled_from(["train", "classes", "a.jpg", "A", "a"]),
            "person": st.none() | names,
            "group": st.none() | names,
        }
    )
    drawn = data.draw(st.lists(fields, min_size=1, max_size=4))
    samples = [sample(root / "a.jpg", id=str(n), **each) for n, each in enumerate(drawn)]

    write_dataset(samples, ClassList.of(classes), root / "out", layout=layout)

    read = Read(root / "out")
    assert (read.problems, read.classes) == ([], tuple(classes))
    assert sorted(path.name for path in root.iterdir()) == ["a.jpg", "out"]
    found = sorted(read.samples.values(), key=lambda s: s.id)
    for ours, theirs in zip(samples, found, strict=True):
        assert replace(ours, path="", name=None, boxes=()) == replace(theirs, path="", boxes=())
        for one, other in zip(ours.boxes, theirs.boxes, strict=True):
            assert one.label == other.label
            assert one.xyxy == pytest.approx(other.xyxy, abs=0.0101 if layout == "voc" else 1e-4)


@pytest.mark.parametrize("layout", LAYOUTS[:3])
def test_the_labels_stand_without_the_manifest(tmp_path, layout):
    samples = [sample(tmp_path / "a.jpg", split="val"), sample(tmp_path / "b.jpg", boxes=())]
    samples.append(sample(tmp_path / "c.jpg", boxes=None))
    written = write_dataset(samples, CLASSES, tmp_path / "out", layout=layout)
    assert (written.splits, written.boxes, written.unlabelled) == ({"train": 1, "val": 1}, 1, 1)
    (tmp_path / "out/manifest.json").unlink()
    read = Read(tmp_path / "out")
    found = {read.splits[name]: boxes for name, boxes in read.boxes.items()}
    assert found == {"val": [("fist", HAND_XYXY)], "train": []}
    assert read.classes == CLASSES.names


def test_names_stay_apart_on_any_disk(tmp_path):
    paths = ["a/x.jpg", "b/x.jpg", "c/X.png", "x_2.jpg", "nul.jpg", os.fsdecode(b"caf\xe9.jpg")]
    samples = [sample(tmp_path / "in" / path) for path in paths]
    samples += [sample(tmp_path / "in/y.jpg", name=name) for name in ("../../x", "é" * 200)]
    write_dataset(samples, CLASSES, tmp_path / "out")
    stems = [Path(entry.file).stem for entry in read_manifest(tmp_path / "out").images]
    assert stems == ["x", "x_2", "X_3", "x_2_2", "nul_2", "caf_", "_.._x", "é" * 100]
    assert {path.stem for path in (tmp_path / "out/labels/train").iterdir()} == set(stems)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_equal_datasets_give_equal_bytes(tmp_path, layout):
    def write(name, workers=1, shade=90, **fields):
        photos = [image(tmp_path / name / f"{number}.jpg", shade=shade) for number in range(40)]
        samples = [sample(photo, **fields) for photo in photos]
        out = tmp_path / f"{name} out"
        return write_dataset(samples, CLASSES, out, layout=layout, workers=workers).version

    assert write("a") == write("b", workers=2)
    assert files_in(tmp_path / "a out") == files_in(tmp_path / "b out")
    others = [write("a", shade=0), write("a", split="val"), write("a", boxes=()), write("a")]
    assert len(set(others)) == 4


def test_data_yaml_has_no_path_and_never_validates_on_training_images(tmp_path):
    classes = ClassList.of(["fist", "no", "1.10", "a: [b"])
    write_dataset([sample(tmp_path / "a.jpg")], classes, tmp_path / "out")
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text()) == {
        "train": "images/train",
        "val": "images/val",
        "nc": 4,
        "names": dict(enumerate(classes.names)),
    }
    assert list((tmp_path / "out/images/val").iterdir()) == []


@pytest.mark.parametrize("link", [False, True])
@pytest.mark.parametrize(
    ("mode", "kind", "suffix"),
    [
        ("RGB", "JPEG", ".jpg"),
        ("RGB", "PNG", ".png"),
        ("CMYK", "JPEG", ".jpg"),
        ("RGBA", "PNG", ".jpg"),
        ("RGB", "TIFF", ".jpg"),
        ("RGB", "HEIF", ".jpg"),
    ],
)
def test_images_come_out_as_plain_jpeg_or_png(tmp_path, link, mode, kind, suffix):
    pytest.importorskip("pillow_heif").register_heif_opener()
    red = Image.new("RGB", (200, 100), (200, 30, 30)).convert(mode)
    photo = put(tmp_path / "a.png", encoded(red, kind))
    write_dataset([sample(photo)], CLASSES, tmp_path / "out", link=link)
    with Image.open(tmp_path / f"out/images/train/a{suffix}") as exported:
        assert (exported.format, exported.mode) == ("PNG" if suffix == ".png" else "JPEG", "RGB")
        assert exported.getpixel((5, 5)) == pytest.approx((200, 30, 30), abs=4)


def test_links_survive_a_move_and_a_jpeg_that_invites_repair_is_not_linked(tmp_path):
    whole = image(tmp_path / "in/whole.jpg")
    trailing = put(tmp_path / "in/trailing.jpg", whole.read_bytes() + b"video IEND\xaeB`\x82")
    write_dataset([sample(whole), sample(trailing)], CLASSES, tmp_path / "out", link=True)
    (tmp_path / "in").rename(tmp_path / "moved")
    exported = tmp_path / "out/images/train"
    assert (exported / "whole.jpg").samefile(tmp_path / "moved/whole.jpg")
    assert not (exported / "trailing.jpg").samefile(tmp_path / "moved/trailing.jpg")
    assert (exported / "trailing.jpg").read_bytes().endswith(b"\xff\xd9")


def test_links_across_disks_are_symbolic(tmp_path, monkeypatch):
    def across_disks(*_):
        raise OSError(18, "Invalid cross-device link")

    monkeypatch.setattr(os, "link", across_disks)
    for boxes in (FIST, ()):
        write_dataset(
            [sample(tmp_path / "a.jpg", boxes=boxes)], CLASSES, tmp_path / "out", link=True
        )
        assert (tmp_path / "out/images/train/a.jpg").readlink() == tmp_path / "a.jpg"


@pytest.mark.parametrize("link", [False, True])
def test_a_source_that_is_gone_changed_or_cut_short_is_left_out(tmp_path, link):
    samples = [sample(tmp_path / f"{stem}.jpg") for stem in ("good", "gone", "resized", "cut")]
    (tmp_path / "gone.jpg").unlink()
    image(tmp_path / "resized.jpg", (50, 50))
    put(tmp_path / "cut.jpg", (tmp_path / "cut.jpg").read_bytes()[:-200])
    written = write_dataset(samples, CLASSES, tmp_path / "out", link=link)
    assert [Path(problem.path).stem for problem in written.problems] == ["gone", "resized", "cut"]
    assert (written.images, list(Read(tmp_path / "out").labels.values())) == (1, ["fist"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_export_restores_ids_origins_and_mirrors(tmp_path, layout):
    boxes = (Box("fist", (0.001, 0.104, 0.5, 0.6), "model", 0.8), Box("fist", HAND_XYXY, "edited"))
    ours = sample(tmp_path / "a.jpg", boxes=boxes, id="i", parent="p", person="anna", group="g")
    write_dataset([ours], CLASSES, tmp_path / "out", layout=layout)
    shutil.move(tmp_path / "out", tmp_path / "moved")
    read = Read(tmp_path / "moved")
    (theirs,) = read.samples.values()
    assert replace(theirs, path=ours.path, split=None) == ours
    assert read.reading.mirrors == {"point_left": None}


def test_what_a_person_draws_in_an_export_is_theirs(tmp_path):
    proposed = (
        Box("fist", (0, 0.104, 0.5, 0.6), "model", 0.8),
        Box("fist", HAND_XYXY, "model", 0.7),
    )
    samples = [sample(tmp_path / f"{stem}.jpg", boxes=proposed, id=stem) for stem in "ab"]
    samples += [sample(tmp_path / f"{stem}.jpg", boxes=None, id=stem) for stem in "cde"]
    out = tmp_path / "out"
    write_dataset(samples, CLASSES, out, layout="labelimg")
    put(out / "a.xml", voc(("fist", (1, 10, 100, 60)), ("fist", (20, 10, 102, 60))))
    put(out / "b.txt", f"1 {HAND_ROW}")
    put(out / "c.xml", voc("fist"))
    image(out / "e.jpg", (50, 50))
    read = Read(out)
    found = [(s.id, s.boxes and [box.origin for box in s.boxes]) for s in read.samples.values()]
    assert found == [
        ("a", ["model", "imported"]),
        ("b", ["imported"]),
        ("c", ["imported"]),
        ("d", None),
        (None, None),
    ]
    assert (read.labels["b.jpg"], read.problems) == ("point_left", [])


def test_an_export_from_a_newer_release_is_neither_read_nor_replaced(tmp_path):
    samples = [sample(tmp_path / "a.jpg")]
    write_dataset(samples, CLASSES, tmp_path / "out")
    manifest = tmp_path / "out/manifest.json"
    put(manifest, json.loads(manifest.read_text()) | {"format": 2})
    with pytest.raises(GestureDataError, match="newer"):
        write_dataset(samples, CLASSES, tmp_path / "out")
    with pytest.raises(GestureDataError, match="newer"):
        Read(tmp_path / "out")


@pytest.mark.parametrize("damage", [lambda text: text[:60], lambda t: t.replace(b"fist", b"\xff")])
def test_a_damaged_manifest_does_not_turn_a_models_boxes_into_a_persons(tmp_path, damage):
    write_dataset([sample(tmp_path / "a.jpg")], CLASSES, tmp_path / "out")
    put(tmp_path / "out/manifest.json", damage((tmp_path / "out/manifest.json").read_bytes()))
    with pytest.raises(GestureDataError, match="damaged"):
        Read(tmp_path / "out")


def test_more_samples_than_are_held_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("gesturedata.formats.spool._IN_MEMORY", 3)
    for unchanged in (False, True):
        samples = (sample(tmp_path / "a.jpg", id=str(number)) for number in range(8))
        assert write_dataset(samples, CLASSES, tmp_path / "out").unchanged == unchanged
    assert [entry.id for entry in read_manifest(tmp_path / "out").images] == list("01234567")


def test_wrong_arguments_write_nothing(tmp_path):
    samples = [sample(tmp_path / "a.jpg")]
    with pytest.raises(UsageError, match="not a class"):
        write_dataset(samples, ClassList.of(["palm"]), tmp_path / "out")
    with pytest.raises(UsageError, match="one of yolo"):
        write_dataset(samples, CLASSES, tmp_path / "out", layout="csv")
    with pytest.raises(GestureDataError, match="no labelled image"):
        write_dataset([sample(tmp_path / "a.jpg", boxes=None)], CLASSES, tmp_path / "out")
    assert os.listdir(tmp_path) == ["a.jpg"]
