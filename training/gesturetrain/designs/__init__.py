"""The registry: every model by name, and each paper's ablation. Imports no torch."""

from gesturedata.errors import UsageError
from gesturetrain.designs import acbot, iyolov5, rf
from gesturetrain.designs.layers import Design

DESIGNS: dict[str, Design] = {**acbot.VARIANTS, **iyolov5.VARIANTS, **rf.VARIANTS}

ABLATIONS: dict[str, tuple[str, ...]] = {
    "acbot": tuple(acbot.VARIANTS),
    "cbam": ("yolov5s", *iyolov5.VARIANTS),
    "rf": tuple(rf.VARIANTS),
}
"""Each list starts with its baseline."""


def design_named(name: str) -> Design:
    if name not in DESIGNS:
        raise UsageError(f"there is no model {name!r}; choose from {', '.join(DESIGNS)}")
    return DESIGNS[name]
