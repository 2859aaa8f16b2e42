"""The command in a process of its own: its streams, signals and exit status."""

import json
import os
import signal
import sys

import msgspec
import onnx
import pytest

from gesturedata.files import digest_of
from gesturedata.runtime.detector import Size
from gesturedata.runtime.model_folder import Letterboxing, Record
from tests.footage import video
from tests.live.squares import square


def test_stdout_holds_only_events_and_commands_leave_stdin_alone(
    running, swipe_video, bindings_file
):
    nosy = "import sys; print('it read', repr(sys.stdin.read()))"
    path = bindings_file({"gesture": "volume", "run": [sys.executable, "-SEc", nosy]})
    child = running("--source", swipe_video, "--every-frame", "--bindings", path)
    out, said = child.communicate("typed")
    events = [json.loads(line) for line in out.splitlines()]
    assert events[0] == {
        **{"event": "start", "gesture": "volume", "hand": 1, "time": 0.4, "frame": 12, "held": 0},
        **{"score": 0.9, "x": 0.25, "y": 0.5, "dx": 0, "dy": 0, "moved_x": 0, "moved_y": 0},
    }
    assert {event["event"] for event in events} == {"start", "hold", "move", "end"}
    assert child.returncode == 0 and "it read ''" in said and "Ran 1 command." in said


@pytest.fixture
def on_end(bindings_file, tmp_path):
    path = bindings_file({"gesture": "volume", "when": "end", "run": ["touch", tmp_path / "ended"]})
    return "--timeout", "60", "--bindings", path


@pytest.mark.parametrize(
    ("number", "is_stream", "status"),
    [(signal.SIGINT, True, 0), (signal.SIGINT, False, 130), (signal.SIGTERM, True, -15)],
)
def test_a_signal_ends_each_gesture(number, is_stream, status, running, stream, on_end, tmp_path):
    if is_stream:
        source = f"http://me:secret@{stream(square('volume'))}"
    else:
        source = video(tmp_path / "long.mkv", [square("volume")] * 3, times=[0, 0.3, 600])
    # As from a terminal, even if the tests run in the background, where Ctrl-C is ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    child = running(source, *on_end)
    signal.signal(signal.SIGINT, earlier)
    assert json.loads(child.stdout.readline())["event"] == "start"
    os.killpg(child.pid, number)
    last, said = child.stdout.read().splitlines()[-1], child.stderr.read()
    assert json.loads(last)["event"] == "end" and child.wait() == status, said
    assert "Traceback" not in said and "secret" not in said
    assert (tmp_path / "ended").exists()


def test_a_closed_pipe_ends_it_quietly(running, stream, on_end, tmp_path):
    child = running(f"http://{stream(square('volume'))}", *on_end)
    child.stdout.readline()
    child.stdout.close()
    said = child.stderr.read()
    assert child.wait() == 0 and "Error" not in said, said
    assert (tmp_path / "ended").exists()


# It finds `palm` in the middle of any picture of 32 x 32, with a score of 0.75.
NETWORK = """<ir_version: 8, opset_import: ["" : 17]>
stubborn (uint8[1, height, width, 3] pixels) => (float[1, 5, 1] predictions) {
    predictions = Constant <value = float[1, 5, 1] {16, 16, 8, 8, 0.75}> ()
}"""


@pytest.mark.parametrize(("sure_score", "starts"), [(0.7, 1), (0.9, 0)])
def test_a_deployed_folder_runs_without_torch_at_its_own_confidence(
    sure_score, starts, cli, swipe_video, tmp_path
):
    network = onnx.parser.parse_model(NETWORK).SerializeToString()
    record = Record(
        **{"model": "rf", "classes": ("palm",), "threshold": 0.3, "sure_score": sure_score},
        **{"engine": "onnxruntime", "precision": "float32", "dataset_version": "", "libraries": {}},
        class_count=1,
        preprocessing=Letterboxing(imgsz=32),
        size=Size(parameters=0, megabytes=0, gflops=0, imgsz=32),
        files={"model.onnx": digest_of(network)},
    )
    (tmp_path / "model.onnx").write_bytes(network)
    (tmp_path / "model.json").write_bytes(msgspec.json.encode(record))
    listing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = cli("live", tmp_path, swipe_video, "--every-frame", env=listing_imports)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "onnxruntime" in imported and not imported & {"torch", "ultralytics", "fiftyone"}
    assert result.stdout.count('"event":"start","gesture":"palm"') == starts
    assert ("too unsure to start: palm 0.75" in result.stderr) == (not starts)
