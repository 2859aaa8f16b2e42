"""YOLOv5's autoanchor: keep the anchors if they cover the boxes, else fit new ones."""

import numpy as np
import torch
from torch import Tensor

WORST_FIT = 0.25
"""An anchor serves a box whose sides are both within this ratio of its own."""
ENOUGH_COVERAGE = 0.98


def fit_of(sizes: Tensor, anchors: Tensor) -> Tensor:
    """Boxes x anchors: the worse of the two side ratios, at most 1."""
    ratio = sizes[:, None] / anchors
    return torch.minimum(ratio, 1 / ratio).amin(2)


def coverage_of(sizes: Tensor, anchors: Tensor) -> float:
    return float((fit_of(sizes, anchors).amax(1) > WORST_FIT).float().mean())


def better_anchors(sizes: Tensor, anchors: Tensor, seed: int) -> Tensor | None:
    """Anchors by rising area for these box sizes in pixels, or None to keep `anchors`."""
    coverage = coverage_of(sizes, anchors)
    usable = sizes[(sizes >= 2).any(1)]
    if coverage > ENOUGH_COVERAGE or not len(usable):
        return None
    random = np.random.default_rng(seed)
    fitted = _evolve(usable, _cluster(usable, len(anchors), random), random)
    fitted = fitted[fitted.prod(1).argsort()]
    return fitted if coverage_of(sizes, fitted) > coverage else None


def _cluster(sizes: Tensor, count: int, random: np.random.Generator) -> Tensor:
    from scipy.cluster.vq import kmeans

    spread = sizes.std(0, correction=0).clamp(min=1e-3)
    centres, _ = kmeans((sizes / spread).numpy(), min(count, len(sizes)), seed=random)
    # Few distinct sizes give fewer clusters; repeats fill up, and mutation moves them apart.
    return torch.from_numpy(np.resize(centres, (count, 2))) * spread


def _evolve(sizes: Tensor, anchors: Tensor, random: np.random.Generator) -> Tensor:
    def fitness(candidate: Tensor) -> float:
        fit = fit_of(sizes, candidate).amax(1)
        return float((fit * (fit > WORST_FIT)).mean())

    best = fitness(anchors)
    for _ in range(1000):
        change = (random.random(anchors.shape) < 0.9) * random.normal(0, 0.1, anchors.shape)
        mutant = (anchors * torch.from_numpy(1 + random.random() * change).float()).clamp(min=2)
        if (score := fitness(mutant)) > best:
            anchors, best = mutant, score
    return anchors
