"""Detection heads: YOLOv5's, with anchors and objectness, and YOLOv8's."""

# mypy: allow-untyped-calls

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Detect

STRIDES = (8, 16, 32)
DEFAULT_ANCHORS = (
    ((10, 13), (16, 30), (33, 23)),
    ((30, 61), (62, 45), (59, 119)),
    ((116, 90), (156, 198), (373, 326)),
)


class AnchorFreeDetect(Detect):
    """Ultralytics' head with YOLOv8's class branch."""

    legacy = True

    def __init__(self, inputs: Sequence[int], classes: int) -> None:
        super().__init__(classes, ch=tuple(inputs))
        self.stride = torch.tensor(STRIDES, dtype=torch.float32)
        self.bias_init()


class AnchorDetect(Detect):
    """Three anchors to a cell, each with a box, an objectness and class scores.

    Ultralytics' device moves and export flags look for the type `Detect`, and its task guess for
    that word. The output is laid out as that head's, so its NMS, validator and exporter work.
    """

    anchor_sizes: Tensor
    """Level, anchor, width and height in pixels. `anchors` is the base class's grid cache."""

    def __init__(self, inputs: Sequence[int], classes: int) -> None:
        nn.Module.__init__(self)
        self.nc, self.nl, self.no = classes, len(inputs), 5 + classes
        self.stride = torch.tensor(STRIDES, dtype=torch.float32)
        self.cv2 = nn.ModuleList()  # read when fusing
        self.register_buffer("anchor_sizes", torch.tensor(DEFAULT_ANCHORS, dtype=torch.float32))
        self.m = nn.ModuleList(nn.Conv2d(channels, 3 * self.no, 1) for channels in inputs)
        self.bias_init()

    @torch.no_grad()
    def bias_init(self) -> None:
        for stride, conv in zip(STRIDES, self.m, strict=True):
            bias = conv.get_parameter("bias").view(3, self.no)
            bias[:, 4] += math.log(8 / (640 / stride) ** 2)
            bias[:, 5:] += math.log(0.6 / (self.nc - 0.99999))

    def forward(self, x: list[Tensor]) -> Any:
        maps = [  # batch, row, column, anchor, output. `unflatten` would export with a fixed size.
            conv(level).permute(0, 2, 3, 1).reshape(-1, *level.shape[2:], 3, self.no)
            for conv, level in zip(self.m, x, strict=True)
        ]
        raw = {"maps": maps, "feats": x}
        if self.training:
            return raw
        decoded = torch.cat([self._decode(*level) for level in enumerate(maps)], 1).transpose(1, 2)
        return decoded if self.export else (decoded, raw)

    def _decode(self, level: int, raw: Tensor) -> Tensor:
        """Batch x predictions x (4 + classes), with boxes in pixels."""
        rows, columns = (torch.arange(n, device=raw.device).to(raw.dtype) for n in raw.shape[1:3])
        cells = torch.stack(torch.meshgrid(rows, columns, indexing="ij")[::-1], 2)[:, :, None]
        shift, growth, objectness, classes = raw.sigmoid().split([2, 2, 1, self.nc], 4)
        centre = (2 * shift - 0.5 + cells) * STRIDES[level]
        size = (2 * growth) ** 2 * self.anchor_sizes[level]
        box = [centre - size / 2, centre + size / 2] if self.xyxy else [centre, size]
        return torch.cat([*box, objectness * classes], 4).flatten(1, 3)
