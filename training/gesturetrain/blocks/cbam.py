"""CBAM: Convolutional Block Attention Module (Woo et al., 2018)."""

# mypy: allow-untyped-calls

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv


class Cbam(nn.Module):
    """A gate on each channel, then one on each pixel. Ultralytics' CBAM gates differently."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = channels // 16
        self.mlp = nn.Sequential(
            nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels)
        )
        self.spatial = Conv(2, 1, 7, act=False)

    def forward(self, x: Tensor) -> Tensor:
        channel_logits: Tensor = self.mlp(x.mean((2, 3))) + self.mlp(x.amax((2, 3)))
        x = x * channel_logits.sigmoid()[..., None, None]
        summary = torch.cat([x.amax(1, keepdim=True), x.mean(1, keepdim=True)], 1)
        return x * torch.sigmoid(self.spatial(summary))
