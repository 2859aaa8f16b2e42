"""Small generated images and annotation files, written without the code under test."""

import json
from functools import cache
from io import BytesIO
from pathlib import Path

from PIL import Image

from gesturedata.formats.reading import ReadOptions, read_annotations

SIZE = (200, 100)
HAND = (20, 10, 100, 60)
"""In pixels, and below from 0 to 1 and as a YOLO row."""
HAND_XYXY = (0.1, 0.1, 0.5, 0.6)
HAND_ROW = "0.3 0.35 0.4 0.5"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list | dict):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def encoded(picture, kind="JPEG", orientation=1, **options):
    if orientation != 1:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


@cache
def _plain(size, kind, orientation, shade):
    return encoded(Image.new("RGB", size, (shade,) * 3), kind, orientation)


def image(path, size=SIZE, kind="JPEG", orientation=1, shade=90):
    return put(path, _plain(size, kind, orientation, shade))


def voc(*objects, size=SIZE, filename="stale.jpg", folder="old"):
    """Each object is a name, or a name and its corners."""
    text = f"<annotation>\n<folder>{folder}</folder>\n<filename>{filename}</filename>\n"
    if size:
        text += f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
    for item in objects:
        name, corners = (item, HAND) if isinstance(item, str) else item
        sides = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
        box = "".join(f"<{side}>{value}</{side}>" for side, value in sides)
        text += f"<object>\n<name>{name}</name>\n<bndbox>{box}</bndbox>\n</object>\n"
    return text + "</annotation>\n"


def voc_pair(stem_path, *objects, **options):
    image(Path(f"{stem_path}.jpg"))
    return put(Path(f"{stem_path}.xml"), voc(*objects, **options))


def createml(name, label="fist"):
    centred = {"x": 60, "y": 35, "width": 80, "height": 50}
    return {"image": name, "annotations": [{"label": label, "coordinates": centred}]}


def coco(labels):
    """`labels` gives the class of the one box on each file, or None."""
    names = sorted(set(filter(None, labels.values())))
    return {
        "images": [
            {"id": number, "file_name": name, "width": 200, "height": 100}
            for number, name in enumerate(labels)
        ],
        "annotations": [
            {"image_id": number, "category_id": names.index(label) + 1, "bbox": [20, 10, 80, 50]}
            for number, label in enumerate(labels.values())
            if label
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
    }


def hagrid(*labels, **more):
    boxes = [[0.1 + 0.4 * number, 0.1, 0.4, 0.5] for number in range(len(labels))]
    return {"bboxes": boxes, "labels": list(labels), **more}


class Read:
    """A finished reading, with its samples by path relative to `root`."""

    def __init__(self, root, inside="", **options):
        self.reading = read_annotations(root / inside, ReadOptions(**options))
        self.samples = {Path(s.path).relative_to(root).as_posix(): s for s in self.reading}
        self.classes, self.notes = self.reading.classes, dict(self.reading.notes)
        self.problems = [str(p).replace(f"{root}/", "") for p in self.reading.problems]
        self.boxes = {name: rounded(sample.boxes) for name, sample in self.samples.items()}
        self.labels = {
            name: boxes and " ".join(label for label, _ in boxes) if boxes != [] else ""
            for name, boxes in self.boxes.items()
        }
        self.splits = {name: sample.split for name, sample in self.samples.items()}


def rounded(boxes):
    if boxes is None:
        return None
    return [(box.label, tuple(round(value, 4) for value in box.xyxy)) for box in boxes]


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
