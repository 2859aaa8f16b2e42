"""PyTorch networks as ONNX."""

import io
import warnings
from copy import deepcopy

import torch
from torch import Tensor, nn

from gesturetrain.deploying.lean_blocks import make_lean
from gesturetrain.model import Detector

OPSET = 17


class _FromPixels(nn.Module):
    def __init__(self, model: Detector) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> Tensor:
        output: Tensor = self.model(pixels.permute(0, 3, 1, 2).float() / 255)[0]
        return output


def export_yolo(model: Detector) -> bytes:
    """From one uint8 RGB picture, whose sides are any multiples of 32, to its predictions."""
    lean = deepcopy(model).cpu().fuse()
    make_lean(lean)
    lean.head.dynamic = True  # or it would keep the grid of the last picture
    axes = {"pixels": {1: "height", 2: "width"}, "predictions": {2: "count"}}
    return to_onnx(_FromPixels(lean), torch.zeros(1, 64, 96, 3, dtype=torch.uint8), axes)


def to_onnx(module: nn.Module, example: Tensor, axes: dict[str, dict[int, str]]) -> bytes:
    """`axes` names the input, then the outputs, each with its free dimensions."""
    first, *others = axes
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The newer exporter takes many times as long, and writes source paths into the file.
        torch.onnx.export(
            module.eval(),
            (example,),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=[first],
            output_names=others,
            dynamic_axes=axes,
        )
    return file.getvalue()
