"""In a clean process, a deployed model needs no torch, opens no connection and writes no file."""

import os
import shutil
import subprocess
import sys

import pytest

# Attempts are refused, and printed at once, as OpenVINO would report from another process.
PRELUDE = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "urllib.Request"):
        os.write(1, f"attempt: {event}".encode())
        raise OSError("no network in this test")

sys.addaudithook(refuse)
import gesturedata
"""
USING = """
folder, other, data = sys.argv[1:]
found = gesturedata.predict(folder, f"{data}/images/val").predictions
assert sum(len(prediction.boxes) for prediction in found) > 6
assert gesturedata.evaluate(folder, data=data).overall.map50.value > 0.5
assert len(gesturedata.compare([folder, other], data=data).rows) == 2

from gesturedata.synthetic import Scene, clip, write_video
os.mkdir("clips")
frames = clip([("palm", 1)], Scene(size=(128, 96), hand_width=0.4, centre=(0.5, 0.62)))
write_video("clips/palm.mp4", [frame.pixels for frame in frames], 30)
events = []
gesturedata.live(folder, "clips/palm.mp4", every_frame=True, on_event=events.append)
assert events
gesturedata.ingest("clips")
gesturedata.label(model=folder)
assert any(image.boxes for image in gesturedata.list_images())
assert not {"torch", "ultralytics", "onnx", "openvino"} & sys.modules.keys()
"""
OPENVINO = """
report = gesturedata.deploy(sys.argv[1], "model", openvino=True, max_loss=10, workers=1)
assert "OpenVINO" in gesturedata.load_model("model").hardware()
assert report.deployed.accuracy.map50 > 0.5
"""
WITHOUT_OPENVINO = """
sys.modules["openvino"] = None
try:
    gesturedata.deploy(sys.argv[1], "model", openvino=True)
except gesturedata.GestureDataError as error:
    assert "pip install openvino" in str(error) and "torch" not in sys.modules
assert not os.path.exists("model")
"""


@pytest.fixture
def child(tmp_path):
    def run(script, *arguments):
        (home := tmp_path / "home").mkdir()
        environment = {"HOME": home, "PATH": os.defpath, "XDG_CACHE_HOME": tmp_path / "cache"}
        command = [sys.executable, "-c", PRELUDE + script, *arguments]
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b""), done.stderr.decode()
        assert os.listdir(home) == []

    return run


def test_commands_take_a_deployed_folder_without_torch(child, folder, hands, tmp_path):
    child(USING, folder, shutil.copytree(folder, tmp_path / "other"), hands)
    assert sorted(os.listdir(folder)) == ["README.md", "model.json", "model.onnx"]


def test_openvino_is_silent(child, run):
    child(OPENVINO, run)


def test_a_missing_openvino_is_named_before_any_work(child, run):
    child(WITHOUT_OPENVINO, run)
