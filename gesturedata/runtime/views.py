"""Showing the hand detector parts of a picture: zoomed, mirrored or turned, up to four at once."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from msgspec import Struct

from gesturedata.media.images import Pixels
from gesturedata.runtime.hands import HEIGHT, WIDTH, Floats, HandNetwork, merged, network_input

_MIN_SCORE = 0.03
_MOST_IN_A_VIEW = 6
_BRIGHT, _MOST_GAIN = 70, 4


class View(Struct, frozen=True):
    """How a picture is placed before the detector."""

    centre: tuple[float, float]
    """The point in the middle of the view, in the picture's pixels."""
    zoom: float
    stretch: float
    """Width over height. The detector learned mostly on upright photos squeezed to 4:3."""
    degrees: float = 0
    mirrored: bool = False

    def matrix(self, width: int, height: int) -> Floats:
        """From the picture's pixels to those of a view of this size."""
        across = self.zoom * math.sqrt(self.stretch) * (-1 if self.mirrored else 1)
        down = self.zoom / math.sqrt(self.stretch)
        cos, sin = math.cos(math.radians(self.degrees)), math.sin(math.radians(self.degrees))
        linear = np.array([[across * cos, -across * sin], [down * sin, down * cos]])
        offset = np.array([width, height]) / 2 - linear @ self.centre
        return np.column_stack([linear, offset]).astype(np.float32)


class Scene:
    """A picture to look at. Hands are rows of corners, in its pixels, and a score."""

    def __init__(self, network: HandNetwork, picture: Pixels) -> None:
        self._network = network
        self._pyramid = [picture]
        self.height, self.width = picture.shape[:2]

    def look(self, views: Sequence[View], across: int) -> tuple[list[Floats], Sequence[Floats]]:
        """One pass over `across` x `across` views, which the network judges each on its own.

        Returns the hands in each view, and the network's further outputs.
        """
        width, height = WIDTH // across, HEIGHT // across
        origins = [(n % across * width, n // across * height) for n in range(len(views))]
        canvas = np.full((HEIGHT, WIDTH, 3), 127, np.uint8)
        for view, (x, y) in zip(views, origins, strict=True):
            canvas[y : y + height, x : x + width] = self._drawn(view, width, height)
        corners, scores, *others = self._network(network_input([canvas]))
        likely = scores[0, :, 1] >= _MIN_SCORE
        corners, scores = corners[0, likely].reshape(-1, 2, 2), scores[0, likely, 1]
        middles = corners.mean(1) * (WIDTH, HEIGHT)
        sides = (corners[:, 1] - corners[:, 0]) * (WIDTH, HEIGHT)
        size = np.array([self.width, self.height] * 2, np.float32)
        found = []
        for view, origin in zip(views, origins, strict=True):
            inside = ((middles - origin) // (width, height) == 0).all(1)
            back = cv2.invertAffineTransform(view.matrix(width, height))
            middle = (middles[inside] - origin) @ back[:, :2].T + back[:, 2]
            # Exact for quarter turns. Between them, turning the corners would inflate the box.
            half = np.sqrt(sides[inside] ** 2 @ back[:, :2].T ** 2) / 2
            placed = (np.hstack([middle - half, middle + half]) / size).astype(np.float32)
            hands = merged(placed, scores[inside], _MIN_SCORE, _MOST_IN_A_VIEW)
            hands[:, :4] *= size
            found.append(hands)
        return found, others

    def _drawn(self, view: View, width: int, height: int) -> Pixels:
        """The view's pixels, brightened if dark. Past the picture's edge, the last ones repeat."""
        level = max(int(-math.log2(view.zoom * max(view.stretch, 1 / view.stretch) ** 0.5)), 0)
        while len(self._pyramid) <= level:
            self._pyramid.append(cv2.pyrDown(self._pyramid[-1]))
        matrix = view.matrix(width, height)
        matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from a pixel's middle.
        matrix[:, :2] *= 2**level
        pixels = cv2.warpAffine(
            self._pyramid[level], matrix, (width, height), borderMode=cv2.BORDER_REPLICATE
        )
        middle = max(cv2.mean(pixels[height // 3 : -height // 3, width // 3 : -width // 3]))
        if middle >= _BRIGHT:
            return pixels
        return cv2.convertScaleAbs(pixels, alpha=_BRIGHT / max(middle, _BRIGHT / _MOST_GAIN))
