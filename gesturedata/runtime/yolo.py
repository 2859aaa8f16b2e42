"""Everything around a YOLO network: letterboxing before it, decoding after it."""

from collections.abc import Callable, Sequence
from itertools import groupby

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gesturedata.media.images import Pixels
from gesturedata.records import Box
from gesturedata.runtime.detector import Boxes

Floats = NDArray[np.float32]
Network = Callable[[Pixels], Floats]
"""From batch x height x width x RGB to batch x (centre, size and class scores) x predictions."""

STRIDE = 32
MAX_GUESSES = 100
_MAX_WEIGHED = 1000
_SAME_BOX_OVERLAP = 0.7
_GREY = (114, 114, 114)
_DECIMALS = 6


class Letterbox(Struct, frozen=True):
    """A picture, scaled as in training and padded to a multiple of the stride."""

    pixels: Pixels
    left: int
    top: int
    width: int
    height: int
    """Where the picture lies within `pixels`."""

    @classmethod
    def of(cls, picture: Pixels, imgsz: int) -> "Letterbox":
        ratio = imgsz / max(picture.shape[:2])
        height, width = (max(round(side * ratio), 1) for side in picture.shape[:2])
        rows, columns = -height % STRIDE, -width % STRIDE
        top, left = rows // 2, columns // 2
        scaled = cv2.resize(picture, (width, height))
        padded = cv2.copyMakeBorder(
            scaled, top, rows - top, left, columns - left, cv2.BORDER_CONSTANT, value=_GREY
        )
        return cls(np.asarray(padded, np.uint8), left, top, width, height)

    def corners_of(self, predictions: Floats) -> NDArray[np.float64]:
        """A row for each prediction, from 0 to 1 on the picture."""
        centre, half = predictions[:2].T - (self.left, self.top), predictions[2:4].T / 2
        corners = np.hstack([centre - half, centre + half]) / ((self.width, self.height) * 2)
        return np.asarray(corners.clip(0, 1).round(_DECIMALS), np.float64)


def decode(output: Floats, box: Letterbox, classes: Sequence[str], min_score: float) -> Boxes:
    """One picture's output after non-maximum suppression within each class, the surest first."""
    labels, cells = np.nonzero(output[4:] >= min_score)
    if not len(cells):
        return ()
    scores, corners = output[4 + labels, cells], box.corners_of(output[:4, cells])
    sizes = corners[:, 2:] - corners[:, :2]
    inside = np.flatnonzero((sizes > 0).all(1))
    best = inside[np.argsort(-scores[inside], kind="stable")[:_MAX_WEIGHED]]
    places = np.hstack([corners[best, :2], sizes[best]])
    kept = cv2.dnn.NMSBoxesBatched(
        places.tolist(), scores[best].tolist(), labels[best].tolist(), 0, _SAME_BOX_OVERLAP
    )
    best = best[list(kept[:MAX_GUESSES])]
    return tuple(
        Box(classes[label], tuple(xyxy), "model", round(score, _DECIMALS))
        for label, xyxy, score in zip(
            labels[best].tolist(), corners[best].tolist(), scores[best].tolist(), strict=True
        )
    )


class YoloDetector:
    """A `Detector` around any engine that runs the network."""

    def __init__(
        self, network: Network, classes: tuple[str, ...], imgsz: int, threshold: float
    ) -> None:
        self.network, self.classes, self.imgsz, self.threshold = network, classes, imgsz, threshold

    def guess(self, pictures: Sequence[Pixels], min_score: float) -> list[Boxes]:
        boxed = [Letterbox.of(picture, self.imgsz) for picture in pictures]
        found: list[Boxes] = [()] * len(boxed)

        def shape(index: int) -> tuple[int, ...]:
            return boxed[index].pixels.shape

        # Only equal shapes share a batch: more padding would change a picture's result.
        for _, alike in groupby(sorted(range(len(boxed)), key=shape), shape):
            indices = list(alike)
            outputs = self.network(np.stack([boxed[index].pixels for index in indices]))
            for index, output in zip(indices, outputs, strict=True):
                found[index] = decode(output, boxed[index], self.classes, min_score)
        return found
