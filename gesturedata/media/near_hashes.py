"""Finding the pairs of 64-bit hashes that are within a few bits of each other."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gesturedata.parallel import parallel_map

RADIUS = 10
_RECALL = 0.997  # For a pair at the full radius; nearer ones are found more surely.
_COMPARE_ALL_BELOW = 25_000
_BLOCK = 32
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]
Pairs = NDArray[np.intp]


def near_pairs(hashes: Hashes, radius: int = RADIUS, workers: int | None = None) -> Pairs:
    """Rows of (i, j), i < j, for the pairs within `radius` bits. Pass each hash only once.

    A small set is searched exactly. A large one is sorted many times, each time by other randomly
    chosen bits, and only hashes that agree in all of those bits are compared.
    """
    if len(hashes) < _COMPARE_ALL_BELOW:
        search, parts = partial(_compare_block, hashes, radius), range(0, len(hashes), _BLOCK)
    else:
        masks = _random_masks(len(hashes), radius)
        search, parts = partial(_compare_agreeing, hashes, radius, masks), range(len(masks))
    found = parallel_map(search, parts, workers=workers, chunk=4)
    return np.concatenate([np.empty((0, 2), np.intp), *found])


def _compare_block(hashes: Hashes, radius: int, start: int) -> Pairs:
    near = np.bitwise_count(hashes[start : start + _BLOCK, None] ^ hashes[start:]) <= radius
    first, second = np.divmod(np.flatnonzero(near), near.shape[1])
    return np.stack([first + start, second + start], axis=1)[first < second]


def _random_masks(count: int, radius: int) -> Hashes:
    """Enough masks that a pair at the radius agrees under one of them, with `_RECALL`."""
    bits = count.bit_length() - 1  # One or two hashes to a bucket.
    agreement = math.comb(64 - radius, bits) / math.comb(64, bits)
    rounds = math.ceil(math.log(1 - _RECALL) / math.log(1 - agreement)) if radius else 1
    every_bit = np.uint64(1) << np.arange(64, dtype=np.uint64)
    shuffled = np.random.default_rng(0).permuted(np.tile(every_bit, (rounds, 1)), axis=1)
    return np.asarray(shuffled[:, :bits].sum(axis=1))


def _compare_agreeing(hashes: Hashes, radius: int, masks: Hashes, number: int) -> Pairs:
    """The near pairs that agree under this mask and under no earlier one."""
    mask = masks[number]
    # Each key carries its index in its low bits, because sorting is far faster than argsort.
    low = np.uint64((1 << len(hashes).bit_length()) - 1)
    keys = ((hashes & mask) * _SCRAMBLE) & ~low | np.arange(len(hashes), dtype=np.uint64)
    keys.sort()
    order = (keys & low).view(np.intp)
    ordered = hashes[order]
    bucket_goes_on = np.append((keys[1:] ^ keys[:-1]) <= low, False)

    found = [np.empty((0, 2), np.intp)]
    places, step = np.flatnonzero(bucket_goes_on), 1
    while len(places):
        near = places[np.bitwise_count(ordered[places] ^ ordered[places + step]) <= radius]
        found.append(np.stack([order[near], order[near + step]], axis=1))
        places, step = places[bucket_goes_on[places + step]], step + 1
    pairs = np.concatenate(found)

    new, differences = np.arange(len(pairs)), hashes[pairs[:, 0]] ^ hashes[pairs[:, 1]]
    for start in range(0, number, 16):
        earlier = masks[start : min(start + 16, number), None]
        unseen = (differences & earlier).all(axis=0)
        new, differences = new[unseen], differences[unseen]
    return pairs[new]
