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
from gesturedata.curation.cards import Dealer, Predictions
from gesturedata.curation.database import Connection, Document, open_database
from gesturedata.curation.mirror import Mirror
from gesturedata.errors import GestureDataError, Problem
from gesturedata.files import write_whole
from gesturedata.progress import say
from gesturedata.workspace import open_workspace

FOLDER = "curation"
# Holds the round's name and the App's address until the last edits are in the catalog.
_OPEN_ROUND = "open-round"


class AlreadyOpen(GestureDataError):
    pass


class Session:
    """An open App. Made by `open_session`."""

    def __init__(
        self, root: Path, connection: Connection, app: App, predictions: Predictions | None
    ) -> None:
        self._root, self._database, self._app = root, connection.database, app
        self._has_run, self._dealer = predictions is not None, Dealer(predictions or {})
        self._layout: Layout | None = None
        self._bridge: Bridge | None = None
        self.url = app.url
        self.round = str(time.time_ns())
        self.sent = 0
        """Images that the App lacked, or had in an older state, when it opened."""
        self.recovered = 0
        """Images with edits that a killed session had not saved."""

    @property
    def unsaved(self) -> list[Problem]:
        return self._bridge.unsaved if self._bridge else []

    def _start(self) -> None:
        # An earlier copy is brought up to date while the App's process is still starting.
        if mirror := Mirror.find(self._database):
            self._bridge = Bridge(self._root, mirror, self._dealer)
            pulled = self._bridge.pull(_open_round(self._root) or self.round)
            self.recovered = max(pulled - len(self.unsaved), 0)
            self.sent = self._bridge.push()
        write_whole(self._root / FOLDER / _OPEN_ROUND, f"{self.round} {self.url}".encode())
        self._lay_out()
        self.sent += self.sync()
        self._app.serve()

    def sync(self) -> int:
        """Save the App's edits to the catalog, and send the App what changed there."""
        if not self._bridge or not self._bridge.mirror.exists():
            self._lay_out(always=True)
            if not (mirror := Mirror.find(self._database)):
                raise GestureDataError("the App's dataset could not be made")
            self._bridge = Bridge(self._root, mirror, self._dealer)
        self._bridge.pull(self.round)
        sent = self._bridge.push()
        self._lay_out(always=self._bridge.mirror.lacks_boxes_field())
        return sent

    def sync_if_behind(self) -> None:
        self._app.check()
        if not self._bridge or self._bridge.is_behind():
            self.sync()

    def _lay_out(self, always: bool = False) -> None:
        with open_workspace(self._root) as workspace:
            classes = workspace.classes
            names = tuple(name for id, name in classes.names.items() if id not in classes.dropped)
        if (layout := Layout(names, self._has_run)) != self._layout or always:
            self._app.lay_out(layout)
            self._layout = layout

    def _finish(self) -> None:
        """With the App stopped, no edit can come after the last one collected."""
        self._app.stop()
        self._bridge = _collect(self._root, self._database, self.round)


def _collect(root: Path, database: Database[Document], round: str) -> Bridge | None:
    """Save the edits that are left, trusting nothing that an interrupted sync had in memory."""
    bridge = None
    if mirror := Mirror.find(database):
        bridge = Bridge(root, mirror, Dealer({}))
        bridge.pull(round)
    (root / FOLDER / _OPEN_ROUND).unlink(missing_ok=True)
    return bridge


def _open_round(root: Path, part: int = 0) -> str | None:
    try:
        return (root / FOLDER / _OPEN_ROUND).read_text().split()[part]
    except (FileNotFoundError, IndexError):
        return None


@contextmanager
def _alone(root: Path) -> Iterator[Path]:
    """Be the only user of the curation folder. The lock ends with its holder, so is never stale."""
    (root / FOLDER).mkdir(exist_ok=True)
    try:
        held = FileLock(root / FOLDER / ".lock").acquire(blocking=False)
    except Timeout:
        where = f", at {url}" if (url := _open_round(root, 1)) else ""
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
            session = Session(root, connection, app, predictions)
            session._start()
            if session.recovered:
                say(f"Recovered the last session's unsaved edits to {session.recovered:,} images.")
            try:
                yield session
            finally:
                session._finish()


def recover(root: Path) -> None:
    """Save what a killed session left in the App's database, without starting the App."""
    if round := _open_round(root):
        with suppress(AlreadyOpen), _alone(root) as folder, open_database(folder) as connection:
            _collect(root, connection.database, round)
