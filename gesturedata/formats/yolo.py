"""YOLO label files: a row per box, with a class id and values from 0 to 1."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from gesturedata.errors import BadInput
from gesturedata.formats.annotation import Annotation, Shape, bounds_of
from gesturedata.records import Box

_ROW = re.compile(r"\s*(?:\Z|\d[\d.]*(?:[ \t,;]+[-+\d.][-+\d.eE]*){4})")
_SMALLEST_SIDE = 2e-6


class ClassIds(Struct, frozen=True):
    """What the ids in a folder of label files stand for."""

    source: str
    names: dict[int, str]
    keypoints: bool = False
    """Whether the values after a row's box are keypoints."""


def looks_like_labels(text: str) -> bool:
    return _ROW.match(text) is not None


def parse_yolo(text: str, source: str, ids: ClassIds) -> Annotation:
    shapes = []
    for number, line in enumerate(text.splitlines(), 1):
        if fields := _fields(line):
            shapes.append(_shape(fields, ids, f"line {number}"))
    return Annotation(source, shapes, False)


def ids_used(text: str) -> set[int]:
    firsts = (fields[0] for fields in map(_fields, text.splitlines()) if fields)
    return {int(first) for first in firsts if first.isdecimal() and len(first) < 10}


def _fields(line: str) -> list[str]:
    line = line.partition("#")[0].replace(";", " ")
    if "," in line:
        # Beside decimal points a comma separates values; without them it is the decimal sign.
        line = line.replace(",", " " if "." in line else ".")
    return line.split()


def _shape(fields: list[str], ids: ClassIds, place: str) -> Shape:
    try:
        class_id, *values = map(float, fields)
    except ValueError:
        row = " ".join(fields)[:60]
        hint = "; is --encoding needed?" if "\0" in row else ""
        raise BadInput(f"expected a class id and four numbers, not {row!r}{hint}", place) from None
    if len(values) < 4:
        raise BadInput(f"expected a class id and four numbers, not {len(fields)} values", place)
    label = ids.names.get(int(class_id)) if class_id.is_integer() else None
    if label is None:
        known = f"which names {len(ids.names)}, counted from 0"
        raise BadInput(f"class id {class_id:g} is not in {ids.source}, {known}", place)
    score = None
    if len(values) > 4 and not (ids.keypoints or _are_keypoints(values[4:])):
        if len(values) < 7 and values[-1].is_integer() and "." not in fields[-1]:
            # A tracker's id, unless it is the last value of a triangle on the frame's edge.
            values = values[:-1] if len(values) == 5 or values[-1] > 1 else values
        if len(values) % 2:
            score = values.pop()
            if not 0 <= score <= 1:
                raise BadInput(f"{len(fields)} values make neither a box nor a polygon", place)
        if len(values) > 4:
            return Shape(label, bounds_of(values), place, score)
    x, y, width, height = values[:4]
    return Shape(
        label, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), place, score
    )


def _are_keypoints(values: list[float]) -> bool:
    """Triples of x, y and a visibility of 0, 1 or 2."""
    return len(values) % 3 == 0 and 2 in values[2::3] and set(values[2::3]) <= {0, 1, 2}


def yolo_text(boxes: Iterable[Box], ids: Mapping[str, int]) -> str:
    rows = ""
    for box in boxes:
        left, top, right, bottom = box.xyxy
        width, height = max(right - left, _SMALLEST_SIDE), max(bottom - top, _SMALLEST_SIDE)
        x, y = (left + right) / 2, (top + bottom) / 2
        rows += f"{ids[box.label]} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n"
    return rows
