import json
import subprocess
import sys

import pytest

from gesturedata import GestureDataError, UsageError, convert
from tests.formats.made import HAND_ROW, Read, files_in, hagrid, image, put, voc, voc_pair


def test_good_files_go_in_bad_ones_are_listed_and_the_source_is_unchanged(tmp_path, cli):
    voc_pair(tmp_path / "in/good", ("fist", (-1, 0, 100, 50)))
    voc_pair(tmp_path / "in/bad", ("fist", (0, 0, 0, 0)))
    image(tmp_path / "in/unlabelled.jpg")
    before = files_in(tmp_path / "in")
    result = cli("convert", "in", "out", status=1)
    assert "bad.xml: object 1: the box is empty" in result.stderr
    assert "boxes clipped to the frame" in result.stderr
    assert "use import, then split" in result.stderr
    written = files_in(tmp_path / "out")
    assert written.pop("labels/train/good.txt") == b"0 0.250000 0.250000 0.500000 0.500000\n"
    assert written.keys() == {"images/train/good.jpg", "data.yaml", "manifest.json"}
    assert files_in(tmp_path / "in") == before


def test_the_reading_options_reach_the_reader(tmp_path, cli):
    records = {str(n): hagrid(label, "no_gesture") for n, label in enumerate("aabbc")}
    put(tmp_path / "in/all.json", records | {"absent": hagrid("a")})
    for stem in records:
        image(tmp_path / f"photos/{stem}.jpg")
    options = ["--images", "photos", "--classes", "a, b", "--per-class", 1, "--drop-no-gesture"]
    report = json.loads(cli("convert", "in", "out", "--to", "coco", "--json", *options).stdout)
    assert (report["images"], report["boxes"], report["classes"]) == (2, 2, ["a", "b"])
    cli("convert", "in", "out", "--encoding", "klingon", status=2)


def test_annotations_without_images_convert_only_on_request(tmp_path):
    put(tmp_path / "in/val/call.json", {"1": hagrid("call")})
    put(tmp_path / "in/b.xml", voc("fist"))
    put(tmp_path / "in/c.xml", voc("fist", size=None))
    with pytest.raises(GestureDataError, match=r"--images.*--labels-only"):
        convert(tmp_path / "in", tmp_path / "out")
    with pytest.raises(UsageError):
        convert(tmp_path / "in", tmp_path / "out", labels_only=True, to="coco")
    assert not (tmp_path / "out").exists()
    report = convert(tmp_path / "in", tmp_path / "out", labels_only=True)
    assert files_in(tmp_path / "out/labels") == {
        "val/1.txt": b"0 0.300000 0.350000 0.400000 0.500000\n",
        "train/b.txt": b"1 0.300000 0.350000 0.400000 0.500000\n",
    }
    assert "gives no image size" in report.problems[0].cause


def test_copies_of_one_original_end_in_one_split(tmp_path):
    for split, stem in (("train", "x"), ("valid", "x"), ("valid", "y"), ("test", "y")):
        name = f"{stem}_jpg.rf.{split * 6}"
        image(tmp_path / f"in/{split}/images/{name}.jpg")
        put(tmp_path / f"in/{split}/labels/{name}.txt", f"0 {HAND_ROW}")
    put(tmp_path / "in/data.yaml", "names: [fist]")
    convert(tmp_path / "in", tmp_path / "out")
    samples = Read(tmp_path / "out").samples.values()
    assert [(s.group, s.split) for s in samples] == [("x", "train")] * 2 + [("y", "val")] * 2


def test_when_every_file_is_bad_the_causes_are_given(tmp_path):
    voc_pair(tmp_path / "in/a", ("fist", ("x", 0, 0, 0)))
    with pytest.raises(GestureDataError, match="<xmin> needs a number"):
        convert(tmp_path / "in", tmp_path / "out")


def test_plain_jpegs_load_no_imaging_library(tmp_path):
    voc_pair(tmp_path / "in/a", "fist")
    script = "import sys, gesturedata; gesturedata.convert('in', 'out'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert not {"numpy", "cv2", "PIL", "yaml"} & set(modules.split())
