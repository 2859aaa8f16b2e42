"""Synthetic hands in photos and clips, and what a person does to their boxes."""

from functools import cache

import numpy as np

import gesturedata
from gesturedata import Box, synthetic
from gesturedata.workspace import open_workspace
from gesturedata.workspace.edits import edit_boxes
from gesturedata.workspace.rounds import recording
from tests.footage import listed, photo, video

FPS = 10


def scene(number=1, **options):
    return synthetic.Scene(**{"person": number, "room": number, "size": (320, 240), **options})


def half(**options):
    """For one of two hands side by side."""
    return scene(**{"size": (200, 300), "hand_width": 0.35, "centre": (0.5, 0.35), **options})


RESTING = half(centre=(0.5, 0.8), tilt=170)


@cache
def still(pose, where):
    return synthetic.still(pose, where)


def acted(script, where, **options):
    return list(synthetic.clip(script, where, fps=FPS, **options))


def side_by_side(*frames):
    return np.hstack([frame.pixels for frame in frames])


def labelled(path, pictures, **options):
    """The frames of a clip of these pictures, after `label`."""
    gesturedata.ingest(video(path, pictures, fps=FPS), workers=1, **options)
    return relabelled()


def relabelled(**options):
    assert not gesturedata.label(workers=1, **options).problems
    return listed()


def some_photos(folder, poses=("palm", "two"), each=2):
    for pose in poses:
        for number in range(1, each + 1):
            photo(folder / pose / f"IMG_{pose}{number}.jpg", still(pose, scene(number)).pixels)
    gesturedata.ingest(folder, pattern="{gesture}/*", workers=1)


def draw(image, boxes):
    """As an edit in `curate` does."""
    with open_workspace(write=True) as opened, recording(opened, "round", opened.row(image.id)):
        edit_boxes(opened, opened.row(image.id), boxes)


def labels(image):
    """From left to right."""
    return [box.label for box in sorted(image.boxes, key=lambda box: box.xyxy)]


def is_on(box, corners):
    return box.overlap(Box("", corners)) >= 0.5
