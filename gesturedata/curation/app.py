"""The App's process, as `curate` sees it."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import psutil
from msgspec import Struct

from gesturedata.curation.database import Connection
from gesturedata.curation.processes import DETACHED, LOOPBACK, free_port, is_listening, stop
from gesturedata.errors import GestureDataError, UsageError

_USUAL_PORT = 5151


class Layout(Struct, frozen=True):
    """What the dataset's fields, views and Annotate tab depend on."""

    classes: tuple[str, ...]
    has_run: bool


def choose_port(asked: int | None) -> int:
    """The port asked for, or else FiftyOne's usual one or the next that is free."""
    if asked is None:
        for port in range(_USUAL_PORT, _USUAL_PORT + 20):
            with suppress(OSError):
                return free_port(port)
    elif not 0 <= asked <= 65535:
        raise UsageError(f"a port is a number from 0 to 65535, not {asked}")
    try:
        return free_port(asked or 0)
    except OSError as error:
        raise GestureDataError(
            f"port {asked} cannot be used: {error.strerror}. Name another, or leave out --port"
            " to get a free one"
        ) from error


class App:
    """Each line to the process is a `Layout`, which it answers with a line once applied.

    An empty line tells it to serve. It ends when the pipe closes, so it never outlives us.
    """

    def __init__(self, process: psutil.Popen, port: int, log: Path) -> None:
        self._process, self._port, self._log = process, port, log
        self.url = f"http://{LOOPBACK}:{port}"

    def lay_out(self, layout: Layout) -> None:
        self._tell(msgspec.json.encode(layout))
        if not self._process.stdout.readline():
            self._process.wait()
            self.check()

    def serve(self) -> None:
        self._tell(b"")
        while not is_listening(self._port):
            self.check()
            time.sleep(0.02)

    def _tell(self, line: bytes) -> None:
        with suppress(BrokenPipeError):  # `check` tells why.
            self._process.stdin.write(line + b"\n")

    def check(self) -> None:
        if self._process.poll() is not None:
            last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise GestureDataError(f"the FiftyOne App stopped. {last} (see {self._log})")

    def has_visitors(self) -> bool:
        """Whether a browser has the App open."""
        with suppress(psutil.Error):
            return any(
                it.status == psutil.CONN_ESTABLISHED and it.laddr.port == self._port
                for it in self._process.net_connections()
            )
        return False

    def stop(self) -> None:
        stop(self._process)


@contextmanager
def start_app(folder: Path, connection: Connection, port: int) -> Iterator[App]:
    log = folder / "app.log"
    with log.open("wb") as output:
        process = psutil.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.server", str(folder), str(port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            bufsize=0,
            env=_environment(connection),
            **DETACHED,
        )
    with process:
        app = App(process, port, log)
        try:
            yield app
        finally:
            app.stop()


def _environment(connection: Connection) -> dict[str, str]:
    """These outrank the user's own FiftyOne settings. The App's looks stay theirs."""
    theirs = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("FIFTYONE_") or name.startswith("FIFTYONE_APP_")
    }
    ours = {
        "DATABASE_URI": connection.uri,
        "DATABASE_NAME": connection.database.name,
        "DATABASE_VALIDATION": "false",  # It would upgrade the files of a server of the user's.
        "DO_NOT_TRACK": "true",
        "SERVER": "1",
        "PLUGINS_DIR": str(Path(__file__).with_name("plugins")),
        "PLUGINS_CACHE_ENABLED": "true",
        "SINGLETON_CACHE": "false",  # It would save stale samples over what we have sent.
        "SHOW_PROGRESS_BARS": "false",
        "EXECUTION_STORE_NOTIFICATION_SERVICE_DISABLED": "true",
    }
    return theirs | {f"FIFTYONE_{name}": value for name, value in ours.items()}
