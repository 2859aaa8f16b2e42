"""ONNX models as functions, in ONNX Runtime or OpenVINO."""

from collections.abc import Callable
from threading import Lock
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gesturedata.media.images import Pixels
from gesturedata.runtime.yolo import Floats
from gesturedata.wording import count

EngineName = Literal["onnxruntime", "openvino"]
Precision = Literal["float32", "bfloat16", "int8"]
Session = Callable[[NDArray[Any]], list[Floats]]
"""From a model's one input to all its outputs."""
Shape = tuple[int, ...]

TITLES: dict[EngineName, str] = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
_FIXED_SESSIONS = 2


class Engine(Struct, frozen=True):
    name: EngineName
    precision: Precision
    workers: int
    threads: int = 1
    """How many of the workers share one call."""

    @classmethod
    def here(cls, name: EngineName, precision: Precision, workers: int) -> "Engine":
        """With float32 in the place of bfloat16, where the engine or this CPU lacks that."""
        has_bfloat16 = False
        if name == "openvino":
            from gesturedata.runtime import openvino_sessions

            has_bfloat16 = openvino_sessions.has_bfloat16()
        is_lacking = precision == "bfloat16" and not has_bfloat16
        return cls(name, "float32" if is_lacking else precision, workers)

    def open(self, model: bytes, **sizes: int) -> Session:
        """`sizes` fixes all of the input's free dimensions, in their order, which is faster."""
        if self.name == "openvino":
            from gesturedata.runtime.openvino_sessions import open_requests

            callers, bfloat16 = self.workers // self.threads, self.precision == "bfloat16"
            return open_requests(model, sizes, self.threads, callers, bfloat16=bfloat16)
        from gesturedata.runtime.sessions import open_session

        session = open_session(model, self.threads, sizes=sizes)
        name = session.get_inputs()[0].name
        return lambda batch: session.run(None, {name: batch})

    def __str__(self) -> str:
        return f"the CPU ({count(self.threads, 'core')}, {TITLES[self.name]}, {self.precision})"


def one_by_one(session: Session, batch: Pixels) -> Floats:
    """On a CPU, a batch is no faster than its pictures in turn."""
    return np.concatenate([session(picture)[0] for picture in batch[:, None]])


class PictureNetwork:
    """A `yolo.Network` around a model that takes one picture of any size.

    A session for one shape is faster, but holds its own copy of the weights. So the first shapes
    get one, which covers any camera, and later ones share a general session.
    """

    def __init__(self, model: bytes, engine: Engine) -> None:
        self._model, self._engine = model, engine
        self._sessions: dict[Shape, Session] = {}
        self._opening = Lock()

    def __call__(self, batch: Pixels) -> Floats:
        return one_by_one(self._session(batch.shape[1:3]), batch)

    def _session(self, shape: Shape) -> Session:
        with self._opening:
            if shape not in self._sessions and len(self._sessions) >= _FIXED_SESSIONS:
                shape = ()
            if shape not in self._sessions:
                sizes = dict(zip(("height", "width"), shape, strict=False))
                self._sessions[shape] = self._engine.open(self._model, **sizes)
            return self._sessions[shape]
