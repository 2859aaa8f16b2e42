"""Proposed boxes beside people's, in exports, after a kill, and from a model of one's own."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

import gesturedata
from gesturedata import Box
from gesturedata.errors import GestureDataError
from gesturedata.formats.manifest import read_manifest
from gesturedata.stages.label import propose_boxes
from gesturedata.stages.labelling.finders import OwnModel
from gesturedata.workspace import open_workspace
from tests.footage import blobs, by_name, label, listed, photo, video
from tests.labelling.staging import (
    RESTING,
    acted,
    draw,
    half,
    labels,
    relabelled,
    scene,
    side_by_side,
    some_photos,
    still,
)

MINE = Box("rock", (0.25, 0.25, 0.75, 0.75))


@pytest.fixture
def doubtful(tmp_path):
    """One doubtful image among four sure ones."""
    some_photos(tmp_path / "named")
    gesturedata.ingest(photo(tmp_path / "photos/IMG_1.jpg", still("palm", scene(5)).pixels))
    *sure, image = relabelled()
    assert image.doubt and all(it.boxes and not it.doubt for it in sure)
    return image


def exported(folder):
    gesturedata.export(folder, workers=1)
    return {image.id for image in read_manifest(folder).images}


def test_a_doubtful_image_waits_until_it_is_accepted_and_again_after_undo(doubtful, tmp_path):
    status = gesturedata.status()
    assert (status.model_labelled, status.awaiting_review) == (5, 1)
    assert sum(status.boxes.values()) == 4
    assert len(exported(tmp_path / "out") - {doubtful.id}) == 4 == len(exported(tmp_path / "out"))
    assert sum(share.images for share in gesturedata.split().splits.values()) == 4
    findings = [finding.message for finding in gesturedata.check().findings]
    assert any("1 are in doubt" in message for message in findings)

    draw(doubtful, [replace(box, origin="edited", score=None) for box in doubtful.boxes])
    assert doubtful.id in exported(tmp_path / "out")
    gesturedata.curate(undo=True)
    assert doubtful.id not in exported(tmp_path / "out")
    assert listed()[-1].doubt == doubtful.doubt


@pytest.mark.parametrize("state", ["sure", "doubtful", "deleted"])
def test_a_persons_import_replaces_proposals_for_good(doubtful, state):
    image = listed()[0] if state == "sure" else doubtful
    if state == "deleted":
        draw(image, None)
        assert not relabelled(replace=True)[-1].labelled
    report = gesturedata.import_annotations(Path(label(image.source, "rock")).parent)
    assert (report.updated, report.clashes) == (1, 0)
    relabelled(replace=True)
    gesturedata.label(undo=True)
    assert [(it.id, it.boxes, it.doubt) for it in listed() if it.labelled] == [
        (image.id, (MINE,), None)
    ]


def test_doubtful_images_go_to_labelimg_without_their_boxes(doubtful, tmp_path):
    gesturedata.export(tmp_path / "out", unlabelled=True)
    assert [path.name for path in (tmp_path / "out").glob("*IMG*")] == ["IMG_1.jpg"]


def test_an_old_export_does_not_bring_old_proposals_back(doubtful, tmp_path):
    gesturedata.export(tmp_path / "out", workers=1)
    gesturedata.ingest(tmp_path / "named/two", gesture="peace")
    before = relabelled()
    gesturedata.import_annotations(tmp_path / "out")
    assert [it.boxes for it in listed()] == [it.boxes for it in before]


def test_dedupe_keeps_a_persons_boxes_and_sees_no_dispute_in_a_models(tmp_path):
    picture = still("two", scene()).pixels
    gesturedata.ingest(photo(tmp_path / "two/a.jpg", picture), pattern="{gesture}/*")
    relabelled()
    label(photo(tmp_path / "drawn/b.jpg", picture, quality=80), ("two", (0.1, 0.1, 0.3, 0.3)))
    gesturedata.import_annotations(tmp_path / "drawn")
    report = gesturedata.dedupe()
    assert (report.disputed, by_name()["a.jpg"].duplicate_of) == (0, by_name()["b.jpg"].id)
    assert gesturedata.label().changed == 0


def test_only_new_pictures_are_searched_and_the_hint_names_label(tmp_path, monkeypatch):
    some_photos(tmp_path / "named", each=1)
    gesturedata.ingest(photo(tmp_path / "palm/none.jpg", blobs(1)))
    assert gesturedata.status().next == ("label",)
    with pytest.raises(GestureDataError, match=r"label.*curate.*import"):
        gesturedata.export(tmp_path / "out")
    assert gesturedata.label(workers=1).searched == 3
    some_photos(tmp_path / "named", each=2)
    assert gesturedata.status().next == ("label",)
    assert gesturedata.label(workers=1).searched == 2
    gesturedata.split()
    monkeypatch.setenv("GESTUREDATA_HAND_MODEL", "not needed")
    report = gesturedata.label()
    assert (report.searched, report.changed, report.sure) == (0, 0, 4)
    assert Path(report.preview).exists() and gesturedata.status().next != ("label",)


def test_rejected_images_and_dropped_classes_are_passed_over(tmp_path):
    some_photos(tmp_path / "named", ("palm", "two", "like"), each=1)
    gesturedata.reject(tmp_path / "named/two")
    gesturedata.classes(drop=["like"], rename={"palm": "open"})
    assert gesturedata.label(workers=1).searched == 1
    assert [labels(image) for image in listed() if image.labelled] == [["open"]]


def test_files_that_are_gone_or_damaged_are_reported_and_tried_again(tmp_path, workspace):
    some_photos(tmp_path / "named", each=1)
    clip = video(tmp_path / "two/anna_1.mp4", [it.pixels for it in acted([("two", 0.4)], scene())])
    gesturedata.ingest(clip, keep_all=True, workers=1)
    gone, _, _, damaged, *_ = [Path(image.path) for image in listed()]
    contents = {path: path.read_bytes() for path in (gone, damaged)}
    gone.unlink()
    damaged.write_bytes(contents[damaged][:900])
    report = gesturedata.label(workers=1)
    assert {it.path for it in report.problems} == {str(gone), str(damaged)} and report.sure == 4
    for path, content in contents.items():
        path.write_bytes(content)
    assert all(image.labelled for image in relabelled())


# Dies at the given commit, with every step committed as in a long run.
DYING = """
import itertools, os, signal, sys, gesturedata, gesturedata.workspace.catalog as catalog
commits, commit, catalog.COMMIT_SECONDS = itertools.count(1), catalog.Workspace.commit, -1
def dying(self):
    commit(self)
    if next(commits) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
catalog.Workspace.commit = dying
gesturedata.label(workers=2)
"""


def test_kills_and_a_rerun_equal_a_clean_run(tmp_path, workspace):
    some_photos(tmp_path / "named")
    frames = acted([("two", 0.3)], scene(), enters=True, transition=0.2)
    gesturedata.ingest(video(tmp_path / "two/anna_1.mp4", [it.pixels for it in frames], fps=10))
    clean = shutil.copytree(workspace, tmp_path / "clean")
    gesturedata.label(workspace=clean, workers=1)
    for commits in 3, len(listed()) + 2:  # While searching, and while writing boxes.
        died = subprocess.run([sys.executable, "-c", DYING, str(commits)])
        assert died.returncode == -signal.SIGKILL
    assert 0 < gesturedata.status().labelled < gesturedata.status(workspace=clean).labelled
    results = [
        [(it.id, it.boxes, it.doubt) for it in run]
        for run in (relabelled(), listed(workspace=clean))
    ]
    assert results[0] == results[1]


class Fixed:
    """A detector that sees the same in every picture."""

    classes, threshold = ("palm", "two", "no_gesture"), 0.5

    def __init__(self, label, score):
        self.box = replace(MINE, label=label, origin="model", score=score)

    def guess(self, pictures, min_score):
        return [(self.box,) * (self.box.score >= min_score)] * len(pictures)


def label_with(detector, **options):
    with open_workspace(write=True) as opened:
        return propose_boxes(opened, OwnModel(detector, str(detector.box)), **options)


def test_a_model_of_ones_own_settles_doubts_and_replaces_sure_boxes_only_if_asked(doubtful):
    before = listed()
    assert label_with(Fixed("palm", 0.9)).left == 4
    *others, image = listed()
    assert others == before[:4]
    assert (labels(image), image.boxes[0].xyxy, image.doubt) == (["palm"], MINE.xyxy, None)
    assert relabelled()[-1] == image

    label_with(Fixed("palm", 0.9), replace_all=True)
    assert {(it.gesture, *labels(it), it.boxes[0].xyxy, bool(it.doubt)) for it in listed()} == {
        (None, "palm", MINE.xyxy, False),
        ("palm", "palm", MINE.xyxy, False),
        ("two", "two", MINE.xyxy, True),
    }
    assert relabelled(replace=True) == before


@pytest.mark.parametrize(
    ("folder", "seen", "score", "expected"),
    [
        ("palm", "palm", 0.45, (["palm"], True)),
        ("palm", "palm", 0.05, ([], False)),
        ("palm", "no_gesture", 0.9, (["palm"], True)),
        ("like", "no_gesture", 0.9, (["like"], False)),  # It was never taught this one.
    ],
)
def test_a_model_of_ones_own_is_doubted_below_its_threshold_and_against_a_name(
    tmp_path, folder, seen, score, expected
):
    some_photos(tmp_path / "named", [folder], each=1)
    label_with(Fixed(seen, score))
    assert [(labels(image), bool(image.doubt)) for image in listed()] == [expected]


def test_the_command_loads_no_torch_and_explains_bad_use(tmp_path, cli, monkeypatch):
    assert "no images to label" in cli("label", status=1).stderr
    some_photos(tmp_path / "named", each=1)
    assert "is not a file" in cli("label", "--hand-model", "gone.onnx", status=1).stderr
    cli("label", "--undo", "--replace", status=2)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    result = cli("label", "--json")
    assert '"sure":2' in result.stdout and "Next: gesturedata train --model quick" in result.stderr
    assert "onnxruntime" in result.stderr and " torch\n" not in result.stderr


def test_proposals_never_outlive_the_name_that_gave_their_class(tmp_path):
    def by_gesture():
        return {image.gesture: [box.label for box in image.boxes or ()] for image in listed()}

    some_photos(tmp_path / "photos", each=1)
    gesturedata.classes(merge={"two": "palm"})
    relabelled()
    gesturedata.classes(restore=["two"])
    assert by_gesture() == {"palm": ["palm"], "two": ["two"]}
    (tmp_path / "photos/two").rename(tmp_path / "photos/peace")
    gesturedata.ingest(tmp_path / "photos", pattern="{gesture}/*", workers=1)
    assert by_gesture() == {"palm": ["palm"], "peace": []}
    assert gesturedata.status().next == ("label",)
    relabelled()
    assert by_gesture() == {"palm": ["palm"], "peace": ["peace"]}


def test_deleting_one_proposed_box_in_labelimg_is_a_correction(tmp_path):
    both = side_by_side(still("two", half()), still("palm", RESTING))
    gesturedata.ingest(photo(tmp_path / "photos/two/IMG_1.jpg", both), gesture="two")
    (image,) = relabelled()
    assert sorted(labels(image)) == ["no_gesture", "two"]
    gesturedata.export(tmp_path / "out", to="labelimg")
    (path,) = (tmp_path / "out").rglob("*.xml")
    tree = ElementTree.parse(path)
    tree.getroot().remove(tree.find("object[name='no_gesture']"))
    tree.write(path)
    gesturedata.import_annotations(tmp_path / "out")
    (image,) = relabelled()
    assert [box.label for box in image.boxes] == ["two"]
