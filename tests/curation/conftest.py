import os
import shutil

import pytest

import gesturedata
from gesturedata.errors import GestureDataError
from tests.curation.album import make_album


def missing(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def mongod():
    """A real MongoDB. A machine that has none runs the real installer, into the tests' cache."""
    from gesturedata.curation.mongod import find_mongod

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("FIFTYONE_DATABASE_URI", raising=False)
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
