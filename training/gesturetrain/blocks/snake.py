"""Dynamic snake convolution (Qi et al., 2023): depthwise, of length 3, in both orientations."""

# mypy: allow-untyped-calls

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import Conv

# Where the five taps rest in a 3x3 window, counted row by row: centre, left, right, up, down.
_CROSS = [4, 3, 5, 1, 7]


class Snake(nn.Module):
    """The left and right taps drift vertically, the upper and lower ones horizontally.

    A drift stays under one pixel, so a bilinear sample is the resting pixel plus the drift times
    the step to one neighbour. The resting pixels are a plain convolution; nothing is sampled.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.drift = Conv(channels, 4, 3, act=nn.Tanh())
        self.taps = nn.Parameter(torch.empty(channels, 5).uniform_(-(5**-0.5), 5**-0.5))
        self.norm: nn.Module = nn.BatchNorm2d(channels)
        self.offset: nn.Parameter | None = None

    def forward(self, x: Tensor) -> Tensor:
        drift = self.drift(x).to(x.dtype)
        ahead, behind = drift.clamp(min=0).split(1, 1), drift.clamp(max=0).split(1, 1)
        padded = F.pad(x, (1, 1, 1, 1), mode="replicate").to(x.dtype)
        down = padded[:, :, 1:] - padded[:, :, :-1]
        across = padded[..., 1:] - padded[..., :-1]
        steps = [  # for each outer tap: the step to it from behind, and the step ahead
            (down[:, :, :-1, :-2], down[:, :, 1:, :-2]),
            (down[:, :, :-1, 2:], down[:, :, 1:, 2:]),
            (across[:, :, :-2, :-1], across[:, :, :-2, 1:]),
            (across[:, :, 2:, :-1], across[:, :, 2:, 1:]),
        ]
        kernel = self.taps @ torch.eye(9, dtype=self.taps.dtype, device=x.device)[_CROSS]
        out = F.conv2d(padded, kernel.view(-1, 1, 3, 3), self.offset, groups=len(kernel))
        weights = self.taps.to(x.dtype).t().contiguous()[1:, :, None, None]
        for tap, (before, after) in enumerate(steps):
            out = out + weights[tap] * (before * behind[tap] + after * ahead[tap])
        normalised: Tensor = self.norm(out)
        return normalised

    @torch.no_grad()
    def fold(self, centre: Tensor | float = 0.0, offset: Tensor | float = 0.0) -> None:
        """Absorb the normalisation, and a parallel branch that computes `centre * x + offset`."""
        if isinstance(self.norm, nn.BatchNorm2d):
            scale, shift = affine_of(self.norm)
            self.taps.mul_(scale[:, None])
            self.taps[:, 0] += centre
            self.offset = nn.Parameter(shift + offset, requires_grad=False)
            self.norm = nn.Identity()


def affine_of(norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    """The scale and shift that a trained normalisation applies to each channel."""
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return scale, norm.bias - norm.running_mean * scale
