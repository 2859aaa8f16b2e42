"""The registry: every model by name, and each paper's ablation. Imports no torch."""

from gesturedata.errors import UsageError
from gesturetrain.designs import acbot, iyolov5, rf
from gesturetrain.designs.layers import Design
from gesturetrain.settings import QUICK

DESIGNS: dict[str, Design] = {**acbot.VARIANTS, **iyolov5.VARIANTS, **rf.VARIANTS}
"""The YOLO networks."""
MODELS = (QUICK, *DESIGNS)

ABLATIONS: dict[str, tuple[str, ...]] = {
    "acbot": tuple(acbot.VARIANTS),
    "cbam": ("yolov5s", *iyolov5.VARIANTS),
    "rf": tuple(rf.VARIANTS),
}
"""Each list starts with its baseline."""


def check_model(name: str) -> None:
    if name not in MODELS:
        raise UsageError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")


def design_named(name: str) -> Design:
    check_model(name)
    return DESIGNS[name]
