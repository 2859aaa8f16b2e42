"""The real App's server and a real MongoDB, where the tests decide when to sync."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

import gesturedata
from gesturedata.curation.session import open_session
from tests.curation.album import image
from tests.curation.driving import Client
from tests.curation.syncing.steps import (
    CORNER,
)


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
