"""Folded blocks in the forms that ONNX engines run fastest. Each equals its block in `blocks`.

The blocks themselves are arranged for training: channels last, with weights combined on each pass.
Here weights are combined once, and maps stay channels first, as convolutions give and take them.
They take one picture at a time.
"""

# mypy: allow-untyped-calls

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from ultralytics.nn.modules import DFL

from gesturetrain.blocks.ema import GROUPS, MultiScaleAttention
from gesturetrain.blocks.snake import Snake

# In a 3x3 window counted row by row: each outer tap of a snake, and its pixels behind and ahead.
_DRIFTS = ((3, 0, 6), (5, 2, 8), (1, 0, 2), (7, 6, 8))
_CENTRE = 4


class LeanSnake(nn.Module):
    """Each step to a neighbour is a depthwise convolution, and so is never sliced or copied."""

    def __init__(self, snake: Snake) -> None:
        super().__init__()
        assert snake.offset is not None, "the snake must be folded"
        channels, pixel = len(snake.taps), torch.eye(9)
        self.drift = snake.drift
        resting = snake.taps @ pixel[[_CENTRE, *(tap for tap, _, _ in _DRIFTS)]]
        self.resting = _convolution(resting.view(-1, 1, 3, 3), snake.offset, channels)
        self.steps, self.shares = nn.ModuleList(), nn.ModuleList()
        for index, (tap, behind, ahead) in enumerate(_DRIFTS):
            for sign, neighbour in (-1, behind), (1, ahead):
                step = snake.taps[:, index + 1, None] * (pixel[neighbour] - pixel[tap])
                self.steps.append(_convolution(step.view(-1, 1, 3, 3), None, channels))
                spread = sign * torch.eye(4)[index].expand(channels, 4)
                self.shares.append(_convolution(spread[..., None, None], None))

    def forward(self, x: Tensor) -> Tensor:
        drift, padded = self.drift(x), F.pad(x, (1, 1, 1, 1), mode="replicate")
        out: Tensor = self.resting(padded)
        for step, share in zip(self.steps, self.shares, strict=True):
            out = out + step(padded) * share(drift).relu()
        return out


class LeanAttention(nn.Module):
    def __init__(self, block: MultiScaleAttention) -> None:
        super().__init__()
        self.width = width = block.gate.in_channels
        channels = GROUPS * width
        self.gate = nn.Parameter(torch.block_diag(*[block.gate.weight.flatten(1)] * GROUPS))
        self.gate_bias = nn.Parameter(block.gate.get_parameter("bias").repeat(GROUPS)[:, None])
        self.norm = nn.InstanceNorm2d(channels, block.norm.eps, affine=True)
        self.norm.load_state_dict({n: p.repeat(GROUPS) for n, p in block.norm.named_parameters()})

        local, bias = block.local.weight, block.local.get_parameter("bias")
        u_shares = block.norm.bias.softmax(0)
        kernel = torch.einsum("o,oiyx->iyx", u_shares, local).repeat(GROUPS, 1, 1)[:, None]
        by_group = torch.eye(GROUPS).repeat_interleave(width, 1)[..., None, None]
        self.from_v = nn.Sequential(
            _convolution(kernel, None, channels, padding=1),
            _convolution(by_group, (u_shares @ bias).repeat(GROUPS)),
        )
        self.mean_of_v = nn.Linear(9 * width, width)
        self.mean_of_v.load_state_dict({"weight": local.flatten(1), "bias": bias})

    def forward(self, x: Tensor) -> Tensor:
        _, _, height, width = x.shape
        rows, columns = ((self.gate @ x.mean(axis) + self.gate_bias).sigmoid() for axis in (3, 2))
        u = self.norm(x * rows[:, :, :, None] * columns[:, :, None])
        seen = (_seen(height)[:, None, :, None] * _seen(width)[:, None]).reshape(-1, 9)
        grouped = x.reshape(GROUPS, self.width, -1)
        shares = self.mean_of_v((grouped @ seen).reshape(GROUPS, -1)).softmax(1)
        from_u = shares[:, None] @ u.reshape(GROUPS, self.width, -1)
        gates = (from_u + self.from_v(x).reshape(GROUPS, 1, -1)).sigmoid()
        out: Tensor = (grouped * gates).reshape(1, GROUPS * self.width, height, width)
        return out


def _seen(length: int) -> Tensor:
    """Along one axis, each pixel's weight in the mean of what each of three padded taps sees."""
    places = torch.arange(length)[:, None] - torch.tensor([-1, 0, 1])
    return ((places >= 0) & (places < length)).float() / length


class LeanDistances(nn.Module):
    """YOLOv8's expected box sides. Engines are slow at a softmax over an inner axis."""

    def __init__(self, bins: int) -> None:
        super().__init__()
        self.bins = bins

    def forward(self, x: Tensor) -> Tensor:
        logits = x.reshape(4, self.bins, -1)
        weights = (logits - logits.amax(1, keepdim=True)).exp()
        total = torch.arange(float(self.bins))[None] @ weights
        return (total / weights.sum(1, keepdim=True)).reshape(1, 4, -1)


@torch.no_grad()
def make_lean(module: nn.Module) -> None:
    """Replace the blocks within a folded model, in place."""
    for name, child in module.named_children():
        if isinstance(child, Snake):
            setattr(module, name, LeanSnake(child))
        elif isinstance(child, MultiScaleAttention):
            setattr(module, name, LeanAttention(child))
        elif isinstance(child, DFL):
            setattr(module, name, LeanDistances(child.c1))
        else:
            make_lean(child)


def _convolution(
    weight: Tensor, bias: Tensor | None, groups: int = 1, padding: int = 0
) -> nn.Conv2d:
    outputs, inputs, side, _ = weight.shape
    layer = nn.Conv2d(inputs * groups, outputs, side, 1, padding, 1, groups, bias is not None)
    layer.load_state_dict({"weight": weight} | ({} if bias is None else {"bias": bias}))
    return layer
