"""What the tests of syncing do again and again."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from msgspec.structs import replace

import gesturedata
from gesturedata import Box
from gesturedata.curation.ledger import DATASET
from gesturedata.workspace import open_workspace
from gesturedata.workspace.rounds import changes_of
from tests.curation.album import image, label

OURS = "@gesturedata/curation/"
CORNER = Box("two", (0.0, 0.0, 0.25, 0.25))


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


def in_view(app, name, opening=True):
    """What the view lists on choosing it, or else while the user stays in it."""
    if opening:
        choice = """mutation setViewMutation($name: String!) {
            setView(subscription: "", session: null, datasetName: $name, view: [], form: {}) }"""
        app.post("/graphql", query=choice, variables={"name": DATASET})
    query = "query ($name: String!) { savedViews(datasetName: $name) { name viewStages } }"
    views = app.post("/graphql", query=query, variables={"name": DATASET})["data"]["savedViews"]
    stages = next(view["viewStages"] for view in views if view["name"] == name)
    return [Path(it["source"]).stem for it in app.samples(map(json.loads, stages))]


def changes(app):
    with open_workspace() as opened:
        return changes_of(opened, app.session.round)
