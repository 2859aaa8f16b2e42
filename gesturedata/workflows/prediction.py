"""`predict`: a model's detections in images, folders and videos."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath, one_or_many
from gesturedata.progress import say, track
from gesturedata.records import Box
from gesturedata.runtime.detector import Detector, detect, threshold_for
from gesturedata.runtime.drawing import drawn
from gesturedata.runtime.folders import checked_out, find_files, save_all
from gesturedata.runtime.shots import Shot, in_batches, read_shots
from gesturedata.workspace.opening import workspace_root
from gesturetrain.evaluation.loading import open_detector
from gesturetrain.runs import WEIGHTS_NAME, is_run


class Prediction(Struct, frozen=True):
    source: str
    """The file, absolute."""
    frame: int | None
    time: float | None
    """The frame's number from 0 and its seconds; both None for a photo."""
    boxes: tuple[Box, ...]


class PredictReport(Struct, frozen=True, kw_only=True):
    threshold: float
    predictions: list[Prediction]
    """One for each image or frame that could be read, in the order of the paths."""
    out: Path | None
    problems: tuple[Problem, ...]


def find_model(model: StrPath, workspace: StrPath | None) -> Path:
    """A model's folder, from its path, its weights file or its name in the workspace's runs."""
    path = Path(model).expanduser().resolve()
    if path.match(WEIGHTS_NAME) and is_run(path.parents[1]):
        return path.parents[1]
    if path.is_file():
        raise UsageError(f"{model} is a file; name the folder of a run or of a deployed model")
    runs = workspace_root(workspace) / "runs"
    for folder in path, runs / model:
        if folder.is_dir():
            _mention_later_run(folder)
            return folder.resolve()
    known = ", ".join(sorted(folder.name for folder in runs.glob("*") if is_run(folder)))
    raise GestureDataError(f"there is no run {model}" + (f"; {runs} has {known}" if known else ""))


def _mention_later_run(folder: Path) -> None:
    """A command from the shell's history names the run before the one just trained."""
    design, _, number = folder.name.rpartition("-")
    if number.isdecimal() and is_run(folder.with_name(f"{design}-{int(number) + 1}")):
        say(f"Using {folder.name}, which is not the latest run of {design}.")


def load_detector(
    model: StrPath,
    *,
    workspace: StrPath | None = None,
    device: str | int | None = None,
    workers: int | None = None,
) -> Detector:
    """A model in memory, for `detect` or for several calls of `predict`."""
    return open_detector(find_model(model, workspace), device, workers)


def predict(
    model: StrPath | Detector,
    paths: StrPath | Iterable[StrPath],
    *,
    workspace: StrPath | None = None,
    threshold: float | None = None,
    out: StrPath | None = None,
    device: str | int | None = None,
    workers: int | None = None,
    on_prediction: Callable[[Prediction], object] | None = None,
) -> PredictReport:
    """Detect gestures in images, videos and folders of them.

    `threshold` replaces the model's own. `out` is a folder for copies with the boxes drawn.
    `on_prediction` hears of each image or frame as soon as it is done.
    """
    problems: list[Problem] = []
    files = find_files(one_or_many(paths), problems)
    folder = None if out is None else checked_out(Path(out).expanduser().resolve(), files)
    if isinstance(model, str | os.PathLike):
        model = load_detector(model, workspace=workspace, device=device, workers=workers)
    detector, threshold = model, threshold_for(model, threshold)
    predictions: list[Prediction] = []

    def predicted() -> Iterator[Shot]:
        # Lines that the listener prints would run into the bar.
        is_printing = on_prediction and sys.stdout.isatty()
        sources = files if is_printing else track(files, "Predicting", len(files))
        for batch in in_batches(read_shots(sources, problems)):
            found = detect(detector, [shot.pixels for shot in batch], threshold)
            for shot, boxes in zip(batch, found, strict=True):
                predictions.append(Prediction(shot.source, shot.frame, shot.time, boxes))
                if on_prediction:
                    on_prediction(predictions[-1])
                if folder:
                    yield replace(shot, pixels=drawn(shot.pixels, boxes, detector.classes))

    if folder:
        save_all(predicted(), files, folder, problems)
    else:
        deque(predicted(), 0)
    return PredictReport(
        threshold=threshold, predictions=predictions, out=folder, problems=tuple(problems)
    )
