"""Dealing whole groups to the splits, so that sizes and classes come near the wanted shares."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Choice = NDArray[np.intp]

FORBIDDEN = 1e6
_SIZE_WEIGHT, _CLASS_WEIGHT, _UNLABELLED_WEIGHT = 4, 1, 0.2
# For train, val and test. A class that is never trained on is the worst that can happen to it.
_MISSING_CLASS = np.array([50, 0.6, 0.4])
_EMPTY_SPLIT = np.array([1000, 200, 100])
_MOST_REFINED, _TRIES = 80, 24


class _Cost:
    """Of loads, shaped (..., split, column): each split's share of each column's total."""

    def __init__(self, counts: Floats, shares: Floats) -> None:
        present, classes = counts.sum(axis=0) > 0, max(counts.shape[1] - 2, 1)
        weights = np.full(counts.shape[1], _CLASS_WEIGHT / classes)
        weights[:2] = _SIZE_WEIGHT, _UNLABELLED_WEIGHT
        self._targets = shares[:, None]
        self._weights = weights * present / np.maximum(self._targets, 1e-3)
        self._lacking = np.tile(_MISSING_CLASS[:, None] / classes, counts.shape[1])
        self._lacking[:, 0], self._lacking[:, 1] = _EMPTY_SPLIT, 0
        self._lacking *= present & (self._targets > 0)

    def of(self, loads: Floats) -> Floats:
        unevenness = self._weights * (loads - self._targets) ** 2
        return np.asarray((unevenness + self._lacking * (loads < 1e-9)).sum(axis=(-2, -1)))

    def of_adding(self, loads: Floats, group: Floats) -> Floats:
        """For each split, how much more uneven the group would make it."""
        return np.asarray((self._weights * (2 * (loads - self._targets) + group)) @ group)


def deal(counts: Floats, shares: Floats, reluctance: Floats, seed: int) -> Choice:
    """Choose each group's split.

    The columns of `counts` are a group's images, its further unlabelled images, and then its images
    of each class. `reluctance` is an extra cost for each group in each split.
    """
    cost, parts = _Cost(counts, shares), counts / np.maximum(counts.sum(axis=0), 1)
    reluctance = reluctance + FORBIDDEN / 2 * (shares == 0)
    free = np.flatnonzero((reluctance < FORBIDDEN).sum(axis=1) > 1)
    random = np.random.default_rng(seed)
    free = random.permutation(free)
    free = free[np.argsort(-parts[free].max(axis=1), kind="stable")]

    def total(choice: Choice) -> float:
        return float(
            cost.of(_loads(parts, choice)) + reluctance[np.arange(len(choice)), choice].sum()
        )

    choice = reluctance.argmin(axis=1)
    choice[free] = -1
    loads = _loads(parts, choice)
    for group in free:
        choice[group] = (cost.of_adding(loads, parts[group]) + reluctance[group]).argmin()
        loads[choice[group]] += parts[group]

    # With many groups that is even enough. With few, one group more or less matters.
    weighty = free[:_MOST_REFINED]
    best = _refine(choice, weighty, parts, reluctance, cost)
    for _ in range(_TRIES if len(free) <= _MOST_REFINED else 0):
        shaken, few = best.copy(), random.permutation(weighty)[:6]
        shaken[few] = random.integers(3, size=len(few))
        best = min(best, _refine(shaken, weighty, parts, reluctance, cost), key=total)
    return best


def _loads(parts: Floats, choice: Choice) -> Floats:
    return np.stack([parts[choice == split].sum(axis=0) for split in range(3)])


def _refine(choice: Choice, free: Choice, parts: Floats, reluctance: Floats, cost: _Cost) -> Choice:
    """Take the best move of one group, or swap of two, until none helps."""
    loads, one_hot = _loads(parts, choice), np.eye(3)
    pairs = np.array(list(combinations(free, 2)), np.intp).reshape(-1, 2)
    while len(free):
        swaps = pairs[choice[pairs[:, 0]] != choice[pairs[:, 1]]]
        # A move is written as a swap whose second group stays where it is.
        groups = np.concatenate([np.repeat(free, 3)[:, None].repeat(2, axis=1), swaps])
        now = choice[groups]
        then = now[:, ::-1].copy()
        then[: 3 * len(free), 0] = np.tile(np.arange(3), len(free))
        shifts = np.einsum("mgs,mgc->msc", one_hot[then] - one_hot[now], parts[groups])
        unwilling = (reluctance[groups, then] - reluctance[groups, now]).sum(axis=1)
        gains = cost.of(loads) - cost.of(loads + shifts) - unwilling
        if gains[best := gains.argmax()] < 1e-7:
            break
        choice[groups[best, ::-1]] = then[best, ::-1]
        loads += shifts[best]
    return choice
