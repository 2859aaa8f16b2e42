"""CreateML JSON: a list of images, each box given by its centre and size in pixels."""

from msgspec import Raw, Struct

from gesturedata.errors import BadInput
from gesturedata.formats.annotation import Annotation, Collection, Shape, faulty
from gesturedata.formats.text import fields_of, parse_member

_IMAGE_KEYS = ("image", "imagefilename", "imageFilename")


class _Centred(Struct, gc=False):
    x: float
    y: float
    width: float
    height: float


class _Object(Struct, gc=False):
    label: str | int
    coordinates: _Centred


class _Entry(Struct):
    annotations: list[_Object] | None = None
    annotation: list[_Object] | None = None


def is_createml(entries: list[Raw]) -> bool:
    return any(
        fields.keys() & _IMAGE_KEYS and fields.keys() & _Entry.__struct_fields__
        for fields in map(fields_of, entries[:10])
    )


def parse_createml(entries: list[Raw], source: str) -> Collection:
    annotations, errors = [], []
    for number, raw in enumerate(entries, 1):
        fields = fields_of(raw)
        image = next((fields[key] for key in _IMAGE_KEYS if key in fields), None)
        if not isinstance(image, str):
            errors.append(BadInput("names no image", f"entry {number}"))
            continue
        try:
            annotations.append(Annotation(source, _shapes(raw, image), True, image))
        except BadInput as error:
            annotations.append(faulty(source, image, error))
    return Collection(annotations, errors=tuple(errors))


def _shapes(raw: Raw, image: str) -> list[Shape]:
    entry = parse_member(raw, _Entry, image)
    objects = entry.annotation if entry.annotations is None else entry.annotations
    if objects is None:
        raise BadInput("has no list of annotations", image)
    shapes = []
    for number, item in enumerate(objects, 1):
        at = item.coordinates
        across, down = at.width / 2, at.height / 2
        corners = (at.x - across, at.y - down, at.x + across, at.y + down)
        shapes.append(Shape(str(item.label), corners, f"{image}, box {number}"))
    return shapes
