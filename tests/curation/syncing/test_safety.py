"""Clashes, undo and interruptions."""

import pytest

import gesturedata
from gesturedata.curation.ledger import Ledger
from gesturedata.workspace.rounds import Changes
from tests.curation.album import image
from tests.curation.driving import change
from tests.curation.syncing.steps import (
    CORNER,
    OURS,
    changes,
    import_boxes,
    in_view,
    operate,
    set_boxes,
)


@pytest.mark.parametrize("order", ["edit first", "at once", "stale editor"])
@pytest.mark.parametrize("choice", ["keep_mine", "take_rival"])
def test_when_both_sides_change_the_edit_stands_and_both_are_shown(app, tmp_path, order, choice):
    fist, edit = image("fist"), change("label", "palm")
    opened = app.sample(fist)
    if order != "stale editor":
        app.save(fist, edit)
    if order == "edit first":
        app.sync()
    import_boxes("fist", [CORNER], tmp_path)
    app.sync()
    if order == "stale editor":  # The App tries again by itself.
        app.save(fist, edit, as_of=opened, status=412)
        app.save(fist, edit)
        app.sync()
    assert image("fist").boxes[0].label == "palm" and image("fist").clash
    assert in_view(app, "Clashes") == ["fist"] and "fist" in in_view(app, "Suspected label errors")
    assert app.sample(fist)["rival"]["detections"][0]["bounding_box"] == [0, 0, 0.25, 0.25]

    operate(app, OURS + choice, [fist])
    assert image("fist").boxes[0].label == ("palm" if choice == "keep_mine" else "two")
    assert not image("fist").clash and in_view(app, "Clashes") == []


def test_changes_to_different_things_both_count(app, tmp_path):
    app.tag([image("fist")], "reject")
    app.save(image("palm"), change("label", "two"))
    import_boxes("fist", [CORNER], tmp_path)
    gesturedata.reject(image("palm").id)
    app.sync()
    fist, palm = image("fist"), image("palm")
    assert (fist.status, fist.boxes, fist.clash) == ("rejected", (CORNER,), False)
    assert (palm.status, palm.boxes[0].label, palm.clash) == ("rejected", "two", False)


def test_undo_and_redo_are_exact(app):
    before = list(gesturedata.list_images())
    app.tag([image("like")], "reject")  # This also frees its duplicate.
    app.tag([image("bare")], "background")
    for name in ("palm", "two"):
        app.save(image("fist"), change("label", name))
        app.sync()
    after = list(gesturedata.list_images())
    done = Changes(edited=1, backgrounds=1, rejected=1, released=1)
    assert gesturedata.curate(undo=True).changes == done
    assert list(gesturedata.list_images()) == before
    app.sync()
    assert app.sample(image("fist"))["classes"] == ["fist"]
    with pytest.raises(gesturedata.GestureDataError, match="no round"):
        gesturedata.curate(undo=True)
    gesturedata.curate(redo=True)
    assert list(gesturedata.list_images()) == after


def test_undo_takes_back_the_last_round_alone_and_spares_later_work(app):
    app.tag([image("two")], "reject")
    app.sync()
    app.session.round = "the next"
    app.save(image("fist"), change("label", "like"))
    app.save(image("palm"), change("label", "like"))
    app.sync()
    set_boxes(app, "palm", CORNER)
    report = gesturedata.curate(undo=True)
    assert [problem.place for problem in report.problems] == [image("palm").id]
    assert image("palm").boxes == (CORNER,) and image("fist").boxes[0].label == "fist"
    assert image("two").status == "rejected"


def test_only_what_changed_is_sent(app):
    gesturedata.reject(image("two").id)
    assert (app.sync(), app.sync()) == (1, 0)


def test_a_kill_between_a_sample_and_the_ledger_invents_no_edit(app, monkeypatch):
    fist = image("fist")
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "record", lambda *_: None)
        set_boxes(app, "fist", CORNER)
    set_boxes(app, "fist", *fist.boxes)
    assert image("fist") == fist and changes(app) == Changes()
    assert app.sample(fist)["classes"] == ["fist"]


def test_deleting_the_field_of_boxes_deletes_no_label(app):
    before = list(gesturedata.list_images())
    app.operate("@voxel51/operators/delete_sample_field", params={"field_names": ["ground_truth"]})
    app.sync()
    assert list(gesturedata.list_images()) == before
    assert app.sample(image("fist"))["ground_truth"]["detections"][0]["label"] == "fist"
    app.save(image("fist"), change("label", "two"))
