"""A design as plain data, which `gesturetrain.model` builds."""

from typing import Literal

from msgspec import Struct

Loss = Literal["ciou", "scale-aware-giou", "task-aligned"]


class Layer(Struct, frozen=True):
    block: str
    width: int | None = None
    """Output channels, where they do not follow from the input's."""
    arguments: tuple[int, ...] = ()
    source: int | tuple[int, ...] = -1
    """The layers that it reads; -1 is the one before."""


class Design(Struct, frozen=True, kw_only=True):
    summary: str
    baseline: Literal["yolov5s", "yolov8n"]
    """The stock model that it changes, and whose COCO weights it starts from."""
    loss: Loss
    layers: tuple[Layer, ...]
    head_reads: tuple[int, int, int]
    """The layers with strides 8, 16 and 32."""


def concat(*others: int) -> Layer:
    return Layer("concat", source=(-1, *others))
