"""Clips of held gestures, of a withheld gesture and of idle hands, at 30 frames a second.

Only the sign clips are real video (intel-iot-devkit/sample-videos, CC BY 4.0). The others are
synthetic: drawn hands, or a virtual camera that wanders over a real photo
(HaGRID's, or SubhiH/HandsDataset's).
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from benchmarks.event_models import DATA, DRAWN_GESTURES, DRAWN_PEOPLE, WITHHELD, drawn_scene
from gesturedata import Sample, read_annotations
from gesturedata.media.images import Pixels, read_rgb, scaled_down
from gesturedata.media.video import open_video
from gesturedata.records import NO_GESTURE
from gesturedata.synthetic import HAND_HELD, TRIPOD, clip
from gesturedata.synthetic.camera import Wander, expose, smear

FPS = 30
HELD, UNKNOWN, IDLE, SIGNS = "held", "withheld gesture", "idle hands", "sign clips (real)"

_HELD_SECONDS, _OTHER_SECONDS, _RISING_SECONDS = 0.6, 2, 0.4
# Half of the hands are fairly still, and half sway as when they point at something.
_CAMERAS = replace(TRIPOD, sway=0.025, shutter=0.5), replace(HAND_HELD, sway=0.08)


class Clip(Struct):
    kind: str
    pictures: Iterable[Pixels]
    gesture: str | None = None
    onset: float = 0
    """From when `gesture` is held."""


def drawn_clips(tuning: bool) -> Iterator[Clip]:
    """Each of another person, in another room."""
    random = np.random.default_rng(1 if tuning else 2)
    people = iter(range(DRAWN_PEOPLE + (0 if tuning else 1000), 10_000))

    def filmed(script: list, seconds: float, enters: bool = True) -> Iterator[Pixels]:
        person = next(people)
        scene, camera = drawn_scene(person, random), _CAMERAS[person % 2]
        frames = clip(script, scene, camera, enters=enters, seed=person)
        return (frame.pixels for frame in islice(frames, round(seconds * FPS)))

    def relaxed() -> np.ndarray:
        curls = random.uniform(0.25, 0.65) + random.uniform(-0.15, 0.15, 5)
        return np.array([*curls, random.uniform(0.5, 1.2), random.uniform(-60, 60)])

    for number in range(48 if tuning else 120):
        gesture = DRAWN_GESTURES[number // 4 % len(DRAWN_GESTURES)]
        # The hand rises with the gesture made, or is in view and forms it.
        rises = number % 4 < 2
        script = [(gesture, 1)] if rises else [(relaxed(), 0), (gesture, 1)]
        pictures = filmed(script, _RISING_SECONDS + _HELD_SECONDS, rises)
        yield Clip(HELD, pictures, gesture, _RISING_SECONDS + rises / FPS)
    for _ in range(20 if tuning else 30):
        yield Clip(UNKNOWN, filmed([(WITHHELD, _OTHER_SECONDS)], _OTHER_SECONDS + _RISING_SECONDS))
        script = [(relaxed(), random.uniform(0, 1)) for _ in range(6)]
        yield Clip(IDLE, filmed(script, _OTHER_SECONDS + _RISING_SECONDS))


def held_photos(samples: Iterable[Sample], withheld: Sequence[str]) -> Iterator[Clip]:
    """The hand is there from the first frame, so its hold time gets no head start."""
    for seed, sample in enumerate(samples):
        shown = {box.label for box in sample.boxes or ()} - {NO_GESTURE}
        if len(shown) == 1 and shown.isdisjoint(withheld):
            yield Clip(HELD, _wandering(read_rgb(sample.path), _HELD_SECONDS, seed), shown.pop())


def withheld_photos(withheld: Sequence[str], tuning: bool) -> Iterator[Clip]:
    for gesture in withheld:
        paths = sorted((DATA / "hagrid-unboxed" / gesture).iterdir())
        chosen = paths[: 20 // len(withheld)] if tuning else paths[-30 // len(withheld) :]
        for seed, path in enumerate(chosen):
            yield Clip(UNKNOWN, _wandering(read_rgb(str(path)), _OTHER_SECONDS, seed))


def idle_photos() -> Iterator[Clip]:
    """HaGRID's people with a second, resting hand. The hand that gestures is painted over."""
    samples = read_annotations(DATA / "hagrid")
    resting = (one for one in samples if any(box.label == NO_GESTURE for box in one.boxes or ()))
    for seed, sample in enumerate(islice(resting, 30)):
        photo = read_rgb(sample.path).copy()
        for box in sample.boxes:
            if box.label != NO_GESTURE:
                corners = np.multiply(box.xyxy, photo.shape[1::-1] * 2).round().astype(int)
                cv2.rectangle(photo, corners[:2], corners[2:], cv2.mean(photo), cv2.FILLED)
        yield Clip(IDLE, _wandering(photo, _OTHER_SECONDS, seed))


def _wandering(photo: Pixels, seconds: float, seed: int) -> Iterator[Pixels]:
    random, photo = np.random.default_rng([5, seed]), scaled_down(photo, 640)
    wander, size = Wander(random, curves=5), photo.shape[1::-1]
    for number in range(round(seconds * FPS)):
        now, before = wander.at(number / FPS), wander.at((number - 1) / FPS)
        view = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 2 * now[2], 1 + 0.02 * now[3])
        view[:, 2] += 0.01 * max(size) * now[:2]
        picture = cv2.warpAffine(photo, view, size, borderMode=cv2.BORDER_REPLICATE)
        smear(picture, 0.005 * max(size) * (now - before)[:2])
        expose(picture, 1 + 0.03 * now[4], 3, random)
        yield picture


def sign_clips(tuning: bool) -> Iterator[Clip]:
    """People who sign a word, and mean no command."""
    for path in sorted((DATA / "sign-clips").glob("*.mkv"))[not tuning :: 2]:
        with open_video(str(path), threads=1) as video:
            yield Clip(SIGNS, [frame.rgb() for frame in video.frames()])
