"""`train` and `models`: from a workspace or a dataset to a run."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath, one_or_many
from gesturedata.formats.destination import check_untouched
from gesturedata.formats.manifest import read_inventory
from gesturedata.parallel import worker_count
from gesturedata.progress import say
from gesturedata.workflows.prepare import named_data, prepare_dataset
from gesturedata.workspace.opening import workspace_root
from gesturetrain.dataset import Dataset, read_dataset
from gesturetrain.designs import DESIGNS, check_model
from gesturetrain.evaluation.exam import UNCHECKED_SPLIT
from gesturetrain.folders import CONVERTED_NAME, claimed_folder, latest_unfinished, locked
from gesturetrain.runs import WEIGHTS_NAME, Validation, find_dataset, is_run, read_run
from gesturetrain.settings import QUICK, RECIPES, Request, Settings, checked_changes, seconds_of

DEFAULT_MODEL = "acbot"


class TrainReport(Struct, frozen=True, kw_only=True):
    folder: Path
    weights: Path
    model: str
    dataset_version: str
    epochs: int
    seconds: float
    validation: Validation
    """Of the epoch whose weights are kept."""
    notes: tuple[str, ...]
    """What the score measures, and what it does not."""
    problems: tuple[Problem, ...]
    """Files that were left out of the dataset."""


class ModelInfo(Struct, frozen=True):
    name: str
    parameters: int
    gflops: float
    baseline: str
    summary: str


def models(*, classes: int = 14, imgsz: int = 640) -> list[ModelInfo]:
    """Every model that `train` knows, with its size for this many classes."""
    if not 1 <= classes <= 10_000:
        raise UsageError(f"the number of classes must be from 1 to 10,000, not {classes}")
    checked_changes({"imgsz": imgsz})
    from gesturetrain.quick.detector import quick_size_of
    from gesturetrain.sizes import size_of

    summary = "A hand detector and a classifier of its crops, for small data and no GPU"
    return [
        ModelInfo(QUICK, *quick_size_of(classes + 1, Settings().crop), QUICK, summary),
        *(
            ModelInfo(name, *size_of(name, classes, imgsz), design.baseline, design.summary)
            for name, design in DESIGNS.items()
        ),
    ]


def train(
    model: str | None = None,
    *,
    workspace: StrPath | None = None,
    data: StrPath | None = None,
    out: StrPath | None = None,
    epochs: int | None = None,
    imgsz: int | None = None,
    batch: int | None = None,
    time: str | float | None = None,
    resume: bool | StrPath = False,
    weights: StrPath | None = None,
    hand_model: StrPath | None = None,
    withhold: Iterable[str] = (),
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
    device: str | int | None = None,
    workers: int | None = None,
    seed: int | None = None,
) -> TrainReport:
    """Train a detector, `acbot` unless named, on the workspace or on the dataset `data`.

    `time` is minutes, or text such as `90s` or `2h`. `weights` is a file, a run or `"none"`; left
    out, pretrained weights are downloaded, as is the `hand_model` that `quick` needs. `resume` is a
    run, or True for `out` or the latest unfinished run. The same call again also continues a run
    that was stopped, and returns at once if `out` holds it finished.
    """
    seconds = None if time is None else seconds_of(time)
    limits = _given(epochs=epochs, imgsz=imgsz, batch=batch, seconds=seconds)
    runs = workspace_root(workspace) / "runs"
    asked = _given(
        model=model,
        recipe=recipe,
        changes=checked_changes({**(settings or {}), **limits}) or None,
        weights=_checked_weights(weights, runs),
        withhold=tuple(sorted(set(one_or_many(withhold)))) or None,
        seed=seed,
    )
    request = _request(asked)
    worker_count(workers)
    out_folder = Path(out).expanduser().resolve() if out else None
    if resume:
        named = out if resume is True else resume
        folder = _path_or_run(named, runs) if named else latest_unfinished(runs, model)
        request = _stored_request(folder, asked)
        with locked(folder):
            return _finish(folder, request, None, hand_model, device, workers)
    near = out_folder.parent if out_folder else runs
    with exported(workspace, data, near) as (source, is_new, problems):
        dataset = read_dataset(source, request.withhold)
        with claimed_folder(out_folder, runs, request, dataset.version) as folder:
            if is_new:
                shutil.rmtree(folder / CONVERTED_NAME, ignore_errors=True)
                dataset = read_dataset(
                    Path(shutil.move(source, folder / CONVERTED_NAME)), request.withhold
                )
            report = _finish(folder, request, dataset, hand_model, device, workers)
    return replace(report, problems=(*problems, *report.problems))


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _path_or_run(named: StrPath, runs: Path) -> Path:
    path = Path(named).expanduser().resolve()
    return runs / named if not path.exists() and is_run(runs / named) else path


def _checked_weights(weights: StrPath | None, runs: Path) -> str | None:
    if weights is None or str(weights).lower() == "none":
        return None if weights is None else "none"
    path = _path_or_run(weights, runs)
    if not path.is_file() and not (path / WEIGHTS_NAME).is_file():
        raise UsageError(f"the weights must be a file, a run or `none`, and {weights} is neither")
    return str(path)


def _request(asked: dict[str, Any]) -> Request:
    try:
        request = msgspec.convert({"model": DEFAULT_MODEL, **asked}, Request)
    except msgspec.ValidationError as error:
        raise UsageError(str(error).replace("$.", "")) from error
    check_model(request.model)
    if request.recipe not in RECIPES:
        raise UsageError(f"there is no recipe {request.recipe!r}; choose from {', '.join(RECIPES)}")
    if request.model == QUICK and request.recipe != "default":
        raise UsageError(f"the recipe {request.recipe} is for the YOLO designs, not for quick")
    return request


def _stored_request(folder: Path, asked: dict[str, Any]) -> Request:
    """The run's own request, as long as nothing that was asked for now contradicts it."""
    run = read_run(folder)
    stored = msgspec.json.decode(msgspec.json.encode(run.settings))
    stored |= run.request.changes | msgspec.structs.asdict(run.request)
    for name, value in {**asked, **asked.get("changes", {})}.items():
        if name != "changes" and value != stored[name]:
            raise UsageError(
                f"{folder} has {name} {stored[name]}, and a resumed run keeps its settings. "
                f"To go on with others, start a new run with `--weights {folder}`"
            )
    return run.request


@contextmanager
def exported(
    workspace: StrPath | None, data: StrPath | None, near: Path
) -> Iterator[tuple[Path, bool, tuple[Problem, ...]]]:
    """An exported dataset, whether it was converted just now, and the files left out of it."""
    if data is None:
        prepared = prepare_dataset(workspace)
        yield prepared.folder, False, tuple(prepared.problems)
        return
    path = named_data(data)
    if not path.exists():
        raise GestureDataError(f"{data}: there is no such file or folder")
    folder = path if path.is_dir() else path.parent
    if path in (folder, folder / "data.yaml") and _is_intact_export(folder):
        yield folder, False, ()
        return
    from gesturedata.stages.convert import convert

    # Beside the run, the links stay hard ones; but convert writes nowhere inside its source.
    beside = None if near.is_relative_to(folder) else near
    near.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=beside, prefix=".converting-") as scratch:
        converted = convert(path, Path(scratch, "dataset"), link=True)
        for phrase, number in converted.notes.items():
            say(f"{phrase.capitalize()}: {number:,}")
        say(UNCHECKED_SPLIT)
        yield Path(converted.path), True, converted.problems


def _is_intact_export(folder: Path) -> bool:
    """An export that was edited no longer is the version that its manifest names."""
    manifest = read_inventory(folder)
    if not manifest or manifest.layout != "yolo":
        return False
    try:
        return check_untouched(folder, manifest, thorough=False)
    except GestureDataError:
        return False


def _finish(
    folder: Path,
    request: Request,
    dataset: Dataset | None,
    hand_model: StrPath | None,
    device: str | int | None,
    workers: int | None,
) -> TrainReport:
    unread: list[Problem] = []
    if is_run(folder) and (run := read_run(folder)).finished:
        say(f"{folder} has already finished training.")
    else:
        dataset = dataset or read_dataset(find_dataset(folder), request.withhold)
        if request.model == QUICK:
            from gesturetrain.quick.fitting import fit_quick

            run, unread = fit_quick(folder, request, dataset, hand_model, device, workers)
        else:
            from gesturetrain.fitting import fit

            run = fit(folder, request, dataset, device, workers)
    if run.awaits_threshold:
        from gesturetrain.evaluation.calibration import calibrate

        run = calibrate(folder, run, workers)
    assert run.validation is not None
    return TrainReport(
        folder=folder,
        weights=folder / WEIGHTS_NAME,
        model=run.model,
        dataset_version=run.dataset.version,
        epochs=run.epochs_done,
        seconds=run.seconds,
        validation=run.validation,
        notes=run.dataset.notes,
        problems=(*dataset.problems, *unread) if dataset else (),
    )
