import json
import os
import re
import resource
import shutil
import struct
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import gesturedata
from gesturedata.media.images import read_rgb
from tests.footage import blobs, by_name, changing_video, files_in, label, listed, photo


def test_the_command_prints_the_names_and_lists_the_frames(tmp_path, cli, workspace):
    clip = changing_video(tmp_path / "videos/fist/anna_1.mp4", frames=3)
    summary = cli("ingest", "videos").stderr
    assert summary.splitlines()[1].split() == ["fist", "anna", "1", "0"]
    assert summary.splitlines()[-1].startswith("Next: gesturedata ")
    lines = [json.loads(line) for line in cli("list", "--json").stdout.splitlines()]
    assert [(line["frame"], round(line["time"] * 30)) for line in lines] == [(0, 0), (1, 1), (2, 2)]
    expected = {
        "source": str(clip),
        "width": 96,
        "height": 72,
        "group": "anna",
        "split": None,
        "status": "kept",
        "duplicate_of": None,
        "parent": None,
        "labelled": False,
        "boxes": [],
    }
    assert expected.items() <= lines[0].items()
    assert Path(lines[0]["path"]).is_relative_to(workspace)
    assert np.abs(read_rgb(lines[2]["path"]).astype(int) - blobs(1002)).mean() < 6


def test_the_same_video_is_ingested_once(tmp_path):
    clip = changing_video(tmp_path / "videos/fist/anna_1.mp4")
    shutil.copy(clip, clip.with_name("anna_2.mp4"))
    first = gesturedata.ingest([tmp_path / "videos", clip])
    assert (first.videos, first.frames_added) == (1, 12)
    assert first.repeated_videos == {str(clip.with_name("anna_2.mp4")): str(clip)}
    before = listed()
    again = gesturedata.ingest(clip.with_name("anna_2.mp4"))
    assert (again.frames_decoded, len(again.repeated_videos), listed()) == (0, 1, before)


def test_again_after_a_move_corrects_names_and_keeps_boxes(tmp_path, workspace):
    clip = changing_video(tmp_path / "videos/fist/anna_1.mp4")
    gesturedata.ingest(tmp_path / "videos", fps=10)
    label(listed()[1].path, "fist")
    gesturedata.import_annotations(workspace / "media/frames")
    (tmp_path / "videos/palm").mkdir()
    moved = clip.rename(tmp_path / "videos/palm/IMG_4821.mp4")

    assert gesturedata.ingest(tmp_path / "videos", keep_all=True).frames_added == 8
    assert {(i.source, i.gesture, i.person) for i in listed()} == {(str(moved), "palm", None)}
    assert sorted(image.frame for image in listed()) == list(range(12))
    assert [image.frame for image in listed() if image.boxes] == [3]


def test_again_with_other_names_corrects_them(tmp_path):
    changing_video(tmp_path / "clips/salute_anna.mp4")
    photo(tmp_path / "clips/salute_ben.jpg", blobs(0))
    gesturedata.ingest(tmp_path / "clips")
    assert gesturedata.ingest(tmp_path / "clips", pattern="{gesture}_{person}").frames_decoded == 0
    assert {(i.gesture, i.person) for i in listed()} == {("salute", "anna"), ("salute", "ben")}
    assert [info.name for info in gesturedata.classes()] == ["salute"]


def test_a_guess_never_replaces_a_name_that_the_user_gave(tmp_path):
    changing_video(tmp_path / "videos/salute/balcony_1.mp4")
    photo(tmp_path / "videos/salute/balcony_2.jpg", blobs(0))
    gesturedata.ingest(tmp_path / "videos", person="anna")
    gesturedata.ingest(tmp_path / "videos")
    gesturedata.ingest(tmp_path / "videos", pattern="{person}-matches-nothing")
    gesturedata.ingest((tmp_path / "videos").rename(tmp_path / "clips"))
    assert {(image.gesture, image.person) for image in listed()} == {("salute", "anna")}
    (tmp_path / "clips/salute").rename(tmp_path / "clips/wave")
    gesturedata.ingest(tmp_path / "clips")
    assert {(image.gesture, image.person) for image in listed()} == {("wave", "anna")}


def test_exports_and_linked_folders_add_nothing(tmp_path):
    photo(tmp_path / "photos/a.jpg", blobs(0))
    gesturedata.ingest(tmp_path)
    gesturedata.export(tmp_path / "to-label", unlabelled=True)
    (tmp_path / "link").symlink_to("photos")
    assert gesturedata.ingest([tmp_path, tmp_path / "link"]).photos_added == 0
    assert gesturedata.reject(list((tmp_path / "to-label").glob("*.jpg"))).changed == 1


def test_deleted_frame_files_are_made_again(tmp_path, workspace):
    clip = changing_video(tmp_path / "a.mp4")
    gesturedata.ingest(clip, keep_all=True)
    before = files_in(workspace / "media")
    for image in listed()[3:6]:
        os.remove(image.path)
    assert gesturedata.ingest(clip, fps=1).frames_added == 0
    assert files_in(workspace / "media") == before


def test_max_side_scales_frames_down_but_never_up(tmp_path):
    gesturedata.ingest(changing_video(tmp_path / "a.mp4", frames=1), max_side=48)
    gesturedata.ingest(changing_video(tmp_path / "b.mp4", seed=1, frames=1), max_side=500)
    assert [read_rgb(image.path).shape for image in listed()] == [(36, 48, 3), (72, 96, 3)]
    assert [image.width for image in listed()] == [48, 96]


def test_one_worker_or_four_give_the_same_bytes(tmp_path):
    for number in range(3):
        changing_video(tmp_path / f"videos/{number}.mp4", seed=number)
    for workers in (1, 4):
        gesturedata.ingest(tmp_path / "videos", workspace=tmp_path / str(workers), workers=workers)
    assert files_in(tmp_path / "1/media") == files_in(tmp_path / "4/media")


def test_photos_are_referenced_unless_copied(tmp_path, workspace):
    source = photo(tmp_path / "photos/fist/anna_1.jpg", blobs(0))
    gesturedata.ingest(tmp_path / "photos")
    (image,) = listed()
    assert (image.path, image.frame, image.time, image.person) == (str(source), None, None, "anna")
    assert gesturedata.ingest(tmp_path / "photos", copy=True).photos_added == 0
    content = source.read_bytes()
    source.unlink()
    (copied,) = listed()
    assert copied.id == image.id and Path(copied.path).is_relative_to(workspace)
    assert Path(copied.path).read_bytes() == content


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "L"),
        ("a.JPG", "CMYK"),
        ("a.png", "RGBA"),
        ("a.png", "LA"),
        ("a.png", "P"),
        ("a.png", "I;16"),
        ("a.tif", "I;16"),
        ("a.webp", "RGB"),
        ("a.bmp", "RGB"),
        ("a.heic", "RGB"),
    ],
)
def test_every_kind_of_image_is_read_as_rgb(tmp_path, name, mode):
    pillow_heif.register_heif_opener()
    picture = Image.fromarray(blobs(3))
    expected = np.asarray(picture.convert("L").convert("RGB") if mode[0] in "LI" else picture)
    if mode == "I;16":
        picture = Image.fromarray(expected[..., 0].astype(np.uint16) * 257)
    (picture.quantize() if mode == "P" else picture.convert(mode)).save(tmp_path / name, quality=95)
    photo(tmp_path / "clean.png", expected)
    assert not gesturedata.ingest([tmp_path / name, tmp_path / "clean.png"]).problems
    odd, clean = listed()
    assert np.abs(read_rgb(odd.path).astype(int) - expected).mean() < 10
    assert (int(odd.phash, 16) ^ int(clean.phash, 16)).bit_count() <= 4


def test_bad_photos_are_listed_and_the_rest_go_in(tmp_path, cli):
    good = photo(tmp_path / "photos/good.jpg", blobs(0, (640, 480)))
    good.with_name("half.jpg").write_bytes(good.read_bytes()[:9000])
    good.with_name("empty.png").touch()
    good.with_name("._good.jpg").write_bytes(b"macOS keeps its own notes here")
    good.with_name("dead.jpg").symlink_to("nowhere.jpg")
    os.mkfifo(good.with_name("pipe.jpg"))
    shutil.copy(good, os.fsencode(good.parent) + b"/caf\xe9.jpg")
    errors = cli("ingest", "photos", "--json", status=1).stderr
    assert errors.count("Problem:") == 5
    for cause in ("half.jpg: damaged", "empty.png: empty", "pipe.jpg: not a regular", "UTF-8"):
        assert cause in errors
    assert list(by_name()) == ["good.jpg"]


def test_a_workspace_inside_the_folder_is_not_ingested(tmp_path):
    changing_video(tmp_path / "a.mp4")
    gesturedata.ingest(tmp_path)
    assert (gesturedata.ingest(tmp_path).photos, len(listed())) == (0, 12)


def test_a_folder_with_nothing_to_take_is_a_problem(tmp_path, cli):
    (tmp_path / "notes").mkdir()
    assert "no videos or photos" in cli("ingest", "notes", status=1).stderr


@pytest.mark.parametrize("option", [["--fps", "0"], ["--fps", "nan"], ["--max-side", "0"]])
def test_senseless_options_are_wrong_usage(cli, workspace, option):
    cli("ingest", ".", *option, status=2)
    assert not workspace.exists()


def test_the_sign_clips(real_data):
    report = gesturedata.ingest(real_data / "sign-clips")
    assert (report.videos, report.problems) == (14, [])
    assert [n.gesture for n in report.names] == sorted(
        p.stem for p in real_data.glob("sign-clips/*")
    )
    # The hands move most of the time, so far more must stay than the ninth that pHash keeps.
    assert 0.25 < report.frames_added / report.frames_decoded < 0.6


def test_input_past_a_limit_is_refused_within_little_memory_and_time(tmp_path, cli):
    folder = changing_video(tmp_path / "in/good.mp4").parent
    wide = bytearray(changing_video(folder / "wide.mkv", seed=1, codec="libvpx").read_bytes())
    for key_frame in re.finditer(b"\x9d\x01\x2a", wide):
        struct.pack_into("<HH", wide, key_frame.end(), 16000, 16000)
    (folder / "wide.mkv").write_bytes(wide)
    huge = bytearray(photo(folder / "huge.jpg", blobs(0)).read_bytes())
    struct.pack_into(">HH", huge, huge.index(b"\xff\xc0") + 5, 60000, 60000)
    (folder / "huge.jpg").write_bytes(huge)
    with (folder / "heavy.tif").open("wb") as sparse:
        sparse.truncate(3 << 30)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    errors = cli("ingest", "in", "--workers", 1, status=1, preexec_fn=cap, env=one_thread).stderr
    assert re.search("wide.mkv: .*64 megapixels", errors)
    assert re.search("huge.jpg: .*250 megapixels", errors)
    assert re.search("heavy.tif: .*1,000 MB", errors)
    assert len(listed()) == 12
