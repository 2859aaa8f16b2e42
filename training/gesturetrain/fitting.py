"""Starting a run, or taking it up again, and training it to its end."""

import re
import subprocess
import tempfile
from pathlib import Path

import ultralytics
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, UsageError
from gesturetrain.beginning import announce, new_run
from gesturetrain.dataset import Dataset
from gesturetrain.hardware import choose_device, thread_count
from gesturetrain.isolation import silenced
from gesturetrain.loop import Loop
from gesturetrain.model import Detector
from gesturetrain.runs import CHECKPOINT_NAME, Run, read_run, write_run
from gesturetrain.settings import Request, Settings, for_carried_weights, settings_for
from gesturetrain.starting import starting_model


def fit(
    folder: Path,
    request: Request,
    dataset: Dataset,
    asked_device: str | int | None,
    workers: int | None,
) -> Run:
    """Train from the folder's checkpoint, or from the start if it has none."""
    device = choose_device(asked_device)
    if (folder / CHECKPOINT_NAME).exists():
        run = replace(read_run(folder), device=device)
        model = Detector(run.model, run.classes)
    else:
        settings = settings_for(request, len(dataset.train), on_cpu=device == "cpu")
        model, run = _begin(folder, request, settings, dataset, device)
    if run.settings.batch < len(device.split(",")):
        raise UsageError(f"a batch of {run.settings.batch} cannot be shared by GPUs {device}")
    write_run(folder, run)
    threads = thread_count(workers)
    announce(run, folder, threads)
    with tempfile.TemporaryDirectory() as scratch, silenced():
        arguments = Loop.arguments(folder, Path(scratch, "ultralytics"), device, threads)
        loop = Loop(overrides=arguments, dataset=dataset)
        loop.model = model
        try:
            loop.train()  # type: ignore[no-untyped-call]
        except subprocess.CalledProcessError as error:
            raise GestureDataError(f"training on GPUs {device} failed, as shown above") from error
        except RuntimeError as error:
            if not re.search("out of memory|allocate memory", str(error)):
                raise
            raise GestureDataError("out of memory; lower --batch or --imgsz") from error
    return read_run(folder)


def _begin(
    folder: Path, request: Request, settings: Settings, dataset: Dataset, device: str
) -> tuple[Detector, Run]:
    model, start = starting_model(request, dataset, settings.imgsz)
    settings = for_carried_weights(settings, request, start.carried_share)
    libraries = {"ultralytics": ultralytics.__version__}
    run = new_run(folder, request, settings, dataset, start, device, libraries)
    return model, replace(run, awaits_threshold=True)
