"""In a clean process, training opens no connection and leaves ultralytics' settings alone."""

import json
import os
import subprocess
import sys

import pytest

# Every attempt is refused and noted. Ultralytics goes quiet under pytest, so this is a child.
CHILD = """
import json, socket, sys

attempts = []

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        attempts.append([event, repr(arguments)])
        raise OSError("no network in this test")

sys.addaudithook(refuse)
if sys.argv[2] == "after":
    look_up, socket.getaddrinfo = socket.getaddrinfo, lambda *_: []  # so it thinks it is online
    import ultralytics
    socket.getaddrinfo = look_up
    assert ultralytics.utils.ONLINE

import gesturedata, threading
gesturedata.train("yolov8n", data=sys.argv[1], imgsz=64, epochs=1, weights="none", workers=1)
for thread in threading.enumerate():
    if thread is not threading.current_thread():
        thread.join(1)
print(json.dumps(attempts))
"""


@pytest.mark.parametrize("order", ["alone", "after"], ids=["alone", "after importing ultralytics"])
def test_training_is_silent(tmp_path, data, order):
    settings = tmp_path / ".config/Ultralytics/settings.json"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"settings_version": "0.0.1", "sync": true}')
    environment = {"HOME": tmp_path, "PATH": os.defpath, "ULTRALYTICS_API_KEY": "not-a-key"}
    command = [sys.executable, "-c", CHILD, data, order]
    (tmp_path / "mlflow.py").write_text("raise SystemExit('a tracker was imported')")
    child = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    *before, attempts = child.stdout.splitlines()
    assert json.loads(attempts) == []
    assert read_finished(tmp_path)
    if order == "alone":
        assert before == []
        assert settings.read_text() == '{"settings_version": "0.0.1", "sync": true}'
        assert list(settings.parent.iterdir()) == [settings]


def read_finished(home):
    return json.loads((home / "gesture-workspace/runs/yolov8n-1/run.json").read_text())["finished"]
