"""What every stage of a pipeline has: options, a state to compare, and work."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct

from gesturedata.errors import Problem, UsageError
from gesturedata.files import digest_of_file, files_below, stamp_of
from gesturedata.runtime.hand_model import find_hand_model
from gesturedata.workflows.pipelines.keys import Pipeline, options_of
from gesturedata.workflows.pipelines.record import Done, Record, Snapshot, digest
from gesturetrain.runs import WEIGHTS_NAME

_INPUT_PATHS = {"hand_model", "data"}


class Context(Struct, kw_only=True):
    """What the stages of one run share."""

    pipeline: Pipeline
    file: Path
    root: Path
    record: Record
    snapshot: Snapshot
    workers: int | None
    ray: str | None
    dry_run: bool

    def arguments(self, function: Callable[..., object]) -> dict[str, Any]:
        """Where and how to run, as far as a stage's function takes it."""
        offered = {"workspace": self.root, "workers": self.workers, "ray": self.ray}
        return {name: offered[name] for name in offered.keys() & signature(function).parameters}


class Outcome(Struct, frozen=True):
    summary: str
    notes: Sequence[str] = ()
    problems: Sequence[Problem] = ()
    result: str = ""


class Stage:
    name: ClassVar[str]
    watches: ClassVar[tuple[str, ...]] = ()
    """The fields of `Snapshot` that it reads or writes."""
    is_leaving = False
    """It is no longer in the pipeline, and runs once more to take its work back."""
    CHANGES: ClassVar[dict[str, str]] = {
        "images": "images or labels changed",
        "classes": "the classes changed",
        "duplicates": "the duplicates changed",
        "splits": "the split changed",
        "copies": "the augmented copies changed",
        "files": "its files changed",
        "sources": "the sources changed",
        "dataset": "the dataset changed",
        "run": "its run is gone or was changed",
        "model": "the model changed",
        "output": "its output is gone or was changed",
    }

    def __init__(self, context: Context, keys: Any = None) -> None:
        self.context, self.keys = context, keys
        self.options = options_of(keys)
        self.key = self.title = self.name

    @property
    def done(self) -> Done | None:
        return self.context.record.stages.get(self.key)

    def shaping(self) -> dict[str, Any]:
        """The options that shape the result, in a form that holds when folders move."""
        return {
            key: content_of(Path(value)) if key in _INPUT_PATHS else value
            for key, value in self.options.items()
            if key != "device"
        }

    def state(self) -> dict[str, str]:
        """Equal to what it was after the last run, as long as there is nothing to do."""
        return {name: getattr(self.context.snapshot, name) for name in self.watches}

    def reason(self) -> str | None:
        """Why it must run, or None if it is up to date."""
        if not (done := self.done):
            return "it has not run yet"
        if changes := _differences(done.options, self.shaping()):
            return ", ".join(changes)
        changed = (name for name, now in self.state().items() if done.state.get(name) != now)
        return next(map(self.CHANGES.get, changed), None)

    def check(self) -> None:
        """Refuse whatever can be refused before the first stage, changing nothing."""
        for key in self.options.keys() & _INPUT_PATHS:
            if not os.path.exists(self.options[key]):
                raise UsageError(f"{key}: {self.options[key]} does not exist")

    def check_needs(self) -> None:
        """Like `check`, for what is slow to find out, or matters only if the stage may run."""
        if (device := self.options.get("device", "cpu")) != "cpu":
            from gesturetrain.hardware import choose_device

            choose_device(device)

    def need_hand_model(self) -> None:
        """A dry run downloads nothing."""
        if (named := self.options.get("hand_model")) or not self.context.dry_run:
            find_hand_model(named)

    def weights_of(self, named: str) -> str:
        """A digest of a model that is named by its file, its folder or its run's name."""
        path = self.context.root / "runs" / named
        return content_of(path / WEIGHTS_NAME if (path / WEIGHTS_NAME).is_file() else path)

    def run(self) -> Outcome:
        raise NotImplementedError


def content_of(path: Path) -> str:
    """A digest of a file's bytes. For annotations, of the sizes and times of a folder's files."""
    if path.is_file() and path.suffix not in (".yaml", ".yml"):
        return digest_of_file(path)[:16]
    top = path.parent if path.is_file() else path
    files = files_below(top)
    return digest((file.relative_to(top), stamp_of(file)) for file in files if file.exists())


def _differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    def shown(value: object) -> str:
        return "the default" if value is None else str(value)[:40]

    changes = []
    for key in before | now:
        old, new = before.get(key), now.get(key)
        if isinstance(old or new, dict):
            changes += [f"{key}.{change}" for change in _differences(old or {}, new or {})]
        elif old != new:
            changes.append(f"{key} changed from {shown(old)} to {shown(new)}")
    return changes


class _Accepted(Exception):
    pass


class _Nowhere:
    def __fspath__(self) -> str:
        raise _Accepted


def check_arguments(function: Any, *arguments: object, at: str = "workspace", **keys: Any) -> None:
    """Let a stage's function judge its arguments, and stop it once it asks for the folder `at`."""
    with suppress(_Accepted):
        function(*arguments, **keys, **{at: _Nowhere()})
