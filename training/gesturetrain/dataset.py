"""An exported dataset, as training sees it. Imports no torch."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from msgspec import Struct

from gesturedata.errors import GestureDataError, UsageError
from gesturedata.formats.manifest import Manifest, read_manifest
from gesturedata.media.header import read_header
from gesturedata.records import Box, ClassList, Sample, class_key


class Dataset(Struct, frozen=True, kw_only=True):
    folder: Path
    version: str
    notes: tuple[str, ...]
    classes: ClassList
    """Those to learn, in the model's order."""
    withheld: tuple[str, ...]
    train: list[Sample]
    val: list[Sample]


def read_dataset(folder: Path, withhold: Iterable[str] = ()) -> Dataset:
    """The training and validation images, less every image that shows a withheld class."""
    manifest = read_manifest(folder)
    if manifest is None or manifest.layout != "yolo":
        raise GestureDataError(f"{folder} is not a YOLO dataset exported by gesturedata")
    withheld = _spelled_as_in(manifest.classes, withhold)
    samples = [
        sample
        for sample in _samples(folder, manifest)
        if sample.boxes is not None and not any(box.label in withheld for box in sample.boxes)
    ]
    train, val = ([s for s in samples if s.split == split] for split in ("train", "val"))
    for name, part in ("training", train), ("validation", val):
        if not any(sample.boxes for sample in part):
            advice = "Withhold less" if withheld else "`import` and `split` make the splits"
            raise GestureDataError(f"the dataset has no {name} image with a box. {advice}")
    return Dataset(
        folder=folder,
        version=manifest.version,
        notes=manifest.notes,
        classes=_without(manifest.classes, withheld),
        withheld=withheld,
        train=train,
        val=val,
    )


def _spelled_as_in(classes: ClassList, names: Iterable[str]) -> tuple[str, ...]:
    known = {class_key(name) for name in classes.names}
    for name in names:
        if class_key(name) not in known:
            raise UsageError(f"there is no class {name!r}; there are {', '.join(classes.names)}")
    keys = set(map(class_key, names))
    return tuple(name for name in classes.names if class_key(name) in keys)


def _without(classes: ClassList, withheld: tuple[str, ...]) -> ClassList:
    """A class whose mirror image is withheld is never mirrored."""
    mirrors = {
        name: None if partner in withheld else partner
        for name, partner in classes.mirrors.items()
        if name not in withheld
    }
    return ClassList(tuple(name for name in classes.names if name not in withheld), mirrors)


def _samples(folder: Path, manifest: Manifest) -> Iterable[Sample]:
    for image in manifest.images:
        label = folder / "labels" / Path(*PurePosixPath(image.file).with_suffix(".txt").parts[1:])
        boxes = []
        for line in label.read_text().splitlines():
            index, x, y, w, h = map(float, line.split())
            xyxy = (max(x - w / 2, 0), max(y - h / 2, 0), min(x + w / 2, 1), min(y + h / 2, 1))
            boxes.append(Box(manifest.classes.names[int(index)], xyxy))
        path = str(folder / image.file)
        header = read_header(path)
        yield Sample(
            path=path,
            width=header.width,
            height=header.height,
            boxes=tuple(boxes),
            split=image.split,
        )
