"""C3BoT: a C3 whose bottleneck attends, after Bottleneck Transformers (Srinivas et al., 2021)."""

# mypy: allow-untyped-calls

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import C3, Conv


class SelfAttention(nn.Module):
    """Multi-head attention over a map, with learned row and column positions."""

    def __init__(self, channels: int, heads: int = 4, table: int = 20) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Conv2d(channels, channels, 1)
        self.key = nn.Conv2d(channels, channels, 1)
        self.value = nn.Conv2d(channels, channels, 1)
        deviation = (channels // heads) ** -0.5
        self.rows = nn.Parameter(torch.randn(1, channels, table) * deviation)
        self.columns = nn.Parameter(torch.randn(1, channels, table) * deviation)

    def forward(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape
        rows = F.interpolate(self.rows, size=height, mode="linear")
        columns = F.interpolate(self.columns, size=width, mode="linear")
        position = rows[..., :, None] + columns[..., None, :]
        # q.k + q.r is q.(k + r), which allows one fused call.
        query, key, value = (  # batch, heads, pixels, channels of a head
            part.permute(0, 2, 3, 1).reshape(batch, height * width, self.heads, -1).transpose(1, 2)
            for part in (self.query(x), self.key(x) + position, self.value(x))
        )
        attended = F.scaled_dot_product_attention(query, key, value)
        return attended.transpose(1, 2).reshape(batch, height, width, channels).permute(0, 3, 1, 2)


class AttentionBottleneck(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.cv1 = Conv(channels, channels, 1)
        self.attention = SelfAttention(channels)

    def forward(self, x: Tensor) -> Tensor:
        attended: Tensor = self.attention(self.cv1(x))
        return x + attended


class C3Bot(C3):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, n=0)
        self.m = nn.Sequential(AttentionBottleneck(outputs // 2))
