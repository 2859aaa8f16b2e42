import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

REAL_DATA = Path(__file__).parents[2] / "shared" / "data"
HAND_MODEL = REAL_DATA.with_name("models") / "hand_detector.onnx"

# Before anything imports ultralytics, which writes its settings at once. Children inherit both.
CACHE = tempfile.TemporaryDirectory()
os.environ["XDG_CACHE_HOME"] = CACHE.name
os.environ["GESTUREDATA_WEIGHTS_URL"] = f"file://{CACHE.name}/no-weights"
os.environ["GESTUREDATA_HAND_MODEL"] = str(HAND_MODEL)

# A shell ignores Ctrl-C in its background jobs, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# Hypothesis also draws on the literals of whatever modules happen to be loaded, which would make
# the seeded examples depend on the order of the tests. It has no setting for this.
providers._get_local_constants = lambda: providers._local_constants


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The demo's long test first, or it would run alone at the end; then the larger files."""
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.name != "test_demo.py", -sizes[item.path], item.path))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real datasets beside the checkout."""
    if not REAL_DATA.is_dir():
        pytest.skip("the real datasets are not in ../shared/data")
    return REAL_DATA


@pytest.fixture(scope="session")
def hand_model():
    """The hand detector's file, which is also the default one."""
    if not HAND_MODEL.is_file():
        pytest.skip("the hand detector is not in ../shared/models")
    return HAND_MODEL


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test's own workspace, which is also the default one."""
    monkeypatch.setenv("GESTUREDATA_WORKSPACE", str(tmp_path / "workspace"))
    return tmp_path / "workspace"


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a child process, checking its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "gesturedata", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    return run
