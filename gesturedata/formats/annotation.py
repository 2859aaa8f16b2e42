"""Labels as a file states them, and how they become boxes on the upright picture."""

import re
from functools import lru_cache

from msgspec import Struct

from gesturedata.errors import BadInput
from gesturedata.formats.options import Exif
from gesturedata.media.header import Header
from gesturedata.records import Box, Corners, tidy_class_name

MAX_OVERSHOOT = 0.1
"""How far a box may reach past the frame and still be clipped, as a share of the frame."""
MAX_NAME_LENGTH = 200
_ROUNDING = 1e-4
_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

Size = tuple[float, float]


class Shape(Struct, frozen=True, gc=False):
    """A box in the file's own units, unchecked."""

    label: str
    corners: Corners
    place: str
    score: float | None = None


class Annotation(Struct, frozen=True, gc=False):
    """What one file says about one image."""

    source: str
    shapes: list[Shape]
    in_pixels: bool
    """Whether corners are in pixels, rather than from 0 to 1."""
    image: str = ""
    """The image's name or path as the file gives it, which may be stale."""
    size: Size | None = None
    person: str | None = None
    fault: tuple[str, str | None] | None = None
    """The cause and place of an error that leaves this image out."""


class Collection(Struct, frozen=True):
    """A file that labels many images."""

    annotations: list[Annotation]
    classes: tuple[str, ...] = ()
    errors: tuple[BadInput, ...] = ()
    """Faults that belong to no image."""


def faulty(source: str, image: str, error: BadInput) -> Annotation:
    return Annotation(source, [], False, image, fault=(str(error), error.place))


def stated_size(width: float | None, height: float | None) -> Size | None:
    """The size, unless it is missing or a stand-in such as 0x0."""
    return (width, height) if width and height and 1 < width < 1e9 and 1 < height < 1e9 else None


def bounds_of(points: list[float]) -> Corners:
    """The box around x, y, x, y, ... A value that is not a number carries over."""
    xs, ys = points[0::2], points[1::2]
    return min(xs) + 0 * sum(points), min(ys), max(xs), max(ys)


@lru_cache(maxsize=4096)
def checked_class_name(name: str) -> str:
    tidy = tidy_class_name(name.replace("\ufeff", "").replace("\u200b", ""))
    if not tidy:
        raise BadInput("a class has no name")
    if len(tidy) > MAX_NAME_LENGTH:
        raise BadInput(f"a class name is past the limit of {MAX_NAME_LENGTH} characters")
    if _UNWRITABLE.search(tidy):
        raise BadInput(f"the class name {tidy!r} holds control characters; is --encoding needed?")
    return tidy


def upright_boxes(
    annotation: Annotation, header: Header, exif: Exif, notes: list[str]
) -> tuple[Box, ...]:
    """The annotation's boxes on the upright picture. Repairs are added to `notes`."""
    if annotation.fault:
        raise BadInput(*annotation.fault)
    if not annotation.shapes:
        return ()
    orientation = header.orientation
    if orientation != 1 and not _drawn_on_stored(annotation, header, exif, notes):
        orientation = 1
    frame = (header.height, header.width) if orientation > 4 else (header.width, header.height)
    width, height = _units(annotation, frame, notes) if annotation.in_pixels else (1, 1)
    boxes: list[Box] = []
    for shape in annotation.shapes:
        try:
            label = checked_class_name(shape.label)
            corners = _inside_frame(shape.corners, width, height, notes)
            if orientation != 1:
                corners = turned_upright(corners, orientation)
            box = Box(label, corners, "imported" if shape.score is None else "model", shape.score)
        except BadInput as error:
            raise BadInput(str(error), shape.place) from None
        except ValueError:
            raise BadInput("the box is empty, or outside the frame", shape.place) from None
        boxes.append(box)
    if len(boxes) == 1:
        return (boxes[0],)
    distinct = tuple(dict.fromkeys(boxes))
    notes += ["repeated boxes dropped"] * (len(boxes) - len(distinct))
    return distinct


def turned_upright(corners: Corners, orientation: int) -> Corners:
    """Where a box on the stored pixels lies once their EXIF orientation is applied."""
    left, top, right, bottom = corners
    if orientation > 4:
        left, top, right, bottom = top, left, bottom, right
    if orientation in (2, 3, 6, 7):
        left, right = 1 - right, 1 - left
    if orientation in (3, 4, 7, 8):
        top, bottom = 1 - bottom, 1 - top
    return left, top, right, bottom


def _drawn_on_stored(annotation: Annotation, header: Header, exif: Exif, notes: list[str]) -> bool:
    upright, stored = (header.width, header.height), (header.height, header.width)
    if header.orientation > 4 and annotation.in_pixels:
        if size := annotation.size:
            on_stored, on_upright = _same_shape(size, stored), _same_shape(size, upright)
        else:
            on_stored, on_upright = _fits(annotation, stored), _fits(annotation, upright)
        if on_stored != on_upright:
            notes += ["photos whose boxes were turned upright with them"] * on_stored
            return on_stored
    notes.append(f"turned photos whose boxes were taken to be on the {exif} picture (see --exif)")
    return exif == "stored"


def _units(annotation: Annotation, frame: Size, notes: list[str]) -> Size:
    """The size of the picture that the annotation's pixels belong to."""
    size = annotation.size
    if size is None or size == frame:
        return frame
    if _fits(annotation, frame) and not _fits(annotation, size):
        notes.append("annotations whose wrong image size was set aside")
        return frame
    if not _same_shape(size, frame):
        raise BadInput(
            f"drawn on a picture of {size[0]:g}x{size[1]:g}, but the image is "
            f"{frame[0]:g}x{frame[1]:g}: was it cropped, stretched or turned since?"
        )
    notes.append("images resized since they were labelled, with boxes scaled to match")
    return size


def _same_shape(one: Size, other: Size) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) < 0.02


def _fits(annotation: Annotation, size: Size) -> bool:
    width, height = (side * (1 + MAX_OVERSHOOT) for side in size)
    return all(
        max(shape.corners[0::2]) <= width and max(shape.corners[1::2]) <= height
        for shape in annotation.shapes
    )


def _inside_frame(corners: Corners, width: float, height: float, notes: list[str]) -> Corners:
    left, top, right, bottom = corners
    if width > 1 and 0 < right < 1 and 0 < bottom < 1:
        raise BadInput("the box is given from 0 to 1, where this format takes pixels")
    left, top, right, bottom = left / width, top / height, right / width, bottom / height
    if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
        return left, top, right, bottom
    if (left + top + right + bottom) * 0 != 0:
        raise BadInput("a coordinate is not a finite number")
    if left > right or top > bottom:
        notes.append("boxes with swapped corners put in order")
        (left, right), (top, bottom) = sorted((left, right)), sorted((top, bottom))
    overshoot = max(-left, -top, right - 1, bottom - 1)
    if overshoot > MAX_OVERSHOOT:
        spans = ", ".join(f"{value:g}" for value in corners)
        frame = f"{width:g}x{height:g}" if width > 1 else "which runs from 0 to 1"
        raise BadInput(f"the box ({spans}) lies far outside the frame, {frame}")
    if overshoot > _ROUNDING:
        notes.append("boxes clipped to the frame")
    return max(0.0, left), max(0.0, top), min(1.0, right), min(1.0, bottom)
