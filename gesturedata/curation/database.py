"""The MongoDB behind the App: the user's server, or one run for the workspace alone."""

import os
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psutil
from msgspec import Struct
from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import PyMongoError

from gesturedata.curation.mongod import OLDEST_VERSION, find_mongod
from gesturedata.curation.processes import DETACHED, LOOPBACK, free_port, is_listening, stop
from gesturedata.errors import GestureDataError
from gesturedata.files import digest_of
from gesturedata.progress import say

Document = dict[str, Any]

_OPTIONS = [
    *("--bind_ip", LOOPBACK),
    *(["--nounixsocket"] if os.name == "posix" else []),
    *("--wiredTigerCacheSizeGB", "1"),
    # By default an empty database takes 300 MB of the workspace.
    *("--wiredTigerEngineConfigString", "log=(prealloc=false,file_max=10MB)"),
    *("--setParameter", "diagnosticDataCollectionEnabled=false"),
]


class Connection(Struct, frozen=True):
    uri: str
    database: Database[Document]


@contextmanager
def open_database(folder: Path) -> Iterator[Connection]:
    """Connect to the database of the workspace whose curation folder this is."""
    with ExitStack() as running:
        if theirs := os.environ.get("FIFTYONE_DATABASE_URI"):
            where = "the MongoDB in FIFTYONE_DATABASE_URI"
            place = digest_of(os.fsencode(f"{socket.gethostname()}:{folder}"))[:12]
            uri, name = without_database(theirs), f"gesturedata-{place}"
        else:
            where = f"MongoDB (see {folder / 'mongod.log'})"
            port = running.enter_context(_own_server(folder))
            # With `journal`, an edit that the App shows as saved is on the disk.
            uri, name = f"mongodb://{LOOPBACK}:{port}/?journal=true", "gesturedata"
        try:
            client = running.enter_context(_client(uri))
            if client.server_info()["versionArray"][0] < OLDEST_VERSION:
                raise GestureDataError(f"{where} is older than {OLDEST_VERSION}.0")
            yield Connection(uri, client[name])
        except PyMongoError as error:
            cause = re.split(r" \(configured timeouts|, Timeout:|, full error", str(error))[0]
            raise GestureDataError(f"{where} failed: {cause}") from error


def _client(uri: str) -> MongoClient[Document]:
    try:
        return MongoClient(uri, serverSelectionTimeoutMS=5000)
    except ValueError as error:
        raise GestureDataError(f"FIFTYONE_DATABASE_URI is not valid: {error}") from error


def without_database(uri: str) -> str:
    """FiftyOne would put our data into a database that the URI names, among the user's own."""
    parts = re.fullmatch(r"([^/]+//[^/]*)/([^?]+)\??(.*)", uri)
    if not parts:
        return uri
    server, name, options = parts.groups()
    if "@" in server and "authsource=" not in options.lower():
        options = "&".join(filter(None, [options, urlencode({"authSource": name})]))
    return f"{server}/?{options}".rstrip("?")


@contextmanager
def _own_server(folder: Path) -> Iterator[int]:
    program, data = find_mongod(), folder / "database"
    if orphan := server_on(folder):
        stop(orphan)
    had_data = data.exists()
    try:
        process, port = _start(program, data)
    except GestureDataError as first:
        if not had_data:
            raise
        process, port = _start_afresh(program, data, first)
    try:
        yield port
    finally:
        stop(process)


def _start_afresh(program: str, data: Path, cause: GestureDataError) -> tuple[psutil.Process, int]:
    """Set aside files that are damaged, or of another MongoDB version, if it is they that fail."""
    aside = data.rename(data.with_name(f"{data.name}-set-aside-{time.time_ns()}"))
    try:
        started = _start(program, data)
    except BaseException:
        shutil.rmtree(data, ignore_errors=True)
        aside.rename(data)
        raise
    say(
        f"{cause}\nThe App's copy of the dataset is made anew from the catalog. The old one, with"
        f" any views, tags and unsaved edits of yours, is in {aside}"
    )
    return started


def _start(program: str, data: Path) -> tuple[psutil.Process, int]:
    data.mkdir(exist_ok=True)
    port, log = free_port(), data.with_name("mongod.log")
    with log.open("wb") as output:
        process = psutil.Popen(
            [program, "--dbpath", str(data), "--port", str(port), *_OPTIONS],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **DETACHED,
        )
    try:
        while not is_listening(port):
            if process.poll() is not None:
                raise GestureDataError(f"MongoDB did not start: {_complaint(log)}")
            time.sleep(0.02)
    except BaseException:
        stop(process)
        raise
    return process, port


def _complaint(log: Path) -> str:
    """The first error in a log of JSON lines, or else its last line."""
    lines = log.read_text(errors="replace").splitlines() or ["it gave no reason"]
    worst = next((line for line in lines if re.search(r'"s":"[EF]"', line)), lines[-1])
    return ": ".join(re.findall(r'"(?:msg|error|message|reason)":"([^"]+)', worst)) or worst


def server_on(folder: Path) -> psutil.Process | None:
    """The MongoDB that is running on this very folder."""
    data = folder / "database"
    with suppress(OSError, ValueError, psutil.Error):
        process = psutil.Process(int((data / "mongod.lock").read_text()))
        # The number may be another program's by now, or be copied from another workspace.
        if process.cmdline()[1:3] == ["--dbpath", str(data)]:
            return process
    return None
