"""Views and pictures."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image

import gesturedata
from tests.curation.album import POSES, image, photo
from tests.curation.driving import change, delete
from tests.curation.syncing.steps import (
    in_view,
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
