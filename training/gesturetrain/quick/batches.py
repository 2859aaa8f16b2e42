"""Random crops of the patches, each batch a function of its step alone."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import simplejpeg
from numpy.random import Generator
from numpy.typing import NDArray

from gesturedata.media.images import Pixels
from gesturedata.records import NO_GESTURE, ClassList, class_key
from gesturedata.runtime.hands import Floats
from gesturedata.runtime.quick import GREY, square_around
from gesturetrain.quick.fingers import with_other_fingers
from gesturetrain.quick.patches import Patch
from gesturetrain.quick.skin import before_scenery
from gesturetrain.settings import Settings

_MOST_NO_HAND, _MOST_NO_GESTURE = 0.12, 0.12
"""Shares of the crops."""
_AS_PROPOSED, _BEFORE_SCENERY = 0.35, 0.3
_NEW_SHAPE_CHANGE, _SAME_SHAPE_CHANGE = 0.03, 0.012
_LUMA = np.array([[0.3, 0.59, 0.11]] * 3)


class Batch(NamedTuple):
    crops: Pixels
    labels: NDArray[Any]
    """One past the last class for no hand."""
    corners: Floats
    """From 0 to 1 on the crop; NaN where they are not known."""


class Batches:
    def __init__(
        self, patches: Sequence[Patch], classes: ClassList, settings: Settings, seed: int
    ) -> None:
        self.patches, self.classes, self.settings, self.seed = patches, classes, settings, seed
        self.no_gesture = next(name for name in classes.names if class_key(name) == NO_GESTURE)
        self._numbers = {name: number for number, name in enumerate((*classes.names, None))}
        counts = Counter(patch.label for patch in patches)
        # Rare classes are drawn more often than they occur, but not as often as common ones.
        weights = {label: math.sqrt(count) for label, count in counts.items()}
        gestures = sum(w for label, w in weights.items() if label not in (None, self.no_gesture))
        for label, most in (None, _MOST_NO_HAND), (self.no_gesture, _MOST_NO_GESTURE):
            weights[label] = gestures * most * min(counts[label] / 100, 1) if gestures else 1
        self._cumulative = np.cumsum([weights[p.label] / counts[p.label] for p in patches])

    def at(self, step: int) -> Batch:
        random = np.random.default_rng([self.seed, step])
        draws = random.random(self.settings.batch) * self._cumulative[-1]
        made = [self._crop(self.patches[i], random) for i in self._cumulative.searchsorted(draws)]
        crops, labels, corners = zip(*made, strict=True)
        numbers = np.array([self._numbers[label] for label in labels])
        return Batch(np.stack(crops), numbers, np.array(corners, np.float32))

    def _crop(self, patch: Patch, random: Generator) -> tuple[Pixels, str | None, NDArray[Any]]:
        side, label = self.settings.crop, patch.label
        is_proposed = len(patch.proposals) > 0 and random.random() < _AS_PROPOSED
        square = square_around(random.choice(patch.proposals) if is_proposed else patch.corners)
        partner = label and self.classes.mirrored(label)
        is_mirrored = random.random() < self.settings.mirror and (label is None or bool(partner))
        label = partner if is_mirrored else label
        matrix = _random_view(square, side, is_mirrored, random)
        crop = cv2.warpAffine(_pixels_of(patch), matrix, (side, side), borderValue=GREY)
        corners = _moved(patch.corners, matrix) / side if label else np.full(4, np.nan)
        is_editable = label not in (None, self.no_gesture) and not is_proposed
        if is_editable and random.random() < self.settings.unknown_shapes:
            edited, change = with_other_fingers(crop, random)
            if change > _NEW_SHAPE_CHANGE:
                crop, label, corners = edited, self.no_gesture, np.full(4, np.nan)
            elif change < _SAME_SHAPE_CHANGE:  # so that traces of an edit alone tell nothing
                crop = edited
        if random.random() < _BEFORE_SCENERY:
            crop = before_scenery(crop, self._scenery(random), random.uniform(0.2, 0.7))
        return _relit(crop, random), label, corners

    def _scenery(self, random: Generator) -> Pixels:
        """A corner of some patch, which is clear of its hand."""
        side = self.settings.crop
        pixels = _pixels_of(self.patches[int(random.integers(len(self.patches)))])
        corner = np.rot90(pixels, int(random.integers(4)))[:side, :side]
        return _relit(np.ascontiguousarray(corner), random)


def _pixels_of(patch: Patch) -> Pixels:
    return np.asarray(simplejpeg.decode_jpeg(patch.jpeg, fastdct=True, fastupsample=True))


def _random_view(square: Floats, side: int, is_mirrored: bool, random: Generator) -> Pixels:
    """Small turns only: a thumb that points down is another gesture."""
    turn = cv2.getRotationMatrix2D((0, 0), np.clip(random.normal(0, 10), -25, 25), 1)[:, :2]
    zoom = np.exp(random.uniform(-0.18, 0.18) + random.uniform(-0.1, 0.1, 2))
    zoom *= np.array([-1 if is_mirrored else 1, 1]) * side / (square[2] - square[0])
    linear = np.diag(zoom) @ turn @ np.array([[1, random.uniform(-0.12, 0.12)], [0, 1]])
    centre = side * random.normal(0.5, 0.04, 2)
    return np.column_stack([linear, centre - linear @ (square[:2] + square[2:]) / 2])


def _moved(corners: Floats, matrix: Pixels) -> Pixels:
    """The box around its turned ellipse, which fits a hand better than its turned corners do."""
    centre = matrix @ [*(corners[:2] + corners[2:]) / 2, 1]
    half = np.linalg.norm(matrix[:, :2] * (corners[2:] - corners[:2]) / 2, axis=1)
    return np.concatenate([centre - half, centre + half])


def _relit(crop: Pixels, random: Generator) -> Pixels:
    """As from another camera: sharpness, saturation, white balance, brightness and contrast."""
    if random.random() < 0.25:
        side = int(len(crop) * random.uniform(0.3, 0.8))
        small = cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA)
        crop = cv2.resize(small, crop.shape[:2])
    saturation, contrast = random.uniform(0, 1.5), math.exp(random.uniform(-0.35, 0.35))
    gains = np.exp(random.uniform(-0.4, 0.4) + random.uniform(-0.12, 0.12, 3))
    mixing = contrast * np.diag(gains) @ (saturation * np.eye(3) + (1 - saturation) * _LUMA)
    offset = np.full(3, (1 - contrast) * crop[::8, ::8].mean())
    return cv2.transform(crop, np.column_stack([mixing, offset]))
