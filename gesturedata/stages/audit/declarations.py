"""Faults in a dataset's `data.yaml` and class lists, which the readers quietly make good."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from gesturedata.errors import BadInput
from gesturedata.formats.text import MAX_COLLECTION_BYTES, read_text
from gesturedata.formats.yolo import ClassIds
from gesturedata.formats.yolo_config import (
    Config,
    is_class_list,
    is_config,
    read_class_list,
    read_config,
)
from gesturedata.records import class_key
from gesturedata.stages.audit.findings import Found
from gesturedata.stages.audit.subject import Subject
from gesturedata.wording import listed


def declarations(subject: Subject, encoding: str) -> Iterator[Found]:
    for path in subject.inputs:
        name = os.path.basename(path)
        with suppress(BadInput, OSError):  # The reader has reported it, if it mattered.
            if is_config(name):
                config = read_config(path, encoding)
                yield from _overlaps(name, config, encoding)
                yield from _double_names(name, config.ids)
            elif is_class_list(name):
                yield from _double_names(name, read_class_list(path, encoding))


def _double_names(file: str, ids: ClassIds | None) -> Iterator[Found]:
    spellings = defaultdict(list)
    for name in filter(None, ids.names.values() if ids else ()):
        spellings[class_key(name)].append(name)
    if doubles := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        message = f"{file} gives one class several ids: {listed(doubles)}"
        advice = "Other tools train them as different classes. `gesturedata convert` joins them."
        yield Found("typo", "error", message, advice)


def _overlaps(file: str, config: Config, encoding: str) -> Iterator[Found]:
    places = [(split, _covered(place, encoding)) for split, place in config.splits]
    shared = {
        (first, second): None
        for (first, ours), (second, theirs) in combinations(places, 2)
        if first != second and (_is_within(ours, theirs) or _is_within(theirs, ours))
    }
    for first, second in shared:
        message = f"{file} puts the same files into {first} and {second}"
        yield Found("leak", "error", message, "Give each split images of its own.")


def _covered(place: str, encoding: str) -> set[Path]:
    """A folder itself, or the images that a list file names."""
    if os.path.isdir(place):
        return {Path(place).resolve()}
    lines = read_text(place, encoding, MAX_COLLECTION_BYTES).replace("\\", "/").splitlines()
    folder = Path(place).parent.resolve()
    return {Path(os.path.normpath(folder / line.strip())) for line in lines if line.strip()}


def _is_within(inner: set[Path], outer: set[Path]) -> bool:
    return any(path in outer or not outer.isdisjoint(path.parents) for path in inner)
