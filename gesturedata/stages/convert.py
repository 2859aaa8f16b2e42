"""Converting annotated data from one format to another, with no workspace."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath, one_or_many
from gesturedata.formats.destination import resolve_destination
from gesturedata.formats.options import Exif, Format, Layout, ReadOptions, check_choice
from gesturedata.formats.reading import NoImages, Reading, read_annotations
from gesturedata.formats.receipt import earlier_report, leave_receipt
from gesturedata.formats.spool import Spool
from gesturedata.formats.writing import write_dataset
from gesturedata.progress import track
from gesturedata.records import SPLITS, ClassList, Sample, Split


class ConvertReport(Struct, frozen=True, kw_only=True):
    format: str
    """The format that was read."""
    layout: Layout
    path: str
    version: str
    images: int
    boxes: int
    splits: dict[Split, int]
    classes: tuple[str, ...]
    unchanged: bool
    """The destination already held this dataset."""
    notes: dict[str, int]
    problems: tuple[Problem, ...]


def convert(
    source: StrPath,
    destination: StrPath,
    *,
    to: Layout = "yolo",
    images: StrPath | None = None,
    format: Format | None = None,
    encoding: str = "utf-8",
    exif: Exif = "upright",
    classes: Iterable[str] = (),
    per_class: int | None = None,
    drop_no_gesture: bool = False,
    link: bool = False,
    labels_only: bool = False,
    workers: int | None = None,
) -> ConvertReport:
    """Read annotated data and write it as a dataset, keeping any split that it came with."""
    check_choice("the layout", to, Layout)
    options = ReadOptions(
        images=images,
        format=format,
        encoding=encoding,
        exif=exif,
        classes=tuple(one_or_many(classes)),
        per_class=per_class,
        drop_no_gesture=drop_no_gesture,
        workers=workers,
    )
    reading = read_annotations(source, options, labels_only=labels_only)
    folder = resolve_destination(destination)
    _check_apart(reading.roots, folder)
    # Without images, comparing contents costs little more than comparing times.
    stamp = None if labels_only else f"{reading.stamp()} {to} {link} {_release()}"
    if stamp and (earlier := earlier_report(folder, stamp, ConvertReport)):
        return replace(earlier, path=str(folder), unchanged=True)
    report = _convert(reading, folder, to, link, labels_only, workers)
    if stamp and not report.problems:
        leave_receipt(folder, stamp, report)
    return report


def _release() -> str:
    from importlib.metadata import version

    return version("gesturedata")


def _convert(
    reading: Reading, folder: Path, to: Layout, link: bool, labels_only: bool, workers: int | None
) -> ConvertReport:
    try:
        samples = Spool(track(reading, "Reading", reading.total))
    except NoImages as error:
        raise NoImages(f"{error}, or pass --labels-only for YOLO labels without them") from None
    if reading.problems and not any(s.boxes is not None or to == "labelimg" for s in samples):
        listed = "".join(f"\n  {problem}" for problem in reading.problems[:20])
        raise GestureDataError(f"nothing could be converted:{listed}")
    written = write_dataset(
        _without_leaks(samples, reading.notes),
        ClassList.of(reading.classes, reading.mirrors),
        folder,
        layout=to,
        link=link,
        workers=workers,
        labels_only=labels_only,
    )
    reading.notes["images with no labels left out"] += written.unlabelled
    return ConvertReport(
        format=reading.format,
        layout=to,
        path=written.path,
        version=written.version,
        images=written.images,
        boxes=written.boxes,
        splits=written.splits,
        classes=reading.classes,
        unchanged=written.unchanged,
        notes=dict(sorted((+reading.notes).items())),
        problems=(*reading.problems, *written.problems),
    )


def _check_apart(sources: list[str], destination: Path) -> None:
    for source in (Path(os.path.realpath(path)) for path in sources):
        if destination.is_relative_to(source) or source.is_relative_to(destination):
            raise UsageError(
                f"{destination} overlaps the source, {source}; name a folder outside it"
            )


def _without_leaks(samples: Spool[Sample], notes: Counter[str]) -> Iterator[Sample]:
    """Put each person, and the copies of each original, into the first of their splits."""
    first: dict[str, int] = {}
    for sample in samples:
        if (key := sample.person or sample.group) and sample.boxes is not None:
            rank = SPLITS.index(sample.split or "train")
            first[key] = min(rank, first.get(key, rank))
    for sample in samples:
        key = sample.person or sample.group
        if key in first and sample.boxes is not None:
            split = SPLITS[first[key]]
            if split != (sample.split or "train"):
                notes[f"images moved to {split}, which holds the same person or original"] += 1
                sample = replace(sample, split=split)
        yield sample
