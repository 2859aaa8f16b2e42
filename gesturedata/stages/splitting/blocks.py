"""Cutting one recording into blocks of time: the last resort, when nothing else can be split."""

import re
from collections.abc import Sequence

import numpy as np

from gesturedata.stages.looks import Indices
from gesturedata.stages.splitting.balance import Floats
from gesturedata.stages.splitting.population import (
    NO_SPLIT,
    SPLIT_NAMES,
    TEST,
    TRAIN,
    VAL,
    Population,
)

FEWEST_TO_CUT = 5
_GAP_SHARE, _LONGEST_GAP = 0.04, 15
_BLOCK_NAME = re.compile(r"#(train|val|test|gap)$")


def block_name(group: str, split: int) -> str:
    return f"{group}#{SPLIT_NAMES[split] or 'gap'}"


def cut(images: Population, places: Indices, strands: Sequence[Indices], shares: Floats) -> Indices:
    """A split for each of a recording's `places`. Earlier blocks stay while they serve each strand.

    A strand lists the counted images of one class. Each gives its last ones to val and test, so
    that a class shown only early in the recording is tested too.
    """
    rows = (images.rows[place] for place in places)
    in_block = np.array([bool(_BLOCK_NAME.search(r.group or r.family or "")) for r in rows])
    if in_block.any():
        splits = _spread(places, places[in_block], images.earlier[places[in_block]])
        wanted = set(np.flatnonzero(shares))
        if all(wanted <= set(splits[np.isin(places, strand)]) for strand in strands):
            return splits
    counted = places[images.counted[places]]
    return _spread(places, counted, _new_blocks(counted, strands, shares))


def _new_blocks(counted: Indices, strands: Sequence[Indices], shares: Floats) -> Indices:
    splits = np.full(len(counted), TRAIN)
    gap = int(np.clip(round(_GAP_SHARE * min(map(len, strands))), 1, _LONGEST_GAP))
    for strand in strands:
        places = np.searchsorted(counted, strand)
        val, test = (max(round(len(places) * share), 1) if share else 0 for share in shares[1:])
        val += gap if val and test else 0
        first_test = max(len(places) - test, 1)
        splits[places[max(first_test - val, 1) : first_test]] = VAL
        splits[places[first_test:]] = TEST
    for spared in (TEST, VAL):
        near = np.convolve(splits == spared, np.ones(2 * gap + 1))[gap:-gap] > 0
        splits[near & (splits != spared)] = NO_SPLIT
    return splits


def _spread(places: Indices, known: Indices, splits: Indices) -> Indices:
    """An image between two known ones gets their split if they share it, and else none."""
    before = splits[np.maximum(np.searchsorted(known, places, "right") - 1, 0)]
    after = splits[np.minimum(np.searchsorted(known, places), len(known) - 1)]
    return np.where(before == after, before, NO_SPLIT)
