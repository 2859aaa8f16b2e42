"""From a workspace to the dataset version that a run trains on."""

import shutil
from pathlib import Path

from msgspec import Struct

from gesturedata.errors import GestureDataError, Problem
from gesturedata.files import CATALOG_NAME, StrPath
from gesturedata.progress import say
from gesturedata.stages.dedupe import refresh_duplicates
from gesturedata.stages.export import export_dataset, require_boxes
from gesturedata.workspace import KEPT, open_workspace


class Prepared(Struct, frozen=True):
    folder: Path
    """Named after the version, and never changed once it is there."""
    version: str
    problems: tuple[Problem, ...]


def prepare_dataset(workspace: StrPath | None) -> Prepared:
    """Bring dedupe, split and augmented copies up to date, and export within the workspace."""
    with open_workspace(workspace, write=True) as opened:
        require_boxes(opened)
        refresh_duplicates(opened)
        if waiting := opened.count(f"{KEPT} AND doubt NOT NULL"):
            say(f"Doubtful images left out until you accept them in `curate`: {waiting:,}.")
        datasets = opened.root / "datasets"
        newest = datasets / "newest"
        shutil.rmtree(newest, ignore_errors=True)
        report = export_dataset(opened, newest, "yolo", link=True)
        folder = datasets / report.version
        if folder.exists():
            shutil.rmtree(newest)
        else:
            newest.rename(folder)
    if "val" not in report.splits:
        raise GestureDataError(
            "no labelled image is left for validation, as there are too few that differ."
            " Label more, or see `gesturedata split --new`"
        )
    shares = ", ".join(f"{split} {count:,}" for split, count in report.splits.items())
    say(f"Dataset {report.version}: {shares}.")
    return Prepared(folder, report.version, report.problems)


def named_data(data: StrPath) -> Path:
    """The annotations that `--data` names. A workspace stands for its current dataset."""
    path = Path(data).expanduser().resolve()
    return prepare_dataset(path).folder if (path / CATALOG_NAME).is_file() else path
