"""BiFPN's fast normalised fusion (Tan et al., 2020)."""

import torch
from torch import Tensor, nn


class Fusion(nn.Module):
    """A mean of maps, with learned weights that cannot go negative."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.shares = nn.Parameter(torch.ones(count))

    def forward(self, maps: list[Tensor]) -> Tensor:
        shares = self.shares.relu()
        shares = shares / (shares.sum() + 1e-4)
        out = maps[0] * shares[0]
        for index in range(1, len(maps)):
            out = out + maps[index] * shares[index]
        return out
