"""An export is whole or absent, and costs nobody their work."""

import os
import resource
import shutil
import subprocess
import sys
from itertools import count

import pytest

from gesturedata import GestureDataError, UsageError, convert, write_dataset
from gesturedata.formats.destination import workshop_beside
from tests.formats.made import HAND_ROW, Read, files_in, image, put, voc, voc_pair
from tests.formats.test_writing import CLASSES, sample


@pytest.fixture
def source(tmp_path):
    for stem in "ab":
        voc_pair(tmp_path / "in" / stem, "fist")
    return tmp_path / "in"


@pytest.mark.parametrize("name", ["thesis.doc", ".git/HEAD", "manifest.json"])
def test_somebody_elses_folder_is_refused(source, tmp_path, name):
    put(tmp_path / "out" / name, "{}")
    with pytest.raises(GestureDataError, match="did not make it"):
        convert(source, tmp_path / "out")
    assert files_in(tmp_path / "out") == {name: b"{}"}


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        ("labelimg", "a.xml"),
        ("labelimg", "a.txt"),
        ("yolo", "labels/train/a.txt"),
        ("yolo", "images/train/a.jpg"),
        ("yolo", "data.yaml"),
        ("yolo", "runs/best.pt"),
        ("coco", "annotations/instances_train.json"),
    ],
)
def test_work_done_in_an_export_is_never_replaced(source, tmp_path, layout, name):
    out = tmp_path / "out"
    convert(source, out, to=layout)
    same_size = (out / name).read_bytes()[::-1] if (out / name).exists() else f"0 {HAND_ROW}"
    put(out / name, same_size)
    shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copy)
    before = files_in(out)
    voc_pair(source / "c", "palm")
    for folder in (out, tmp_path / "copy"):
        with pytest.raises(GestureDataError, match=f"added or edited .*{name}"):
            convert(source, folder, to=layout)
        assert files_in(folder) == before


def test_labels_saved_while_the_export_is_built_are_kept(source, tmp_path, monkeypatch):
    def saving_meanwhile(items, *_):
        put(tmp_path / "out/a.xml", voc("palm"))
        return items

    convert(source, tmp_path / "out", to="labelimg")
    monkeypatch.setattr("gesturedata.formats.writing.track", saving_meanwhile)
    with pytest.raises(GestureDataError, match="meanwhile"):
        convert(source, tmp_path / "out")
    assert Read(tmp_path / "out").labels["a.jpg"] == "palm"


def test_an_untouched_export_is_replaced_whole_despite_caches(source, tmp_path):
    (tmp_path / "out").mkdir()
    convert(source, tmp_path / "out")
    put(tmp_path / "out/labels/train.cache", "x")
    put(tmp_path / "out/images/.DS_Store", "x")
    (source / "b.xml").unlink()
    for name in ("out", "clean"):
        convert(source, tmp_path / name, to="voc")
    assert files_in(tmp_path / "out") == files_in(tmp_path / "clean")


def test_nothing_new_writes_nothing_and_anything_new_is_noticed(source, tmp_path):
    out = tmp_path / "out"
    first = convert(source, out)
    inode = (out / "manifest.json").stat().st_ino
    for _ in ("by times", "by contents"):
        again = convert(source, out)
        assert (again.unchanged, again.version, again.boxes) == (True, first.version, 2)
        os.utime(source / "a.xml")
    assert (out / "manifest.json").stat().st_ino == inode
    for change in (
        (out / "images/train/a.jpg").unlink,
        lambda: image(source / "a.jpg", shade=0),
        lambda: put(source / "a.xml", voc("palms")),
    ):
        change()
        assert not convert(source, out).unchanged
        assert (out / "images/train/a.jpg").read_bytes() == (source / "a.jpg").read_bytes()


@pytest.mark.parametrize("destination", ["in", "in/yolo", ".", "link", "in/a.jpg"])
def test_the_source_is_never_written_into_or_over(source, tmp_path, destination):
    (tmp_path / "link").symlink_to(source)
    before = files_in(source)
    with pytest.raises(UsageError):
        convert(source, tmp_path / destination)
    assert files_in(source) == before


@pytest.mark.parametrize("photo", ["out/images/train/a.jpg", "link.jpg"])
def test_an_export_that_has_become_a_source_is_not_replaced(source, tmp_path, photo):
    convert(source, tmp_path / "out")
    (tmp_path / "link.jpg").symlink_to(tmp_path / "out/images/train/a.jpg")
    with pytest.raises(UsageError, match="a source"):
        write_dataset([sample(tmp_path / photo)], CLASSES, tmp_path / "out")


def test_a_second_writer_is_turned_away(source, tmp_path, monkeypatch):
    monkeypatch.setattr("gesturedata.formats.destination._LOCK_WAIT_SECONDS", 0.05)
    with workshop_beside(tmp_path / "out") as workshop:
        put(workshop / "new/first.txt", "")
        with pytest.raises(GestureDataError, match="another command"):
            convert(source, tmp_path / "out")
        assert (workshop / "new/first.txt").exists()


@pytest.mark.parametrize("layout", ["yolo", "coco"])
def test_a_full_disk_leaves_the_earlier_export(source, tmp_path, cli, layout):
    convert(source, tmp_path / "out", to="voc")
    before = files_in(tmp_path / "out")

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    result = cli("convert", source, "out", "--to", layout, status=1, preexec_fn=little_room)
    assert "could not write" in result.stderr
    assert files_in(tmp_path / "out") == before
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]


# Forks once per step of the export, and ends each child with no clean-up at its own step.
DIE_AT_EVERY_STEP = """
import os, shutil, sys
from gesturedata import convert

source, earlier, root = sys.argv[1:]
convert(source, root + "/warm")
for step in range(1000):
    shutil.copytree(earlier, f"{root}/{step}/out")
    if not os.fork():
        steps = iter(range(step))
        def die(event, arguments):
            if event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir"):
                if next(steps, None) is None:
                    os._exit(9)
        sys.addaudithook(die)
        convert(source, f"{root}/{step}/out", workers=1)
        os._exit(0)
    if not os.wait()[1]:
        break
"""


def test_a_kill_at_any_step_leaves_a_whole_export_or_none(source, tmp_path):
    convert(source, tmp_path / "earlier", to="voc")
    convert(source, tmp_path / "clean")
    earlier, clean = files_in(tmp_path / "earlier"), files_in(tmp_path / "clean")
    arguments = [source, tmp_path / "earlier", tmp_path / "killed"]
    subprocess.run([sys.executable, "-c", DIE_AT_EVERY_STEP, *arguments], check=True)
    states = []
    for step in count():
        out = tmp_path / f"killed/{step}/out"
        if not out.parent.exists():
            break
        states.append([earlier, {}, clean].index(files_in(out)))
        convert(source, out)
        assert (files_in(out), os.listdir(out.parent)) == (clean, ["out"])
    assert states == sorted(states)
    assert set(states) == {0, 1, 2}
