"""Getting the hand detector, and running it."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gesturedata import Box
from gesturedata.errors import GestureDataError
from gesturedata.runtime import hand_model as getting
from gesturedata.runtime.hands import find_hands, hand_network, merged, network_input, overlaps
from gesturedata.runtime.sessions import open_session
from tests.labelling.staging import scene, still


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """The file that stands in for the makers' repository. The cache starts empty."""
    monkeypatch.delenv("GESTUREDATA_HAND_MODEL")
    monkeypatch.setattr(getting, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(getting, "URL", (tmp_path / "upstream.onnx").as_uri())
    return tmp_path / "upstream.onnx"


def test_it_is_downloaded_once_and_announced(upstream, hand_model, capsys):
    upstream.write_bytes(hand_model.read_bytes())
    cached = getting.find_hand_model()
    assert cached.read_bytes() == hand_model.read_bytes()
    assert "Downloading the hand detector" in capsys.readouterr().err
    upstream.unlink()
    assert getting.find_hand_model() == cached and not capsys.readouterr().err


def test_a_damaged_download_in_the_cache_is_fetched_again(upstream, hand_model):
    upstream.write_bytes(hand_model.read_bytes())
    getting.find_hand_model().write_bytes(b"half")
    assert getting.find_hand_model().read_bytes() == hand_model.read_bytes()


@pytest.mark.parametrize("arrives", ["nothing", "a page", "one wrong bit"])
def test_a_failed_download_names_the_way_out_and_caches_nothing(
    upstream, hand_model, tmp_path, arrives
):
    content = bytearray(hand_model.read_bytes())
    content[5000] ^= 1
    if arrives != "nothing":
        upstream.write_bytes(b"<html>Sign in</html>" if arrives == "a page" else content)
    with pytest.raises(GestureDataError, match="--hand-model or GESTUREDATA_HAND_MODEL"):
        getting.find_hand_model()
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_named_file_outranks_the_variable_and_is_checked(upstream, hand_model, monkeypatch):
    monkeypatch.setenv("GESTUREDATA_HAND_MODEL", str(upstream))
    assert getting.find_hand_model(hand_model) == hand_model
    with pytest.raises(GestureDataError, match="is not a file"):
        getting.find_hand_model()
    upstream.write_bytes(b"another model")
    with pytest.raises(GestureDataError, match="is not the hand detector"):
        getting.find_hand_model()


def test_the_cut_graph_agrees_with_the_file_and_takes_batches(hand_model):
    pictures = [still("palm", scene(number, hand_width=0.16)).pixels for number in (1, 2)]
    found = find_hands(hand_network(getting.raw_network(hand_model), 1), pictures, 0.7, 4)
    whole = open_session(hand_model.read_bytes(), 1)
    for picture, hands in zip(pictures, found, strict=True):
        corners, scores = whole.run(["boxes", "scores"], {"input": network_input([picture])})
        assert hands[0, 4] == pytest.approx(scores[0], abs=1e-4)
        assert overlaps(hands, corners)[0, 0] > 0.8


def test_the_runtime_is_loaded_with_its_telemetry_off():
    check = (
        "import os, sys\n"
        "def watch(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        print(os.environ.get('ORT_DISABLE_TELEMETRY'))\n"
        "sys.addaudithook(watch)\n"
        "import gesturedata.runtime.sessions"
    )
    env = {**os.environ, "ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", check], env=env).split() == [b"1"]


SPANS = st.lists(st.integers(0, 20), min_size=2, max_size=2, unique=True).map(sorted)
CORNERS = st.builds(lambda x, y: (x[0] / 20, y[0] / 20, x[1] / 20, y[1] / 20), SPANS, SPANS)


@given(CORNERS, CORNERS)
def test_overlaps_are_those_of_boxes(first, second):
    found = overlaps(np.float32([first]), np.float32([second]))[0, 0]
    assert found == pytest.approx(Box("", first).overlap(Box("", second)), abs=1e-5)


@given(st.lists(st.tuples(CORNERS, st.floats(0.01, 1)), max_size=12), st.integers(1, 4))
def test_merged_hands_are_few_ordered_and_led_by_the_best(anchors, most):
    corners = np.float32([corners for corners, _ in anchors]).reshape(-1, 4)
    scores = np.float32([score for _, score in anchors])
    hands = merged(corners, scores, 0.3, most)
    assert len(hands) <= most and list(hands[:, 4]) == sorted(hands[:, 4], reverse=True)
    assert hands[:, 4].max(initial=0) == scores[scores >= 0.3].max(initial=0)
    assert (hands[:, :2] < hands[:, 2:4]).all()


def test_an_anchor_outside_the_picture_is_no_hand():
    corners = np.float32([[1.1, 0.2, 1.3, 0.4], [0.2, 0.2, 0.4, 0.4]])
    assert merged(corners, np.float32([0.9, 0.5]), 0.1, 4).tolist() == [
        pytest.approx([0.2, 0.2, 0.4, 0.4, 0.5])
    ]
