"""Cutting one recording into blocks of time, the last resort when there is nothing else to split."""

from collections.abc import Sequence

import numpy as np

from gesturedata.stages.likeness import Indices

TRAIN, VAL, TEST, NO_SPLIT = 0, 1, 2, -1
FEWEST_TO_CUT = 5
_GAP_SHARE, _LONGEST_GAP = 0.04, 15


def cut(strands: Sequence[Indices], counted: Indices, shares: Sequence[float]) -> Indices:
    """A split for each image of a recording that counts, with a gap wherever the split changes.

    `counted` lists those images in the order of time. Each strand lists the ones of one class, and
    gives its last images to val and test, so a class shown only early on is tested too. Images in
    no strand train.
    """
    splits = np.full(len(counted), TRAIN)
    gap = int(np.clip(round(_GAP_SHARE * min(map(len, strands))), 1, _LONGEST_GAP))
    for strand in strands:
        places = np.searchsorted(counted, strand)
        val, test = (max(round(len(places) * share), 1) if share else 0 for share in shares[1:])
        val += gap if val and test else 0
        first_test = len(places) - test
        splits[places[max(first_test - val, 1) : first_test]] = VAL
        splits[places[first_test:]] = TEST
    for kept in (TEST, VAL):
        near = np.convolve(splits == kept, np.ones(2 * gap + 1))[gap:-gap] > 0
        splits[near & (splits != kept)] = NO_SPLIT
    return splits


def fill_between(places: Indices, known: Indices, splits: Indices) -> Indices:
    """For images among those with known splits: the split on both sides of each, else none."""
    after = np.searchsorted(known, places)
    before, after = splits[np.maximum(after - 1, 0)], splits[np.minimum(after, len(known) - 1)]
    return np.where(before == after, before, NO_SPLIT)
