"""EMA: Efficient Multi-scale Attention with cross-spatial learning (Ouyang et al., 2023)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

GROUPS = 8


class MultiScaleAttention(nn.Module):
    """Gate each group of channels by a map made from two views of it, u and v.

    u is the group gated by rows and columns, then normalised; v is a 3x3 convolution of it. The
    map is sum(softmax(mean u) * v) + sum(softmax(mean v) * u). Neither view is ever built. The
    mean of u is the normalisation's bias, so the first sum is one fixed 3x3 filter; and the mean
    of v follows from the sums of the group's rows and columns.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        width = channels // GROUPS
        self.gate = nn.Conv2d(width, width, 1)
        self.local = nn.Conv2d(width, width, 3, padding=1)
        self.norm = nn.GroupNorm(width, width)

    def forward(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape
        z = x.permute(0, 2, 3, 1)  # batch, height, width, channels
        rows, columns = z.mean(2), z.mean(1)
        gated = z * self._gate(rows)[:, :, None] * self._gate(columns)[:, None]
        centred = gated - gated.mean((1, 2), keepdim=True)
        variance = (centred * centred).mean((1, 2)).to(self.norm.weight.dtype)

        v_shares = self._mean_of_v(z, rows, columns).softmax(2)  # batch, group, channel in group
        scale = self.norm.weight * (variance.reshape(batch, GROUPS, -1) + self.norm.eps).rsqrt()
        own_group = torch.eye(GROUPS, dtype=scale.dtype, device=x.device)
        mixer = ((v_shares * scale)[..., None] * own_group[:, None]).flatten(1, 2)
        from_u = centred.flatten(1, 2) @ mixer + (v_shares @ self.norm.bias)[:, None]

        u_shares = self.norm.bias.softmax(0)
        kernel = (u_shares[:, None, None, None] * self.local.weight).sum(0)
        kernel = (own_group[..., None, None, None] * kernel).flatten(1, 2)
        bias = (u_shares * self.local.bias).sum().expand(GROUPS)
        from_v = F.conv2d(x, kernel, bias, padding=1).permute(0, 2, 3, 1)

        gates = (from_v + from_u.reshape(batch, height, width, GROUPS)).sigmoid()
        spread = own_group.repeat_interleave(self.gate.in_channels, 1)
        return (z * (gates @ spread)).permute(0, 3, 1, 2)

    def _gate(self, means: Tensor) -> Tensor:
        grouped = means.reshape(-1, self.gate.in_channels)
        logits = F.linear(grouped, self.gate.weight.flatten(1), self.gate.bias)
        return logits.sigmoid().reshape(means.shape)

    def _mean_of_v(self, z: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """Each tap of a zero-padded 3x3 window sees the whole map, less one row and one column."""
        batch, height, width, _ = z.shape
        nothing = torch.zeros_like(rows[:, :1])
        lost_rows = torch.cat([rows[:, -1:], nothing, rows[:, :1]], 1) / height
        lost_columns = torch.cat([columns[:, -1:], nothing, columns[:, :1]], 1) / width
        edges = torch.cat([z[:, -1:], z[:, :1]], 1)
        edges = torch.cat([edges[:, :1], torch.zeros_like(edges[:, :1]), edges[:, 1:]], 1)
        corners = torch.stack([edges[:, :, -1], torch.zeros_like(lost_rows), edges[:, :, 0]], 2)
        seen = rows.mean(1)[:, None, None] - lost_rows[:, :, None] - lost_columns[:, None]
        seen = seen + corners / (height * width)  # batch, 3, 3, channels
        seen = seen.permute(0, 3, 1, 2).reshape(batch, GROUPS, -1)
        return F.linear(seen, self.local.weight.flatten(1), self.local.bias)
