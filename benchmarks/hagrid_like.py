"""A synthetic set in HaGRID's layout, of any size.

Like the real one: a JSON file for each split and gesture, UUID names, landmarks, about 18 photos to
a user id (most give few, some hundreds), and hashes that spread as those of real photos do. Unlike
it, the photos are 96x128 patterns of about 2 kB, so decoding costs next to nothing.
"""

from collections import defaultdict
from functools import partial
from pathlib import Path
from uuid import UUID

import cv2
import msgspec
import numpy as np

from benchmarks.timing import cached_input
from gesturedata.media.images import Pixels, encode_jpeg

GESTURES = [
    "call",
    "dislike",
    "fist",
    "four",
    "like",
    "mute",
    "ok",
    "one",
    "palm",
    "peace",
    "peace_inverted",
    "rock",
    "stop",
    "stop_inverted",
    "three",
    "three2",
    "two_up",
    "two_up_inverted",
]
WIDTH, HEIGHT = 96, 128
# Shares of the photos. A retake shows the last scene with the hand elsewhere; a repeat is the last
# photo saved again; a stolen one is such a repeat under another user id.
_RETAKES, _REPEATS, _STOLEN, _IDLE_HANDS = 0.04, 0.01, 0.0005, 0.22
_PHOTOS_PER_USER, _MOST_PER_USER = (1.65, 1.6), 450  # Log-normal.
_FIGURE = cv2.ellipse(np.zeros((16, 12), np.float32), (6, 12), (3, 8), 0, 0, 360, 1, -1)


def _scene(random: np.random.Generator) -> Pixels:
    """Light and dark patches at two scales, and a figure that stands in about the same place."""
    coarse, fine = (random.standard_normal(shape, np.float32) for shape in ((4, 3), (16, 12)))
    levels = 125 + 28 * cv2.resize(coarse, (12, 16)) + 16 * fine - 21 * _FIGURE
    grey = cv2.resize(cv2.convertScaleAbs(levels), (WIDTH, HEIGHT))
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def _photo(scene: Pixels, hands: int, random: np.random.Generator) -> tuple[Pixels, np.ndarray]:
    """The picture, and its boxes as x, y, width and height."""
    boxes = random.random((hands, 4)) * (0.8, 0.8, 0.08, 0.08) + (0, 0, 0.07, 0.07)
    pixels = scene.copy()
    for x, y, width, height in (boxes * (WIDTH, HEIGHT, WIDTH, HEIGHT)).astype(int).tolist():
        pixels[y : y + height, x : x + width] = 205, 120, 90
    return pixels, boxes.round(8)


def _make(count: int, folder: Path) -> None:
    random = np.random.default_rng(count)
    records: dict[str, list[bytes]] = defaultdict(list)
    left = 0
    for number in range(count):
        luck, idle, gesture_luck = random.random(3).tolist()
        if is_new_user := not left:
            left = min(int(random.lognormal(*_PHOTOS_PER_USER)) + 1, _MOST_PER_USER)
            user = random.bytes(32).hex()
            split = random.choice(["train", "val", "test"], p=[0.76, 0.09, 0.15])
        left -= 1
        is_repeat = number and luck < (16 * _STOLEN if is_new_user else _REPEATS)
        if not is_repeat:
            if is_new_user or luck > _REPEATS + _RETAKES:
                scene = _scene(random)
            gesture = GESTURES[int(gesture_luck * len(GESTURES))]
            pixels, boxes = _photo(scene, 1 + (idle < _IDLE_HANDS), random)
        record = {
            "bboxes": boxes.tolist(),
            "labels": [gesture, "no_gesture"][: len(boxes)],
            "landmarks": random.random((len(boxes), 21, 2)).round(8).tolist(),
            "leading_hand": "right",
            "leading_conf": 1.0,
            "user_id": user,
        }
        name, part = UUID(bytes=random.bytes(16), version=4), f"{split}/{gesture}"
        if part not in records:
            (folder / "images" / part).mkdir(parents=True)
        records[part].append(f'"{name}":'.encode() + msgspec.json.encode(record))
        with open(f"{folder}/images/{part}/{name}.jpg", "wb", buffering=0) as file:
            file.write(encode_jpeg(pixels, 70 if is_repeat else 80))
    for part, members in records.items():
        path = folder / f"annotations/{part}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"{" + b",".join(members) + b"}")


def hagrid_like(count: int) -> Path:
    """`annotations/SPLIT/GESTURE.json` and `images/SPLIT/GESTURE/`."""
    return cached_input(f"hagrid-like-{count}", partial(_make, count))
