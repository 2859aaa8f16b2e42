import os
import subprocess
import sys

# The real library crashes at shutdown only now and then. This one always does.
CRASHING_RATTLER = """
import atexit, os
atexit.register(os._exit, 139)

class VirtualPackage:
    detect = list

async def solve(*arguments, **options):
    return []

async def install(records, target_prefix, **options):
    os.mkdir(target_prefix)
"""


def test_a_finished_installation_is_no_failure_whatever_shutdown_brings(tmp_path):
    (tmp_path / "rattler.py").write_text(CRASHING_RATTLER)
    command = [sys.executable, "-m", "gesturedata.curation.conda", "channel", "spec", "prefix"]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    assert subprocess.run(command, **options).returncode == 0
    again = subprocess.run(command, capture_output=True, text=True, **options)
    assert again.returncode == 1 and "prefix" in again.stdout
