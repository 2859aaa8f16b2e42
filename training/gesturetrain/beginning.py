"""A new run's record, and saying what is about to be trained."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from platform import python_version

import cv2

from gesturedata.progress import say
from gesturedata.wording import count
from gesturetrain.dataset import Dataset
from gesturetrain.pace import spoken
from gesturetrain.runs import DatasetLink, Run, Start, way_to
from gesturetrain.settings import QUICK, Request, Settings


def new_run(
    folder: Path,
    request: Request,
    settings: Settings,
    dataset: Dataset,
    start: Start,
    device: str,
    libraries: Mapping[str, str],
) -> Run:
    """`libraries` are the versions of those that only this kind of model uses."""
    link = DatasetLink(
        version=dataset.version,
        relative=way_to(dataset.folder, folder),
        absolute=str(dataset.folder.resolve()),
        train_images=len(dataset.train),
        val_images=len(dataset.val),
        notes=dataset.notes,
    )
    versions = {name: version(name) for name in ("gesturedata", "torch", "numpy")}
    versions |= {**libraries, "opencv": cv2.__version__, "python": python_version()}
    return Run(
        request=request,
        settings=settings,
        classes=dataset.classes.names,
        withheld=dataset.withheld,
        dataset=link,
        start=start,
        device=device,
        libraries=versions,
    )


def announce(run: Run, folder: Path, threads: int) -> None:
    settings = run.settings
    place = {"cpu": count(threads, "CPU core"), "mps": "the Apple GPU"}
    limits = [count(settings.epochs, "epoch")] if settings.epochs else []
    limits += [spoken(settings.seconds)] if settings.seconds else []
    size = f"in crops of {settings.crop}" if run.model == QUICK else f"at {settings.imgsz}"
    say(
        f"Training {run.model}{'' if run.start.weights else ' from scratch'} on "
        f"{run.dataset.train_images:,} images {size} px, for {' or '.join(limits)}, "
        f"on {place.get(run.device, f'GPU {run.device}')}, into {folder}"
    )
