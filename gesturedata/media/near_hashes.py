"""Finding the pairs of 64-bit hashes that are within a few bits of each other."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gesturedata.parallel import parallel_map

RADIUS = 10
_RECALL = 0.997  # For a pair at the full radius; nearer ones are found more surely.
_COMPARE_ALL_BELOW = 25_000
_BLOCK = 32
_CACHED = 1 << 17
"""So many hashes, and what is made of them, stay in the cache."""
_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)
_BYTE_BITS = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.uint64)

Hashes = NDArray[np.uint64]
Pairs = NDArray[np.intp]


def near_pairs(hashes: Hashes, radius: int = RADIUS, workers: int | None = None) -> Pairs:
    """Rows of (i, j), i < j, for the pairs within `radius` bits. Pass each hash only once.

    A small set is searched exactly. A large one is sorted many times, each time by other randomly
    chosen bits, and only hashes that agree in all of those bits are compared.
    """
    if len(hashes) < _COMPARE_ALL_BELOW:
        search, starts = partial(_compare_block, hashes, radius), range(0, len(hashes), _BLOCK)
        blocks = parallel_map(search, starts, workers=workers, chunk=4)
        return np.concatenate([np.empty((0, 2), np.intp), *blocks])
    masks = _random_masks(len(hashes), radius)
    sort = partial(_compare_agreeing, np.ascontiguousarray(hashes), radius, masks)
    found = np.concatenate(list(parallel_map(sort, range(len(masks)), workers=workers, chunk=4)))
    order = np.argsort(hashes)
    return np.sort(order[np.searchsorted(hashes[order], found)], axis=1)


def _compare_block(hashes: Hashes, radius: int, start: int) -> Pairs:
    near = np.bitwise_count(hashes[start : start + _BLOCK, None] ^ hashes[start:]) <= radius
    first, second = np.divmod(np.flatnonzero(near), near.shape[1])
    return np.stack([first + start, second + start], axis=1)[first < second]


def _random_masks(count: int, radius: int) -> Hashes:
    """Enough masks that a pair at the radius agrees under one of them, with `_RECALL`."""
    bits = count.bit_length() - 1  # One or two hashes to a bucket.
    agreement = math.comb(64 - radius, bits) / math.comb(64, bits)
    rounds = math.ceil(math.log(1 - _RECALL) / math.log(1 - agreement)) if radius else 1
    shuffled = np.random.default_rng(0).permuted(np.tile(_BITS, (rounds, 1)), axis=1)
    return np.asarray(shuffled[:, :bits].sum(axis=1))


def _compare_agreeing(hashes: Hashes, radius: int, masks: Hashes, number: int) -> Hashes:
    """Rows of two near hashes that agree under this mask and under no earlier one."""
    # With the mask's bits moved to the top, the hashes themselves can be sorted. That is several
    # times faster than looking them up in the order of sorted keys, and leaves distances alone.
    origins = np.argsort(masks[number] & _BITS != 0, kind="stable")
    ordered = _with_bits_moved(hashes, np.argsort(origins))
    ordered.sort()
    bucket = np.uint64(1) << np.uint64(64 - int(masks[number]).bit_count())
    pairs = np.concatenate(
        [np.empty((0, 2), np.uint64), *_near_in_buckets(ordered, bucket, radius)]
    )
    pairs = _with_bits_moved(pairs, origins)

    new, differences = np.arange(len(pairs)), pairs[:, 0] ^ pairs[:, 1]
    for start in range(0, number, 16):
        earlier = masks[start : min(start + 16, number), None]
        unseen = (differences & earlier).all(axis=0)
        new, differences = new[unseen], differences[unseen]
    return pairs[new]


def _near_in_buckets(ordered: Hashes, bucket: np.uint64, radius: int) -> Iterator[Hashes]:
    """Compare each hash with the next, the next but one and so on, dropping finished buckets."""
    steps = range(1, 5)
    while len(ordered):
        for start in range(0, len(ordered), _CACHED):
            part = ordered[start : start + _CACHED + steps.stop]
            for step in steps:
                differences = (part[:-step] ^ part[step:])[:_CACHED]
                (near,) = (np.bitwise_count(differences) <= radius).nonzero()
                near = near[differences[near] < bucket]
                yield part[near[:, None] + (0, step)]
        starts = np.flatnonzero(ordered[:-1] ^ ordered[1:] >= bucket) + 1
        sizes = np.diff(starts, prepend=0, append=len(ordered))
        ordered = ordered[np.repeat(sizes > steps.stop, sizes)]
        steps = range(steps.stop, min(3 * steps.stop, sizes.max()))


def _with_bits_moved(hashes: Hashes, places: Pairs) -> Hashes:
    """The hashes, each with its bit n at `places[n]`."""
    tables = _BITS[places].reshape(8, 8) @ _BYTE_BITS
    quarter_tables = (tables[1::2, :, None] | tables[::2, None, :]).reshape(4, -1)
    quarters = hashes.astype("<u8", copy=False).view("<u2").reshape(-1, 4)
    moved = np.zeros(len(quarters), np.uint64)
    for table, quarter in zip(quarter_tables, quarters.T, strict=True):
        for start in range(0, len(moved), _CACHED):
            moved[start : start + _CACHED] |= table.take(quarter[start : start + _CACHED])
    return moved.reshape(hashes.shape)
