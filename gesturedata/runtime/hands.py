"""Everything around the hand detector's network: its input, and hands from its anchors."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from gesturedata.media.images import Pixels

Floats = NDArray[np.float32]
HandNetwork = Callable[[Floats], Sequence[Floats]]
"""From batch x RGB x 240 x 320 to each anchor's corners, and its scores for no hand and hand."""

WIDTH, HEIGHT = 320, 240
PARAMETERS, GFLOPS = 273_888, 0.2
"""Counted over the convolutions of the pinned file."""
_SAME_HAND_OVERLAP = 0.3


def network_input(pictures: Sequence[Pixels]) -> Floats:
    """Each picture stretched to the network's size, as in its training."""
    planes = np.array([cv2.split(cv2.resize(picture, (WIDTH, HEIGHT))) for picture in pictures])
    batch: Floats = np.subtract(planes, 127, dtype=np.float32)
    batch *= 1 / 128
    return batch


def overlaps(corners: Floats, others: Floats) -> Floats:
    """Intersection over union, with a row for each of `corners`."""
    first, second = corners[:, None, :4], others[None, :, :4]
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(
        first[..., :2], second[..., :2]
    )
    shared = sides.clip(0).prod(-1)
    areas = [(box[..., 2:] - box[..., :2]).prod(-1) for box in (first, second)]
    return np.asarray(shared / np.maximum(areas[0] + areas[1] - shared, 1e-12), np.float32)


def merged(corners: Floats, scores: Floats, min_score: float, most: int) -> Floats:
    """A row of corners and score for each hand, the surest first.

    Anchors on one hand vote on its corners by their scores, which is steadier than the best alone.
    """
    chosen = np.flatnonzero(scores >= min_score)
    corners, scores = corners[chosen].clip(0, 1), scores[chosen]
    hands: list[list[float]] = []
    while len(scores) and len(hands) < most:
        best = scores.argmax()
        same = overlaps(corners[best : best + 1], corners)[0] > _SAME_HAND_OVERLAP
        if same[best]:  # One that lies outside the picture has no area.
            hands.append([*np.average(corners[same], 0, scores[same] ** 2), scores[best]])
        same[best] = True
        corners, scores = corners[~same], scores[~same]
    return np.array(hands, np.float32).reshape(-1, 5)


def find_hands(
    network: HandNetwork, pictures: Sequence[Pixels], min_score: float, most: int
) -> list[Floats]:
    """`merged` for each picture, from one look at it."""
    corners, scores = network(network_input(pictures))
    return [merged(c, s[:, 1], min_score, most) for c, s in zip(corners, scores, strict=True)]


def hand_network(model: bytes, threads: int | None = None) -> HandNetwork:
    """Runs what `raw_network` gives."""
    from gesturedata.runtime.sessions import open_session

    session = open_session(model, threads)
    return lambda batch: session.run(None, {"input": batch})
