"""The one place that imports OpenVINO, which would otherwise report to its makers at once."""

import os
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any

from numpy.typing import NDArray

from gesturedata.errors import GestureDataError

# For this process alone: the user's own choice, in a file in their home, stays as it is.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

try:
    import openvino
except ImportError as error:
    raise GestureDataError(
        "this needs OpenVINO, which is not installed: pip install openvino"
    ) from error


def has_bfloat16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def open_requests(
    model: bytes, sizes: Mapping[str, int], threads: int, callers: int, *, bfloat16: bool
) -> Callable[[NDArray[Any]], list[NDArray[Any]]]:
    """Runs an ONNX model on the CPU, for up to `callers` at once, with `threads` for each."""
    core = openvino.Core()
    network = core.read_model(model)
    if sizes:
        free, shape = iter(sizes.values()), network.input().partial_shape
        network.reshape([next(free) if side.is_dynamic else side.get_length() for side in shape])
    settings = {
        "INFERENCE_NUM_THREADS": threads * callers,
        "NUM_STREAMS": callers,
        "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
        "ENABLE_CPU_PINNING": False,
    }
    compiled = core.compile_model(network, "CPU", settings)
    idle: SimpleQueue[Any] = SimpleQueue()
    for _ in range(callers):
        idle.put(compiled.create_infer_request())

    def run(batch: NDArray[Any]) -> list[NDArray[Any]]:
        request = idle.get()
        try:
            return list(request.infer([batch]).values())
        finally:
            idle.put(request)

    return run
