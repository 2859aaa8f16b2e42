"""Telling the formats apart, and handing each file to its parser."""

from msgspec import Raw, Struct

from gesturedata.errors import BadInput
from gesturedata.formats.annotation import Annotation, Collection
from gesturedata.formats.options import Format
from gesturedata.formats.text import read_json, read_text
from gesturedata.formats.voc import parse_voc
from gesturedata.formats.yolo import ClassIds, parse_yolo


class Sidecar(Struct, frozen=True, gc=False):
    """A file that labels one image."""

    path: str
    format: Format
    ids: ClassIds | None = None


def read_sidecar(file: Sidecar, encoding: str) -> Annotation | None:
    """None if the file turns out to hold something else."""
    if file.format == "voc":
        return parse_voc(read_text(file.path, encoding), file.path)
    if file.ids:
        return parse_yolo(read_text(file.path, encoding), file.path, file.ids)
    _, collection = read_collection(file.path, encoding)
    if collection.errors:
        raise collection.errors[0]
    return collection.annotations[0] if collection.annotations else None


def read_collection(
    path: str, encoding: str, wanted: Format | None = None
) -> tuple[Format | None, Collection]:
    """Parse a JSON file. It has no format if it holds no annotations, or not the `wanted` ones."""
    from gesturedata.formats import coco, createml, hagrid

    top = read_json(path, encoding)
    if isinstance(top, list):
        if wanted in (None, "createml") and createml.is_createml(top):
            return "createml", createml.parse_createml(top, path)
    elif top:
        if wanted in (None, "coco") and coco.is_coco(top):
            return "coco", coco.parse_coco(top, path)
        if wanted in (None, "hagrid") and "images" not in top and hagrid.is_hagrid(top):
            return "hagrid", hagrid.parse_hagrid(top, path)
        if wanted is None:
            _refuse_near_misses(top)
    return None, Collection([])


def _refuse_near_misses(top: dict[str, Raw]) -> None:
    """Labels that cannot be read must not pass for no labels."""
    if top.keys() >= {"shapes", "imagePath"}:
        raise BadInput("LabelMe's format is not read; save the labels as COCO, YOLO or VOC")
    if "annotations" in top and b'"bbox"' in bytes(top["annotations"]):
        missing = " or ".join(key for key in ("images", "categories") if key not in top)
        raise BadInput(f"looks like COCO, but has no {missing}")
