"""`status`, `list`, `classes`, `reject`, `restore` and `export`."""

import json

import pytest
import yaml

import gesturedata
from gesturedata import ClassList, UsageError
from tests.footage import blobs, by_name, changing_video, label, labelled_photos, listed, photo


@pytest.fixture
def photos(tmp_path):
    paths = labelled_photos(tmp_path / "in", 12, ["fist", "palm", "ok"])
    gesturedata.import_annotations(tmp_path / "in")
    return paths


def box_counts():
    return {info.name: info.boxes for info in gesturedata.classes() if not info.dropped}


def exported_names(tmp_path):
    gesturedata.export(tmp_path / "out")
    return list(yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"].values())


def test_status_leads_from_nothing_to_training(tmp_path, cli):
    steps = [gesturedata.status().next[0]]
    gesturedata.ingest(changing_video(tmp_path / "a.mp4"))
    steps.append(gesturedata.status().next[0])
    labelled_photos(tmp_path / "in", 10)
    for step in (
        lambda: gesturedata.import_annotations(tmp_path / "in"),
        gesturedata.dedupe,
        gesturedata.split,
    ):
        step()
        steps.append(gesturedata.status().next[0])
    assert steps == ["ingest", "label", "dedupe", "split", "train"]
    report = json.loads(cli("status", "--json").stdout)
    assert (report["images"], report["labelled"], report["unlabelled"]) == (22, 10, 12)
    assert report["boxes"] == {"fist": 5, "palm": 5}


def test_list_filters_and_prints_a_line_an_image(photos, cli):
    gesturedata.reject(photos[0])
    assert len(cli("list").stdout.splitlines()) == 12
    assert len(cli("list", "--label", "FIST", "--status", "kept").stdout.splitlines()) == 3
    cli("list", "--label", "fsit", status=2)
    box = json.loads(cli("list", "--json").stdout.splitlines()[0])["boxes"][0]
    assert box == {
        "label": "fist",
        "xyxy": [0.25, 0.25, 0.75, 0.75],
        "origin": "imported",
        "score": None,
    }


def test_a_renamed_class_keeps_its_place_and_its_old_files(tmp_path, photos, cli):
    cli("classes", "rename", "FIST", "closed hand")
    labelled_photos(tmp_path / "in", 1, ["fist"], first=12)
    gesturedata.import_annotations(tmp_path / "in")
    assert box_counts() == {"closed hand": 5, "ok": 4, "palm": 4}
    assert exported_names(tmp_path) == ["closed hand", "ok", "palm"]


def test_swapped_names_survive_another_import(tmp_path, photos):
    gesturedata.classes(rename={"fist": "spare", "palm": "fist", "spare": "palm"})
    photos[5].with_suffix(".xml").touch()
    gesturedata.import_annotations(tmp_path / "in")
    assert by_name()[photos[0].name].boxes[0].label == "palm"


def test_merging(photos, cli):
    cli("classes", "merge", "fist", "ok")
    assert box_counts() == {"ok": 8, "palm": 4}
    cli("classes", "merge", "ok", "palm")
    assert box_counts() == {"palm": 12}
    assert "is now 'palm'" in cli("classes", "drop", "fist", status=2).stderr
    cli("classes", "restore", "fist")
    assert box_counts() == {"fist": 4, "palm": 8}


def test_an_image_whose_class_is_dropped_is_no_background(tmp_path, photos, cli):
    label(photos[0], "fist", ("palm", (0, 0, 0.25, 0.25)))
    gesturedata.import_annotations(tmp_path / "in")
    cli("classes", "drop", "fist")
    assert exported_names(tmp_path) == ["ok", "palm"]
    rows = [len(path.read_text().splitlines()) for path in (tmp_path / "out/labels").rglob("*.txt")]
    assert rows == [1] * 9 and gesturedata.status().unlabelled == 3
    assert gesturedata.export(tmp_path / "to-label", unlabelled=True).images == 3
    cli("classes", "restore", "fist")
    assert box_counts() == {"fist": 4, "ok": 4, "palm": 5}


def test_a_wrong_change_changes_nothing(photos):
    with pytest.raises(UsageError, match="did you mean 'palm'"):
        gesturedata.classes(rename={"fist": "rock"}, drop=["plam"])
    for name in ("Palm", " ", "two\0"):
        with pytest.raises(UsageError):
            gesturedata.classes(rename={"fist": name})
    assert box_counts() == {"fist": 4, "ok": 4, "palm": 4}


def test_mirror_partners_by_name():
    names = ["point_left", "Point_Right", "swipeleft", "swiperight", "leftHand", "upright", "ok"]
    classes = ClassList.of(names)
    assert [classes.mirrored(name) for name in names] == [
        *("Point_Right", "point_left", "swiperight", "swipeleft", None, "upright", "ok")
    ]


def test_declared_mirror_partners(photos, cli):
    def rules():
        return {info.name: info.mirror for info in gesturedata.classes()}

    cli("classes", "mirror", "fist", "palm")
    cli("classes", "mirror", "ok", "--never")
    assert rules() == {"fist": "palm", "palm": "fist", "ok": None}
    gesturedata.classes(mirror={"fist": "ok"})
    assert rules() == {"fist": "ok", "ok": "fist", "palm": None}
    gesturedata.classes(mirror={"palm": "palm"})
    assert rules()["palm"] == "palm"


def test_reject_and_restore_by_id_file_and_folder(tmp_path, photos, cli):
    cli("reject", listed()[0].id, "in/IMG_0001.jpg")
    assert gesturedata.export(tmp_path / "out").images == 10
    assert gesturedata.reject(tmp_path / "in").changed == 10
    cli("restore", "in")
    assert gesturedata.export(tmp_path / "out").images == 12


def test_a_target_is_plain_text(tmp_path, photos, cli):
    errors = cli("reject", "i", "%", "in/IMG_000_.jpg", "' OR 1 --", "", status=1).stderr
    assert errors.count("no image in the workspace") == 5
    assert listed(status="rejected") == []


def test_a_rejected_video_stays_out_when_frames_are_added(tmp_path):
    clip = changing_video(tmp_path / "a.mp4")
    gesturedata.ingest(clip, fps=5)
    gesturedata.reject(clip)
    gesturedata.ingest(clip, keep_all=True)
    assert len(listed(status="rejected")) == 12
    gesturedata.restore(listed()[1].path)
    assert len(listed(status="kept")) == 1


def test_export_with_no_boxes_says_how_to_get_some(tmp_path, cli):
    gesturedata.ingest(photo(tmp_path / "a.jpg", blobs(0)))
    assert "gesturedata import" in cli("export", "out", status=1).stderr
    assert not (tmp_path / "out").exists()


def test_export_refuses_the_workspace_and_other_peoples_folders(tmp_path, photos, workspace, cli):
    cli("export", workspace, status=2)
    cli("export", workspace / "media/frames", status=2)
    cli("export", "in", status=1)
    assert len(list((tmp_path / "in").iterdir())) == 24


def test_a_hostile_name_stays_text(tmp_path, cli):
    names = ["../../x", "=1+1", "<script>", "a: [b]", "[red]x"]
    labelled_photos(tmp_path / "in", 10, names)
    photo(tmp_path / "in/\x1b[2J.jpg", blobs(99))
    cli("import", "in")
    assert "\x1b" not in cli("list").stdout
    assert all(name in cli("split").stderr for name in names)
    assert exported_names(tmp_path) == sorted(names)
