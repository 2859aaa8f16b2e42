"""Kills, Ctrl-C, full disks and second writers: a rerun must give what a clean run gives.

`GESTUREDATA_TEST_KILLS=200 pytest tests/test_interruptions.py -k kill` runs the long campaign.
"""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

import gesturedata
from gesturedata.formats.manifest import read_manifest
from gesturedata.workspace import open_workspace
from tests.footage import blobs, changing_video, files_in, label, labelled_photos, listed, photo

KILLS = int(os.environ.get("GESTUREDATA_TEST_KILLS", 10))
STEPS = ["ingest", "import", "dedupe", "augment", "export"]

# Start-up is left out of the child's time, so that the blow falls on the work. Commits come often,
# as they would in a long run.
CHILD = """
import sys, gesturedata.cli.commands, gesturedata.workspace.catalog as catalog
import gesturedata.stages.{preloaded}
catalog.COMMIT_SECONDS = 0.01
run = gesturedata.cli._run
gesturedata.cli._run = lambda: (print(flush=True), run())
gesturedata.cli.main()
"""
PRELOADED = {
    "ingest": "frames",
    "import": "frames",
    "dedupe": "duplicates",
    "augment": "transforms, gesturedata.stages.splitting.planner",
    "export": "export",
}


class Scenario:
    """Sources, and the workspace of a clean run as it stands before and after each step."""

    def __init__(self, folder):
        self.sources = folder / "sources"
        for seed in range(4):
            changing_video(self.sources / f"videos/fist/p{seed}_1.mp4", seed, frames=15)
        labelled_photos(self.sources / "photos", 50)
        for number in range(25):
            copy = photo(self.sources / f"photos/again/{number}.jpg", blobs(number), quality=70)
            label(copy, ("fist", "palm")[number % 2])
        self.before, self.after, self.seconds = {}, {}, {}
        self._work = folder / "clean"
        self._work.mkdir()
        for step in STEPS:
            self.before[step] = shutil.copytree(self._work, folder / f"before-{step}")
            child = self.start(step, self._work)
            start = time.monotonic()
            assert child.wait() == 0, child.communicate()
            self.seconds[step] = time.monotonic() - start
            child.communicate()
            self.after[step] = state_of(self._work)

    def arguments(self, step, work):
        more = {
            "ingest": [self.sources / "videos"],
            "import": [self.sources / "photos", "--copy"],
            "export": [work / "out"],
        }
        return ["-w", work / "workspace", step, *more.get(step, [])]

    def start(self, step, work, *wrapper):
        program = CHILD.format(preloaded=PRELOADED[step])
        command = [*wrapper, sys.executable, "-c", program, *self.arguments(step, work)]
        child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        child.stdout.readline()
        return child

    def rerun(self, step, work):
        workspace = work / "workspace"
        report = {
            "ingest": lambda: gesturedata.ingest(self.sources / "videos", workspace=workspace),
            "import": lambda: gesturedata.import_annotations(
                self.sources / "photos", workspace=workspace, copy=True
            ),
            "dedupe": lambda: gesturedata.dedupe(workspace=workspace),
            "augment": lambda: gesturedata.augment(workspace=workspace),
            "export": lambda: gesturedata.export(work / "out", workspace=workspace),
        }[step]()
        assert not report.problems

    def assert_recovers(self, step, work):
        workspace = work / "workspace"
        assert all(os.path.isfile(image.path) for image in listed(workspace=workspace))
        with closing(sqlite3.connect(workspace / "catalog.sqlite")) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        if read_manifest(work / "out"):  # What looks complete must be complete.
            assert files_in(work / "out") == self.after["export"]["export"]
        self.rerun(step, work)
        assert state_of(work) == self.after[step]


def state_of(work):
    workspace = work / "workspace"
    images = listed(workspace=workspace)
    return {
        "images": [replace(i, path=os.path.relpath(i.path, workspace)) for i in images],
        "classes": gesturedata.classes(workspace=workspace),
        "media": files_in(workspace / "media"),
        "export": files_in(work / "out"),
        "beside": sorted(os.listdir(work)),
    }


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    return Scenario(tmp_path_factory.mktemp("scenario"))


def interrupt(scenario, step, work, signal_number, seed):
    """Send the signal at a random moment of the work, trying earlier ones until it lands."""
    delay = random.Random(seed).random() * scenario.seconds[step]
    while True:
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(scenario.before[step], work)
        child = scenario.start(step, work)
        time.sleep(delay)
        child.send_signal(signal_number)
        errors = child.communicate(timeout=120)[1]
        if "Next:" not in errors:
            return child.returncode, errors
        delay *= 0.6


@pytest.mark.parametrize("number", range(KILLS))
def test_a_kill_at_any_moment(scenario, tmp_path, number):
    step = STEPS[number % len(STEPS)]
    assert interrupt(scenario, step, tmp_path / "w", signal.SIGKILL, number)[0] == -signal.SIGKILL
    scenario.assert_recovers(step, tmp_path / "w")


@pytest.mark.parametrize("number", range(max(KILLS // 4, len(STEPS))))
def test_ctrl_c_at_any_moment(scenario, tmp_path, number):
    step = STEPS[number % len(STEPS)]
    status, errors = interrupt(scenario, step, tmp_path / "w", signal.SIGINT, f"c{number}")
    assert status == 130 and "Traceback" not in errors, errors
    scenario.assert_recovers(step, tmp_path / "w")


def in_own_mounts(script, *arguments):
    """The start of a command that runs in a private mount namespace, within a shell script."""
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if (
        not shutil.which("unshare")
        or subprocess.run([*wrapper, "mount -t tmpfs x /mnt"]).returncode
    ):
        pytest.skip("this system lets no user mount a file system")
    return [*wrapper, script, "sh", *map(str, arguments)]


# The folder is swapped for a copy on a small disk, and afterwards holds what was left there.
ON_A_SMALL_DISK = """
work=$1 spare=$2; shift 2
cp -a "$work" "$work.saved" && mount -t tmpfs x "$work" && cp -a "$work.saved/." "$work" || exit 99
mount -o remount,size=$(( $(du -sk "$work" | cut -f1) + spare ))k "$work" || exit 99
"$@"; status=$?
cp -a "$work" "$work.left"; exit $status
"""


@pytest.mark.parametrize("number", range(max(KILLS // 4, len(STEPS))))
def test_a_full_disk(scenario, tmp_path, number):
    step, work = STEPS[number % len(STEPS)], tmp_path / "w"
    spare = random.Random(number).randrange(4, 16 if step == "dedupe" else 240)
    shutil.copytree(scenario.before[step], work)
    child = scenario.start(step, work, *in_own_mounts(ON_A_SMALL_DISK, work, spare))
    errors = child.communicate()[1]
    assert child.returncode == 1 and "Traceback" not in errors, errors
    assert "No space left" in errors or "full" in errors
    shutil.rmtree(work)
    scenario.assert_recovers(step, Path(f"{work}.left").rename(work))


@pytest.mark.parametrize("step", STEPS)
def test_two_writers_at_once(scenario, tmp_path, step):
    work = shutil.copytree(scenario.before[step], tmp_path / "w")
    with ThreadPoolExecutor(2) as pool:
        children = list(pool.map(lambda _: scenario.start(step, work), range(2)))
    errors = [child.communicate()[1] for child in children]
    assert [child.returncode for child in children] == [0, 0], errors
    assert state_of(work) == scenario.after[step]


def test_a_second_writer_waits_and_a_reader_does_not(scenario, tmp_path, cli):
    work = shutil.copytree(scenario.before["dedupe"], tmp_path / "w")
    with open_workspace(work / "workspace", write=True):
        child = scenario.start("dedupe", work)
        assert "Waiting for another" in child.stderr.readline()
        cli("-w", work / "workspace", "status")
    child.communicate()
    assert state_of(work) == scenario.after["dedupe"]


def test_read_only_sources(scenario, tmp_path):
    work, before = tmp_path / "w", files_in(scenario.sources)
    read_only = 'folder=$1; shift; mount --bind -o ro "$folder" "$folder" && exec "$@"'
    for step in STEPS:
        child = scenario.start(step, work, *in_own_mounts(read_only, scenario.sources))
        errors = child.communicate()[1]
        assert child.returncode == 0, errors
    assert state_of(work) == scenario.after["export"] and files_in(scenario.sources) == before


# Interrupts a pool that has forked its workers, but not yet started the thread that ends them.
STARTING_POOL = """
from concurrent.futures import process
from gesturedata.parallel import parallel_map
def interrupt(self):
    raise KeyboardInterrupt
process._ExecutorManagerThread.start = interrupt
list(parallel_map(abs, [1], workers=2, processes=True))
"""


def test_ctrl_c_while_workers_start_does_not_hang():
    result = subprocess.run([sys.executable, "-c", STARTING_POOL], capture_output=True, timeout=30)
    assert b"KeyboardInterrupt" in result.stderr
