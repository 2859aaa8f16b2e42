"""The one place where a folder becomes a `Detector`, and what else a model may offer."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import Struct

from gesturedata.errors import GestureDataError
from gesturedata.media.images import Pixels
from gesturedata.records import Box
from gesturedata.runtime.detector import Detector
from gesturedata.runtime.yolo import Floats
from gesturetrain.runs import read_run


class Size(Struct, frozen=True, kw_only=True):
    parameters: int
    megabytes: float
    """Of the weights on disk."""
    gflops: float
    imgsz: int
    """The side of the square picture that `gflops` is for."""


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
    run = read_run(folder)
    if run.validation is None:
        raise GestureDataError(f"{folder} has no weights yet; resume its training")
    from gesturetrain.evaluation.torch_detector import TorchDetector

    return TorchDetector(folder, run, run.validation.threshold, device, workers)
