import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

import gesturedata
from gesturedata import Box, GestureDataError, UsageError
from gesturedata.media.images import read_rgb
from gesturedata.media.video import open_video
from gesturedata.runtime.detector import one_for_each_hand
from gesturedata.runtime.drawing import drawn, save_shots
from gesturedata.runtime.shots import Shot
from gesturedata.runtime.yolo import YoloDetector
from gesturedata.synthetic import write_video
from gesturetrain.checkpoints import load_model, save
from gesturetrain.model import Detector
from gesturetrain.runs import WEIGHTS_NAME, read_run, write_run
from tests.evaluation.blocks import BlockDetector, block_picture

# Notes each use of the network, and stops it.
WATCHED_MAIN = """
import sys
def watch(event, arguments):
    if event.startswith(("socket.connect", "socket.send", "socket.getaddr", "socket.gethostby")):
        print("NETWORK", event, arguments, file=sys.stderr)
        raise OSError("no network")
sys.addaudithook(watch)
from gesturedata.cli import main
main()
"""


@pytest.fixture(scope="module")
def detector(run):
    return gesturedata.load_detector(run, device="cpu", workers=1)


@pytest.fixture(scope="module")
def palm(hands):
    return sorted(hands.glob("images/train/palm*"))[0]


def save_block(path, label="fist"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(block_picture([(label, 0.9)])).save(path, "PNG")


@given(st.integers(40, 700), st.integers(40, 700), st.sampled_from([128, 224]))
def test_a_box_comes_back_where_it_is_in_the_picture(width, height, imgsz):
    def find_white(batch):
        assert batch.shape[1] % 32 == batch.shape[2] % 32 == 0 and max(batch.shape) == imgsz
        rows, columns = np.nonzero(batch[0, ..., 0] > 127)
        start, end = (
            np.array([columns.min(), rows.min()]),
            np.array([columns.max(), rows.max()]) + 1,
        )
        return np.array([[*(start + end) / 2, *(end - start), 0.9]], np.float32)[..., None]

    picture = np.zeros((height, width, 3), np.uint8)
    picture[height // 2 :, width // 4 : width // 2] = 255
    [[box]] = gesturedata.detect(YoloDetector(find_white, ("a",), imgsz, 0.5), [picture])
    pixel = max(width, height) / imgsz / min(width, height)
    assert box.xyxy == pytest.approx((0.25, 0.5, 0.5, 1), abs=pixel + 1 / min(width, height))


def test_boxes_in_the_padding_or_not_numbers_are_dropped():
    output = np.array([[32, 2, 20, 4, 0.9], [np.nan, 9, 9, 9, 0.8], [9, 9, 9, 9, np.nan]], "f4").T
    detector = YoloDetector(lambda batch: output[None], ("a",), 64, 0.5)
    assert gesturedata.detect(detector, [np.zeros((40, 64, 3), np.uint8)]) == [()]


def test_a_hand_gets_one_box():
    fist = Box("fist", (0.1, 0.1, 0.4, 0.5), "model", 0.9)
    also_palm = Box("palm", (0.1, 0.05, 0.42, 0.5), "model", 0.8)
    beside = Box("palm", (0.35, 0.1, 0.7, 0.5), "model", 0.7)
    assert one_for_each_hand((fist, also_palm, beside)) == (fist, beside)


def test_boxes_are_those_of_ultralytics_on_the_same_weights(run, detector, palm):
    from ultralytics import YOLO

    model = YOLO("yolov8n.yaml")
    model.model = load_model(run)
    theirs = model.predict(read_rgb(str(palm))[..., ::-1], imgsz=64, conf=0.05, verbose=False)[0]
    ours = gesturedata.predict(detector, palm, threshold=0.05).predictions[0].boxes[0]
    assert ours.label == detector.classes[int(theirs.boxes.cls[0])] == "palm"
    assert ours.score == pytest.approx(float(theirs.boxes.conf[0]), abs=1e-4)
    assert ours.xyxy == pytest.approx(theirs.boxes.xyxyn[0].tolist(), abs=1e-4)


def test_a_picture_gives_the_same_boxes_in_any_company_and_any_orientation(
    detector, palm, tmp_path
):
    upright = read_rgb(str(palm))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / "a-turned.png", exif=exif)
    Image.fromarray(np.rot90(upright)).save(tmp_path / "b-tall.png")
    Image.new("L", (1, 900)).save(tmp_path / "c-sliver.png")
    [[alone, *_]] = gesturedata.detect(detector, [upright])
    report = gesturedata.predict(detector, [tmp_path, palm])
    assert len(report.predictions) == 4
    for prediction in report.predictions[0], report.predictions[3]:
        assert prediction.boxes[0].xyxy == pytest.approx(alone.xyxy, abs=1e-4)


def test_the_heat_lies_on_the_hand(detector, palm):
    picture = np.pad(read_rgb(str(palm)), ((0, 0), (0, 40), (0, 0)), "edge")
    box = gesturedata.detect(detector, [picture], 0.01)[0][0]
    heat = detector.heat_map(picture, box)
    left, top, right, bottom = np.multiply(box.xyxy, heat.shape[::-1] * 2).round().astype(int)
    assert (heat.min() >= 0, heat.max()) == (True, 1)
    assert heat[top:bottom, left:right].mean() > 1.3 * heat.mean()


@pytest.mark.parametrize("design", ["acbot", "cbam", "rf"])
def test_every_design_gives_boxes_and_a_heat_map(design, run, palm, tmp_path):
    record = read_run(run)
    write_run(tmp_path, replace(record, request=replace(record.request, model=design)))
    save(tmp_path / WEIGHTS_NAME, Detector(design, record.classes).state_dict())
    untrained, picture = gesturedata.load_detector(tmp_path, workers=1), read_rgb(str(palm))
    heat = untrained.heat_map(picture, untrained.guess([picture], 0)[0][0])
    assert (heat.shape, heat.max()) == ((48, 64), 1)


def test_the_command_goes_past_bad_files_and_stays_off_the_network(run, palm, tmp_path):
    media, home = tmp_path / "media", tmp_path / "home"
    media.mkdir()
    home.mkdir()
    shutil.copy(palm, media / "b.jpg")
    write_video(media / "d.mp4", [read_rgb(str(palm))] * 3, 10)
    (media / "a.jpg").write_bytes(palm.read_bytes()[:700])
    (media / "c.mp4").write_text("no video")
    (media / "notes.txt").write_text("not looked at")
    arguments = [
        "predict",
        run / WEIGHTS_NAME,
        media,
        tmp_path / "absent.png",
        "--json",
        "--out",
        "o",
    ]
    result = subprocess.run(
        [sys.executable, "-c", WATCHED_MAIN, *arguments, "--workers", "1"],
        env={"HOME": str(home), "PATH": os.environ["PATH"]},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1, result.stderr
    assert "NETWORK" not in result.stderr and "Traceback" not in result.stderr
    assert not list(home.glob(".config/Ultralytics"))
    problems = [line for line in result.stderr.splitlines() if line.startswith("Problem")]
    assert len(problems) == 3
    assert all(
        name in line for name, line in zip(["a.jpg", "c.mp4", "absent"], problems, strict=True)
    )
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["source"], line["frame"], line["time"]) for line in lines] == [
        (str(media / "b.jpg"), None, None),
        *((str(media / "d.mp4"), frame, frame / 10) for frame in range(3)),
    ]
    for line in lines:
        box = line["boxes"][0]
        assert list(box) == ["label", "xyxy", "origin", "score"]
        assert (box["label"], box["origin"]) == ("palm", "model")
        assert box["score"] >= read_run(run).validation.threshold
    assert sorted(path.name for path in (tmp_path / "o").glob("[!.]*")) == ["b.jpg", "d.mp4"]


def test_a_video_that_is_cut_short_keeps_its_good_frames(detector, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (20, 48, 64, 3), np.uint8)
    write_video(path := tmp_path / "cut.mkv", noise, 10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    report = gesturedata.predict(detector, path, out=tmp_path / "drawn")
    assert 0 < len(report.predictions) < 20
    assert "cut short" in report.problems[0].cause
    assert (tmp_path / "drawn" / "cut.mp4").exists()


def test_drawn_copies_never_replace_each_other_or_a_source(tmp_path):
    photos = tmp_path / "photos"
    for name in "a/x.png", "a/x.jpg", "b/x.png":
        save_block(photos / name)
    for _ in range(2):
        report = gesturedata.predict(BlockDetector(), photos, out=photos / "drawn")
        assert len(report.predictions) == 3
    copies = {path.relative_to(report.out).as_posix() for path in report.out.rglob("*.jpg")}
    assert copies == {"a/x.jpg", "a/x-2.jpg", "b/x.jpg"}
    for source, out in (
        (photos, photos / "a"),
        (report.out, report.out),
        (photos, photos / "a/x.jpg"),
    ):
        with pytest.raises(UsageError, match="choose"):
            gesturedata.predict(BlockDetector(), source, out=out)


def test_a_picture_too_long_for_jpeg_is_predicted_and_does_not_stop_the_drawing(tmp_path):
    save_block(tmp_path / "in" / "b.png")
    Image.new("RGB", (70_000, 2)).save(tmp_path / "in" / "a.png")
    report = gesturedata.predict(BlockDetector(), tmp_path / "in", out=tmp_path / "out")
    assert (len(report.predictions), len(report.problems)) == (2, 1)
    assert (tmp_path / "out" / "b.jpg").exists()


@pytest.mark.parametrize("size", [(1, 1), (9, 400), (481, 641), (2000, 1500)])
def test_any_box_can_be_drawn_on_any_picture(size):
    picture = np.zeros((*size, 3), np.uint8)
    boxes = [Box("拳 " * 80, (0, 0, 1, 1), "model", 0.5), Box("b", (0.99, 0.99, 1, 1), "model", 1)]
    assert drawn(picture, boxes, ["b"])[-1, 0].any()
    assert not picture.any()


def test_a_drawn_video_keeps_uneven_times_and_an_odd_size(tmp_path):
    times = [0, 0.04, 0.3, 0.31]
    shots = [Shot("", np.zeros((49, 65, 3), np.uint8), n, time) for n, time in enumerate(times)]
    save_shots(tmp_path / "x.mp4", shots)
    with open_video(str(tmp_path / "x.mp4")) as video:
        assert [frame.time for frame in video.frames()] == times


def test_a_model_is_found_by_name_and_a_bad_one_is_explained(run, palm, workspace, tmp_path):
    copy = shutil.copytree(run, workspace / "runs" / "mine")
    assert gesturedata.predict("mine", str(palm), workers=1).predictions[0].boxes
    (copy / WEIGHTS_NAME).write_bytes(b"broken")
    for model, words in (
        ("mine", "damaged"),
        ("other", "has mine"),
        (tmp_path, "not a training run"),
    ):
        with pytest.raises(GestureDataError, match=words):
            gesturedata.predict(model, palm, workers=1)


def test_a_file_that_is_no_image_is_a_problem_with_ultralytics_loaded(detector, palm, tmp_path):
    (tmp_path / "bad.jpg").write_text("x")
    report = gesturedata.predict(detector, [tmp_path / "bad.jpg", palm])
    assert (len(report.predictions), len(report.problems)) == (1, 1)
