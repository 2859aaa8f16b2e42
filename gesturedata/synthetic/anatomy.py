"""Where a person's joints are in a pose.

Lengths are in palm widths from the palm's centre, with y down. The palm faces the camera, and
the thumb is on the picture's left.
"""

from functools import lru_cache

import numpy as np
from msgspec import Struct

from gesturedata.synthetic.poses import Floats

OPEN_WIDTH = 1.8
"""The usual width of an open hand, from the thumb's tip to the little finger's."""

_SKIN_TONES = np.array([[250, 214, 190], [226, 172, 134], [176, 120, 82], [104, 66, 46]])
_PALM = np.array(
    [(-0.39, -0.42), (-0.13, -0.48), (0.14, -0.44), (0.39, -0.33), (0.42, 0.12), (0.25, 0.47),
     (-0.22, 0.47), (-0.41, 0.16)]
)  # fmt: skip
# From the index finger to the little one; the knuckles are the palm's first four corners.
_FINGER_LENGTHS = np.array([0.92, 1.0, 0.94, 0.75])
_FINGER_RADII = np.array([0.125, 0.128, 0.12, 0.108])
_FINGER_FAN = np.radians([-10, 0, 9, 21])
_BONE_SHARES = np.array([0.44, 0.31, 0.25])
_CLOSED_BENDS = np.radians([68, 100, 50])
_TAPER = np.array([1.04, 1.0, 0.92, 0.82])
_THUMB_BONES = np.array([0.42, 0.33, 0.26])
_THUMB_CLOSED = np.radians([-22, 58, 88])


class Person(Struct, frozen=True):
    skin: Floats
    sleeve: Floats
    bare_arm: float
    """How far the sleeve is from the wrist."""
    palm_length: float
    finger_lengths: Floats
    thickness: float


class Limb(Struct, frozen=True):
    """A chain of joints, with the radius of the flesh at each."""

    joints: Floats
    radii: Floats

    def moved(self, matrix: Floats) -> "Limb":
        """The limb after a 2x3 transform that keeps shapes."""
        scale = np.hypot(*matrix[0, :2])
        return Limb(self.joints @ matrix[:, :2].T + matrix[:, 2], self.radii * scale)


class Hand(Struct, frozen=True):
    arm: Limb
    """From the elbow to the cuff to the wrist."""
    palm: Limb
    """A closed ring."""
    digits: tuple[Limb, ...]
    """From the little finger to the thumb, which is the order from back to front."""

    def moved(self, matrix: Floats) -> "Hand":
        digits = tuple(digit.moved(matrix) for digit in self.digits)
        return Hand(self.arm.moved(matrix), self.palm.moved(matrix), digits)

    def outline(self) -> Floats:
        """Points whose convex hull is that of the hand, without the arm."""
        angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        limbs = (self.palm, *self.digits)
        joints = np.concatenate([limb.joints for limb in limbs])
        radii = np.concatenate([limb.radii for limb in limbs])
        points: Floats = (joints[:, None] + radii[:, None, None] * circle).reshape(-1, 2)
        return points


@lru_cache(maxsize=64)
def person_numbered(number: int) -> Person:
    random = np.random.default_rng([1, number])
    # Steps of the golden ratio spread any run of numbers over all the tones.
    tone = (0.2 + number * 0.618034) % 1 * (len(_SKIN_TONES) - 1)
    skin = np.array([np.interp(tone, range(len(_SKIN_TONES)), c) for c in _SKIN_TONES.T])
    return Person(
        skin=skin * random.uniform(0.97, 1.02, 3),
        sleeve=random.uniform(30, 190, 3),
        bare_arm=random.uniform(0.35, 1.8),
        palm_length=random.uniform(0.94, 1.1),
        finger_lengths=_FINGER_LENGTHS * random.uniform(0.9, 1.08) * random.uniform(0.96, 1.04, 4),
        thickness=random.uniform(0.9, 1.08),
    )


def posed(person: Person, pose: Floats) -> Hand:
    thumb_curl, *curls, spread, roll = pose
    corners = _PALM * (1, person.palm_length)
    fingers = [_finger(person, n, corners[n], curls[n], spread) for n in (3, 2, 1, 0)]
    wrist = np.array([0.02, 0.46 * person.palm_length])
    # The wrist takes up part of a roll, so the arm still comes from below.
    towards_elbow = -_heading(np.radians(-0.45 * roll))
    reach = np.array([40, 0.2 + person.bare_arm, 0])
    hand = Hand(
        arm=Limb(wrist + reach[:, None] * towards_elbow, np.array([1.6, 0.4, 0.33])),
        palm=Limb(corners, np.full(len(corners), 0.12)),
        digits=(*fingers, _thumb(person, thumb_curl, spread)),
    )
    return hand.moved(turning(roll))


def turning(degrees: float, scale: float = 1, shift: Floats | None = None) -> Floats:
    """The 2x3 transform that turns clockwise about the origin, scales, and then shifts."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    x, y = (0, 0) if shift is None else shift
    return np.array([[cos, -sin, x], [sin, cos, y]])


def _heading(angles: Floats | float) -> Floats:
    """Unit vectors, clockwise from straight up."""
    return np.stack([np.sin(angles), -np.cos(angles)], axis=-1)


def _chain(start: Floats, bones: Floats) -> Floats:
    return np.vstack([start, start + np.cumsum(bones, axis=0)])


def _finger(person: Person, number: int, knuckle: Floats, curl: float, spread: float) -> Limb:
    """A finger bends towards the camera, so its bones shorten and then point back down."""
    bends = np.cumsum(_CLOSED_BENDS) * curl**1.6  # The power evens out the fingertip's speed.
    seen = np.cos(bends) * _BONE_SHARES * person.finger_lengths[number]
    fan = _FINGER_FAN[number] * (spread * (1 - curl) + 0.35 * curl)
    joints = _chain(knuckle, seen[:, None] * _heading(fan))
    nearer = 1 + 0.14 * curl * np.array([0, 0.4, 1, 1])
    return Limb(joints, _FINGER_RADII[number] * person.thickness * _TAPER * nearer)


def _thumb(person: Person, curl: float, spread: float) -> Limb:
    """The thumb swings across the palm."""
    straight = np.radians(np.array([-34, -12, -8]) - spread * np.array([14, 26, 36]))
    bones = _THUMB_BONES[:, None] * _heading(straight + (_THUMB_CLOSED - straight) * curl)
    joints = _chain(np.array([-0.2, 0.33 * person.palm_length]), bones)
    return Limb(joints, np.array([0.23, 0.16, 0.135, 0.112]) * person.thickness)
