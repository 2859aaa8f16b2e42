"""Pascal VOC: one XML file per image, with corners in pixels."""

from xml.etree.ElementTree import Element, ParseError, fromstring

from gesturedata.errors import BadInput
from gesturedata.formats.annotation import Annotation, Shape, stated_size
from gesturedata.records import Box, Sample

_SIDES = ("xmin", "ymin", "xmax", "ymax")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def parse_voc(text: str, source: str) -> Annotation | None:
    """None if the XML is about something else."""
    if "<!ENTITY" in text:
        raise BadInput("declares XML entities, which are never expanded")
    try:
        root = fromstring(text.lstrip())
    except ParseError as error:
        if not text.strip():
            raise BadInput("an empty file; a background needs an <annotation> element") from None
        cause = str(error).partition(":")[0]
        raise BadInput(f"damaged XML ({cause})", f"line {error.position[0]}") from None
    except ValueError as error:
        raise BadInput(f"damaged XML ({error})") from None
    if root.tag != "annotation":
        if root.tag == "annotations" and root.find("meta") is not None:
            raise BadInput("CVAT's own XML is not read; export from CVAT as COCO, YOLO or VOC")
        if root.tag.lower().endswith(("annotation", "annotations")):
            raise BadInput(f"not Pascal VOC, whose outer element is <annotation>, not <{root.tag}>")
        return None
    objects = list(root.iter("object"))
    if not objects and ("<bndbox" in text or "<xmin" in text):
        raise BadInput("holds boxes outside any <object> element")
    shapes = [_shape(item, f"object {number}") for number, item in enumerate(objects, 1)]
    name = root.findtext("filename", "").strip()
    image = f"{root.findtext('folder', '').strip()}/{name}" if name else root.findtext("path", "")
    return Annotation(source, shapes, True, image, _size(root.find("size")))


def _size(size: Element | None) -> tuple[float, float] | None:
    if size is None:
        return None
    try:
        return stated_size(float(size.findtext("width", "")), float(size.findtext("height", "")))
    except ValueError:
        return None


def _shape(item: Element, place: str) -> Shape:
    box = item.find("bndbox")
    if box is None:
        raise BadInput("has no <bndbox>", place)
    corners = []
    for side in _SIDES:
        text = box.findtext(side, "")
        try:
            corners.append(float(text))
        except ValueError:
            raise BadInput(
                f"<{side}> needs a number such as 48.5, not {text[:30]!r}", place
            ) from None
    left, top, right, bottom = corners
    return Shape(item.findtext("name", ""), (left, top, right, bottom), place)


def pixel_corners(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """Whole pixels, as most readers of VOC demand, and at least one each way."""
    left, top, right, bottom = box.xyxy
    x, y = min(round(left * width), width - 1), min(round(top * height), height - 1)
    return x, y, max(round(right * width), x + 1), max(round(bottom * height), y + 1)


def voc_text(sample: Sample, image_name: str) -> str:
    lines = [
        "<annotation>",
        f"\t<filename>{image_name.translate(_ESCAPES)}</filename>",
        "\t<size>",
        f"\t\t<width>{sample.width}</width>",
        f"\t\t<height>{sample.height}</height>",
        "\t\t<depth>3</depth>",
        "\t</size>",
        "\t<segmented>0</segmented>",
    ]
    for box in sample.boxes or ():
        corners = pixel_corners(box, sample.width, sample.height)
        lines += [
            "\t<object>",
            f"\t\t<name>{box.label.translate(_ESCAPES)}</name>",
            "\t\t<pose>Unspecified</pose>",
            "\t\t<truncated>0</truncated>",
            "\t\t<difficult>0</difficult>",
            "\t\t<bndbox>",
            *(f"\t\t\t<{side}>{at}</{side}>" for side, at in zip(_SIDES, corners, strict=True)),
            "\t\t</bndbox>",
            "\t</object>",
        ]
    return "\n".join([*lines, "</annotation>\n"])
