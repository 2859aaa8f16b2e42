"""One round of curation: the database, the App, and the syncing between them and the catalog."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout
from pymongo.database import Database

from gesturedata.curation.app import App, Layout, choose_port, start_app
from gesturedata.curation.bridge import Bridge
from gesturedata.curation.cards import Predictions
from gesturedata.curation.database import Document, open_database
from gesturedata.curation.documents import BOXES
from gesturedata.errors import GestureDataError, Problem
from gesturedata.files import write_whole
from gesturedata.progress import say
from gesturedata.workspace import open_workspace

FOLDER = "curation"
# Holds the round's name and the App's address until the last edits are in the catalog.
_OPEN_ROUND = "open-round"


class _AlreadyOpen(GestureDataError):
    pass


class Session:
    """A running App whose copy of the catalog is current. Made by `open_session`."""

    def __init__(
        self, root: Path, database: Database[Document], app: App, predictions: Predictions | None
    ) -> None:
        self._root, self._database, self._predictions = root, database, predictions
        self._layout: Layout | None = None
        self.app = app
        self.round = str(time.time_ns())
        self.unsaved: list[Problem] = []
        """Once finished, the edits that still wait in the App."""

        # An earlier copy is brought up to date while the App's process is still starting.
        earlier = Bridge.find(root, database, predictions)
        self.recovered = earlier.pull(_open_round(root)[0] or self.round) if earlier else 0
        """Images with edits that a killed session had not saved."""
        self.sent = earlier.push() if earlier else 0
        """Images that the App lacked, or had in an older state, when it opened."""
        write_whole(root / FOLDER / _OPEN_ROUND, f"{self.round} {app.url}".encode())
        self._bridge = earlier or self._new_bridge()
        self._lay_out()
        self.sent += self.sync()
        app.serve()

    def sync(self) -> int:
        """Save the App's edits to the catalog, send it what has changed there, and count those."""
        self.app.check()
        if not self._bridge.is_behind():
            return 0
        if not self._bridge.mirror.exists():
            self._bridge = self._new_bridge()
        self._bridge.pull(self.round)
        self._lay_out(again=not self._bridge.mirror.exists(BOXES))
        return self._bridge.push()

    def _new_bridge(self) -> Bridge:
        self._lay_out(again=True)
        if not (bridge := Bridge.find(self._root, self._database, self._predictions)):
            raise GestureDataError("the App's dataset was deleted as soon as it was made")
        return bridge

    def _lay_out(self, again: bool = False) -> None:
        with open_workspace(self._root) as workspace:
            classes = workspace.classes
            names = tuple(name for id, name in classes.names.items() if id not in classes.dropped)
        if (layout := Layout(names, self._predictions is not None)) != self._layout or again:
            self.app.lay_out(layout)
            self._layout = layout

    def finish(self) -> None:
        self.app.stop()  # First, so that no edit can come after the last one collected.
        self.unsaved = _collect(self._root, self._database, self.round)


def _collect(root: Path, database: Database[Document], round: str) -> list[Problem]:
    """Save the edits that are left, trusting nothing that an interrupted sync had in memory."""
    if bridge := Bridge.find(root, database):
        bridge.pull(round)
    (root / FOLDER / _OPEN_ROUND).unlink(missing_ok=True)
    return bridge.unsaved if bridge else []


def _open_round(root: Path) -> tuple[str, str]:
    """The name and address of a round that is running or was killed. Empty if there is none."""
    note = root / FOLDER / _OPEN_ROUND
    round, _, url = (note.read_text() if note.exists() else "").partition(" ")
    return round, url


@contextmanager
def _alone(root: Path) -> Iterator[Path]:
    """Be the only user of the curation folder. The lock ends with its holder, so is never stale."""
    (root / FOLDER).mkdir(exist_ok=True)
    lock = FileLock(root / FOLDER / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        where = f", at {url}" if (url := _open_round(root)[1]) else ""
        raise _AlreadyOpen(f"`curate` is already running on this workspace{where}") from None
    try:
        yield root / FOLDER
    finally:
        lock.release()


@contextmanager
def open_session(
    root: Path, port: int | None, predictions: Predictions | None
) -> Iterator[Session]:
    if not find_spec("fiftyone"):
        raise GestureDataError("`curate` needs FiftyOne: pip install fiftyone")
    with _alone(root) as folder:
        port = choose_port(port)
        with open_database(folder) as connection, start_app(folder, connection, port) as app:
            session = Session(root, connection.database, app, predictions)
            if session.recovered:
                say(f"Images whose edits were recovered from the last round: {session.recovered:,}")
            try:
                yield session
            finally:
                session.finish()


def recover(root: Path) -> None:
    """Save what a killed session left in the App's database, without starting the App."""
    if round := _open_round(root)[0]:
        with suppress(_AlreadyOpen), _alone(root) as folder, open_database(folder) as connection:
            _collect(root, connection.database, round)
