"""YOLOv8n-RF's stages: RepViT blocks (Wang et al., 2024) around a snake convolution, with EMA."""

# mypy: allow-untyped-calls

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv

from gesturetrain.blocks.ema import MultiScaleAttention
from gesturetrain.blocks.snake import Snake, affine_of


class SnakeRepVit(nn.Module):
    """RVB-DSConv: three spatial branches, squeeze-excitation, then a residual channel mixer."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(8, channels // 4)
        self.snake = Snake(channels)
        self.point: Conv | None = Conv(channels, channels, 1, g=channels, act=False)
        self.excite = nn.Sequential(
            nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels), nn.Sigmoid()
        )
        self.widen = Conv(channels, 2 * channels, 1, act=nn.GELU())
        self.narrow = Conv(2 * channels, channels, 1, act=False)
        nn.init.zeros_(self.narrow.bn.weight)

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.snake(x) if self.point is None else self.snake(x) + self.point(x) + x
        mixed = mixed * self.excite(mixed.mean((2, 3)))[..., None, None]
        out: Tensor = mixed + self.narrow(self.widen(mixed))
        return out

    @torch.no_grad()
    def fold(self) -> None:
        """Move the 1x1 branch and the identity into the snake's centre tap."""
        if self.point is not None:
            scale, shift = affine_of(self.point.bn)
            self.snake.fold(self.point.conv.weight.flatten() * scale + 1, shift)
            self.point = None


class Crvb(nn.Module):
    """CRVB-DSConvEMA: a C2f with one half attended and the other through the blocks above."""

    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        half = outputs // 2
        self.cv1 = Conv(inputs, outputs, 1)
        self.attend_half = MultiScaleAttention(half)
        self.blocks = nn.ModuleList(SnakeRepVit(half) for _ in range(depth))
        self.cv2 = Conv((depth + 2) * half, outputs, 1)
        self.attend = MultiScaleAttention(outputs)

    def forward(self, x: Tensor) -> Tensor:
        first, second = self.cv1(x).chunk(2, 1)
        maps = [self.attend_half(first), second]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        out: Tensor = self.attend(self.cv2(torch.cat(maps, 1)))
        return out
