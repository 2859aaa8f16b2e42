"""One round of curation: the database, the App, and the syncing between them and the catalog."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec import Struct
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
from gesturedata.workspace.open_round import FOLDER, LOCK, NOTE, open_round


class AlreadyOpen(GestureDataError):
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
        killed_round = open_round(root)[0] or self.round
        self.recovered = earlier.pull(killed_round) if earlier else 0
        """Images with edits that a killed session had not saved."""
        if self.recovered:  # Its round goes on, to be counted and undone as one.
            self.round = killed_round
        self.sent = earlier.push() if earlier else 0
        """Images that the App lacked, or had in an older state, when it opened."""
        write_whole(root / NOTE, f"{self.round} {app.url}".encode())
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
        self.unsaved = _collect(self._root, self._database, self.round).unsaved


class Collected(Struct, frozen=True):
    round: str = ""
    saved: int = 0
    unsaved: list[Problem] = []


def _collect(root: Path, database: Database[Document], round: str) -> Collected:
    """Save the edits that are left, trusting nothing that an interrupted sync had in memory."""
    bridge = Bridge.find(root, database)
    saved = bridge.pull(round) if bridge else 0
    (root / NOTE).unlink(missing_ok=True)
    return Collected(round, saved, bridge.unsaved if bridge else [])


@contextmanager
def _alone(root: Path) -> Iterator[Path]:
    """Be the only user of the curation folder. The lock ends with its holder, so is never stale."""
    (root / FOLDER).mkdir(exist_ok=True)
    try:
        # Other commands take it for an instant, to see if we run.
        held = FileLock(root / LOCK).acquire(timeout=0.25)
    except Timeout:
        where = f", at {url}" if (url := open_round(root)[1]) else ""
        raise AlreadyOpen(f"`curate` is already running on this workspace{where}") from None
    with held:
        yield root / FOLDER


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


def recover_round(root: Path) -> Collected:
    """Save what a killed session left in the App's database, without starting the App."""
    if not (round := open_round(root)[0]):
        return Collected()
    with _alone(root) as folder, open_database(folder) as connection:
        return _collect(root, connection.database, round)
