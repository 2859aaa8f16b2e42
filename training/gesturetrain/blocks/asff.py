"""ASFF: Adaptively Spatial Feature Fusion (Liu et al., 2019)."""

# mypy: allow-untyped-calls

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv


class Asff(nn.Module):
    """Bring three maps, finest first, to one level's shape and mix them pixel by pixel."""

    def __init__(self, inputs: Sequence[int], level: int) -> None:
        super().__init__()
        width = inputs[level]
        self.align = nn.ModuleList(
            _aligner(channels, width, source - level) for source, channels in enumerate(inputs)
        )
        self.grow = nn.ModuleList(
            nn.Upsample(scale_factor=2 ** (source - level)) if source > level else nn.Identity()
            for source in range(len(inputs))
        )
        self.describe = nn.ModuleList(Conv(width, 16, 1) for _ in inputs)
        self.logits = nn.Conv2d(16 * len(inputs), len(inputs), 1)
        self.out = Conv(width, width, 3)

    def forward(self, maps: list[Tensor]) -> Tensor:
        aligned, described = [], []
        for x, align, grow, describe in zip(maps, self.align, self.grow, self.describe):  # noqa: B905
            x = align(x)
            aligned.append(grow(x))
            # A 1x1 layer commutes with nearest upsampling, so it runs on the smaller map.
            described.append(grow(describe(x)))
        weights = self.logits(torch.cat(described, 1)).softmax(1).to(aligned[0].dtype).split(1, 1)
        mixed = aligned[0] * weights[0]
        for x, weight in zip(aligned[1:], weights[1:], strict=True):
            mixed = mixed + x * weight
        out: Tensor = self.out(mixed)
        return out


def _aligner(channels: int, width: int, levels_coarser: int) -> nn.Module:
    if levels_coarser == 0:
        return nn.Identity()
    if levels_coarser > 0:
        return nn.Sequential(Conv(channels, width, 1))
    pool = [nn.MaxPool2d(3, 2, 1)] if levels_coarser == -2 else []
    return nn.Sequential(*pool, Conv(channels, width, 3, 2))
