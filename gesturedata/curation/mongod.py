"""Finding a MongoDB server program, or installing one into the user's cache."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from gesturedata.downloads import cache_folder
from gesturedata.errors import GestureDataError
from gesturedata.progress import say

OLDEST_VERSION = 6
_VERSION = "8.0"
_CHANNEL_SETTING = "GESTUREDATA_CONDA_CHANNEL"
_ALTERNATIVES = (
    f"put `mongod` {OLDEST_VERSION}.0 or later on PATH, or set FIFTYONE_DATABASE_URI to a running"
    " MongoDB"
)


def find_mongod() -> str:
    """The one that came with FiftyOne, else the one on PATH, else our own."""
    spec = find_spec("fiftyone")
    bundled = [f"{folder}/db/bin" for folder in (spec and spec.submodule_search_locations) or ()]
    for path in (os.pathsep.join(bundled), None):
        if (program := shutil.which("mongod", path=path)) and _is_usable(program):
            return program
    return _cached_mongod()


def _is_usable(program: str) -> bool:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    except OSError:
        return False
    found = re.search(r"db version v(\d+)", said)
    return bool(found and int(found[1]) >= OLDEST_VERSION)


def _cached_mongod() -> str:
    prefix = cache_folder() / f"mongodb-{_VERSION}"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    finished = prefix / "installed"
    with FileLock(f"{prefix}.lock"):
        if finished.exists() and (program := _program_in(prefix)):
            return program
        _install(prefix)
        program = _program_in(prefix)
        if not program or not _is_usable(program):
            raise GestureDataError(
                f"the MongoDB in {prefix} does not run here (on x86 it needs a processor with"
                f" AVX). Instead, {_ALTERNATIVES}"
            )
        finished.touch()
        return program


def _program_in(prefix: Path) -> str | None:
    return shutil.which("mongod", path=f"{prefix}/bin{os.pathsep}{prefix}/Library/bin")


def _install(prefix: Path) -> None:
    channel = os.environ.get(_CHANNEL_SETTING) or "conda-forge"
    say(f"FiftyOne needs MongoDB. Downloading {_VERSION} once (about 110 MB) into {prefix} ...")
    shutil.rmtree(prefix, ignore_errors=True)
    # In a process of its own, which the caller's event loop cannot disturb and Ctrl-C can stop.
    command = [sys.executable, "-P", "-m", f"{__package__}.conda", channel, f"mongodb {_VERSION}.*"]
    result = subprocess.run([*command, prefix], capture_output=True, text=True)
    if result.returncode:
        cause = " ".join(result.stdout.split()) or "the installer failed"
        raise GestureDataError(
            f"MongoDB could not be downloaded ({cause}). Connect to the network for this one"
            f" download, or name a mirror of conda-forge in {_CHANNEL_SETTING}, or {_ALTERNATIVES}"
        )
