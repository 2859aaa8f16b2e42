import os
import shutil

import pytest
from platformdirs import user_cache_path

import gesturedata
from gesturedata.errors import GestureDataError
from tests.curation.album import make_album


def missing(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def mongod(tmp_path_factory):
    """A real MongoDB. A machine that has none runs the real installer, into a temporary cache."""
    from gesturedata.curation.mongod import find_mongod

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("FIFTYONE_DATABASE_URI", raising=False)
        if not any(user_cache_path("gesturedata").glob("mongodb-*/installed")):
            patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        try:
            program = find_mongod()
        except GestureDataError as error:
            missing(str(error))
        yield program


@pytest.fixture(scope="session")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None) or missing("no Chromium on PATH")


@pytest.fixture(scope="session")
def album(tmp_path_factory):
    return make_album(tmp_path_factory.mktemp("album"))


@pytest.fixture
def filled(album, workspace):
    """The default workspace, holding the album."""
    gesturedata.import_annotations(album)
    gesturedata.dedupe()
    return workspace
