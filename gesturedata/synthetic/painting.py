"""Painting a posed hand over a picture."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from gesturedata.media.images import Pixels
from gesturedata.synthetic.anatomy import Hand, Limb, Person
from gesturedata.synthetic.poses import Floats

_SUBPIXEL_BITS = 4
# Ever narrower and lighter coats make a limb look round: (share of the radius, brightness).
_COATS = ((1.0, 0.52), (0.88, 0.8), (0.72, 0.9), (0.52, 0.98), (0.28, 1.04))
_TOWARDS_LIGHT = np.array([-0.3, -0.2])


def paint_hand(picture: Pixels, hand: Hand, person: Person) -> None:
    """Paint `hand`, which is measured in pixels, in place."""
    arm, palm = hand.arm, hand.palm
    forearm = Limb(arm.joints[1:], arm.radii[1:])
    roots = [Limb(digit.joints[:2], digit.radii[:2]) for digit in hand.digits]
    # One coat goes over all of these before the next, so they join without a seam.
    for share, brightness in _COATS:
        colour = person.skin * brightness
        for limb in (forearm, *roots):
            _coat(picture, limb, share, colour)
        ring = Limb(np.vstack([palm.joints, palm.joints[:1]]), np.resize(palm.radii, 9))
        _coat(picture, ring, share, colour)
        _fill(picture, palm.joints, colour * 0.97)
    _paint_creases(picture, palm, person.skin * 0.78)
    for digit in hand.digits:
        _paint_digit(picture, digit, person.skin)
    _paint_sleeve(picture, arm, person.sleeve)


def _paint_digit(picture: Pixels, digit: Limb, skin: Floats) -> None:
    outer = Limb(digit.joints[1:], digit.radii[1:])
    first, second, third = np.diff(digit.joints, axis=0)
    folded = first @ third < 0
    for number, (share, brightness) in enumerate(_COATS):
        # A straight finger's lighter coats run on over the root, hiding the dark rim there.
        _coat(
            picture, outer if folded or number == 0 else _trimmed(digit), share, skin * brightness
        )
    for joint, radius, bone in zip(outer.joints, outer.radii, (second, third), strict=False):
        across = _across(bone) * radius * 0.6
        _stroke(picture, np.array([joint - across, joint + across]), radius / 9, skin * 0.76)
    if folded:
        nail = Limb(digit.joints[3] - np.outer([0.25, 0], third), np.full(2, digit.radii[3]))
        _coat(picture, nail, 0.55, skin * 0.65 + np.array([240, 200, 195]) * 0.35)


def _trimmed(digit: Limb) -> Limb:
    """The digit from the middle of its first bone."""
    joints, radii = digit.joints.copy(), digit.radii.copy()
    joints[0], radii[0] = joints[:2].mean(axis=0), radii[:2].mean()
    return Limb(joints, radii)


def _paint_creases(picture: Pixels, palm: Limb, colour: Floats) -> None:
    index, _, ring, little, edge, heel, ball, web = palm.joints
    steps = np.linspace(0, 1, 8)[:, None]
    centre = palm.joints.mean(axis=0)
    for start, bend, end in (
        ((index + web) / 2, centre, (2 * ball + heel) / 3),
        ((index + web) / 2, centre, (2 * edge + centre) / 3),
        ((little + edge) / 2, (2 * centre + ring) / 3, (2 * index + centre) / 3),
    ):
        curve = (1 - steps) ** 2 * start + 2 * steps * (1 - steps) * bend + steps**2 * end
        _stroke(picture, curve, palm.radii[0] / 9, colour)


def _paint_sleeve(picture: Pixels, arm: Limb, colour: Floats) -> None:
    across = _across(arm.joints[0] - arm.joints[1])
    along = (arm.joints[0] - arm.joints[1]) / np.linalg.norm(arm.joints[0] - arm.joints[1])
    ends = arm.joints[:2] - along * arm.radii[1] * 0.2
    for share, brightness in _COATS[1:]:
        reach = arm.radii[:2, None] * 1.3 * share * across
        _fill(picture, np.vstack([ends + reach, (ends - reach)[::-1]]), colour * brightness)


def _coat(picture: Pixels, limb: Limb, share: float, colour: Floats) -> None:
    radii = limb.radii * share
    joints = limb.joints + (limb.radii - radii)[:, None] * _TOWARDS_LIGHT
    for centre, radius in zip(_fixed(joints).tolist(), radii * 2**_SUBPIXEL_BITS, strict=True):
        cv2.circle(picture, centre, round(radius), colour.tolist(), -1, cv2.LINE_AA, _SUBPIXEL_BITS)
    for (start, near), (end, far) in pairwise(zip(joints, radii, strict=True)):
        side = _across(end - start)
        corners = [start + side * near, end + side * far, end - side * far, start - side * near]
        _fill(picture, np.array(corners), colour)


def _across(direction: Floats) -> Floats:
    x, y = direction
    return np.array([-y, x] / np.maximum(np.hypot(x, y), 1e-9))


def _fixed(points: Floats) -> NDArray[np.int32]:
    """OpenCV's fixed-point coordinates, which count from the first pixel's centre."""
    return np.array(np.rint((points - 0.5) * 2**_SUBPIXEL_BITS), np.int32)


def _fill(picture: Pixels, corners: Floats, colour: Floats) -> None:
    cv2.fillConvexPoly(picture, _fixed(corners), colour.tolist(), cv2.LINE_AA, _SUBPIXEL_BITS)


def _stroke(picture: Pixels, points: Floats, width: float, colour: Floats) -> None:
    if width >= 0.5:
        line = [_fixed(points)]
        cv2.polylines(
            picture, line, False, colour.tolist(), max(round(width), 1), cv2.LINE_AA, _SUBPIXEL_BITS
        )
