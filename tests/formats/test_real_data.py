"""Counts on other people's datasets, and agreement with other people's readers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gesturedata import convert
from gesturedata.formats.manifest import read_manifest

MISSING = "annotations whose image is not there"

FIFTYONE = """
import json, pathlib, sys
from fiftyone.utils.voc import load_voc_detection_annotations

def boxes(path):
    found = load_voc_detection_annotations(str(path)).to_detections().detections
    return [[d.label, *d.bounding_box] for d in found]

folders = map(pathlib.Path, sys.argv[1:])
print(json.dumps([{path.stem: boxes(path) for path in f.glob("*.xml")} for f in folders]))
"""

ULTRALYTICS = """
import json, pathlib, sys
import ultralytics.data.utils
from ultralytics.data import YOLODataset

ultralytics.data.utils.check_font = lambda *_: None  # It would download one.
data = ultralytics.data.utils.check_det_dataset(sys.argv[1], autodownload=False)
found = {}
for image in YOLODataset(img_path=data["train"], data=data, augment=False).labels:
    rows = zip(image["cls"][:, 0].tolist(), image["bboxes"].tolist())
    found[pathlib.Path(image["im_file"]).stem] = [
        [data["names"][int(id)], x - w / 2, y - h / 2, w, h] for id, (x, y, w, h) in rows
    ]
print(json.dumps(found))
"""


def in_child(script, home, *arguments):
    """Run a script with settings of its own, and with tracking and downloads off."""
    home.mkdir(exist_ok=True)
    settings = {
        "HOME": str(home),
        "YOLO_CONFIG_DIR": str(home),
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "FIFTYONE_DO_NOT_TRACK": "true",
        "FIFTYONE_DISABLE_SERVICES": "1",
    }
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("FIFTYONE", "ULTRA"))}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    output = subprocess.check_output(command, env=inherited | settings, cwd=home, text=True)
    return json.loads(output.splitlines()[-1])


def test_fiftyone_and_ultralytics_agree_with_us_box_for_box(real_data, tmp_path):
    source = real_data / "webcam-voc"
    report = convert(source, tmp_path / "written")
    assert (report.images, report.boxes, report.notes) == (1381, 1554, {MISSING: 1})
    assert report.classes == tuple(f"{fingers}-hand" for fingers in range(6))
    moved = (tmp_path / "written").rename(tmp_path / "moved")
    convert(moved, tmp_path / "voc", to="voc", link=True)

    theirs, ours = in_child(FIFTYONE, tmp_path / "home", source, tmp_path / "voc/Annotations")
    trained_on = in_child(ULTRALYTICS, tmp_path / "home", moved / "data.yaml")

    assert sum(map(len, theirs.values())) == 1555
    theirs = {stem: boxes for stem, boxes in theirs.items() if (source / f"{stem}.jpg").exists()}
    assert ours == theirs
    assert trained_on.keys() == theirs.keys()
    for stem, boxes in theirs.items():
        assert trained_on[stem] == [pytest.approx(box, abs=1e-5) for box in boxes]
    assert convert(source, moved).unchanged


def test_hagrid(real_data, tmp_path):
    report = convert(real_data / "hagrid", tmp_path / "out")
    assert (report.splits, report.notes) == ({"val": 167}, {MISSING: 53_982 - 167})
    assert (len(report.classes), report.problems) == (19, ())
    assert len({image.person for image in read_manifest(tmp_path / "out").images}) == 117


def test_hagrid_2022_has_labels_and_no_images(real_data, tmp_path):
    source = real_data / "hagrid-v1-annotations"
    records = [r for path in source.iterdir() for r in json.loads(path.read_text()).values()]
    report = convert(source, tmp_path / "out", labels_only=True)
    assert (report.images, report.boxes) == (len(records), sum(len(r["bboxes"]) for r in records))


def test_roboflow(real_data, tmp_path):
    source = real_data / "roboflow-yolo"
    report = convert(source, tmp_path / "out")
    assert (report.images, report.problems) == (839, ())
    assert report.classes == ("five", "four", "one", "three", "two")
    for theirs in source.glob("*/labels/*.txt"):
        split = theirs.parts[-3].removesuffix("id")
        ours = Path(report.path, "labels", split, theirs.name)
        expected = pytest.approx(list(map(float, theirs.read_text().split())), abs=1e-6)
        assert list(map(float, ours.read_text().split())) == expected
