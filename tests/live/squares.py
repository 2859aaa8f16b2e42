"""Footage of coloured squares and a detector for them, so that a test knows every right answer.

`python -m tests.live.squares live MODEL ...` is the real command with that detector as its model.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from gesturedata.records import Box

SIZE = (160, 120)
SIDE = 24
CLASSES = ("volume", "pointer", "no_gesture")
"""Red, green and blue."""


@dataclass
class SquareDetector:
    classes: tuple = CLASSES
    threshold: float = 0.5

    def guess(self, pictures, min_score):
        return [tuple(self._boxes(picture)) for picture in pictures]

    def _boxes(self, picture):
        for channel, label in enumerate(self.classes):
            x, y, width, height = cv2.boundingRect((picture[..., channel] > 150).astype(np.uint8))
            if width:
                corners = np.divide((x, y, x + width, y + height), picture.shape[1::-1] * 2)
                yield Box(label, tuple(corners.tolist()), "model", 0.9)


def square(label=None, x=40, y=60):
    """A picture with one square, whose centre is given in pixels."""
    picture = np.zeros((*SIZE[::-1], 3), np.uint8)
    if label:
        left, top = round(x) - SIDE // 2, round(y) - SIDE // 2
        picture[top : top + SIDE, left : left + SIDE, CLASSES.index(label)] = 255
    return picture


def swipe(label="volume"):
    """At 30 frames a second: nothing, from 0.2 s a square that goes 3 sides right, nothing."""
    places = [40] * 12 + np.linspace(40, 40 + 3 * SIDE, 13).tolist() + [40 + 3 * SIDE] * 11
    return [square()] * 6 + [square(label, x) for x in places] + [square()] * 15


if __name__ == "__main__":
    from gesturedata.cli import main
    from gesturedata.runtime.live import actions, session
    from gesturedata.workflows import live

    actions.PATIENCE = session.STALL_SECONDS = 60  # The machine may be loaded.
    live.load_detector = lambda model, **options: SquareDetector()
    main()
