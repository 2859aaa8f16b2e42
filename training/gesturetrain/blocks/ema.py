"""EMA: Efficient Multi-scale Attention with cross-spatial learning (Ouyang et al., 2023)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

GROUPS = 8


class MultiScaleAttention(nn.Module):
    """Gate each group of channels by a map made from two views of it, u and v.

    u is the group gated by rows and columns, then normalised; v is a 3x3 convolution of it. The
    map is sum(softmax(mean u) * v) + sum(softmax(mean v) * u). But v is never built. The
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
        batch, _, height, width = x.shape
        z = x.permute(0, 2, 3, 1).contiguous()  # batch, height, width, channels
        rows, columns = z.mean(2), z.mean(1)
        gated = (z * self._gate(rows)[:, :, None] * self._gate(columns)[:, None]).permute(
            0, 3, 1, 2
        )
        scale, shift = self.norm.weight.repeat(GROUPS), self.norm.bias.repeat(GROUPS)
        u = torch.group_norm(gated, len(scale), scale, shift, self.norm.eps)

        # Products with block-diagonal matrices sum and spread by group, in any memory layout.
        own_group = torch.eye(GROUPS, dtype=scale.dtype, device=x.device)
        v_shares = self._mean_of_v(z, rows, columns).softmax(2)  # batch, group, channel in group
        mixer = (v_shares[..., None] * own_group[:, None]).flatten(1, 2)
        from_u = u.permute(0, 2, 3, 1).flatten(1, 2) @ mixer

        u_shares = self.norm.bias.softmax(0)
        kernel = (u_shares[:, None, None, None] * self.local.weight).sum(0)
        kernel = (own_group[..., None, None, None] * kernel).flatten(1, 2)
        bias = (u_shares * self.local.get_parameter("bias")).sum().expand(GROUPS)
        from_v = F.conv2d(z.permute(0, 3, 1, 2), kernel, bias, padding=1).permute(0, 2, 3, 1)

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
        lost_rows, lost_columns = _edges(rows, 1) / height, _edges(columns, 1) / width
        corners = _edges(_edges(z, 1), 2)
        seen = rows.mean(1)[:, None, None] - lost_rows[:, :, None] - lost_columns[:, None]
        seen = seen + corners / (height * width)  # batch, 3, 3, channels
        seen = seen.permute(0, 3, 1, 2).reshape(batch, GROUPS, -1)
        return F.linear(seen, self.local.weight.flatten(1), self.local.bias)


def _edges(x: Tensor, axis: int) -> Tensor:
    """What each of three taps along the axis never sees: the last slice, nothing, the first."""
    first, last = x.narrow(axis, 0, 1), x.narrow(axis, -1, 1)
    return torch.cat([last, torch.zeros_like(first), first], axis)
