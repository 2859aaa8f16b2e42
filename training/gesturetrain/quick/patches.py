"""What the classifier learns from: each hand with its surroundings, and false proposals."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec import Struct

from gesturedata.errors import BadInput, Problem
from gesturedata.media.images import Pixels, encode_jpeg, read_rgb
from gesturedata.parallel import parallel_map
from gesturedata.progress import track
from gesturedata.records import Sample
from gesturedata.runtime.hands import Floats, HandNetwork, overlaps
from gesturedata.runtime.quick import cut, propose, square_around

CONTEXT = 3
"""A patch's side, over the longer side of its box."""
_ON_HAND_OVERLAP, _OFF_HAND_OVERLAP = 0.2, 0.08


class Patch(Struct, frozen=True):
    jpeg: bytes
    label: str | None
    """None: no hand."""
    corners: Floats
    proposals: Floats
    """In pixels of the patch: its box, and how the hand detector framed that."""


def at_most(samples: Sequence[Sample], most: int, seed: int) -> list[Sample]:
    """Originals before augmented copies, and from each class in turn."""
    turns: Counter[object] = Counter()

    def turn_of(sample: Sample) -> tuple[bool, int]:
        kind = sample.parent is not None, frozenset(box.label for box in sample.boxes or ())
        turns[kind] += 1
        return kind[0], turns[kind]

    shuffled = (samples[index] for index in np.random.default_rng(seed).permutation(len(samples)))
    return sorted(shuffled, key=turn_of)[:most]


def gather(
    samples: Sequence[Sample], hands: HandNetwork, crop: int, workers: int, problems: list[Problem]
) -> list[Patch]:
    patches = []
    found = parallel_map(partial(_patches_of, hands, crop), samples, workers=workers, chunk=4)
    for result in track(found, "Cutting out hands", len(samples)):
        if isinstance(result, Problem):
            problems.append(result)
        else:
            patches += result
    return patches


def _patches_of(hands: HandNetwork, crop: int, sample: Sample) -> list[Patch] | Problem:
    try:
        picture = read_rgb(sample.path)
    except (BadInput, OSError) as error:
        return Problem.of(sample.path, error)
    boxes = sample.boxes or ()
    truth = np.array([box.xyxy for box in boxes], np.float32).reshape(-1, 4)
    truth *= picture.shape[1::-1] * 2
    proposals = propose(hands, picture)
    shared = overlaps(truth, proposals)
    nearest = shared.max(0, initial=0)
    patches = [
        _patch(picture, box.label, corners, proposals[row >= nearest.clip(_ON_HAND_OVERLAP)], crop)
        for box, corners, row in zip(boxes, truth, shared, strict=True)
    ]
    false = proposals[nearest < _OFF_HAND_OVERLAP]
    return patches + [_patch(picture, None, corners, false[:0], crop) for corners in false]


def _patch(
    picture: Pixels, label: str | None, corners: Floats, proposals: Floats, crop: int
) -> Patch:
    square, side = square_around(corners, CONTEXT), crop * CONTEXT
    scale, origin = side / (square[2] - square[0]), square[[0, 1, 0, 1]]
    jpeg = encode_jpeg(cut(picture, square, side))
    return Patch(jpeg, label, (corners - origin) * scale, (proposals - origin) * scale)
