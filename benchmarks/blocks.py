"""The fast forms of CARAFE, the snake convolution and EMA, beside their literal equations.

python -m benchmarks.blocks
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gesturetrain.blocks.carafe import Carafe
from gesturetrain.blocks.ema import GROUPS, MultiScaleAttention
from gesturetrain.blocks.snake import Snake
from gesturetrain.hardware import keep_freed_memory


def literal_carafe(block: Carafe, x: Tensor) -> Tensor:
    """Upsample, then take every output pixel's 5x5 window."""
    batch, channels, height, width = x.shape
    weights = F.pixel_shuffle(block.encode(block.compress(x)), 2).softmax(1)
    windows = F.unfold(F.interpolate(x, scale_factor=2), 5, dilation=2, padding=4)
    return (windows.view(batch, channels, 25, 2 * height, 2 * width) * weights[:, None]).sum(2)


def literal_snake(block: Snake, x: Tensor) -> Tensor:
    """Sample the four outer taps bilinearly, with coordinates clamped to the map."""
    height, width = x.shape[2:]
    row, column = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    d1, d2, d3, d4 = block.drift(x).unbind(1)
    still = torch.zeros_like(d1)
    rows = torch.cat([row + d1, row + d2, row - 1 + still, row + 1 + still], 1)
    columns = torch.cat([column - 1 + still, column + 1 + still, column + d3, column + d4], 1)
    grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], 3)
    outer = F.grid_sample(x, grid, padding_mode="border", align_corners=False).split(height, 2)
    return block.norm(sum(block.taps[:, i, None, None] * tap for i, tap in enumerate([x, *outer])))


def literal_attention(block: MultiScaleAttention, x: Tensor) -> Tensor:
    """Fold the groups into the batch, and build both views."""
    z = x.reshape(len(x) * GROUPS, -1, *x.shape[2:])
    gates = block.gate(z.mean(3, True)).sigmoid() * block.gate(z.mean(2, True)).sigmoid()
    u, v = block.norm(z * gates), block.local(z)
    mixed = u.mean((2, 3), True).softmax(1) * v + v.mean((2, 3), True).softmax(1) * u
    return (z * mixed.sum(1, True).sigmoid()).reshape(x.shape)


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def time_both_ways(forward: Callable[[Tensor], Tensor], x: Tensor) -> str:
    with torch.no_grad():
        alone = milliseconds(lambda: forward(x))
        gradient = torch.randn_like(forward(x))
    return f"{alone:9.1f}{milliseconds(lambda: forward(x).backward(gradient)):9.1f}"


def main() -> None:
    keep_freed_memory()
    torch.set_num_threads(1)
    cases: list[tuple[type[nn.Module], Callable[..., Tensor], int, int]] = [
        (Carafe, literal_carafe, 128, 16),
        (Snake, literal_snake, 32, 8),
        (MultiScaleAttention, literal_attention, 64, 8),
    ]
    print("Milliseconds on one core, in float32, forward and forward + backward")
    print(f"{'block':22}{'input':18}{'fast':>18}{'literal':>18}")
    for kind, literal, channels, stride in cases:
        for batch, imgsz in (1, 640), (16, 224):
            shape = (batch, channels, imgsz // stride, imgsz // stride)
            block = kind(channels).to(memory_format=torch.channels_last)
            x = torch.randn(shape).to(memory_format=torch.channels_last).requires_grad_()
            times = time_both_ways(block, x) + time_both_ways(partial(literal, block), x)
            print(f"{kind.__name__:22}{'x'.join(map(str, shape)):18}{times}", flush=True)


if __name__ == "__main__":
    main()
