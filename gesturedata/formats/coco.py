"""COCO JSON: lists of images, categories and annotations, with boxes as x, y, w, h in pixels."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryFile

import msgspec
from msgspec import Raw, Struct

from gesturedata.errors import BadInput
from gesturedata.formats.annotation import (
    Annotation,
    Collection,
    Shape,
    bounds_of,
    checked_class_name,
    faulty,
    stated_size,
)
from gesturedata.formats.text import fields_of, parse_member
from gesturedata.records import Sample


class _Image(Struct, gc=False):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(Struct, gc=False):
    id: int | str
    name: str | int
    supercategory: str | None = None


class _Object(Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: list[float] | None = None
    segmentation: Raw = Raw(b"[]")
    score: float | None = None


def is_coco(members: dict[str, Raw]) -> bool:
    """Files of captions have no categories, and lists of test images no annotations."""
    return members.keys() >= {"images", "annotations", "categories"}


def parse_coco(members: dict[str, Raw], source: str) -> Collection:
    categories = parse_member(members["categories"], list[_Category], "categories")
    names = {str(item.id): checked_class_name(str(item.name)) for item in categories}
    if any(names[str(item.id)] != checked_class_name(str(item.name)) for item in categories):
        raise BadInput("two classes have one id", "categories")
    shapes, faults = _objects(members["annotations"], names)
    images, errors = _images(members["images"])
    annotations = []
    for key, image in images.items():
        if key in faults:
            annotations.append(faulty(source, image.file_name, faults.pop(key)))
        else:
            size = stated_size(image.width, image.height)
            annotations.append(Annotation(source, shapes.get(key, []), True, image.file_name, size))
    if strays := sorted((shapes.keys() | faults.keys()) - images.keys()):
        errors.append(BadInput(f"no image has the id {', '.join(strays[:5])}", "annotations"))
    used = {shape.label for found in shapes.values() for shape in found}
    return Collection(annotations, _class_order(categories, used), tuple(errors))


def _images(listed: Raw) -> tuple[dict[str, _Image], list[BadInput]]:
    images: dict[str, _Image] = {}
    errors = []
    for number, raw in enumerate(parse_member(listed, list[Raw], "images"), 1):
        try:
            image = parse_member(raw, _Image, f"image {number}")
        except BadInput as error:
            errors.append(error)
            continue
        if images.setdefault(str(image.id), image).file_name != image.file_name:
            raise BadInput(f"two images have the id {image.id}, so no box can be placed", "images")
    return images, errors


def _objects(
    listed: Raw, names: Mapping[str, str]
) -> tuple[dict[str, list[Shape]], dict[str, BadInput]]:
    """Shapes and faults, by image id."""
    shapes: dict[str, list[Shape]] = defaultdict(list)
    faults: dict[str, BadInput] = {}
    for number, raw in enumerate(parse_member(listed, list[Raw], "annotations"), 1):
        place = f"annotation {number}"
        try:
            item = parse_member(raw, _Object, place)
            shapes[str(item.image_id)].append(_shape(item, names, place))
        except BadInput as error:
            image_id = fields_of(raw).get("image_id")
            if not isinstance(image_id, int | str):
                raise  # Any of the images could be left with a hand unboxed.
            faults.setdefault(str(image_id), error)
    return shapes, faults


def _shape(item: _Object, names: Mapping[str, str], place: str) -> Shape:
    label = names.get(str(item.category_id))
    if label is None:
        raise BadInput(f"category {item.category_id} is not among the categories", place)
    score = item.score if item.score is not None and 0 <= item.score <= 1 else None
    if item.bbox:
        if len(item.bbox) != 4:
            raise BadInput(f"bbox has {len(item.bbox)} values, not x, y, width and height", place)
        x, y, width, height = item.bbox
        return Shape(label, (x, y, x + width, y + height), place, score)
    polygons = parse_member(item.segmentation, list[list[float]], place)
    if not polygons or any(len(polygon) < 6 or len(polygon) % 2 for polygon in polygons):
        raise BadInput("has neither a bbox nor a polygon", place)
    return Shape(label, bounds_of([at for polygon in polygons for at in polygon]), place, score)


def _class_order(categories: list[_Category], used: set[str]) -> tuple[str, ...]:
    """By id, without the unused parent category that Roboflow puts first."""
    parents = {item.supercategory for item in categories if item.supercategory != item.name}
    ordered = sorted(categories, key=lambda item: (len(str(item.id)), str(item.id)))
    names = ((checked_class_name(str(item.name)), item.name in parents) for item in ordered)
    return tuple(name for name, is_parent in names if name in used or not is_parent)


class CocoFile:
    """One annotation file, written an image at a time."""

    def __init__(self, path: Path, ids: Mapping[str, int]) -> None:
        self._ids = ids
        self._images = self._boxes = 0
        self._file = path.open("wb")
        self._annotations = TemporaryFile(dir=path.parent)  # noqa: SIM115
        categories = [{"id": class_id + 1, "name": name} for name, class_id in ids.items()]
        head = b'{"info":{},"licenses":[],"categories":%b,"images":['
        self._file.write(head % msgspec.json.encode(categories))

    def add(self, sample: Sample, image_name: str) -> None:
        self._images += 1
        image = _Image(self._images, image_name, sample.width, sample.height)
        self._file.write((b",\n" if self._images > 1 else b"\n") + msgspec.json.encode(image))
        for box in sample.boxes or ():
            self._boxes += 1
            left, top, right, bottom = box.xyxy
            width = max(round((right - left) * sample.width, 3), 0.002)
            height = max(round((bottom - top) * sample.height, 3), 0.002)
            x, y = round(left * sample.width, 3), round(top * sample.height, 3)
            item = {
                "id": self._boxes,
                "image_id": self._images,
                "category_id": self._ids[box.label] + 1,
                "bbox": [x, y, width, height],
                "area": round(width * height, 3),
                "iscrowd": 0,
            }
            separator = b",\n" if self._boxes > 1 else b"\n"
            self._annotations.write(separator + msgspec.json.encode(item))

    def finish(self) -> None:
        self._file.write(b'\n],"annotations":[')
        self._annotations.seek(0)
        shutil.copyfileobj(self._annotations, self._file)
        self._file.write(b"\n]}\n")
        self._file.flush()

    def close(self) -> None:
        with self._file, self._annotations:
            pass
