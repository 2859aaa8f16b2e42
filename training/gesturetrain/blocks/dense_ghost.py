"""Ghost modules (Han et al., 2020), densely linked, in the place of a C3."""

# mypy: allow-untyped-calls

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv, GhostConv


class DenseGhost(nn.Module):
    """Each step reads the outputs of all earlier ones, and adds to the last."""

    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        half = outputs // 2
        self.cv1 = Conv(inputs, half, 1)
        self.cv2 = Conv(inputs, half, 1)
        self.steps = nn.ModuleList(
            nn.Sequential(GhostConv(half * seen, half // 2), GhostConv(half // 2, half, act=False))
            for seen in range(1, depth + 1)
        )
        self.merge = Conv(half * (depth + 2), outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.cv1(x)]
        for step in self.steps:
            maps.append(step(torch.cat(maps, 1)) + maps[-1])
        out: Tensor = self.merge(torch.cat([*maps, self.cv2(x)], 1))
        return out
