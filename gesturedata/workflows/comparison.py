"""`compare`: train what is missing on one dataset version, and score it all side by side."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath, digest_of, one_or_many, write_json
from gesturedata.formats.manifest import read_inventory
from gesturedata.progress import say
from gesturedata.workflows import training
from gesturedata.workflows.prediction import find_model
from gesturedata.workflows.prepare import named_data
from gesturedata.workspace.opening import workspace_root
from gesturetrain.designs import ABLATIONS, MODELS
from gesturetrain.evaluation.comparing import CompareReport, compare_entries
from gesturetrain.evaluation.entries import entries_of
from gesturetrain.evaluation.exam import check_has_split, check_split, exam_for
from gesturetrain.folders import CONVERTED_NAME
from gesturetrain.runs import find_dataset, is_run, read_run


def compare(
    entries: Iterable[StrPath] = (),
    *,
    ablation: str | None = None,
    seeds: int = 1,
    against: str | None = None,
    split: str | None = None,
    data: StrPath | None = None,
    out: StrPath | None = None,
    workspace: StrPath | None = None,
    device: str | int | None = None,
    workers: int | None = None,
    epochs: int | None = None,
    imgsz: int | None = None,
    batch: int | None = None,
    time: str | float | None = None,
    weights: StrPath | None = None,
    withhold: Iterable[str] = (),
    recipe: str | None = None,
    settings: Mapping[str, object] | None = None,
) -> CompareReport:
    """Compare models by name, which are trained `seeds` times each, and existing runs.

    Scores are on validation images unless `split` says otherwise, as picking a model by its test
    score spends the test. From `epochs` on, the arguments are `train`'s. The same call again keeps
    the finished runs and continues the rest.
    """
    listed = _listed(entries, ablation, workspace)
    models = [entry for entry in listed if isinstance(entry, str)]
    given = [entry for entry in listed if isinstance(entry, Path)]
    asked = {
        "epochs": epochs,
        "imgsz": imgsz,
        "batch": batch,
        "time": time,
        "weights": weights,
        "withhold": sorted(set(one_or_many(withhold))) or None,
        "recipe": recipe,
        "settings": dict(settings or {}) or None,
    }
    options: dict[str, Any] = {name: value for name, value in asked.items() if value is not None}
    check_split(split)
    _check_request(listed, seeds, against, options)
    source = None if data is None else named_data(data)
    folder = None if out is None else Path(out).expanduser().resolve()
    runs = [run for run in given if is_run(run)]
    if models or source is None:
        _check_one_dataset(runs)
    problems: list[Problem] = []
    if models:
        if runs and (withheld := read_run(runs[0]).withheld):
            options.setdefault("withhold", list(withheld))
        folder, dataset = _pin_dataset(folder, source, runs, workspace, options, problems)
        check_has_split(dataset, split)
        options |= {"data": dataset, "workspace": workspace, "device": device, "workers": workers}
        _train_all(models, seeds, folder, options)
        source = None
    folder = folder or _comparisons(workspace) / f"runs-{_short_digest([given, source])}"
    folders = [
        run
        for entry in listed
        for run in ([entry] if isinstance(entry, Path) else _runs_of(entry, seeds, folder))
    ]
    rows = entries_of(folders)
    if len(rows) < 2:
        raise UsageError("these are all seeds of one model; name another to compare them with")
    exam = exam_for(folders, source, split or (None if source else "val"))
    report = compare_entries(rows, exam, against, folder, device, workers)
    report = replace(report, problems=(*problems, *report.problems))
    write_json(report.page.with_suffix(".json"), report)
    return report


def _listed(
    entries: Iterable[StrPath], ablation: str | None, workspace: StrPath | None
) -> list[str | Path]:
    """Models to train as their names, and existing ones as their folders."""
    if ablation is not None and ablation not in ABLATIONS:
        raise UsageError(f"there is no ablation {ablation!r}; choose from {', '.join(ABLATIONS)}")
    named = [entries] if isinstance(entries, str | os.PathLike) else list(entries)
    listed: list[str | Path] = []
    for entry in *ABLATIONS.get(ablation or "", ()), *named:
        try:
            is_model = isinstance(entry, str) and entry in MODELS
            listed.append(str(entry) if is_model else find_model(entry, workspace))
        except GestureDataError as error:
            raise UsageError(f"{error}. The models are {', '.join(MODELS)}") from error
    return list(dict.fromkeys(listed))


def _check_request(
    listed: Sequence[str | Path], seeds: int, against: str | None, options: Mapping[str, object]
) -> None:
    """What can be refused before hours of training."""
    if len(listed) < 2:
        raise UsageError("name at least two models or runs, or an --ablation")
    if seeds < 1:
        raise UsageError(f"the number of seeds must be at least 1, not {seeds}")
    if all(isinstance(entry, Path) for entry in listed) and (options or seeds > 1):
        raise UsageError(f"{next(iter(options), 'seeds')} is for training, and only runs are named")
    names = [entry if isinstance(entry, str) else entry.name for entry in listed]
    names += [
        read_run(entry).model for entry in listed if isinstance(entry, Path) and is_run(entry)
    ]
    if against is not None and against not in names:
        raise UsageError(f"--against must be one of {', '.join(dict.fromkeys(names))}")


def _check_one_dataset(runs: Sequence[Path]) -> None:
    by_version = {read_run(run).dataset.version: run for run in runs}
    if len(by_version) > 1:
        first, second, *_ = by_version.values()
        raise GestureDataError(
            f"{first} and {second} were trained on different dataset versions. Train both on one,"
            " or compare only these runs on images that neither has seen, with `--data WORKSPACE`"
        )


def _pin_dataset(
    out: Path | None,
    data: Path | None,
    runs: Sequence[Path],
    workspace: StrPath | None,
    options: Mapping[str, object],
    problems: list[Problem],
) -> tuple[Path, Path]:
    """The comparison's folder, and the one export that all of its runs train on."""
    begun = sorted(filter(is_run, out.glob("*-seed*"))) if out else []
    earlier = next(iter([*runs, *begun]), None)
    if earlier and data is None:
        data = find_dataset(earlier)
    near = out.parent if out else _comparisons(workspace)
    with training.exported(workspace, data, near) as (dataset, is_new, left_out):
        problems += left_out
        manifest = read_inventory(dataset)
        assert manifest is not None
        if earlier and read_run(earlier).dataset.version != manifest.version:
            raise UsageError(f"{earlier} was trained on other data than {data}")
        out = out or near / f"{manifest.version}-{_short_digest(options)}"
        if is_new:
            kept = out / f"{CONVERTED_NAME}-{manifest.version}"
            out.mkdir(parents=True, exist_ok=True)
            dataset = kept if read_inventory(kept) else Path(shutil.move(dataset, kept))
    say(f"Comparing on dataset {manifest.version}, in {out}")
    return out, dataset


def _train_all(models: Sequence[str], seeds: int, out: Path, options: Mapping[str, Any]) -> None:
    """Seed by seed, so that what is finished at any time is a fair comparison."""
    turns = [(seed, model) for seed in range(seeds) for model in models]
    for number, (seed, model) in enumerate(turns, 1):
        say(f"Run {number} of {len(turns)}: {model}, seed {seed}")
        training.train(model, out=_runs_of(model, seeds, out)[seed], seed=seed, **options)


def _runs_of(model: str, seeds: int, out: Path) -> list[Path]:
    return [out / f"{model}-seed{seed}" for seed in range(seeds)]


def _comparisons(workspace: StrPath | None) -> Path:
    return workspace_root(workspace) / "comparisons"


def _short_digest(value: object) -> str:
    return digest_of(msgspec.json.encode(value, enc_hook=str, order="sorted"))[:8]
