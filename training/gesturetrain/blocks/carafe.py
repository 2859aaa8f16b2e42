"""CARAFE: Content-Aware ReAssembly of FEatures (Wang et al., 2019), at scale 2."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WINDOW = 5


class Carafe(nn.Module):
    """Each output pixel is a learned mixture of the 5x5 input pixels around its source."""

    def __init__(self, channels: int, compressed: int = 64) -> None:
        super().__init__()
        self.compress = nn.Conv2d(channels, compressed, 1)
        self.encode = nn.Conv2d(compressed, 4 * WINDOW**2, 3, padding=1)
        nn.init.normal_(self.encode.weight, std=0.001)

    def forward(self, x: Tensor) -> Tensor:
        # The four output pixels over an input pixel share its window, so all work stays at the
        # input's resolution: one (4 x 25)(25 x C) product for each input pixel.
        batch, channels, height, width = x.shape
        logits = self.encode(self.compress(x)).permute(0, 2, 3, 1)
        weights = logits.reshape(-1, WINDOW**2, 4).transpose(1, 2).softmax(2)
        padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, *[WINDOW // 2] * 4))
        rows = torch.cat([padded[:, :, dx : dx + width] for dx in range(WINDOW)], 3)
        windows = torch.cat([rows[:, dy : dy + height] for dy in range(WINDOW)], 3)
        mixed: Tensor = weights.to(x.dtype) @ windows.reshape(-1, WINDOW**2, channels)
        mixed = mixed.reshape(batch, height, width, 2, 2, channels).transpose(2, 3)
        return mixed.reshape(batch, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)
