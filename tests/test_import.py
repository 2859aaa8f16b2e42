import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import gesturedata
from gesturedata.workspace import open_workspace
from gesturedata.workspace.edits import edit_boxes
from tests.footage import (
    blobs,
    by_name,
    changing_video,
    hand,
    label,
    labelled_photos,
    listed,
    photo,
    video,
)


def labels_of(image):
    return [box.label for box in image.boxes]


def test_no_label_file_is_unlabelled_and_an_empty_one_is_background(tmp_path):
    labelled_photos(tmp_path / "in", 12)
    photo(tmp_path / "in/unlabelled.jpg", blobs(100))
    label(photo(tmp_path / "in/background.jpg", blobs(101)))
    assert gesturedata.import_annotations(tmp_path / "in").unlabelled == 1
    assert not by_name()["unlabelled.jpg"].labelled and by_name()["background.jpg"].labelled
    gesturedata.export(tmp_path / "out")
    assert not list((tmp_path / "out").rglob("unlabelled.*"))
    assert [path.read_text() for path in (tmp_path / "out").rglob("background.txt")] == [""]


@pytest.mark.parametrize("how", ["exported", "in place", "copied by hand"])
def test_boxes_drawn_on_frames_attach_to_those_frames(tmp_path, workspace, how):
    changing_video(tmp_path / "videos/fist/anna_1.mp4", frames=4)
    video(tmp_path / "videos/palm/anna_1.mp4", [hand().pixels] * 30)  # Some equal files.
    gesturedata.ingest(tmp_path / "videos", keep_all=True)
    before, folder = listed(), tmp_path / "to-label"
    if how == "exported":
        gesturedata.export(folder, unlabelled=True)
        assert (folder / "classes.txt").read_text().split() == ["fist", "palm"]
    elif how == "in place":
        folder = workspace / "media/frames"
    else:
        shutil.copytree(workspace / "media/frames", folder)
    chosen = before[2], before[-2]
    for image in chosen:
        label(next(folder.rglob(f"*{image.id}.jpg")), (image.gesture, (0.25, 0.5, 0.75, 1)))

    report = gesturedata.import_annotations(folder)
    assert (report.added, report.updated, report.problems) == (0, 2, [])
    assert [(i.id, i.source) for i in listed()] == [(i.id, i.source) for i in before]
    assert {i.id: (i.boxes[0].label, i.boxes[0].xyxy) for i in listed() if i.labelled} == {
        image.id: (image.gesture, (0.25, 0.5, 0.75, 1)) for image in chosen
    }


def test_a_renamed_copy_of_a_frame_still_attaches(tmp_path):
    gesturedata.ingest(changing_video(tmp_path / "a.mp4", frames=3))
    (tmp_path / "mine").mkdir()
    label(shutil.copy(listed()[1].path, tmp_path / "mine/best.jpg"), "fist")
    gesturedata.import_annotations(tmp_path / "mine")
    assert [image.labelled for image in listed()] == [False, True, False]


def test_again_adds_nothing_and_takes_corrections(tmp_path):
    first, _ = labelled_photos(tmp_path / "in", 2)
    assert gesturedata.import_annotations(tmp_path / "in").added == 2
    again = gesturedata.import_annotations(tmp_path / "in")
    assert (again.images, again.boxes, again.added, again.updated) == (2, 2, 0, 0)
    label(first, "two")
    assert gesturedata.import_annotations(tmp_path / "in").updated == 1
    assert [labels_of(image) for image in listed()] == [["two"], ["palm"]]


def test_an_old_folder_undoes_no_later_correction(tmp_path):
    first, *_ = labelled_photos(tmp_path / "in", 10)
    gesturedata.import_annotations(tmp_path / "in")
    for folder in ("fixed", "stale"):
        gesturedata.export(tmp_path / folder, to="voc")
    assert relabel(tmp_path / "fixed", first, "fist", "palm") == 1
    labelled_photos(tmp_path / "in", 1, first=10)
    for folder in ("in", "stale"):
        assert gesturedata.import_annotations(tmp_path / folder).updated == 0
    assert labels_of(by_name()[first.name]) == ["palm"] and len(listed()) == 11


def relabel(folder, image, old, new):
    (xml,) = folder.rglob(f"{image.stem}.xml")
    xml.write_text(xml.read_text().replace(f"<name>{old}<", f"<name>{new}<"))
    return gesturedata.import_annotations(folder).updated


@pytest.mark.parametrize("layout", ["yolo", "coco", "voc", "labelimg"])
def test_an_untouched_export_undoes_no_correction_at_the_source(tmp_path, layout):
    first, *_ = labelled_photos(tmp_path / "in", 10)
    gesturedata.import_annotations(tmp_path / "in")
    gesturedata.export(tmp_path / "old", to=layout)
    assert relabel(tmp_path / "in", first, "fist", "palm") == 1
    assert gesturedata.import_annotations(tmp_path / "old").updated == 0


@pytest.mark.parametrize("layout", ["voc", "labelimg"])
def test_a_correction_back_to_an_earlier_label_is_taken(tmp_path, layout):
    first, *_ = labelled_photos(tmp_path / "in", 10)
    gesturedata.import_annotations(tmp_path / "in")
    for old, new in (("fist", "palm"), ("palm", "fist")):
        gesturedata.export(tmp_path / new, to=layout)
        assert relabel(tmp_path / new, first, old, new) == 1


def test_boxes_of_a_dropped_class_outlive_a_correction(tmp_path):
    first, *_ = labelled_photos(tmp_path / "in", 10)
    label(first, "fist", ("ok", (0, 0, 0.25, 0.25)))
    gesturedata.import_annotations(tmp_path / "in")
    gesturedata.classes(drop="ok")
    gesturedata.export(tmp_path / "out", to="labelimg")
    relabel(tmp_path / "out", first, "fist", "palm")
    gesturedata.classes(restore="ok")
    assert labels_of(by_name()[first.name]) == ["palm", "ok"]


def test_edits_stay_and_the_clash_is_flagged(tmp_path, cli):
    (first,) = labelled_photos(tmp_path / "in", 1)
    gesturedata.import_annotations(tmp_path / "in")
    edit = (gesturedata.Box("two", (0.25, 0.25, 0.75, 0.75), "edited"),)
    with open_workspace(write=True) as opened:
        opened.change(listed()[0].id, boxes=edit, edited=True)
    label(first, "palm")
    assert "kept later edits" in cli("import", "in").stderr
    assert [image.boxes for image in listed(flagged=True)] == [edit]
    label(first, "two")
    gesturedata.import_annotations(tmp_path / "in")
    assert listed(flagged=True) == [] and listed()[0].boxes == edit


def test_deleting_every_box_is_an_edit_too(tmp_path):
    (first,) = labelled_photos(tmp_path / "in", 1)
    gesturedata.import_annotations(tmp_path / "in")
    with open_workspace(write=True) as opened:
        edit_boxes(opened, next(opened.rows()), None)
    label(first, "palm")
    assert gesturedata.import_annotations(tmp_path / "in").clashes == 1
    assert not listed()[0].labelled


def test_a_models_boxes_never_replace_a_persons(tmp_path):
    first, *_ = labelled_photos(tmp_path / "in", 10)
    other = tmp_path / "other"
    for workspace in (None, other):
        gesturedata.import_annotations(tmp_path / "in", workspace=workspace)
    with open_workspace(other, write=True) as opened:
        opened.update("1", [], boxes=(gesturedata.Box("two", (0, 0, 0.5, 0.5), "model", 0.9),))
    gesturedata.export(tmp_path / "proposed", workspace=other)
    assert gesturedata.import_annotations(tmp_path / "proposed").updated == 0
    assert labels_of(by_name()[first.name]) == ["fist"]


def test_a_bad_file_is_listed_and_the_rest_go_in(tmp_path, cli):
    first, second, _ = labelled_photos(tmp_path / "in", 3)
    first.with_suffix(".xml").write_text("<annotation><object>")
    second.write_bytes(second.read_bytes()[:1000])
    for _ in range(2):
        errors = cli("import", "in", status=1).stderr
        assert "IMG_0000.xml" in errors and "IMG_0001.jpg: damaged" in errors
    assert list(by_name()) == ["IMG_0002.jpg"]


def test_one_name_in_two_folders_is_two_images(tmp_path):
    for seed, folder in enumerate("abc"):
        label(photo(tmp_path / "in" / folder / "x.jpg", blobs(seed)), "fist")
    gesturedata.import_annotations(tmp_path / "in")
    assert gesturedata.export(tmp_path / "out").images == 3
    assert len({path.read_bytes() for path in (tmp_path / "out").rglob("*.jpg")}) == 3


def test_spellings_are_one_class_across_imports(tmp_path):
    for number, name in enumerate(("Fist", "fist ", "FIST")):
        labelled_photos(tmp_path / str(number), 1, [name], first=number)
        gesturedata.import_annotations(tmp_path / str(number))
    assert [(info.name, info.boxes) for info in gesturedata.classes()] == [("Fist", 3)]


def test_a_pattern_reads_people_from_names(tmp_path):
    label(photo(tmp_path / "in/Anna_7.jpg", blobs(0)), "fist")
    gesturedata.import_annotations(tmp_path / "in")
    assert listed()[0].person is None
    gesturedata.import_annotations(tmp_path / "in", pattern="{person}_*")
    assert listed()[0].person == "anna"


def test_a_turned_photo_has_its_upright_size(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo(tmp_path / "in/a.jpg", blobs(0), exif=exif)
    (tmp_path / "in/a.txt").write_text("0 0.5 0.25 0.5 0.25\n")
    (tmp_path / "in/classes.txt").write_text("fist\n")
    gesturedata.import_annotations(tmp_path / "in")
    (image,) = listed()
    assert (image.width, image.height, image.boxes[0].xyxy) == (72, 96, (0.25, 0.125, 0.75, 0.375))


def test_hagrids_guesses_about_people_are_not_stored(tmp_path, workspace):
    photo(tmp_path / "in/images/call/abc.jpg", blobs(0))
    record = {"bboxes": [[0.1, 0.1, 0.5, 0.5]], "labels": ["call"], "user_id": "u1"}
    record["meta"] = {"age": [31.5], "gender": ["guessed-gender"], "race": ["guessed-race"]}
    (tmp_path / "in/call.json").write_text(json.dumps({"abc": record}))
    gesturedata.import_annotations(tmp_path / "in")
    assert listed()[0].person == "u1"
    assert b"guessed" not in (workspace / "catalog.sqlite").read_bytes()


def test_an_export_opens_in_a_new_workspace_as_the_same_dataset(tmp_path):
    labelled_photos(tmp_path / "in", 30, ["up", "down", "ok"])
    gesturedata.import_annotations(tmp_path / "in")
    gesturedata.classes(mirror={"up": "down", "ok": None})
    gesturedata.export(tmp_path / "out")
    gesturedata.import_annotations(tmp_path / "out", workspace=tmp_path / "new")
    assert gesturedata.split(workspace=tmp_path / "new").moved == 0

    def essentials(**options):
        images = by_name(**options).items()
        return {n: (i.split, labels_of(i)) for n, i in images}, gesturedata.classes(**options)

    assert essentials(workspace=tmp_path / "new") == essentials()


@pytest.mark.parametrize(
    ("folder", "images", "classes"),
    [("webcam-voc", 1381, 6), ("hagrid", 167, 19), ("roboflow-yolo", 839, 5)],
)
def test_the_real_datasets(real_data, cli, folder, images, classes):
    report = json.loads(cli("import", real_data / folder, "--json").stdout)
    assert (report["added"], len(report["classes"]), report["unlabelled"]) == (images, classes, 0)
    assert sum(len(image.boxes) for image in listed()) == report["boxes"]
    if folder == "webcam-voc":  # Its 1,555th box is in the file that has no image.
        assert (report["boxes"], list(report["notes"].values())) == (1554, [1])
    if folder == "hagrid":
        assert len({image.person for image in listed()}) == 117
        assert list(report["notes"].values()) == [53_982 - 167]
    if folder == "roboflow-yolo":
        folders = {"train": "train", "val": "valid", "test": "test"}
        assert all(Path(i.source).parts[-3] == folders[i.split] for i in listed())
