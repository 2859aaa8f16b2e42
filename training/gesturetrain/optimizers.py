"""The optimisers, with fused kernels, in the parameter groups that ultralytics' warm-up knows."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from gesturetrain.hardware import autocast_type
from gesturetrain.settings import Settings

BLOCK_ROWS = 64


def optimizer_for(
    model: nn.Module, settings: Settings, hidden_suffix: str = ".conv"
) -> torch.optim.Optimizer:
    """The names of the model's hidden convolutions end in `hidden_suffix`."""
    hidden = {
        module.weight
        for name, module in model.named_modules()
        if isinstance(module, nn.Conv2d) and name.endswith(hidden_suffix) and module.groups == 1
    }
    groups: dict[str, list[Tensor]] = {"matrix": [], "weight": [], "bn": [], "bias": []}
    for name, parameter in model.named_parameters():
        kind = "bias" if name.endswith("bias") else "bn" if parameter.ndim == 1 else "weight"
        if parameter.requires_grad:
            groups["matrix" if parameter in hidden else kind].append(parameter)
    decay = {"matrix": settings.weight_decay, "weight": settings.weight_decay}
    params = [
        {"params": members, "param_group": kind, "weight_decay": decay.get(kind, 0.0)}
        for kind, members in groups.items()
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(params, settings.lr, settings.momentum, nesterov=True, fused=True)
    adam = Muon if settings.optimizer == "muon" else torch.optim.AdamW
    return adam(params, settings.lr, betas=(settings.momentum, 0.99), fused=True)


def lay_out_like_parameters(optimizer: torch.optim.Optimizer) -> None:
    """Fused kernels walk raw memory, and a checkpoint may come from a device with another order."""
    for parameter, state in optimizer.state.items():
        for name, value in state.items():
            if name != "step":
                state[name] = torch.empty_like(parameter).copy_(value)


class Muon(torch.optim.AdamW):
    """Muon (Jordan et al., 2024) for hidden convolutions, and AdamW for the rest.

    Each kernel's momentum is made orthogonal, then sized like an AdamW step (Liu et al., 2025),
    so that one learning rate serves both. PyTorch's Muon takes no convolutions. Treating blocks
    of filters apart makes the step four times cheaper, which on a CPU is a third of the time.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._step_supports_amp_scaling = False  # let the scaler skip a step that overflowed

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = next(group for group in self.param_groups if group["param_group"] == "matrix")
        momentum, rate = group["betas"][0], group["lr"]
        dtype = autocast_type("auto", group["params"][0].device) or torch.float32
        for kernel in (kernel for kernel in group["params"] if kernel.grad is not None):
            state = self.state[kernel]
            if not state:
                state.update(step=torch.zeros(()), velocity=torch.zeros_like(kernel))
            state["velocity"].lerp_(kernel.grad, 1 - momentum)
            ahead = kernel.grad.lerp_(state["velocity"], momentum).permute(0, 2, 3, 1)
            rows = math.gcd(len(kernel), BLOCK_ROWS)
            blocks = ahead.to(dtype).reshape(len(kernel) // rows, rows, -1)
            update = orthogonalised(blocks).reshape(ahead.shape).permute(0, 3, 1, 2)
            kernel.mul_(1 - rate * group["weight_decay"])
            kernel.add_(update.float(), alpha=-rate * 0.2 * max(blocks.shape[1:]) ** 0.5)
            kernel.grad = None  # so that AdamW passes over it
        super().step()


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    x = matrices
    for step in range(4):
        gram = x @ x.mT
        if step == 0:
            # The Gram matrix's norm bounds the largest singular value more tightly than x's own.
            bound = torch.linalg.matrix_norm(gram, keepdim=True) + 1e-18
            gram = gram / bound
        factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal(dim1=1, dim2=2).add_(3.4445)
        x = (factor * bound.rsqrt() if step == 0 else factor) @ x
    return x
