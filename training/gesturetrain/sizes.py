"""A design's size and arithmetic, counted as the papers' tables count them."""

from typing import Any

import thop
import torch
from torch import Tensor

from gesturetrain.blocks.ema import MultiScaleAttention
from gesturetrain.model import Detector


def size_of(design: str, classes: int, imgsz: int = 640) -> tuple[int, float]:
    """Parameters before folding, and GFLOPs for one square image."""
    model = Detector(design, [str(index) for index in range(classes)]).eval()
    image = torch.empty(1, 3, imgsz, imgsz)
    rules = {MultiScaleAttention: _count_attention}
    # Given the stride, the profiler runs small images and scales up.
    multiply_adds = thop.profile(model, [image], rules, verbose=False, stride=32)[0]
    return sum(parameter.numel() for parameter in model.parameters()), 2 * multiply_adds / 1e9


def _count_attention(block: Any, inputs: tuple[Tensor], _: Tensor) -> None:
    """The convolutions that the block's equations name, which its fast form avoids."""
    channels, height, width = inputs[0].shape[1:]
    taps = 9 * height * width + height + width
    block.total_ops += channels * block.gate.in_channels * taps
