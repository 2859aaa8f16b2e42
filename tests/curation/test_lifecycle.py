"""Starting, stopping and being killed, with the real command."""

import os
import shutil
import signal
import socket
import sys
import threading

import psutil
import pytest

import gesturedata
from gesturedata import Box
from gesturedata.curation.app import choose_port
from gesturedata.curation.database import open_database, without_database
from gesturedata.curation.mongod import find_mongod
from gesturedata.curation.processes import free_port
from gesturedata.workflows.prepare import prepare_dataset
from gesturedata.workspace import open_workspace
from gesturedata.workspace.rounds import Changes
from tests.curation.album import image
from tests.curation.driving import change, curating, draw, eventually, is_alive

QUIETLY = ("--no-browser", "--port", "0")


def test_a_round_from_start_to_undo(mongod, filled, cli, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{tmp_path}/opened"\n')
    browser.chmod(0o755)
    home = tmp_path / "fiftyone-of-the-user"
    env = os.environ | {"BROWSER": str(browser), "FIFTYONE_DATABASE_DIR": str(home)}
    with curating(filled, "--port", "0", env=env) as app:
        eventually(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
        assert (tmp_path / "opened").read_text().strip() == app.url
        app.servers = list(filter(is_alive, app.servers))
        sockets = [it for server in app.servers for it in server.net_connections()]
        assert [it.laddr.ip for it in sockets if it.status == "LISTEN"] == ["127.0.0.1"] * 2
        assert app.url in cli("curate", status=1).stderr

        app.tag([image("fist")], "reject")
        eventually(lambda: image("fist").status == "rejected")
        gesturedata.reject(image("two").id)
        eventually(lambda: app.sample(image("two"))["status"] == "rejected")
        app.save(image("palm"), change("label", "two"))
        report = app.close(signal.SIGTERM)
    assert (report["sent"], report["changes"]["rejected"], report["changes"]["edited"]) == (
        11,
        1,
        1,
    )
    assert not home.exists()
    assert "Undone: 1 image with boxes edited, 1 image rejected" in cli("curate", "--undo").stderr
    assert [image(name).status for name in ("fist", "two")] == ["kept", "rejected"]

    moved = filled.rename(tmp_path / "moved")
    with curating(moved, *QUIETLY) as app:
        app.save(image("dark", moved), change("label", None))
        report = app.close(status=1)
    assert report["sent"] == 2 and "no class" in report["problems"][0]["cause"]


def test_edits_survive_a_kill_of_every_process(mongod, filled, cli, tmp_path):
    # While another command writes, edits can only wait in MongoDB.
    with curating(filled, *QUIETLY) as app, open_workspace(write=True):
        app.save(image("palm"), change("label", "two"))
        app.tag([image("fist")], "reject")
        app.operate("@voxel51/operators/delete_selected_samples", [image("dark")])
        for process in (*app.servers, app.process):
            process.kill()
        app.process.wait()
    assert image("fist").status == "kept"
    assert gesturedata.status().next == ("curate", "--recover")
    for unlabelled in (False, True):
        with pytest.raises(gesturedata.GestureDataError, match="`gesturedata curate --recover`"):
            gesturedata.export(tmp_path / "export", unlabelled=unlabelled)
    with pytest.raises(gesturedata.GestureDataError, match="curate --recover"):
        prepare_dataset(filled)

    copy = shutil.copytree(filled, tmp_path / "copy")
    report = gesturedata.curate(workspace=copy, recover=True)
    assert (report.recovered, report.changes) == (3, Changes(edited=1, rejected=2))
    gesturedata.export(tmp_path / "export", workspace=copy)
    assert "Saved: no changes" in cli("-w", copy, "curate", "--recover").stderr

    with curating(filled, *QUIETLY) as app:
        assert image("fist").status == image("dark").status == "rejected"
        assert image("palm").boxes[0].label == "two" and "recovered" in app.said
        assert gesturedata.status().next[0] != "curate"
        gesturedata.export(tmp_path / "export")
        app.close()
    assert "Saved: 1 image with boxes edited, 2 images rejected" in app.said
    assert gesturedata.curate(undo=True).changes.rejected == 2


def test_the_first_box_of_a_workspace_without_classes(mongod, album, workspace, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    shutil.copy(album / "bare.jpg", photos / "IMG_0001.jpg")
    gesturedata.ingest(photos)
    assert gesturedata.classes() == []
    with curating(workspace, *QUIETLY) as app:
        assert app.operate("@voxel51/operators/get_label_schemas")["result"]["active_label_schemas"]
        app.save(image("IMG_0001"), draw("wave", [0.25, 0.25, 0.5, 0.5]))
        app.process.kill()
        eventually(lambda: not any(map(is_alive, app.servers)))
    gesturedata.curate(recover=True)
    assert image("IMG_0001").boxes == (Box("wave", (0.25, 0.25, 0.75, 0.75), "edited"),)


def test_an_orphaned_database_is_taken_over_but_not_by_a_copy(mongod, tmp_path):
    (folder := tmp_path / "curation").mkdir()
    with open_database(folder) as orphan:
        orphan.database.notes.insert_one({"kept": True})
        process = psutil.Process(int((folder / "database" / "mongod.lock").read_text()))
        (copy := tmp_path / "copy" / "database").mkdir(parents=True)
        shutil.copy(folder / "database" / "mongod.lock", copy)
        with open_database(copy.parent):
            assert is_alive(process)
        with open_database(folder) as again:
            assert again.database.notes.count_documents({}) == 1 and not is_alive(process)


def test_a_damaged_database_is_set_aside(mongod, tmp_path, capsys):
    with open_database(tmp_path) as first:
        first.database.notes.insert_one({})
    for file in (tmp_path / "database").glob("WiredTiger*"):
        file.write_bytes(b"damaged")
    with open_database(tmp_path) as second:
        assert second.database.notes.count_documents({}) == 0
    (aside,) = tmp_path.glob("database-set-aside-*")
    assert str(aside) in capsys.readouterr().err


def test_the_users_server_is_used_and_their_database_is_not(mongod, filled, tmp_path, monkeypatch):
    from gesturedata.workflows import prediction

    class SeesAFist:
        classes, threshold, pictures = ("fist",), 0.5, 0

        def guess(self, pictures, min_score):
            SeesAFist.pictures += len(pictures)
            return [(Box("fist", image("fist").boxes[0].xyxy, "model", 0.8),)] * len(pictures)

    monkeypatch.setattr(prediction, "load_detector", lambda *_, **__: SeesAFist())
    (run := tmp_path / "run").mkdir()
    (at_once := threading.Event()).set()
    with open_database(tmp_path) as theirs:
        monkeypatch.setenv("FIFTYONE_DATABASE_URI", theirs.uri.replace("/?", "/theirs?"))
        for sent in (11, 0):
            report = gesturedata.curate(port=0, browser=False, run=run, stop=at_once)
            assert (report.sent, SeesAFist.pictures) == (sent, 10)
        client = theirs.database.client
        (name,) = set(client.list_database_names()) - {"admin", "config", "local"}
        samples = client[name][client[name].datasets.find_one()["sample_collection_name"]]
        assert samples.find_one({"image_id": image("fist").id})["misses"] == 0
        assert samples.find_one({"image_id": image("palm").id})["misses"] == 1
    assert name.startswith("gesturedata-") and not (filled / "curation" / "database").exists()


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("mongodb://localhost:1", "mongodb://localhost:1"),
        ("mongodb://localhost/?tls=true", "mongodb://localhost/?tls=true"),
        ("mongodb://localhost/db", "mongodb://localhost/"),
        ("mongodb://u:p@localhost/db?w=1", "mongodb://u:p@localhost/?w=1&authSource=db"),
        ("mongodb://u:p@localhost/db?authSource=a", "mongodb://u:p@localhost/?authSource=a"),
    ],
)
def test_a_uri_loses_its_database_but_not_its_login(given, used):
    assert without_database(given) == used


def test_a_busy_port(filled, cli):
    with socket.create_server(("127.0.0.1", choose_port(None))) as busy:
        port = busy.getsockname()[1]
        assert choose_port(None) != port
        assert f"port {port} cannot be used" in cli("curate", "--port", port, status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere FiftyOne brings its own MongoDB")
def test_without_a_network_the_message_names_the_ways_out(filled, tmp_path, monkeypatch):
    (old := tmp_path / "mongod").write_text("#!/bin/sh\necho db version v3.6.8\n")
    old.chmod(0o755)
    monkeypatch.setattr("gesturedata.curation.mongod.find_spec", lambda _: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("GESTUREDATA_CONDA_CHANNEL", f"http://127.0.0.1:{free_port()}/conda-forge")
    with pytest.raises(
        gesturedata.GestureDataError, match=r"on PATH, or set FIFTYONE_DATABASE_URI"
    ):
        find_mongod()
    old.write_text("#!/bin/sh\necho db version v7.0.1\n")
    assert find_mongod() == str(old)


def test_wrong_usage(cli, album):
    assert "no images to curate" in cli("curate", status=1).stderr
    assert "no round" in cli("curate", "--undo", status=1).stderr
    cli("curate", "--undo", "--redo", status=2)
    gesturedata.import_annotations(album)
    cli("curate", "--port", 70000, status=2)
    env = os.environ | {"FIFTYONE_DATABASE_URI": "postgres://localhost"}
    assert "FIFTYONE_DATABASE_URI" in cli("curate", status=1, env=env).stderr
