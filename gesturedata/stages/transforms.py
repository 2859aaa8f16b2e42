"""Carrying out a recipe on an image's pixels and boxes."""

import sys
from collections.abc import Sequence
from statistics import NormalDist
from types import ModuleType
from typing import cast

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gesturedata.media.images import Pixels
from gesturedata.records import Box, ClassList
from gesturedata.stages.recipes import Recipe

Floats = NDArray[np.float64]

BORDER_GREY = 114
"""What fills the corners that a rotation uncovers: the grey that training pads images with."""
_ROUNDING = 0.25
"""A hand is taken to fill its box but for corners rounded by this share of the shorter side."""
_LEVELS_PER_SIGMA = 40
_NORMAL_QUANTILES = np.array(
    [round(NormalDist(128, _LEVELS_PER_SIGMA).inv_cdf((n + 0.5) / 256)) for n in range(256)],
    np.uint8,
)


def _import_albumentations() -> ModuleType:
    """Import it without its tensor transforms, which would load torch wherever it is installed."""
    tensors = "albumentations.pytorch"
    sys.modules.setdefault(tensors, cast(ModuleType, None))
    try:
        import albumentations
    finally:
        if sys.modules[tensors] is None:
            del sys.modules[tensors]
    return cast(ModuleType, albumentations)


# Each is applied with a recipe's values, never with random ones, so workers share them.
_albumentations = _import_albumentations()
_FLIP = _albumentations.HorizontalFlip()
_VERTICAL_FLIP = _albumentations.VerticalFlip()
_LIGHT = _albumentations.RandomBrightnessContrast()
_WARP = _albumentations.Affine(border_mode=cv2.BORDER_CONSTANT, fill=BORDER_GREY)


def transform(
    pixels: Pixels, boxes: Sequence[Box], recipe: Recipe, classes: ClassList
) -> tuple[Pixels, tuple[Box, ...]]:
    """The changed picture, of the same size, and every one of its boxes."""
    size = np.array(pixels.shape[1::-1], dtype=float)
    # Boxes x (top left, bottom right) x (x, y), in pixels.
    corners = np.reshape([box.xyxy for box in boxes], (-1, 2, 2)) * size
    if recipe.flip:
        pixels = _FLIP.apply(pixels)
        corners[..., 0] = size[0] - corners[:, ::-1, 0]
        boxes = [replace(box, label=classes.mirrored(box.label)) for box in boxes]
    if recipe.vertical_flip:
        pixels = _VERTICAL_FLIP.apply(pixels)
        corners[..., 1] = size[1] - corners[:, ::-1, 1]
    if recipe.brightness or recipe.contrast:
        pixels = _relit(pixels, recipe.brightness, recipe.contrast)
    if recipe.rotation:
        pixels, corners = _rotated(pixels, corners, size, recipe.rotation)
    if recipe.noise:
        pixels = _noisy(pixels, recipe.noise, recipe.noise_seed)
    moved = (corners / size).clip(0, 1).reshape(-1, 4).tolist()
    return pixels, tuple(replace(b, xyxy=tuple(xyxy)) for b, xyxy in zip(boxes, moved, strict=True))


def _relit(pixels: Pixels, brightness: float, contrast: float) -> Pixels:
    """Both go by the picture's own mean, so that a dim one is never blacked out."""
    mean = float(pixels[::8, ::8].mean())
    gain = (1 + brightness) * (1 + contrast)
    relit: Pixels = _LIGHT.apply(pixels, alpha=gain, beta=mean * (1 + brightness - gain))
    return relit


def _rotated(
    pixels: Pixels, corners: Floats, size: Floats, degrees: float
) -> tuple[Pixels, Floats]:
    """Rotate about the centre, then shift and shrink no more than keeps every box in view."""
    turn = np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2], dtype=float)
    centres = (corners.mean(axis=1) - size / 2) @ turn.T
    halves = (corners[:, 1] - corners[:, 0]) / 2
    scale, shift = 1.0, size / 2
    if len(corners):
        reach = halves @ np.abs(turn).T
        low, high = (centres - reach).min(axis=0), (centres + reach).max(axis=0)
        scale = min(1.0, *size / (high - low))
        shift = shift.clip(-scale * low, size - scale * high)
    # A rounded rectangle is a smaller one grown by a circle, and a circle turns into itself.
    radii = 2 * _ROUNDING * halves.min(axis=1, keepdims=True)
    reach = (halves - radii) @ np.abs(turn).T + radii
    corners = np.stack([centres - reach, centres + reach], axis=1) * scale + shift
    # OpenCV counts from the first pixel's centre, and boxes from its corner.
    matrix = np.eye(3)
    matrix[:2, :2] = scale * turn
    matrix[:2, 2] = shift - 0.5 - scale * turn @ (size / 2 - 0.5)
    return _WARP.apply(pixels, matrix=matrix, output_shape=pixels.shape[:2]), corners


def _noisy(pixels: Pixels, sigma: float, seed: int) -> Pixels:
    """Add the same noise to all channels: a JPEG would smooth most coloured noise away.

    Random bytes looked up among 256 quantiles are 15 times quicker than drawing normal numbers.
    """
    height, width = pixels.shape[:2]
    uniform = np.random.PCG64(seed).random_raw(height * width // 8 + 1).view(np.uint8)
    normal = cv2.LUT(uniform[: height * width].reshape(height, width), _NORMAL_QUANTILES)
    weight = sigma / _LEVELS_PER_SIGMA
    grain = cv2.cvtColor(normal, cv2.COLOR_GRAY2RGB)
    return cast(Pixels, cv2.addWeighted(pixels, 1, grain, weight, -128 * weight))
