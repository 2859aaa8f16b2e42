"""INT8: the large convolutions in whole numbers, with ranges measured on real inputs."""

import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx

from gesturedata.media.images import Pixels
from gesturedata.runtime.engines import EngineName
from gesturedata.runtime.sessions import save_simplified

_LEAST_WEIGHTS = 16_384


class _Feed:
    def __init__(self, name: str, inputs: Iterable[Pixels]) -> None:
        self._feeds = ({name: batch} for batch in inputs)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._feeds, None)


def quantized(model: bytes, inputs: Iterable[Pixels], engine: EngineName, scratch: Path) -> bytes:
    """Standard ONNX that either engine runs, in the arrangement that `engine` runs fastest."""
    from onnxruntime import quantization

    plain, result = scratch / "plain.onnx", scratch / "int8.onnx"
    save_simplified(model, plain)
    graph = onnx.load(plain).graph
    with _without_advice():
        quantization.quantize_static(
            plain,
            result,
            _Feed(graph.input[0].name, inputs),
            op_types_to_quantize=["Conv"],
            nodes_to_quantize=_worth_it(graph),
            per_channel=True,
            reduce_range=True,  # With 8-bit weights, sums overflow on CPUs without VNNI.
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"OpTypesToExcludeOutputQuantization": ["Conv"] * (engine == "openvino")},
        )
    return result.read_bytes()


def _worth_it(graph: onnx.GraphProto) -> list[str]:
    """Small, depthwise and last convolutions cost little time, and would lose most accuracy."""
    shapes = {weight.name: weight.dims for weight in graph.initializer}
    before_a_convolution: set[str] = set()
    chosen = []
    for node in reversed(graph.node):
        is_inner = not before_a_convolution.isdisjoint(node.output)
        if node.op_type == "Conv" and is_inner and node.input[1] in shapes:
            shape = shapes[node.input[1]]
            chosen += [node.name] * (shape[1] > 1 and math.prod(shape) >= _LEAST_WEIGHTS)
        if is_inner or node.op_type == "Conv":
            before_a_convolution.update(node.input)
    return chosen


@contextmanager
def _without_advice() -> Iterator[None]:
    """The quantizer's warnings, which are for its programmers, go to the root logger."""
    root, handler = logging.getLogger(), logging.NullHandler()
    root.addHandler(handler)  # With none, the first warning would set up printing for good.
    try:
        yield
    finally:
        root.removeHandler(handler)
