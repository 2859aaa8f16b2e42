"""`--ray` on a real cluster, which must give exactly what one machine gives."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import msgspec
import psutil
import pytest

import gesturedata
from gesturedata.errors import GestureDataError, UsageError
from gesturedata.files import write_whole
from gesturedata.parallel import on_cluster, parallel_map
from gesturedata.workspace.store import MediaStore
from tests import ray_cluster
from tests.footage import blobs, changing_video, files_in, label, labelled_photos, listed, photo
from tests.labelling.staging import scene, still

HAND_MODEL = Path(os.environ["GESTUREDATA_HAND_MODEL"])


class Nodes:
    def __init__(self, child):
        self.address, raylet = child.stdout.readline().split()
        self.top, self.second = psutil.Process(child.pid), psutil.Process(int(raylet))

    def holding(self, path):
        """Wait for a worker to open the file."""
        for _ in range(2400):
            for process in self.top.children(recursive=True):
                with suppress(OSError):
                    if path in map(Path.readlink, Path(f"/proc/{process.pid}/fd").iterdir()):
                        return process
            time.sleep(0.1)
        raise AssertionError(f"no worker came to {path}")


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    for name, value in ray_cluster.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


@pytest.fixture
def nodes(monkeypatch):
    with tempfile.TemporaryDirectory() as logs:  # Short, as the paths of sockets must be.
        monkeypatch.setenv("RAY_TMPDIR", logs)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-P", ray_cluster.__file__], **pipes) as child:
            yield Nodes(child)


def stall(file):
    """Make whoever writes the file stop half-way, on a full pipe that lives as long as its end."""
    file.parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(pipe := file.with_name(f".{file.name}.partial"))
    end = open(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0)  # noqa: SIM115
    while end.write(bytes(4096)):
        pass
    return pipe, end


def kill_while_writing(nodes, files, work, *, and_a_node):
    stalls = list(map(stall, files))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        try:
            victims = [nodes.holding(pipe) for pipe, _ in stalls]
            if and_a_node:
                assert [v.parent() for v in victims].count(nodes.second) == 1
                victims = {nodes.second: 0, **dict.fromkeys(nodes.second.children() + victims)}
            for pipe, _ in stalls:
                pipe.unlink()
            for victim in victims:
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
        finally:
            for _, end in stalls:
                end.close()
        return running.result()


def contents(workspace):
    with closing(sqlite3.connect(workspace / "catalog.sqlite")) as catalog:
        lines = [line for line in catalog.iterdump() if "'home'" not in line]
    return lines, sorted(os.listdir(workspace)), files_in(workspace / "media")


def make_sources(folder):
    for seed in range(3):
        changing_video(folder / f"clips/fist/p{seed}_1.mp4", seed, frames=8)
    (folder / "clips/fist/p9_1.mp4").write_bytes(b"no video")
    photo(folder / "clips/palm/p0_2.jpg", still("palm", scene()).pixels)
    labelled_photos(folder / "photos", 70)[3].write_bytes(b"no photo")
    for number in range(4, 24):
        again = photo(folder / f"photos/again/{number}.jpg", blobs(number), quality=70)
        label(again, ("fist", "palm")[number % 2])


def test_a_cluster_gives_the_local_result_though_a_worker_and_a_node_die(
    nodes, tmp_path, cli, monkeypatch
):
    make_sources(tmp_path)
    local, shared = tmp_path / "local", tmp_path / "shared"
    here, there = {"workspace": local}, {"workspace": shared, "ray": nodes.address}

    def written_like(image):
        return shared / Path(image.path).relative_to(local)

    report = gesturedata.ingest(tmp_path / "clips", **here)
    assert report.frames_added == 24 and len(report.problems) == 1
    output = kill_while_writing(
        nodes,
        [written_like(listed(**here)[12])],
        lambda: cli("-w", shared, "ingest", "clips", "--ray", nodes.address, "--json", status=1),
        and_a_node=False,
    )
    assert json.loads(output.stdout) == msgspec.json.decode(msgspec.json.encode(report))

    with on_cluster(nodes.address, list):  # One connection for the rest, which saves seconds.
        with pytest.raises(FileExistsError):
            list(parallel_map(os.mkdir, [tmp_path], portable=True))
        refuses_unfit_nodes(nodes.address, tmp_path)
        for_there = {
            "import": gesturedata.import_annotations(tmp_path / "photos", copy=True, **there),
            "dedupe": gesturedata.dedupe(**there),
            "label": HAND_MODEL.exists() and gesturedata.label(**there).sure,
        }
    assert for_there == {
        "import": gesturedata.import_annotations(tmp_path / "photos", copy=True, **here),
        "dedupe": gesturedata.dedupe(**here),
        "label": HAND_MODEL.exists() and gesturedata.label(**here).sure,
    }
    assert for_there["dedupe"].duplicates >= 15 and for_there["label"] == HAND_MODEL.exists()

    report = gesturedata.augment(**here)
    copies = [written_like(image) for image in listed(**here) if image.parent]
    monkeypatch.setattr(MediaStore, "remove_copies_except", lambda *_: None)  # Spares the pipes.
    survived = kill_while_writing(
        nodes, [copies[10], copies[20]], lambda: gesturedata.augment(**there), and_a_node=True
    )
    assert survived.added == report.added > 40 and not survived.problems
    assert contents(shared) == contents(local)


def refuses_unfit_nodes(address, folder):
    """Each process has its own /proc/self, so paths through it stand for a local disk."""
    with chdir(folder):
        unshared = Path("/proc/self/cwd")
        with pytest.raises(
            GestureDataError, match=r"node on .* does not have /proc/self/cwd/clips"
        ):
            gesturedata.ingest(unshared / "clips", ray=address)
        refused = pytest.raises(GestureDataError, match="does not share the workspace")
        with refused, on_cluster(address, list, unshared):
            pass
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gesturedata.cluster._RELEASE", "99")
        with pytest.raises(GestureDataError, match=r"has gesturedata \S+, and this machine 99"):
            gesturedata.ingest(folder / "clips", ray=address)
    assert not listed()


def test_an_address_that_is_no_cluster(tmp_path):
    picture = photo(tmp_path / "a.jpg", blobs(0))
    for address in ("local", "ray://127.0.0.1:10001", "127.0.0.1", "127.0.0.1:99999", ""):
        with pytest.raises(UsageError, match="takes the HOST:PORT"):
            gesturedata.ingest(picture, ray=address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(GestureDataError, match=r"no Ray cluster answers at .* refused"):
            gesturedata.ingest(picture, ray=f"127.0.0.1:{deaf.getsockname()[1]}")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as dashboard:
        threading.Thread(target=dashboard.handle_request, daemon=True).start()
        with pytest.raises(GestureDataError, match="another kind of server"):
            gesturedata.ingest(picture, ray=f"127.0.0.1:{dashboard.server_port}")
    assert not listed()


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "gesturedata.cluster", raising=False)
    with pytest.raises(GestureDataError, match="pip install ray"):
        gesturedata.dedupe(ray="auto")


def test_workers_may_write_one_file_at_once(tmp_path):
    """As they do for equal photos, or when a node that was given up for dead is not."""
    content, file = os.urandom(1 << 16), tmp_path / "media/a.jpg"
    write_whole(file.with_name(".a.jpg.partial"), content * 2)
    list(parallel_map(partial(write_whole, file), [content] * 300, workers=4))
    assert files_in(tmp_path / "media") == {Path("a.jpg"): content}
