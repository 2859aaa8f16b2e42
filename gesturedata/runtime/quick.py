"""The `quick` design around its two networks: one proposes hands, the other judges their crops."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from gesturedata.media.images import Pixels
from gesturedata.records import NO_GESTURE, Box, class_key
from gesturedata.runtime.detector import Boxes, score_of
from gesturedata.runtime.hands import Floats, HandNetwork, find_hands, merged, overlaps

Classifier = Callable[[Pixels], Floats]
"""From crops x side x side x RGB to a row for each crop: the hand's corners, from 0 to 1 on the
crop; the chance that it is a hand; and a score for each class."""

MARGIN = 1.25
"""A crop's side, over the longer side of its box."""
GREY = (114, 114, 114)
_MIN_PROPOSAL, _MIN_BESIDE_SURE, _SURE_PROPOSAL = 0.05, 0.2, 0.5
_MOST_PROPOSALS = 4
_ZOOM_OUT = 2.5
_WELL_FRAMED_OVERLAP = 0.6
_LIKELY_HAND, _SURE_CLASS = 0.3, 0.5
_SAME_HAND_OVERLAP, _WITHIN_SHARE = 0.4, 0.8
_DECIMALS = 6


def propose(network: HandNetwork, picture: Pixels) -> Floats:
    """Corners in pixels of what may be hands. With no sure one, it also looks for a close-up."""
    height, width = picture.shape[:2]
    found = find_hands(network, [picture], _MIN_PROPOSAL, _MOST_PROPOSALS)[0]
    if (found[:, 4] >= _SURE_PROPOSAL).any():
        found = found[found[:, 4] >= _MIN_BESIDE_SURE]
    else:
        both = np.vstack([found, _close_ups(network, picture)])
        found = merged(both[:, :4], both[:, 4], _MIN_PROPOSAL, _MOST_PROPOSALS)
    return np.asarray(found[:, :4] * ((width, height) * 2), np.float32)


def _close_ups(network: HandNetwork, picture: Pixels) -> Floats:
    """The detector learnt from people standing back, so it is shown the picture smaller."""
    size = np.array(picture.shape[1::-1])
    square = square_around(np.array([0, 0, *size]), _ZOOM_OUT)
    found = find_hands(network, [cut(picture, square, 320)], _MIN_PROPOSAL, _MOST_PROPOSALS)[0]
    found[:, :4] = from_crop(found[:, :4], square) / np.tile(size, 2)
    return found


def square_around(corners: Floats, margin: float = MARGIN) -> Floats:
    """The corners of a square with the same centre."""
    centre, half = (corners[:2] + corners[2:]) / 2, margin * max(corners[2:] - corners[:2]) / 2
    return np.asarray([*(centre - half), *(centre + half)], np.float32)


def from_crop(corners: Floats, square: Floats) -> Floats:
    """From 0 to 1 on a crop, to pixels of the picture."""
    return np.asarray(corners * (square[2] - square[0]) + square[[0, 1, 0, 1]], np.float32)


def cut(picture: Pixels, square: Floats, side: int) -> Pixels:
    """The square at `side` pixels, and grey where it leaves the picture."""
    # Sampling at twice the size and halving blurs as a smaller camera would, at a fixed cost.
    drawn = side * 2 if square[2] - square[0] > 1.5 * side else side
    scale = drawn / max(square[2] - square[0], 1)
    shift = (0.5 - square[:2]) * scale - 0.5
    matrix = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])
    crop = cv2.warpAffine(picture, matrix, (drawn, drawn), borderValue=GREY)
    return crop if drawn == side else cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA)


def _on_one_hand(rows: Floats) -> NDArray[np.bool_]:
    """For each pair: they overlap much, or one lies within the other, as a finger does."""
    overlap, areas = overlaps(rows, rows), (rows[:, 2:4] - rows[:, :2]).prod(1)
    shared = overlap / (1 + overlap) * np.add.outer(areas, areas)
    is_within = shared > _WITHIN_SHARE * np.minimum.outer(areas, areas)
    return np.asarray((overlap > _SAME_HAND_OVERLAP) | is_within)


class QuickDetector:
    """A `Detector` around any engines that run the two networks. `classes` has `no_gesture`."""

    def __init__(
        self,
        hands: HandNetwork,
        classifier: Classifier,
        classes: tuple[str, ...],
        crop: int,
        threshold: float,
    ) -> None:
        self.hands, self.classifier = hands, classifier
        self.classes, self.crop, self.threshold = classes, crop, threshold
        self._no_gesture = list(map(class_key, classes)).index(NO_GESTURE)

    def guess(self, pictures: Sequence[Pixels], min_score: float) -> list[Boxes]:
        """A hand that reaches `min_score`, though none of its classes does, is `no_gesture`."""
        proposals = [propose(self.hands, picture) for picture in pictures]
        counts = list(map(len, proposals))
        if not any(counts):
            return [()] * len(pictures)
        owners, corners = np.repeat(range(len(pictures)), counts), np.vstack(proposals)
        rows = self._looked_at([pictures[owner] for owner in owners], corners)
        is_framed = overlaps(rows, corners).diagonal() >= _WELL_FRAMED_OVERLAP
        is_unsure = rows[:, 5:].max(1) < _SURE_CLASS
        # A doubtful hand gets a second look, at its corrected box. Two good looks are averaged.
        if len(again := np.flatnonzero((~is_framed | is_unsure) & (rows[:, 4] >= _LIKELY_HAND))):
            second = self._looked_at([pictures[owners[i]] for i in again], rows[again, :4])
            rows[again] = np.where(is_framed[again, None], (rows[again] + second) / 2, second)
        rows[is_framed, :4] = (rows[is_framed, :4] + corners[is_framed]) / 2
        return [
            self._boxes(rows[start:end], picture, min_score)
            for picture, (start, end) in zip(
                pictures, pairwise(np.cumsum([0, *counts])), strict=True
            )
        ]

    def _looked_at(self, pictures: Sequence[Pixels], corners: Floats) -> Floats:
        """The classifier's rows, with corners in pixels of each picture."""
        places = list(zip(pictures, map(square_around, corners), strict=True))
        rows = self.classifier(np.stack([cut(*place, self.crop) for place in places]))
        for row, (picture, square) in zip(rows, places, strict=True):
            row[:4] = from_crop(row[:4], square).clip(0, picture.shape[1::-1] * 2)
        return rows

    def _boxes(self, rows: Floats, picture: Pixels, min_score: float) -> Boxes:
        rows = rows[rows[:, 4] >= min_score]
        rows = rows[np.argsort(-rows[:, 4] - rows[:, 5:].max(1), kind="stable")]
        is_repeat = np.tril(_on_one_hand(rows), -1).any(1)
        boxes = []
        for row in rows[~is_repeat].astype(float):
            left, top, right, bottom = (row[:4] / (picture.shape[1::-1] * 2)).round(_DECIMALS)
            if left < right and top < bottom:
                xyxy = float(left), float(top), float(right), float(bottom)
                scores = [(label, s) for label, s in enumerate(row[5:]) if s >= min_score]
                boxes += [
                    Box(self.classes[label], xyxy, "model", round(float(score), _DECIMALS))
                    for label, score in scores or [(self._no_gesture, row[4])]
                ]
        return tuple(sorted(boxes, key=score_of, reverse=True))
