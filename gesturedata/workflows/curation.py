"""`curate`: the FiftyOne App on the workspace, with every edit coming back."""

import signal
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from gesturedata.curation.cards import Predictions
from gesturedata.curation.session import AlreadyOpen, Session, open_session, recover_round
from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath, digest_of, stamp_of, write_whole
from gesturedata.progress import say
from gesturedata.records import Box
from gesturedata.signals import on_stop
from gesturedata.workspace import KEPT, ORIGINALS, open_workspace
from gesturedata.workspace.edits import renamed
from gesturedata.workspace.open_round import FOLDER
from gesturedata.workspace.rounds import Changes, changes_of, rewind

_PAUSE = 0.25
_AUTOSAVE = 3.5  # The Annotate tab saves every 3 seconds.


class CurateReport(Struct, frozen=True, kw_only=True):
    changes: Changes
    """What the round changed; after `undo` or `redo`, what was undone or redone."""
    sent: int = 0
    """Images that had to be sent to the App when it opened."""
    recovered: int = 0
    """Images with edits that a killed session had left unsaved."""
    problems: list[Problem]


def curate(
    *,
    workspace: StrPath | None = None,
    port: int | None = None,
    browser: bool = True,
    run: StrPath | None = None,
    undo: bool = False,
    redo: bool = False,
    recover: bool = False,
    stop: threading.Event | None = None,
) -> CurateReport:
    """Run the App until Ctrl-C, or until `stop` is set. Edits reach the catalog as they are made.

    `run` shows a model's predictions beside the labels. `undo` and `redo` take back the last
    round, or bring it back, without opening the App. Nor does `recover`, which saves the edits
    that a killed `curate` left in the App's database.
    """
    if undo + redo + recover + (run is not None or port is not None) > 1:
        raise UsageError("undo, redo and recover each go alone, without a port or a run")
    with open_workspace(workspace) as opened:
        root, is_empty = opened.root, not opened.count()
    if recover:
        return _recover(root)
    if undo or redo:
        return _rewind(root, redo)
    if is_empty:
        raise GestureDataError("there are no images to curate; `ingest` or `import` brings some in")
    problems: list[Problem] = []
    predictions = None if run is None else _predictions(root, run, problems)
    stop = stop or threading.Event()
    with _stopped_by_signals(stop) as listen, open_session(root, port, predictions) as session:
        listen()
        say(f"The App is at {session.app.url}\nEdits are saved as you go. Ctrl-C ends the round.")
        if browser:  # A browser that runs in the terminal would hold up the syncing.
            threading.Thread(target=webbrowser.open, args=[session.app.url], daemon=True).start()
        _keep_in_step(session, stop)
    with open_workspace(root) as opened:
        return CurateReport(
            changes=changes_of(opened, session.round),
            sent=session.sent,
            recovered=session.recovered,
            problems=[*problems, *session.unsaved],
        )


def _keep_in_step(session: Session, stop: threading.Event) -> None:
    took = 0.0
    # Resting as long as a sync took leaves the cores to a command that keeps writing.
    while not stop.wait(max(_PAUSE, min(took, 2))):
        start = time.monotonic()
        session.sync()
        took = time.monotonic() - start
    if session.app.has_visitors():
        say("Waiting for the browser's last edits ...")
        time.sleep(_AUTOSAVE)


@contextmanager
def _stopped_by_signals(stop: threading.Event) -> Iterator[Callable[[], None]]:
    """Signals interrupt, except that after the given function is called the first sets `stop`."""
    listening = threading.Event()

    def handle(number: int, frame: object) -> None:
        if stop.is_set() or not listening.is_set():
            raise KeyboardInterrupt
        threading.Thread(target=stop.set).start()  # This thread may hold the event's lock.

    with on_stop(handle, always=[signal.SIGINT]):
        yield listening.set


def _recover(root: Path) -> CurateReport:
    collected = recover_round(root)
    with open_workspace(root) as opened:
        changes = changes_of(opened, collected.round)
    return CurateReport(changes=changes, recovered=collected.saved, problems=collected.unsaved)


def _rewind(root: Path, redo: bool) -> CurateReport:
    with suppress(AlreadyOpen):
        recover_round(root)
    with open_workspace(root, write=True) as opened:
        if not (outcome := rewind(opened, redo=redo)):
            raise GestureDataError(f"there is no round of curation to {'redo' if redo else 'undo'}")
        changes, skipped = outcome
        cause = "its boxes have changed again since, so they stay as they are"
        rows = filter(None, map(opened.row, skipped))
        problems = [Problem(row.source, cause, row.id) for row in rows]
    return CurateReport(changes=changes, problems=problems)


def _predictions(root: Path, run: StrPath, problems: list[Problem]) -> Predictions:
    """For the kept originals. They are remembered by picture until a file of the run changes."""
    from gesturedata.workflows.prediction import find_model, predict

    model = find_model(run, root)
    files = sorted(file for pattern in ("*", "weights/*") for file in model.glob(pattern))
    version = digest_of(
        ascii([(file, stamp_of(file)) for file in files if file.is_file()]).encode()
    )
    memory = root / FOLDER / "predictions" / f"{version}.json"
    known = dict[str, tuple[Box, ...]]()
    with suppress(FileNotFoundError, msgspec.DecodeError):
        known = msgspec.json.decode(memory.read_bytes(), type=dict[str, tuple[Box, ...]])
    with open_workspace(root) as opened:
        rows = list(opened.rows(f"{ORIGINALS} AND {KEPT}"))
        if new := {opened.path_of(row): row.digest for row in rows if row.digest not in known}:
            report = predict(model, new, workspace=root)
            problems += report.problems
            known |= {new[found.source]: found.boxes for found in report.predictions}
            write_whole(memory, msgspec.json.encode(known))
        return {row.id: renamed(opened, known[row.digest]) for row in rows if row.digest in known}
