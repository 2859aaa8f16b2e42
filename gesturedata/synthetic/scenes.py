"""Still pictures and clips of a hand in a room."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from msgspec import Struct

from gesturedata.media.images import Pixels
from gesturedata.records import Corners
from gesturedata.synthetic.anatomy import OPEN_WIDTH, person_numbered, posed, turning
from gesturedata.synthetic.camera import TRIPOD, Camera, Wander, expose, smear, smear_foreground
from gesturedata.synthetic.painting import paint_hand
from gesturedata.synthetic.poses import POSES, Floats, between, ease
from gesturedata.synthetic.rooms import room_numbered

Script = Sequence[tuple[str | Floats, float]]


class Scene(Struct, frozen=True, kw_only=True):
    person: int = 0
    room: int = 0
    """Any number from 0 names a person or a room."""
    size: tuple[int, int] = (640, 480)
    hand_width: float = 0.25
    """The width of the open hand, as a share of the frame's. A fist has about 0.6 of it."""
    centre: tuple[float, float] = (0.5, 0.55)
    """The middle of the palm, from 0 to 1."""
    tilt: float = 0
    """In degrees, clockwise."""


class Frame(Struct, frozen=True):
    pixels: Pixels
    """RGB."""
    box: Corners | None
    """Around the hand without its arm, from 0 to 1. None if the hand is out of view."""
    pose: str | None
    """None while the hand changes pose, rises or leaves, and for a pose without a name."""
    outline: Floats
    """Points, in pixels, whose convex hull is the hand's."""


class _Moment(Struct, frozen=True):
    joints: Floats
    held: str | None
    lowered: float = 0
    """0 in place, 1 below the frame."""


def still(pose: str, scene: Scene) -> Frame:
    """One clean picture of a pose from `POSES`."""
    return next(clip([(pose, 1)], scene, Camera(), fps=1))


def clip(
    script: Script,
    scene: Scene,
    camera: Camera = TRIPOD,
    *,
    fps: float = 30,
    transition: float = 0.4,
    enters: bool = False,
    seed: int = 0,
) -> Iterator[Frame]:
    """Hold each (pose, seconds) of `script`, taking `transition` seconds from one to the next.

    A pose is a name from `POSES`, or joint settings like theirs.
    With `enters`, the hand first rises into the frame and at last leaves it, as quickly.
    """
    random = np.random.default_rng([4, seed])
    wander = Wander(random, curves=7)
    person, size = person_numbered(scene.person), np.array(scene.size)
    room = room_numbered(scene.room, *scene.size)
    earlier: Floats | None = None
    for number, moment in enumerate(_moments(script, fps, round(transition * fps), enters)):
        shake, turn, sway, drift = np.split(wander.at(number / fps), [2, 3, 6])
        view = turning(camera.turn * turn[0], shift=size / 2 + camera.shake * size.max() * shake)
        view[:, 2] -= view[:, :2] @ (size / 2)
        placing = _placing(scene, camera.sway * sway, moment.lowered)
        hand = posed(person, moment.joints).moved(placing).moved(view)
        background = _seen(room, view) if camera.shake or camera.turn else room
        pixels = background.copy()
        paint_hand(pixels, hand, person)
        now = np.array([placing[:, 2], camera.shake * size.max() * shake])
        if earlier is not None:
            hand_step, camera_step = camera.shutter * (now - earlier)
            smear_foreground(pixels, background, hand_step)
            smear(pixels, camera_step)
        earlier = now
        expose(pixels, 1 + camera.drift * drift[0], camera.noise, random)
        outline = hand.outline()
        yield Frame(pixels, _box_of(outline / size), moment.held, outline)


def _moments(script: Script, fps: float, moving_frames: int, enters: bool) -> Iterator[_Moment]:
    joints = [POSES[pose] if isinstance(pose, str) else pose for pose, _ in script]
    shares = np.linspace(0, 1, moving_frames + 2)[1:-1].tolist()
    lowered = [ease(share) for share in [*shares, 1]] if enters else []
    yield from (_Moment(joints[0], None, depth) for depth in reversed(lowered))
    for number, (pose, seconds) in enumerate(script):
        if number:
            yield from (
                _Moment(between(joints[number - 1], joints[number], s), None) for s in shares
            )
        name = pose if isinstance(pose, str) else None
        yield from [_Moment(joints[number], name)] * round(seconds * fps)
    yield from (_Moment(joints[-1], None, depth) for depth in lowered)


def _placing(scene: Scene, sway: Floats, lowered: float) -> Floats:
    """The transform from palm widths to the room's pixels."""
    width = scene.hand_width * scene.size[0]
    centre = np.multiply(scene.centre, scene.size) + sway[:2] * width
    centre[1] += lowered * (scene.size[1] * 1.03 + width * 1.1 - centre[1])
    return turning(scene.tilt + 50 * sway[2], width / OPEN_WIDTH, centre)


def _seen(room: Pixels, view: Floats) -> Pixels:
    seen = cv2.warpAffine(room, view, room.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
    return np.asarray(seen, np.uint8)


def _box_of(points: Floats) -> Corners | None:
    left, top = points.min(axis=0).clip(0, 1).tolist()
    right, bottom = points.max(axis=0).clip(0, 1).tolist()
    return (left, top, right, bottom) if left < right and top < bottom else None
