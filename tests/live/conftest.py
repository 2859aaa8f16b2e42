import json
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gesturedata.media.images import encode_jpeg
from gesturedata.runtime.live import actions, session
from tests.footage import video
from tests.live.squares import swipe


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A loaded machine must not look like a slow command or a stalled camera."""
    monkeypatch.setattr(actions, "PATIENCE", 60)
    monkeypatch.setattr(session, "STALL_SECONDS", 60)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(scope="session")
def swipe_video(tmp_path_factory):
    return video(tmp_path_factory.mktemp("live") / "swipe.mp4", swipe())


@pytest.fixture
def serve():
    """Start a server on loopback, whose function answers each request. Gives its host and port."""
    servers, closing = [], threading.Event()

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.closing = closing
                with suppress(ConnectionError):
                    answer(self)

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.02]).start()
        return f"127.0.0.1:{servers[-1].server_port}"

    yield start
    closing.set()
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def stream(serve):
    """Serve pictures as a network camera does, until `until` is set. Then hang up, or stall."""

    def start(picture, until=None, stalls=False):
        jpeg = encode_jpeg(picture)
        part = b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)

        def answer(request):
            request.send_response(200)
            request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=cut")
            request.end_headers()
            while not request.closing.wait(1 / 30) and not (until and until.is_set()):
                request.wfile.write(part + jpeg + b"\r\n")
            if stalls:
                request.closing.wait()

        return serve(answer)

    return start


@pytest.fixture
def running():
    """Start the real command, with the squares' detector, in a child process."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "tests.live.squares", "live", "squares", *arguments]
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            root = Path(__file__).parents[2]
            child = subprocess.Popen(command, cwd=root, text=True, process_group=0, **pipes)
            stack.enter_context(child)
            stack.callback(child.kill)
            return child

        yield start


@pytest.fixture
def bindings_file(tmp_path):
    def write(*bindings):
        path = tmp_path / "bindings.json"
        path.write_text(json.dumps({"bindings": bindings}, default=str))
        return path

    return write
