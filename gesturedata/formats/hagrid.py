"""HaGRID: a JSON file per gesture, mapping image names to boxes from 0 to 1."""

from itertools import islice

from msgspec import Raw, Struct

from gesturedata.errors import BadInput
from gesturedata.formats.annotation import Annotation, Collection, Shape, faulty
from gesturedata.formats.text import fields_of, parse_member
from gesturedata.records import NO_GESTURE, Corners


class _Record(Struct, gc=False):
    """What the three layouts share. Landmarks and guesses about the person are never parsed."""

    bboxes: list[Corners]
    labels: list[str]
    user_id: str | int | None = None
    united_bbox: list[Corners] | None = None
    united_label: list[str] | str | None = None


def is_hagrid(records: dict[str, Raw]) -> bool:
    return any("bboxes" in fields_of(raw) for raw in islice(records.values(), 10))


def parse_hagrid(records: dict[str, Raw], source: str) -> Collection:
    annotations = []
    for image in sorted(records):
        try:
            record = parse_member(records[image], _Record, image)
            person = None if record.user_id in (None, "") else str(record.user_id)
            annotations.append(
                Annotation(source, _hands(record, image), False, image, None, person)
            )
        except BadInput as error:
            annotations.append(faulty(source, image, error))
    return Collection(annotations)


def _hands(record: _Record, image: str) -> list[Shape]:
    shapes = _shapes(record.bboxes, record.labels, image)
    if not record.united_bbox:
        return shapes
    labels = record.united_label or []
    united = _shapes(record.united_bbox, [labels] if isinstance(labels, str) else labels, image)
    return united + [shape for shape in shapes if shape.label == NO_GESTURE]


def _shapes(boxes: list[Corners], labels: list[str], image: str) -> list[Shape]:
    if len(boxes) != len(labels):
        raise BadInput(f"the boxes number {len(boxes)} and their labels {len(labels)}", image)
    return [
        Shape(label, (x, y, x + width, y + height), image)
        for label, (x, y, width, height) in zip(labels, boxes, strict=True)
    ]
