"""Views and pictures."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image

import gesturedata
from gesturedata.curation.mirror import sample_id
from tests.curation.album import POSES, image, photo
from tests.curation.driving import change, delete, draw
from tests.curation.syncing.steps import (
    CORNER,
    OURS,
    in_view,
    operate,
    proposed,
    set_boxes,
)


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


def test_views_hold_still_under_edits_until_the_page_is_loaded_again(app):
    set_boxes(app, "two", proposed(CORNER, 0.9))
    set_boxes(app, "dark", proposed(CORNER, 0.2))
    app.save(image("cmyk"), change("label", ""))
    now_and_later = {
        "Unlabelled": (["bare"], ["like-again"]),
        "Awaiting review": (["dark", "two"], ["two"]),
        "Duplicates": (["like", "like-again"], []),
        "Blurry or dark": (["blurry", "dark"], ["dark"]),
        "False positives": (["fist", "palm"], ["fist"]),
        "Boxes without a class": (["cmyk"], []),
    }
    assert in_view(app, "Unlabelled") == ["bare"]
    app.save(image("bare"), draw("palm", [0.1, 0.1, 0.5, 0.5]))
    app.save(image("palm"), change("label", "two"))
    app.save(image("cmyk"), change("label", "like"))
    app.tag([image("blurry")], "reject")
    app.tag([image("like-again")], "restore")
    operate(app, OURS + "accept", current_sample=str(sample_id(image("dark").id)))
    assert image("bare").labelled and image("dark").boxes[0].origin == "edited"
    for name, (now, _) in now_and_later.items():
        assert in_view(app, name, opening=False) == now
    requests.get(app.url, headers={"Accept": "text/html"})
    for name, (_, later) in now_and_later.items():
        assert in_view(app, name, opening=False) == later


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
