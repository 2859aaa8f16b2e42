"""Edits through the real App's server and a real MongoDB. The tests decide when to sync."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import requests
from msgspec.structs import replace
from PIL import Image

import gesturedata
from gesturedata import Box
from gesturedata.curation.ledger import DATASET, Ledger
from gesturedata.curation.session import open_session
from gesturedata.workspace import open_workspace
from gesturedata.workspace.rounds import Changes, changes_of
from tests.curation.album import POSES, image, label, photo
from tests.curation.driving import Client, change, delete, draw

OURS = "@gesturedata/curation/"
CORNER = Box("two", (0.0, 0.0, 0.25, 0.25))


@pytest.fixture(scope="module")
def running(mongod, album, tmp_path_factory):
    root = tmp_path_factory.mktemp("shared")
    gesturedata.import_annotations(album, workspace=root)
    gesturedata.dedupe(workspace=root)
    shutil.copy(root / "catalog.sqlite", root / "pristine.sqlite")
    fist, palm = image("fist", root), image("palm", root)
    predictions = {
        fist.id: [replace(fist.boxes[0], score=0.9), replace(CORNER, score=0.6)],
        palm.id: [replace(palm.boxes[0], label="two", score=0.9)],
    }
    with open_session(root, 0, predictions) as session:
        yield root, session


@pytest.fixture
def workspace(running, monkeypatch):
    monkeypatch.setenv("GESTUREDATA_WORKSPACE", str(running[0]))
    return running[0]


@pytest.fixture
def app(running, request):
    """A client of the App, whose workspace is put back as it was after each test."""
    root, session = running
    client = Client(session.app.url)
    client.session, client.sync, session.round = session, session.sync, request.node.name
    yield client
    session.sync()
    with (
        closing(sqlite3.connect(root / "pristine.sqlite")) as pristine,
        closing(sqlite3.connect(root / "catalog.sqlite")) as catalog,
    ):
        pristine.backup(catalog)
    session.sync()


def operate(app, *arguments, **context):
    """Our operators return once their edits are synced."""
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(app.operate, *arguments, **context)
        while not wait([result], 0.05).done:
            app.sync()
    app.sync()
    return result.result()


def set_boxes(app, name, *boxes):
    with open_workspace(write=True) as opened:
        opened.change(image(name).id, boxes=boxes)
    app.sync()


def proposed(box, score):
    return replace(box, origin="model", score=score)


def import_boxes(name, boxes, tmp_path):
    folder = tmp_path / "later"
    folder.mkdir()
    label(folder / f"{name}.jpg", boxes)
    return gesturedata.import_annotations(folder, images=Path(image(name).source).parent)


def in_view(app, name):
    query = "query ($name: String!) { savedViews(datasetName: $name) { name viewStages } }"
    views = app.post("/graphql", query=query, variables={"name": DATASET})["data"]["savedViews"]
    stages = next(view["viewStages"] for view in views if view["name"] == name)
    return [Path(it["source"]).stem for it in app.samples(map(json.loads, stages))]


def changes(app):
    with open_workspace() as opened:
        return changes_of(opened, app.session.round)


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


def test_views_of_quality_splits_and_copies(app):
    gesturedata.split()
    copies = gesturedata.augment().copies
    app.sync()
    assert in_view(app, "Unlabelled") == ["bare"]
    assert in_view(app, "Blurry or dark") == ["blurry", "dark"]
    for split in ("train", "val", "test"):
        listed = gesturedata.list_images(split=split, status="kept")
        expected = [Path(it.source).stem for it in listed if not it.parent]
        assert sorted(in_view(app, split.capitalize())) == sorted(expected) != []
    copied = in_view(app, "Augmented copies")
    assert len(copied) == copies > 0
    app.save(image(copied[0]), delete())
    app.sync()
    assert in_view(app, "Augmented copies") == copied[1:]


def test_mistakes_of_a_run_follow_the_edits(app):
    assert in_view(app, "False positives") == ["fist", "palm"]
    assert in_view(app, "Misses") == in_view(app, "Suspected label errors") == ["palm"]
    app.save(image("palm"), change("label", "two"))
    app.sync()
    assert (in_view(app, "False positives"), in_view(app, "Misses")) == (["fist"], [])


@pytest.mark.parametrize("name", ["fist", "heic", "cmyk", "turned"])
def test_pictures_are_served_upright_in_rgb(app, name):
    served = requests.get(f"{app.url}/media", {"filepath": app.sample(image(name))["filepath"]})
    picture = Image.open(BytesIO(served.content))
    assert (picture.format, picture.mode) == ("JPEG", "RGB") and not picture.getexif()
    truth = photo(POSES[name], list(POSES).index(name)).pixels
    assert np.abs(np.asarray(picture, float) - truth).mean() < 6


def test_the_server_gives_out_only_pictures_and_only_to_its_own_pages(app, workspace):
    def status(path, **headers):
        return requests.get(f"{app.url}/media", {"filepath": path}, headers=headers).status_code

    assert status(workspace / "catalog.sqlite") == status(workspace) == 404
    assert status(image("fist").path, Origin=app.url) == 200
    assert status(image("fist").path, Origin="http://localhost:1") == 403
    assert status(image("fist").path, Host="elsewhere.invalid") == 400
