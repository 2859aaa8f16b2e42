"""The one place where a folder becomes a `Detector`, and what else a model may offer."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from gesturedata.errors import GestureDataError, UsageError
from gesturedata.media.images import Pixels
from gesturedata.records import Box
from gesturedata.runtime.deployed import load_model
from gesturedata.runtime.detector import Detector, Size
from gesturedata.runtime.model_folder import is_deployed
from gesturedata.runtime.yolo import Floats
from gesturetrain.runs import is_run, read_run
from gesturetrain.settings import QUICK


@runtime_checkable
class Measurable(Protocol):
    def size(self) -> Size: ...

    def hardware(self) -> str:
        """What it runs on, for the latency figures."""


@runtime_checkable
class Explainable(Protocol):
    def heat_map(self, picture: Pixels, box: Box) -> Floats:
        """What speaks for `box`, from 0 to 1, over the whole picture at any resolution."""


def open_detector(folder: Path, device: str | int | None, workers: int | None) -> Detector:
    """A run in PyTorch, or a deployed folder without it."""
    if not is_run(folder) and (is_deployed(folder) or any(folder.glob("*.onnx"))):
        if str(device).lower() not in ("none", "auto", "cpu"):
            raise UsageError(f"a deployed model runs on the CPU, not on device {device}")
        return load_model(folder, workers=workers)
    run = read_run(folder)
    if run.validation is None:
        raise GestureDataError(f"{folder} has no weights yet; resume its training")
    if run.model == QUICK:
        from gesturetrain.quick.detector import TorchQuickDetector

        return TorchQuickDetector(folder, run, run.validation.threshold, device, workers)
    from gesturetrain.evaluation.torch_detector import TorchDetector

    return TorchDetector(folder, run, run.validation.threshold, device, workers)
