"""A run's folder and its record, `run.json`. Imports no torch."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from gesturedata.errors import GestureDataError
from gesturedata.files import StrPath, write_json
from gesturedata.formats.manifest import Imprint, read_inventory
from gesturetrain.settings import Request, Settings

RUN_FORMAT = 1
RECORD_NAME = "run.json"
WEIGHTS_NAME = "weights/best.pt"
CHECKPOINT_NAME = "checkpoint.pt"
"""All that resuming needs. It is removed when the run finishes."""


class Validation(Struct, frozen=True, kw_only=True):
    """Scores on the validation images. Precision and recall are at `threshold`."""

    epoch: int
    map50: float
    map50_95: float
    precision: float
    recall: float
    threshold: float
    """The confidence from which a detection counts."""
    map50_by_class: dict[str, float]
    sure_score: float | None = None
    """The confidence that nearly all right detections reach; `live` starts gestures near it."""


class DatasetLink(Struct, frozen=True, kw_only=True):
    version: str
    relative: str
    """From the run's folder, which holds when the two move together."""
    absolute: str
    train_images: int
    val_images: int
    notes: tuple[str, ...] = ()


class Start(Struct, frozen=True):
    weights: str | None = None
    """None: from scratch."""
    carried_share: float = 0.0
    """Of the model's parameters."""


class Run(Struct, frozen=True, kw_only=True, tag_field="made_by", tag="gesturedata"):
    format: int = RUN_FORMAT
    request: Request
    settings: Settings
    classes: tuple[str, ...]
    """The model's outputs, in order."""
    withheld: tuple[str, ...]
    dataset: DatasetLink
    start: Start
    device: str
    libraries: dict[str, str]
    finished: bool = False
    awaits_threshold: bool = False
    """Its threshold is still the rough one that training notes."""
    epochs_done: int = 0
    seconds: float = 0.0
    validation: Validation | None = None
    """Of the best epoch so far, whose weights are kept."""

    @property
    def model(self) -> str:
        return self.request.model


def is_run(folder: StrPath) -> bool:
    return Path(folder, RECORD_NAME).is_file()


def read_run(folder: StrPath) -> Run:
    if not is_run(folder):
        raise GestureDataError(f"{folder} is not a training run: it has no {RECORD_NAME}")
    path = Path(folder, RECORD_NAME)
    content = path.read_bytes()
    try:
        stamp = msgspec.json.decode(content, type=Imprint)
        if stamp.made_by == "gesturedata" and stamp.format != RUN_FORMAT:
            raise GestureDataError(f"{path} was written by a newer gesturedata; upgrade to read it")
        return msgspec.json.decode(content, type=Run)
    except msgspec.DecodeError as error:
        raise GestureDataError(f"{path} is damaged: {error}") from error


def write_run(folder: Path, run: Run) -> None:
    write_json(folder / RECORD_NAME, run)


def way_to(dataset: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(dataset.resolve(), folder.resolve())).as_posix()
    except ValueError:  # another drive on Windows
        return str(dataset)


def find_dataset(folder: StrPath) -> Path:
    """The exported dataset that this run was trained on, wherever the run has been moved."""
    link = read_run(folder).dataset
    for candidate in Path(folder, link.relative).resolve(), Path(link.absolute):
        manifest = read_inventory(candidate)
        if manifest and manifest.version == link.version:
            return candidate
    raise GestureDataError(
        f"{folder} was trained on dataset {link.version}, which is no longer at {link.absolute}"
    )


def forebears(folders: Iterable[Path]) -> list[Path]:
    """The runs whose weights these started from, and so on back, as far as they can be found."""
    found = list(folders)
    given = len(found)
    for folder in found:
        if (weights := read_run(folder).start.weights) and Path(weights).match(WEIGHTS_NAME):
            was = Path(weights).parents[1]
            earlier = next(filter(is_run, (was, folder.parent / was.name)), folder)
            found += [earlier] * (earlier not in found)
    return found[given:]
