"""The shortcuts that a million images need must give what the plain way gives."""

import shutil
import tracemalloc
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import gesturedata
from benchmarks import hagrid_like, timing
from gesturedata.errors import BadInput
from gesturedata.formats import pictures
from gesturedata.formats.spool import Spool
from gesturedata.media import fingerprint
from gesturedata.media.near_hashes import RADIUS
from gesturedata.stages import twins
from gesturedata.stages.duplicates import DuplicateFinder
from gesturedata.stages.looks import Looks
from gesturedata.stages.splitting.population import Population
from gesturedata.workspace import Row, open_workspace
from tests.footage import blobs, by_name, files_in, labelled_photos, listed, photo


def rows_in_rooms(random, count, rooms, noise):
    room = random.integers(rooms, size=count)
    flips = np.uint64(1) << random.integers(64, size=(count, 6), dtype=np.uint64)
    hashes = random.integers(0, 2**64, rooms, np.uint64)[room]
    hashes ^= np.bitwise_or.reduce(flips, axis=1) * (random.random(count) < 0.3)
    levels = random.integers(60, 190, (rooms, 256))[room]
    levels += random.integers(noise + 1, size=levels.shape) * random.integers(2, size=(count, 1))
    return hashes, [
        Row(str(n), "", None, "", 1, 1, phash=f"{hashes[n]:016x}", thumbnail=bytes(list(levels[n])))
        for n in range(count)
    ]


@given(
    st.integers(0, 2**32), st.sampled_from([0, 1, 30, 60, 600]), st.integers(1, 8), st.booleans()
)
def test_candidates_are_the_nearest_earlier_images(seed, count, rooms, use_units):
    random = np.random.default_rng(seed)
    hashes, rows = rows_in_rooms(random, count, 1 if count > 100 else rooms, noise=55)
    among = random.permutation(count)[: count - count // 10]
    units = random.integers(3, size=count) if use_units else np.arange(count)
    looks = Looks(rows, workers=1)
    found = looks.candidates(among, units if use_units else None)
    for position in random.permutation(len(among))[:25]:
        image, earlier = among[position], among[:position]
        near = np.bitwise_count(hashes[earlier] ^ hashes[image]) <= RADIUS
        allowed = earlier[near & (units[earlier] != units[image])]
        distances = np.sort(looks.between(np.full(len(allowed), image), allowed))
        given = np.array(found.get(image, []), int)
        assert set(given) <= set(allowed) and len(set(given)) == len(given)
        assert looks.between(np.full(len(given), image), given) == pytest.approx(
            distances[distances <= 0.1][:8], abs=1e-5
        )


@pytest.mark.parametrize("size", [(1, 1), (479, 700), (481, 480), (1001, 963), (1923, 1921)])
@pytest.mark.parametrize("options", [{}, {"progressive": True, "subsampling": 0}, {"keep_rgb": 1}])
def test_both_decoders_give_one_fingerprint(size, options, monkeypatch):
    contents = []
    for mode in ("RGB", "L"):
        Image.fromarray(blobs(0, size)).convert(mode).save(file := BytesIO(), "JPEG", **options)
        contents.append(file.getvalue())
    with pytest.raises(BadInput):
        fingerprint.examine(contents[0][:-20])
    quick = list(map(fingerprint.examine, contents))
    monkeypatch.setattr(fingerprint.simplejpeg, "decode_jpeg", lambda *_, **__: int("no"))
    assert quick == list(map(fingerprint.examine, contents))


def test_equal_files_are_each_looked_at_once(tmp_path, monkeypatch):
    first = photo(tmp_path / "a/0.jpg", blobs(0))
    for number in range(1, 200):
        shutil.copy(first, first.with_stem(str(number)))
    looked, holds = [], twins.holds
    monkeypatch.setattr(twins, "holds", lambda *file: looked.append(file) or holds(*file))
    gesturedata.ingest(tmp_path / "a", workers=1)
    before = {name: image.id for name, image in by_name().items()}
    assert len(set(before.values())) == 200

    (tmp_path / "link").symlink_to("a")
    assert gesturedata.ingest(tmp_path / "link", workers=1).photos_added == 0
    moved = (tmp_path / "a").rename(tmp_path / "b")
    shutil.copy(moved / "0.jpg", moved / "x.jpg")
    assert gesturedata.ingest(moved, workers=1).photos_added == 1
    assert {name: image.id for name, image in by_name().items()}.items() > before.items()
    assert len(looked) < 450


def test_a_linked_export_opens_only_the_files_that_it_must(tmp_path, monkeypatch):
    files = labelled_photos(tmp_path / "photos", 12)
    Image.open(files[0]).copy().save(files[0], "PNG")
    Image.open(files[1]).convert("CMYK").save(files[1])
    gesturedata.import_annotations(tmp_path / "photos")
    for changed in files[2:4]:  # The same picture, in a file that training would rewrite.
        changed.write_bytes(changed.read_bytes() + b"more")
        if changed == files[2]:
            gesturedata.import_annotations(tmp_path / "photos")
    opened, read = set(), pictures.read_header
    monkeypatch.setattr(pictures, "read_header", lambda file: opened.add(file) or read(file))
    linked = gesturedata.export(tmp_path / "linked", link=True)
    assert {file for file in opened if isinstance(file, str)} == set(map(str, files[1:4]))
    assert [file.stat().st_nlink for file in files] == [2, 1, 1, 1] + [2] * 8
    assert gesturedata.export(tmp_path / "copied").version == linked.version
    assert files_in(tmp_path / "linked/images") == files_in(tmp_path / "copied/images")


@given(st.lists(st.integers()), st.integers(1, 5))
def test_a_spool_gives_back_what_it_took(items, in_memory):
    spool = Spool(items, in_memory)
    assert len(spool) == len(items) and list(spool) == list(spool) == items


def test_a_set_like_hagrid(tmp_path, monkeypatch):
    monkeypatch.setattr(timing, "INPUTS", tmp_path)
    monkeypatch.setattr("gesturedata.workspace.catalog._PAGE", 20)
    report = gesturedata.import_annotations(hagrid_like.hagrid_like(1500), workers=1)
    assert (report.format, report.added, report.problems) == ("hagrid", 1500, [])
    here = gesturedata.dedupe(dry_run=True, workers=1)
    monkeypatch.setattr("gesturedata.stages.looks._WORTH_A_PROCESS", 0)
    assert gesturedata.dedupe(workers=2).duplicates == here.duplicates > 5
    threads = gesturedata.export(tmp_path / "threads", link=True, workers=2)
    monkeypatch.setattr("gesturedata.formats.writing._WORTH_PROCESSES", 0)
    processes = gesturedata.export(tmp_path / "processes", link=True, workers=2)
    assert processes.version == threads.version and processes.images == len(listed(status="kept"))

    # What is held for each image decides whether a million fit. A whole row takes 1,600 bytes.
    with open_workspace() as opened:
        for hold in (lambda: Population(opened, False, 1), lambda: DuplicateFinder(opened, 1)):
            tracemalloc.start()
            held = hold()
            size, _ = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            assert size / len(held) < 900
