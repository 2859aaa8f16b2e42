"""Writing weights whole, and reading them without running anything that a file names."""

import io
from copy import deepcopy
from pathlib import Path
from typing import Any

import msgspec
import torch
from msgspec import Struct
from torch import Tensor

from gesturedata.errors import GestureDataError
from gesturedata.files import StrPath, write_whole
from gesturetrain.hardware import choose_device, torch_device
from gesturetrain.model import Detector
from gesturetrain.runs import WEIGHTS_NAME, Validation, read_run


class Weights(Struct, frozen=True):
    tensors: dict[str, Tensor]
    classes: tuple[str, ...]
    """Empty if the file does not say."""


class _Inert:
    """Stands in for every class and function that a pickle names, and does nothing."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


def save(path: Path, content: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    torch.save(content, buffer)
    write_whole(path, buffer.getbuffer())


def load(path: Path) -> Any:
    """The file's tensors and plain data. Objects come back as bags of attributes."""
    try:
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Inert, name) for name in names]):
            return torch.load(path, map_location="cpu", weights_only=True)
    except (FileNotFoundError, PermissionError) as error:
        raise GestureDataError(f"{path}: {error.strerror}") from error
    except Exception as error:  # A damaged pickle can raise anything.
        raise GestureDataError(f"{path} is damaged, or is not a file of weights") from error


def save_weights(path: Path, model: Detector, imgsz: int, validation: Validation) -> None:
    """In ultralytics' layout, so that `YOLO(path)` predicts with it."""
    kept = deepcopy(model, {id(model.criterion): None})
    vars(kept).pop("args", None)
    for parameter in kept.cpu().parameters():  # Variances stay float32: they can pass 65,504.
        parameter.data = parameter.data.to(torch.float16).contiguous()
    arguments = {"task": "detect", "imgsz": imgsz}
    scores = msgspec.to_builtins(validation)
    save(path, {"model": kept, "train_args": arguments, "validation": scores})


def read_weights(path: Path) -> Weights:
    """From our files, ultralytics', the original YOLOv5's, or a bare state dictionary."""
    content = load(path)
    if isinstance(content, dict):
        content = content.get("ema") or content.get("model") or content
    tensors = content if isinstance(content, dict) else _state_of(content)
    tensors = {name: value for name, value in tensors.items() if isinstance(value, Tensor)}
    if not tensors:
        raise GestureDataError(f"{path} holds no model")
    names = getattr(content, "names", ())
    return Weights(tensors, tuple(map(str, names.values() if isinstance(names, dict) else names)))


def _state_of(module: object, prefix: str = "") -> dict[str, Any]:
    own = {**getattr(module, "_parameters", {}), **getattr(module, "_buffers", {})}
    state = {prefix + name: value for name, value in own.items()}
    for name, child in getattr(module, "_modules", {}).items():
        state |= _state_of(child, f"{prefix}{name}.")
    return state


def load_model(folder: StrPath, device: str | None = "cpu", *, fold: bool = True) -> Detector:
    """A run's best weights in float32, ready to predict. `device=None` takes the fastest."""
    run = read_run(folder)
    path = Path(folder, WEIGHTS_NAME)
    if not path.exists():
        raise GestureDataError(f"{folder} has no weights yet; resume its training")
    model = Detector(run.model, run.classes).eval()
    try:
        model.load_state_dict(read_weights(path).tensors)
    except RuntimeError as error:
        raise GestureDataError(f"{path} does not hold this run's {run.model}") from error
    return (model.fuse() if fold else model).to(torch_device(choose_device(device)))
