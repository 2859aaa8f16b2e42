"""An exported dataset, as training sees it. Imports no torch."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.formats.manifest import read_inventory
from gesturedata.formats.reading import read_annotations
from gesturedata.records import ClassList, Sample, class_key


class Dataset(Struct, frozen=True, kw_only=True):
    folder: Path
    version: str
    notes: tuple[str, ...]
    classes: ClassList
    """Those to learn, in the model's order."""
    withheld: tuple[str, ...]
    train: list[Sample]
    val: list[Sample]
    problems: tuple[Problem, ...]


def read_dataset(folder: Path, withhold: Sequence[str] = ()) -> Dataset:
    """The training and validation images, less every image that shows a withheld class."""
    manifest = read_inventory(folder)
    if manifest is None or manifest.layout != "yolo":
        raise GestureDataError(f"{folder} is not a YOLO dataset exported by gesturedata")
    withheld = _spelled_as_in(manifest.classes, withhold)
    reading = read_annotations(folder)
    samples = [
        sample
        for sample in reading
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
        problems=tuple(reading.problems),
    )


def _spelled_as_in(classes: ClassList, names: Sequence[str]) -> tuple[str, ...]:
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
