"""After any change, a pipeline does the right work and ends as it would in a new workspace."""

import os
import random
import shutil

import pytest

import gesturedata
from gesturedata.records import Box
from gesturedata.workspace import open_workspace, schema
from gesturedata.workspace.edits import edit_boxes
from tests.footage import by_name, changing_video, files_in, label, labelled_photos, listed

AFTER_SOURCES = ["classes", "dedupe", "split"]


def kept():
    return [image for image in listed(status="kept") if not image.parent]


def labels_of(name):
    return [box.label for box in by_name()[name].boxes]


def test_a_second_run_writes_nothing(project):
    project.keys["augment"] = True
    assert list(project.work()) == ["import", "select", *AFTER_SOURCES, "augment"]
    before = files_in(project.workspace)
    report = project.run()
    assert {step.status for step in report.stages} == {"up to date"}
    assert report.stages[2].summary == "fist, palm, rock"
    assert files_in(project.workspace) == before


def test_a_new_clip_redoes_its_own_source_alone(project):
    changing_video(project.folder / "videos/fist/anna_1.mp4", frames=4)
    project.keys["ingest"] = [{"path": "videos"}]
    project.run()
    changing_video(project.folder / "videos/palm/ben_1.mp4", seed=1, frames=4)
    plan = {step.stage: step.status for step in project.run(dry_run=True).stages}
    assert (plan["ingest"], plan["import"], plan["split"]) == ("will run", "up to date", "may run")
    work = project.settles_as_a_clean_run()
    assert list(work) == ["ingest", "select", *AFTER_SOURCES]
    assert work["ingest"] == "its files changed"
    assert len(kept()) == 32


def test_a_touched_file_goes_no_further_than_its_source(project):
    project.keys |= {"classes": {"rename": {"fist": "grab"}, "merge": {"rock": "palm"}}}
    project.run()
    os.utime(project.folder / "photos/IMG_0000.xml", (1, 1))
    assert list(project.work()) == ["import", "select", "classes"]


def test_label_files_that_change_go_and_return(project):
    photo = project.folder / "photos/IMG_0000.jpg"
    project.run()
    label(photo, "victory")
    project.settles_as_a_clean_run()
    assert labels_of(photo.name) == ["victory"]
    photo.with_suffix(".xml").unlink()
    project.settles_as_a_clean_run()
    assert not by_name()[photo.name].labelled
    label(photo, "victory")
    project.settles_as_a_clean_run()
    assert labels_of(photo.name) == ["victory"]


def test_a_second_import_of_corrections_comes_and_goes(project):
    fixes = project.folder / "fixes"
    fixes.mkdir()
    label(shutil.copy(project.folder / "photos/IMG_0000.jpg", fixes), "palm")
    (fixes / "IMG_0000.jpg").unlink()
    corrections = {"path": "fixes", "images": "photos"}
    for sources, expected in ([corrections], "palm"), ([], "fist"), ([corrections], "palm"):
        project.keys["import"] = [{"path": "photos"}, *sources]
        project.settles_as_a_clean_run()
        assert labels_of("IMG_0000.jpg") == [expected]


def test_edits_and_rejections_count_as_changes_and_outlast_the_sources(project):
    project.run()
    gesturedata.reject(project.folder / "photos/IMG_0001.jpg")
    assert project.work() == dict.fromkeys(AFTER_SOURCES, "images or labels changed")
    with open_workspace(write=True) as opened:
        row = opened.row(by_name()["IMG_0000.jpg"].id)
        edit_boxes(opened, row, [Box("palm", (0.1, 0.1, 0.5, 0.5), "edited")])
    assert list(project.work()) == AFTER_SOURCES
    (project.folder / "photos/IMG_0000.xml").unlink()
    project.run()
    assert labels_of("IMG_0000.jpg") == ["palm"]
    assert by_name()["IMG_0001.jpg"].status == "rejected"


def test_an_edit_that_was_taken_back_is_no_change(project):
    project.run()
    gesturedata.reject(project.folder / "photos/IMG_0001.jpg")
    gesturedata.restore(project.folder / "photos/IMG_0001.jpg")
    assert project.work() == {}


def test_a_removed_source_is_set_aside_and_can_return(project):
    labelled_photos(project.folder / "more", 6, ("call",), first=100)
    both = [{"path": "more"}, {"path": "photos"}]
    project.keys["import"] = both
    project.run()
    first = project.dataset()
    project.keys["import"] = both[1:]
    assert "import" not in project.settles_as_a_clean_run()
    assert (len(listed()), len(kept())) == (30, 24)
    project.keys["import"] = both
    project.run()
    assert project.dataset() == first


def test_what_was_brought_in_by_hand_stays_and_is_named(project):
    gesturedata.import_annotations(labelled_photos(project.folder / "own", 3, first=50)[0].parent)
    (note,) = project.run().stages[1].notes
    assert note.startswith("3 images in this workspace are not from the pipeline's sources")
    assert len(kept()) == 27


def test_frames_follow_the_settings_both_ways(project):
    clip = changing_video(project.folder / "videos/fist/anna_1.mp4", frames=30)
    for options, frames, person in (
        ({"fps": 10, "person": "zoe"}, 10, "zoe"),
        ({"fps": 3}, 3, "anna"),
        ({"fps": 10}, 10, "anna"),
    ):
        project.keys["ingest"] = [{"path": "videos", **options}]
        project.run()
        assert [i.person for i in kept() if i.frame is not None] == [person] * frames
    project.keys["ingest"][0]["max_side"] = 64
    assert "keep their size" in project.run().stages[0].notes[0]
    changing_video(clip, seed=5, frames=6)  # Filmed again under the same name.
    project.run()
    assert sum(image.frame is not None for image in kept()) == 2


def test_deleted_frames_are_made_again(project):
    changing_video(project.folder / "videos/fist/anna_1.mp4", frames=3)
    project.keys["ingest"] = [{"path": "videos"}]
    project.run()
    shutil.rmtree(project.workspace / "media/frames")
    assert project.work()["ingest"] == "stored pictures are gone"
    assert all(os.path.exists(image.path) for image in listed())


def test_labels_drawn_on_the_frames_of_this_very_run(project, tmp_path):
    changing_video(project.folder / "videos/fist/anna_1.mp4", frames=4)
    gesturedata.ingest(project.folder / "videos", workspace=tmp_path / "earlier")
    gesturedata.export(tmp_path / "drawn", unlabelled=True, workspace=tmp_path / "earlier")
    for picture in (tmp_path / "drawn").glob("*.jpg"):
        label(picture, "fist")
    project.keys = {"ingest": [{"path": "videos"}], "import": [{"path": "../drawn"}]}
    project.run()
    assert [(image.frame, image.labelled) for image in listed()] == [(n, True) for n in range(4)]
    assert project.work() == {}


@pytest.mark.parametrize(
    ("rules", "names"),
    [
        ({"keep": ["palm", "fist"]}, ["fist", "palm"]),
        ({"rename": {"fist": "no"}, "order": ["rock", "no"]}, ["rock", "no", "palm"]),
        ({"merge": {"fist": "closed", "rock": "closed"}}, ["closed", "palm"]),
        ({"drop": ["rock"], "mirror": {"fist": "palm"}}, ["fist", "palm"]),
    ],
)
def test_class_rules_apply_and_are_taken_back(project, rules, names):
    project.keys |= {"classes": rules, "augment": True}
    project.run()
    assert [each.name for each in gesturedata.classes() if not each.dropped] == names
    labelled_photos(project.folder / "photos", 3, ("fist", "palm", "rock"), first=30)
    project.settles_as_a_clean_run()
    del project.keys["classes"]
    project.settles_as_a_clean_run()
    assert [(each.name, each.boxes) for each in gesturedata.classes()] == [
        (name, 9) for name in ("fist", "palm", "rock")
    ]


def test_a_removed_stage_or_setting_is_taken_back(project):
    for name in ("IMG_0000.jpg", "IMG_0000.xml"):
        shutil.copy(project.folder / "photos" / name, project.folder / "photos" / f"copy-{name}")
    project.keys |= {"augment": {"copies": 2}, "split": {"seed": 3}, "dedupe": False}
    project.run()
    assert not listed(status="duplicate")
    project.keys["augment"] = {"copies": 1}
    assert project.settles_as_a_clean_run() == {"augment": "copies changed from 2 to the default"}
    project.keys = {"import": project.keys["import"]}
    assert project.settles_as_a_clean_run() == {
        "dedupe": "strictness changed from off to normal",
        "split": "seed changed from 3 to the default",
        "augment": "it was taken out of the pipeline",
    }
    assert len(listed(status="duplicate")) == 1
    assert not any(image.parent for image in listed())


def test_an_imported_split_is_kept_unless_another_is_asked_for(project, tmp_path):
    other = {"workspace": tmp_path / "other"}
    gesturedata.import_annotations(project.folder / "photos", **other)
    gesturedata.split(ratios="1:1:1", **other)
    gesturedata.export(project.folder / "split", **other)
    project.keys["import"] = [{"path": "split"}]
    for split, training in (None, 8), ({"ratios": "4:1:1"}, 16), (None, 8):
        project.keys["split"] = split
        project.run()
        assert len(listed(split="train")) == training


def test_a_stable_split_leaves_images_where_they_were(project):
    project.keys["split"] = {"stable": True, "ratios": "2:1:1"}
    project.run()
    before = {image.id: image.split for image in listed()}
    labelled_photos(project.folder / "photos", 12, first=40)
    project.run()
    assert before.items() < {image.id: image.split for image in listed()}.items()


@pytest.mark.parametrize("with_sources", [False, True])
def test_a_moved_workspace_has_nothing_to_redo(project, tmp_path, with_sources):
    project.workspace = project.folder / "workspace"
    project.run()
    if with_sources:
        project.folder = project.folder.rename(tmp_path / "moved")
        project.workspace = project.folder / "workspace"
    else:
        project.workspace = project.workspace.rename(tmp_path / "moved")
    before = files_in(project.workspace)
    assert project.work(dry_run=True) == {}
    assert files_in(project.workspace) == before
    assert project.work() == {}
    label(project.folder / "photos/IMG_0000.jpg", "palm")
    project.settles_as_a_clean_run()


def test_a_bad_file_is_reported_until_it_is_mended(project):
    broken = project.folder / "photos/IMG_0000.xml"
    broken.write_text("<annotation><object>")
    for _ in range(2):
        assert [problem.path for problem in project.run().problems] == [str(broken)]
    assert list(project.work()) == ["import", "select"]
    label(broken.with_suffix(".jpg"), "fist")
    project.settles_as_a_clean_run()


@pytest.mark.parametrize("seed", range(3))
def test_any_history_ends_as_a_clean_run(project, seed):
    choose = random.Random(seed).choice
    photos = project.folder / "photos"
    labelled_photos(project.folder / "more", 6, ("call", "fist"), first=100)
    choices = {
        "import": [
            [{"path": "photos"}],
            [{"path": "photos", "per_class": 5}],
            [{"path": "more"}, {"path": "photos", "classes": ["fist", "palm"]}],
            [{"path": "photos", "pattern": "IMG_00{person}"}, {"path": "more"}],
        ],
        "classes": [
            None,
            {"keep": ["fist", "palm"]},
            {"rename": {"palm": "left"}},
            {"merge": {"palm": "fist"}, "mirror": {"fist": None}},
        ],
        "split": [None, {"seed": 1}, {"ratios": "2:1"}],
        "augment": [False, True, {"rotation": 0}],
    }
    for step in range(6):
        for key in choose(list(choices)), "import":
            project.keys[key] = choose(choices[key])
        photo = choose(sorted(photos.glob("*.jpg")))
        if step % 3:
            label(photo, choose(["fist", "palm", "two"]))
        else:
            photo.unlink(), photo.with_suffix(".xml").unlink()
        project.settles_as_a_clean_run()


def test_the_file_and_its_workspace_may_lie_among_the_photos(project):
    project.folder /= "photos"
    project.workspace = project.folder / "workspace"
    project.keys = {"import": [{"path": "."}], "augment": True}
    assert not project.run().problems
    project.keys["augment"] = {"copies": 2}
    assert list(project.work()) == ["augment"]
    assert len([i for i in listed(workspace=project.workspace) if not i.parent]) == 24


def test_labels_beside_frames_that_are_not_there_yet(project, tmp_path):
    changing_video(project.folder / "videos/fist/anna_1.mp4", frames=4)
    gesturedata.ingest(project.folder / "videos", workspace=tmp_path / "earlier")
    (project.folder / "labels").mkdir()
    for frame in (tmp_path / "earlier").rglob("*.jpg"):
        shutil.move(label(frame, "fist").with_suffix(".xml"), project.folder / "labels")
    frames = str(project.workspace / "media/frames")
    project.keys = {
        "ingest": [{"path": "videos"}],
        "import": [{"path": "labels", "images": frames}],
    }
    project.run()
    assert [image.labelled for image in listed()] == [True] * 4
    assert project.work() == {}


def test_the_record_outlasts_an_upgrade_of_the_catalog(project, monkeypatch):
    project.keys["classes"] = {"rename": {"fist": "grab"}}
    project.run()
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE later (x)"])
    before = files_in(project.workspace)
    assert project.work(dry_run=True) == {}
    assert files_in(project.workspace) == before
    del project.keys["classes"]
    project.run()
    assert labels_of("IMG_0000.jpg") == ["fist"]
