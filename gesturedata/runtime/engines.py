"""ONNX models as functions, in ONNX Runtime or OpenVINO."""

from collections.abc import Callable
from threading import Lock
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gesturedata.media.images import Pixels
from gesturedata.parallel import parallel_map
from gesturedata.runtime.yolo import Floats

EngineName = Literal["onnxruntime", "openvino"]
Precision = Literal["float32", "bfloat16", "int8"]
Session = Callable[[NDArray[Any]], list[Floats]]
"""From a model's one input to all its outputs."""
Shape = tuple[int, ...]

TITLES: dict[EngineName, str] = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
_FIXED_SESSIONS = 3


class Engine(Struct, frozen=True):
    name: EngineName
    precision: Precision
    workers: int

    @classmethod
    def here(cls, name: EngineName, precision: Precision, workers: int) -> "Engine":
        """With float32 in the place of bfloat16, where the engine or this CPU lacks that."""
        has_bfloat16 = False
        if name == "openvino":
            from gesturedata.runtime import openvino_sessions

            has_bfloat16 = openvino_sessions.has_bfloat16()
        is_lacking = precision == "bfloat16" and not has_bfloat16
        return cls(name, "float32" if is_lacking else precision, workers)

    def open(self, model: bytes, shape: Shape = (), *, side_by_side: bool = False) -> Session:
        """`shape` fixes the input's height and width.

        One call uses all the workers, unless as many calls are to run `side_by_side`.
        """
        sizes = dict(zip(("height", "width"), shape, strict=False))
        if self.name == "openvino":
            from gesturedata.runtime.openvino_sessions import open_requests

            callers = self.workers if side_by_side else 1
            bfloat16 = self.precision == "bfloat16"
            return open_requests(model, sizes, self.workers, callers, bfloat16=bfloat16)
        from gesturedata.runtime.sessions import open_session

        session = open_session(model, 1 if side_by_side else self.workers, sizes=sizes)
        name = session.get_inputs()[0].name
        return lambda batch: session.run(None, {name: batch})

    def __str__(self) -> str:
        cores = f"{self.workers} {'core' if self.workers == 1 else 'cores'}"
        return f"the CPU ({cores}, {TITLES[self.name]}, {self.precision})"


class PictureNetwork:
    """A `yolo.Network` around a model that takes one picture of any size.

    Cores share a lone picture, and take one each from a batch, where they never wait for each
    other. A session for one shape is faster, but holds its own copy of the weights: so the first
    few shapes get one, which covers any camera, and later ones share a general session.
    """

    def __init__(self, model: bytes, engine: Engine) -> None:
        self._model, self._engine = model, engine
        self._sessions: dict[tuple[Shape, bool], Session] = {}
        self._opening = Lock()

    def __call__(self, batch: Pixels) -> Floats:
        workers = min(len(batch), self._engine.workers)
        session = self._session(batch.shape[1:3], side_by_side=workers > 1)
        outputs = parallel_map(session, batch[:, None], workers=workers)
        return np.concatenate([output for [output] in outputs])

    def _session(self, shape: Shape, side_by_side: bool) -> Session:
        with self._opening:
            if (shape, side_by_side) not in self._sessions:
                shape = shape if len(self._sessions) < _FIXED_SESSIONS else ()
            key = shape, side_by_side
            if key not in self._sessions:
                self._sessions[key] = self._engine.open(self._model, shape, side_by_side=key[1])
            return self._sessions[key]
