"""Which folder a run goes into, and holding it against a second writer. Imports no torch."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from gesturedata.errors import GestureDataError, UsageError
from gesturetrain.runs import RECORD_NAME, Run, is_run, read_run
from gesturetrain.settings import Request

CONVERTED_NAME = ".dataset"
"""A run's copy of somebody else's dataset: hidden, or a run inside its source would join it."""
_LOCK_NAME = ".training.lock"


def locked(folder: Path) -> AbstractContextManager[object]:
    try:
        return FileLock(folder / _LOCK_NAME).acquire(blocking=False)
    except Timeout as error:
        raise GestureDataError(f"another command is training {folder} right now") from error


@contextmanager
def claimed_folder(out: Path | None, runs: Path, request: Request, version: str) -> Iterator[Path]:
    """`out`, or else this same run's folder if it was stopped, or else a new one in `runs`."""
    folder = out or _stopped_or_new(runs, request, version)
    if folder.exists() and not is_run(folder) and not _is_free(folder):
        raise UsageError(f"{folder} already holds something else; choose an empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        if is_run(folder) and not _is_same(read_run(folder), request, version):
            raise UsageError(
                f"{folder} holds a run with other data or settings. "
                "Choose another folder, or continue that run with `train --resume`"
            )
        yield folder


def latest_unfinished(runs: Path, model: str | None) -> Path:
    for folder, run in _unfinished(runs):
        if model in (None, run.model):
            return folder
    raise GestureDataError(
        f"{runs} has no unfinished {model or 'training'} run; name one elsewhere with `--out`"
    )


def _is_same(run: Run, request: Request, version: str) -> bool:
    return (run.request, run.dataset.version) == (request, version)


def _is_free(folder: Path) -> bool:
    """Empty, or claimed by a run that failed before it wrote its record."""
    if not folder.is_dir():
        return False
    names = {path.name for path in folder.iterdir()}
    return not names or (_LOCK_NAME in names and all(name[0] == "." for name in names))


def _stopped_or_new(runs: Path, request: Request, version: str) -> Path:
    for folder, run in _unfinished(runs):
        if _is_same(run, request, version):
            return folder
    folders = (runs / f"{request.model}-{number}" for number in count(1))
    return next(folder for folder in folders if not folder.exists() or _is_free(folder))


def _unfinished(runs: Path) -> Iterator[tuple[Path, Run]]:
    """The newest first."""
    for record in sorted(runs.glob(f"*/{RECORD_NAME}"), key=lambda path: -path.stat().st_mtime):
        with suppress(GestureDataError):
            if not (run := read_run(record.parent)).finished or run.awaits_threshold:
                yield record.parent, run
