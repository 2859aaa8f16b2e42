"""Fast spatial pyramid pooling: the stock form, and YOLOv8n-RF's SPPF-DSConvEMA."""

# mypy: allow-untyped-calls

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import Conv

from gesturetrain.blocks.ema import MultiScaleAttention
from gesturetrain.blocks.snake import Snake


class Sppf(nn.Module):
    """As in YOLOv5 and YOLOv8. Ultralytics' class has since lost its first activation."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.cv1 = Conv(inputs, inputs // 2, 1)
        self.cv2 = Conv(2 * inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.cv2(_pyramid(self.cv1(x)))
        return out


class SnakeSppf(Sppf):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.snake = Snake(inputs // 2)
        self.attend = MultiScaleAttention(2 * inputs)

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = self.cv2(self.attend(_pyramid(F.silu(self.snake(self.cv1(x))))))
        return out


def _pyramid(x: Tensor) -> Tensor:
    maps = [x]
    for _ in range(3):
        maps.append(F.max_pool2d(maps[-1], 5, 1, 2))
    return torch.cat(maps, 1)
