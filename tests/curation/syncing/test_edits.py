"""Each kind of edit, from the App to the catalog."""

import pytest
from msgspec.structs import replace

import gesturedata
from gesturedata import Box
from gesturedata.workspace import open_workspace
from gesturedata.workspace.rounds import Changes
from tests.curation.album import image
from tests.curation.driving import change, delete, draw
from tests.curation.syncing.steps import (
    CORNER,
    OURS,
    changes,
    in_view,
    operate,
    proposed,
    set_boxes,
)


def test_drawing_moving_relabelling_and_deleting(app):
    fist = image("fist")
    app.save(fist, draw("two", [0.1, 0.2, 0.3, 0.4]))
    app.sync()
    assert image("fist").boxes == (*fist.boxes, Box("two", (0.1, 0.2, 0.4, 0.6), "edited"))

    app.save(fist, change("bounding_box", [0.8, -0.1, 0.5, 0.5], 1), change("label", " PALM"))
    app.sync()
    moved = Box("two", (0.8, 0.0, 1.0, 0.4), "edited")
    relabelled, second = image("fist").boxes
    assert (relabelled.label, relabelled.origin, second) == ("palm", "edited", moved)
    assert relabelled.xyxy == pytest.approx(fist.boxes[0].xyxy, abs=1e-6)

    app.save(fist, delete(0))
    app.sync()
    assert image("fist").boxes == (moved,)
    assert changes(app) == Changes(edited=1)


def test_syncing_does_not_disturb_an_open_editor(app):
    app.save(image("fist"), change("label", "palm"))
    opened = app.sample(image("fist"))
    app.sync()
    assert app.sample(image("fist"))["classes"] == ["palm"]
    app.save(image("fist"), change("label", "two"), as_of=opened)
    app.sync()
    assert not image("fist").clash


def test_only_the_tag_makes_a_background(app):
    app.save(image("fist"), delete())
    app.sync()
    assert not image("fist").labelled
    app.tag([image("fist")], "Background")
    app.sync()
    assert image("fist").labelled and not image("fist").boxes
    app.tag([image("fist")], "background", present=False)
    app.sync()
    assert not image("fist").labelled


def test_a_box_on_a_background_ends_it_for_good(app):
    set_boxes(app, "bare")
    app.save(image("bare"), draw("palm", [0.1, 0.1, 0.5, 0.5]))
    app.sync()
    app.save(image("bare"), delete())
    app.sync()
    assert not image("bare").labelled


def test_background_clears_a_models_boxes_but_never_a_persons(app):
    set_boxes(app, "bare", proposed(CORNER, 0.4))
    fist = image("fist")
    result = operate(app, OURS + "background", [fist, image("bare")])
    assert "1 left as they are" in str(result)
    assert image("fist") == fist and app.sample(fist)["tags"] == []
    assert image("bare").labelled and not image("bare").boxes


def test_rejecting_and_taking_it_back(app):
    app.tag([image("fist"), image("palm")], "rejected")
    app.tag([image("palm")], "my own tag")
    app.sync()
    assert in_view(app, "Rejected") == ["fist", "palm"]
    assert app.sample(image("palm"))["tags"] == ["my own tag", "reject"]
    app.tag([image("fist")], "reject", present=False)
    operate(app, OURS + "restore", [image("palm")])
    assert image("fist").status == image("palm").status == "kept"


def test_a_deleted_sample_is_rejected_and_a_clone_is_no_image(app):
    count = len(app.samples())
    app.operate("@voxel51/operators/delete_selected_samples", [image("two")])
    app.operate("@voxel51/operators/clone_selected_samples", [image("fist")])
    app.sync()
    assert image("two").status == "rejected" and image("two").boxes
    assert in_view(app, "Rejected") == ["two"] and len(app.samples()) == count


def test_a_restored_duplicate_stays(app):
    assert in_view(app, "Duplicates") == ["like", "like-again"]
    operate(app, OURS + "restore", [image("like"), image("like-again")])
    gesturedata.dedupe()
    assert image("like-again").status == "kept"
    assert changes(app) == Changes(restored=1)


def test_accepting_images_and_single_boxes(app):
    fist = image("fist").boxes[0]
    set_boxes(app, "fist", proposed(fist, 0.9), proposed(CORNER, 0.8))
    set_boxes(app, "bare", proposed(CORNER, 0.3))
    set_boxes(app, "two", proposed(CORNER, 0.95))
    assert in_view(app, "Awaiting review") == ["bare", "fist", "two"]
    operate(app, OURS + "accept", [image("bare")])
    assert image("bare").boxes == (replace(CORNER, origin="edited"),)

    sample = app.sample(image("fist"))
    for operator, box in zip(
        ("accept", "reject"), sample["ground_truth"]["detections"], strict=True
    ):
        chosen = {"sample_id": sample["_id"], "label_id": box["_id"], "field": "ground_truth"}
        operate(app, OURS + operator, selected_labels=[chosen])
        assert image("fist").boxes[0] == replace(fist, origin="edited")
    assert len(image("fist").boxes) == 1 and image("fist").status == "kept"
    assert in_view(app, "Awaiting review") == ["two"]


def test_doubtful_images_come_first_in_review_and_train_once_accepted(app):
    set_boxes(app, "fist", proposed(CORNER, 0.7))
    with open_workspace(write=True) as opened:
        opened.change(image("bare").id, proposed=True, doubt="there may be another hand")
    set_boxes(app, "bare", proposed(CORNER, 0.9))
    assert in_view(app, "Awaiting review") == ["bare", "fist"]
    assert app.sample(image("bare"))["doubt"] == "there may be another hand"
    operate(app, OURS + "accept", [image("bare")])
    assert (image("bare").doubt, gesturedata.status().awaiting_review) == (None, 0)


def test_accepting_takes_predictions_where_there_are_no_boxes_and_counts_truly(app):
    app.save(image("fist"), delete())
    app.sync()
    palm = image("palm")
    result = operate(app, OURS + "accept", [image("fist"), palm, image("bare")])
    assert "Images changed: 1 of 3" in str(result)
    assert [box.label for box in image("fist").boxes] == ["fist", "two"]
    assert image("palm") == palm and not image("bare").labelled

    app.save(image("fist"), delete(), delete())
    app.sync()
    sample = app.sample(image("fist"))
    box = sample["predictions"]["detections"][1]
    chosen = {"sample_id": sample["_id"], "label_id": box["_id"], "field": "predictions"}
    operate(app, OURS + "accept", selected_labels=[chosen])
    assert image("fist").boxes == (replace(CORNER, origin="edited"),)

    set_boxes(app, "palm")
    assert "Images changed: 0 of 1" in str(operate(app, OURS + "accept", [palm]))
    assert image("palm").labelled and not image("palm").boxes


def test_the_tags_delete_and_duplicate_reject(app):
    app.tag([image("fist")], "Delete")
    app.tag([image("palm")], "duplicate")
    app.sync()
    assert image("fist").status == image("palm").status == "rejected"


def test_relabelling_a_selection_to_a_new_class(app):
    name = "<b>$wave.é"
    operate(app, OURS + "relabel", [image("fist"), image("palm")], params={"label": name})
    labels = [image(it).boxes[0].label for it in ("fist", "palm", "two")]
    assert labels == [name, name, "two"]
    schemas = app.operate("@voxel51/operators/get_label_schemas")["result"]
    assert schemas["active_label_schemas"] == ["ground_truth"]
    assert name in schemas["label_schemas"]["ground_truth"]["label_schema"]["classes"]


def test_actions_in_a_view_of_patches_reach_their_boxes(app):
    set_boxes(app, "fist", image("fist").boxes[0], CORNER)
    view = [{"_cls": "fiftyone.core.stages.ToPatches", "kwargs": [["field", "ground_truth"]]}]
    corner = app.sample(image("fist"))["ground_truth"]["detections"][1]["_id"]
    operate(app, OURS + "relabel", view=view, selected=[corner], params={"label": "like"})
    assert [box.label for box in image("fist").boxes] == ["fist", "like"]


def test_boxes_of_a_dropped_class_survive_every_edit(app):
    fist = image("fist").boxes[0]
    set_boxes(app, "fist", fist, CORNER)
    gesturedata.classes(drop=["two"])
    app.save(image("fist"), change("label", "palm"))  # The App still shows the dropped box.
    app.sync()
    assert [box.label for box in image("fist").boxes] == ["palm"]
    app.save(image("fist"), delete())
    app.tag([image("fist")], "background")
    app.sync()
    assert not image("fist").labelled and not image("fist").clash
    gesturedata.classes(restore=["two"])
    assert image("fist").boxes == (CORNER,)


def test_a_rename_beside_an_edit_is_no_clash(app):
    fist = image("fist")
    app.save(fist, draw("two", [0, 0, 0.25, 0.25]))
    gesturedata.classes(rename={"fist": "rock"})
    app.sync()
    assert image("fist").boxes[0] == replace(fist.boxes[0], label="rock")
    assert not image("fist").clash and app.sample(fist)["classes"] == ["rock", "two"]


def test_a_box_without_a_class_holds_its_image_back(app):
    fist = image("fist")
    app.save(fist, change("label", ""), draw("two", [0.5, 0.5, 0, 0]))
    app.tag([fist], "reject")
    app.sync()
    assert image("fist").boxes == fist.boxes and image("fist").status == "rejected"
    assert in_view(app, "Boxes without a class") == ["fist"]
    app.save(fist, change("label", "palm"))
    app.sync()
    assert [box.label for box in image("fist").boxes] == ["palm"]
