"""Formats of the catalog, and workspaces and sources that move or change."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import gesturedata
from gesturedata import GestureDataError
from gesturedata.formats.manifest import read_manifest
from gesturedata.workspace import schema
from tests.footage import (
    blobs,
    by_name,
    changing_video,
    files_in,
    label,
    labelled_photos,
    listed,
    photo,
)

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


def execute(workspace, statement):
    with closing(sqlite3.connect(workspace / "catalog.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def test_a_workspace_of_format_1_opens_whole(tmp_path, workspace):
    shutil.copytree(FORMAT_1 / "workspace", workspace)
    expected = json.loads((FORMAT_1 / "expected.json").read_text("utf-8"))
    images = json.loads(msgspec.json.encode(listed()))
    assert len(images) == len(expected["images"])
    for image, then in zip(images, expected["images"], strict=True):
        assert then.items() <= image.items() and os.path.isfile(image["path"])
    for info, then in zip(gesturedata.classes(), expected["classes"], strict=True):
        assert then.items() <= msgspec.structs.asdict(info).items()
    report = gesturedata.export(tmp_path / "out")
    assert (report.splits, report.problems) == (expected["splits"], ())


@pytest.mark.parametrize("command", [["status"], ["list"], ["dedupe"], ["ingest", "."], ["train"]])
def test_a_newer_workspace_is_refused_and_left_untouched(workspace, cli, command):
    shutil.copytree(FORMAT_1 / "workspace", workspace)
    execute(workspace, f"PRAGMA user_version = {len(schema.MIGRATIONS) + 1}")
    before = files_in(workspace)
    assert "made by a newer gesturedata" in cli(*command, status=1).stderr
    assert files_in(workspace) == before


def test_a_migration_runs_whole_or_not_at_all(workspace, monkeypatch):
    shutil.copytree(FORMAT_1 / "workspace", workspace)
    before, current = listed(), list(schema.MIGRATIONS)
    step = "ALTER TABLE images ADD COLUMN note TEXT"
    monkeypatch.setattr(schema, "MIGRATIONS", [*current, f"{step}; SELECT no_such_thing"])
    with pytest.raises(sqlite3.OperationalError):
        listed()
    assert execute(workspace, "PRAGMA user_version") == [(len(current),)]
    monkeypatch.setattr(schema, "MIGRATIONS", [*current, step])
    assert listed() == before
    assert execute(workspace, "PRAGMA user_version") == [(len(current) + 1,)]


def test_what_is_no_catalog_is_refused(tmp_path, workspace):
    workspace.mkdir()
    execute(workspace, "CREATE TABLE theirs (x)")
    with pytest.raises(GestureDataError, match="not a gesturedata catalog"):
        gesturedata.status()
    (workspace / "catalog.sqlite").write_text("some text that is long enough to hold a header")
    with pytest.raises(GestureDataError, match="damaged"):
        gesturedata.status()
    with pytest.raises(GestureDataError, match="is a file"):
        gesturedata.status(workspace=workspace / "catalog.sqlite")


@pytest.fixture
def project(tmp_path):
    """A folder that holds a workspace and its sources."""
    folder = tmp_path / "project"
    labelled_photos(folder / "photos", 10)
    changing_video(folder / "videos/fist/anna_1.mp4", frames=3)
    gesturedata.import_annotations(folder / "photos", workspace=folder / "work")
    gesturedata.ingest(folder / "videos", workspace=folder / "work")
    gesturedata.augment(workspace=folder / "work")
    return folder


def test_a_moved_workspace_gives_the_same_dataset(tmp_path, project):
    gesturedata.export(tmp_path / "before", workspace=project / "work")
    moved = (project / "work").rename(tmp_path / "else where #1")
    gesturedata.export(tmp_path / "after", workspace=moved)
    assert files_in(tmp_path / "after") == files_in(tmp_path / "before")
    assert all(os.path.isfile(image.path) for image in listed(workspace=moved))


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_sources_that_come_along_are_followed(tmp_path, project, carry):
    version = gesturedata.export(tmp_path / "before", workspace=project / "work").version
    folder = Path(carry(project, tmp_path / "carried"))
    work = folder / "work"
    assert all(Path(image.source).is_relative_to(folder) for image in listed(workspace=work))
    assert gesturedata.import_annotations(folder / "photos", workspace=work).added == 0
    assert gesturedata.ingest(folder / "videos", workspace=work).frames_decoded == 0
    assert gesturedata.export(tmp_path / "after", workspace=work).version == version


def test_a_moved_source_is_named_and_then_found_again(tmp_path, cli):
    labelled_photos(tmp_path / "a", 10)
    labelled_photos(tmp_path / "b", 2, first=10)
    for folder in "ab":
        gesturedata.import_annotations(tmp_path / folder)
    gesturedata.reject(tmp_path / "b/IMG_0011.jpg")
    version = gesturedata.export(tmp_path / "out").version
    for old, new in ("bc", "cb"):
        (tmp_path / old).rename(tmp_path / new)
        assert "IMG_0010.jpg: the file is gone" in cli("export", "out", status=1).stderr
        assert read_manifest(tmp_path / "out").version == version  # It may hold the last copy.
        assert gesturedata.import_annotations(tmp_path / new).added == 0
        assert gesturedata.export(tmp_path / "out").version == version


def test_a_changed_source_never_trains_with_its_old_boxes(tmp_path, cli):
    first, *_ = labelled_photos(tmp_path / "in", 10)
    gesturedata.import_annotations(tmp_path / "in")
    original = first.read_bytes()
    photo(first, blobs(99))
    assert "IMG_0000.jpg: the file has changed" in cli("export", "out", status=1).stderr
    assert not list((tmp_path / "out").rglob("IMG_0000.*"))

    gesturedata.ingest(tmp_path / "in")
    old, new = (image for image in listed() if image.source == str(first))
    assert (old.status, old.labelled, new.status, new.labelled) == ("rejected", True, "kept", False)
    first.write_bytes(original)
    gesturedata.ingest(tmp_path / "in")
    assert [i.status for i in listed() if i.source == str(first)] == ["kept", "rejected"]


def test_a_change_of_tags_alone_keeps_the_image(tmp_path):
    path = label(photo(tmp_path / "in/a.jpg", blobs(0)), "fist")
    gesturedata.import_annotations(tmp_path / "in")
    before = listed()
    photo(path, blobs(0), comment="tagged in a photo manager")
    assert gesturedata.export(tmp_path / "out").problems == ()
    gesturedata.ingest(path)
    assert [(i.id, i.status, i.boxes) for i in listed()] == [
        (before[0].id, "kept", before[0].boxes)
    ]


def test_photos_that_swap_names_keep_their_boxes(tmp_path):
    first, second = labelled_photos(tmp_path / "in", 2)
    gesturedata.import_annotations(tmp_path / "in")
    spare = first.rename(tmp_path / "spare")
    second.rename(first)
    spare.rename(second)
    gesturedata.ingest(tmp_path / "in")
    found = {name: (image.status, image.boxes[0].label) for name, image in by_name().items()}
    assert found == {first.name: ("kept", "palm"), second.name: ("kept", "fist")}
