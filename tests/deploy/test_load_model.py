"""The Python API, on a folder of format 1 whose tiny network finds red and blue squares."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import gesturedata
from gesturedata import detect, load_detector, load_model
from gesturedata.errors import GestureDataError, UsageError

FORMAT_1 = Path(__file__).with_name("model_format_1")


@pytest.fixture
def tiny(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "tiny")


@pytest.fixture(scope="module", params=["onnxruntime", "openvino"])
def model(request):
    return load_model(FORMAT_1, engine=request.param, workers=2)


def red_square(rows=4, columns=8, row=1, column=2):
    picture = np.zeros((32 * rows, 32 * columns, 3), np.uint8)
    picture[32 * row : 32 * row + 32, 32 * column : 32 * column + 32, 0] = 255
    return picture


def edit(folder, encoding="utf-8", **changes):
    fields = json.loads((folder / "model.json").read_text()) | changes
    (folder / "model.json").write_text(json.dumps(fields, indent=1), encoding, newline="\r\n")


def test_a_folder_of_format_1_opens(model):
    assert (model.classes, model.threshold) == (("red", "blue"), 0.5)
    [box] = detect(model, red_square())
    assert (box.label, box.xyxy, box.origin) == ("red", (0.25, 0.25, 0.375, 0.5), "model")
    assert detect(model, [red_square(), 0 * red_square()]) == [(box,), ()]
    assert detect(model, []) == []


def test_opencvs_order_is_turned_round(model):
    as_opencv_reads_it = red_square()[..., ::-1]
    assert detect(model, as_opencv_reads_it, bgr=True) == detect(model, red_square())
    assert detect(model, as_opencv_reads_it)[0].label == "blue"


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(0, 7), st.booleans()), max_size=5))
def test_any_mix_of_shapes_from_any_thread(model, places):
    pictures, expected = [], []
    for rows, column, is_turned in places:
        picture, xyxy = red_square(rows, 8, 0, column), (column / 8, 0, (column + 1) / 8, 1 / rows)
        pictures.append(picture.swapaxes(0, 1) if is_turned else picture)
        expected.append([xyxy[index ^ is_turned] for index in range(4)])
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda picture: detect(model, picture), pictures))
    for found in alone, detect(model, pictures):
        np.testing.assert_allclose([box.xyxy for [box] in found], expected, atol=1e-5)


@pytest.mark.parametrize(
    "wrong, message",
    [
        (None, "OpenCV gives"),
        ("photo.jpg", "`predict` reads files"),
        ([Path("photo.jpg")], "`predict` reads files"),
        (Image.new("RGB", (8, 8)), "not a Image"),
        (red_square() / 255, "float64"),
        (red_square()[..., 0], r"\(128, 256\)"),
        (red_square().transpose(2, 0, 1), r"\(3, 128, 256\)"),
        (np.zeros((8, 8, 4), np.uint8), r"\(8, 8, 4\)"),
        (red_square()[:0], r"\(0, 256, 3\)"),
        (red_square()[None], r"list\(batch\)"),
    ],
    ids=range(10),
)
def test_what_is_no_picture_is_named(wrong, message):
    with pytest.raises(UsageError, match=message):
        detect(load_model(FORMAT_1), wrong)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_threshold_may_be_edited(tiny, encoding):
    dim = red_square() // 2
    assert detect(load_model(tiny), dim) == ()
    edit(tiny, encoding, threshold=0.25)
    assert len(detect(load_model(tiny), dim)) == 1


def _flip_a_bit(folder):
    content = bytearray((folder / "model.onnx").read_bytes())
    content[len(content) // 2] ^= 1
    (folder / "model.onnx").write_bytes(content)


@pytest.mark.parametrize(
    "harm, message",
    [
        (shutil.rmtree, "there is no"),
        (lambda f: (f / "model.onnx").unlink(), "incomplete: it has no model.onnx"),
        (lambda f: (f / "model.json").unlink(), "has no model.json"),
        (_flip_a_bit, "model.onnx is damaged"),
        (lambda f: (f / "model.json").write_text('{"made_by": "ges'), "model.json is damaged"),
        (lambda f: (f / "model.json").write_text("[" * 100_000), "model.json is damaged"),
        (lambda f: (f / "model.json").write_text("[]"), "not written by"),
        (lambda f: edit(f, format=2, classes=None), "newer gesturedata"),
        (lambda f: edit(f, threshold=50), "<= 1.0.*threshold"),
        (lambda f: edit(f, treshold=0.2), "treshold"),
        (lambda f: edit(f, preprocessing={"kind": "letterbox", "imgsz": 100}), "multiple of 32"),
        (lambda f: edit(f, classes=["red"]), "lists 1 class.* has 2"),
        (lambda f: edit(f, classes=["red", "blue", "green"]), "lists 3 class.* has 2"),
    ],
)
@pytest.mark.parametrize("load", [load_model, load_detector])
def test_a_harmed_folder_gets_a_clear_error(tiny, load, harm, message):
    harm(tiny)
    with pytest.raises(GestureDataError, match=message):
        load(tiny)


def test_wrong_arguments_are_named(run):
    with pytest.raises(UsageError, match="is a training run"):
        load_model(run)
    with pytest.raises(UsageError, match="is a file"):
        load_model(FORMAT_1 / "model.onnx")
    with pytest.raises(UsageError, match="onnxruntime, openvino"):
        load_model(FORMAT_1, engine="tensorrt")
    with pytest.raises(UsageError, match="runs on the CPU"):
        load_detector(FORMAT_1, device=0)


def test_label_takes_a_model_with_renamed_classes_for_another(tiny, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    Image.fromarray(red_square()).save(photos / "IMG_1.png")
    gesturedata.ingest(photos, workers=1)
    assert gesturedata.label(model=tiny, workers=1).boxes == {"red": 1}
    edit(tiny, classes=["fist", "blue"])
    assert gesturedata.label(model=tiny, replace=True, workers=1).boxes == {"fist": 1}
