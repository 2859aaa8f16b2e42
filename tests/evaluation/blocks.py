"""Pictures of coloured blocks and a detector for them, so that a test knows every right answer.

A picture has four places. A block's red is the class that will be detected, its green the score.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

import gesturedata
from gesturedata import Box, ClassList, Sample

PLACES = [(0.0, 0.0, 0.5, 0.5), (0.5, 0.0, 1.0, 0.5), (0.0, 0.5, 0.5, 1.0), (0.5, 0.5, 1.0, 1.0)]
CLASSES = ("fist", "palm", "no_gesture")


@dataclass
class BlockDetector:
    classes: tuple = CLASSES
    threshold: float = 0.5
    blind_to: tuple = ()

    def guess(self, pictures, min_score):
        return [self._boxes(picture, min_score) for picture in pictures]

    def _boxes(self, picture, min_score):
        colours = picture[:: len(picture) // 2, :: picture.shape[1] // 2].reshape(4, 3).tolist()
        boxes = [
            Box(self.classes[red], place, "model", green / 100)
            for place, (red, green, _) in zip(PLACES, colours, strict=True)
            if green / 100 >= min_score and self.classes[red] not in self.blind_to
        ]
        return tuple(sorted(boxes, key=lambda box: -box.score))


def block_picture(detections, classes=CLASSES, shade=0):
    """`detections` is a class and a score, or None, for each place."""
    colours = np.full((4, 3), (0, 0, shade), np.uint8)
    for colour, detection in zip(colours, detections, strict=False):
        if detection:
            colour[:2] = classes.index(detection[0]), round(100 * detection[1])
    return colours.reshape(2, 2, 3).repeat(16, 0).repeat(16, 1)


def image(*hands, origin="imported", **fields):
    """Each hand is its label, its detected class and the score; either class may be None."""
    return hands, origin, {"split": "test", **fields}


def block_dataset(folder, images, classes=CLASSES, notes=()):
    samples = []
    folder.mkdir(exist_ok=True)
    for number, (hands, origin, fields) in enumerate(images):
        path = folder / f"{number:03}.png"
        detections = [(found, score) if found else None for _, found, score in hands]
        Image.fromarray(block_picture(detections, classes, number % 256)).save(path)
        boxes = tuple(Box(h[0], at, origin) for h, at in zip(hands, PLACES, strict=False) if h[0])
        samples.append(Sample(path=str(path), width=32, height=32, boxes=boxes, **fields))
    names = ClassList.of(sorted({box.label for sample in samples for box in sample.boxes}))
    gesturedata.write_dataset(samples, names, folder / "dataset", notes=notes)
    return folder / "dataset"
