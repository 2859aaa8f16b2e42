"""How classes are spread over splits and people, and boxes over the picture."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from msgspec import Struct

from gesturedata.records import SPLITS, is_gesture
from gesturedata.stages.audit.findings import Found, Severity
from gesturedata.stages.audit.subject import Subject
from gesturedata.wording import listed
from gesturedata.workspace import Row

NO_SPLIT = "no split"
Table = dict[str, dict[str, int]]

_LOPSIDED = 5
_CELLS = 12


def _boxes_by(subject: Subject, key: Callable[[Row], str | None]) -> Table:
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for row in subject.rows:
        if row.boxes and not row.doubt and (name := key(row)):
            table[name].update(box.label for box in row.boxes)
    return {name: dict(table[name]) for name in sorted(table)}


def by_split(subject: Subject) -> Table:
    table = _boxes_by(subject, lambda row: row.split or NO_SPLIT)
    return {split: table[split] for split in (*SPLITS, NO_SPLIT) if split in table}


def by_person(subject: Subject) -> Table:
    return _boxes_by(subject, lambda row: row.person)


def balance(subject: Subject, splits: Table, people: Table) -> Iterator[Found]:
    boxed = {name: count for name, count in subject.classes.items() if count}
    if not boxed:
        severity: Severity = "error" if _is_final(subject) else "warning"
        yield Found("split", severity, "No image has boxes", "There is nothing to train on.")
        return
    yield from _split_faults(subject, splits, list(boxed))
    if empty := [name for name in subject.classes if name not in boxed]:
        advice = "A model cannot learn them. Label some, or drop the class."
        yield Found("balance", "warning", f"Classes with no boxes: {listed(empty)}", advice)
    gestures = {name: count for name, count in boxed.items() if is_gesture(name)} or boxed
    most = max(gestures, key=lambda name: gestures[name])
    if rare := [name for name, count in gestures.items() if count * _LOPSIDED < gestures[most]]:
        names = listed(f"{name} ({gestures[name]:,})" for name in rare)
        message = f"Classes with under a fifth of the boxes of {most} ({gestures[most]:,}): {names}"
        yield Found("balance", "warning", message, "Record more of them.")
    # With some people unknown, a class of theirs may well be shown by several.
    if len(people) > 1:
        lone = [
            name for name in gestures if any(it.get(name) == boxed[name] for it in people.values())
        ]
        if lone:
            message = f"Classes that only one person shows: {listed(lone)}"
            yield Found("balance", "warning", message, "A model may learn the person instead.")


def _is_final(subject: Subject) -> bool:
    """A workspace's split that is out of date may yet be put right by the next `split`."""
    return subject.is_dataset or subject.workspace.result("split", object) is not None


def _split_faults(subject: Subject, splits: Table, classes: list[str]) -> Iterator[Found]:
    if not any(row.split for row in subject.rows):
        advice = "`gesturedata split` makes one; `export` and `train` do so by themselves."
        yield Found("split", "warning", "There is no split, so leaks were not looked for", advice)
        return
    is_final = _is_final(subject)
    for split in SPLITS:
        missing = [name for name in classes if name not in splits.get(split, {})]
        if split not in splits:
            yield Found(
                "split",
                "error" if is_final and split != "test" else "warning",
                f"No image with boxes is in {split}",
                "`gesturedata split` carves out what is missing.",
            )
        elif missing:
            yield Found(
                "split",
                "error" if is_final and split == "train" else "warning",
                f"Classes missing from {split}: {listed(missing)}",
                "They cannot be learnt." if split == "train" else "They get no score there.",
            )


class Geometry(Struct, frozen=True):
    """A box's size is the side of a square of its area, as a share of the image's longer side."""

    centres: list[list[int]]
    """Boxes in each cell of the picture, row by row."""
    sizes: list[int]
    """Boxes in each step of 5%."""
    spread: dict[str, list[float]]
    """For each class, the 5th, 50th and 95th percentile of size, and the median width to height."""


def geometry(rows: list[Row]) -> Geometry | None:
    boxes = [(box, row) for row in rows for box in row.boxes or ()]
    if not boxes:
        return None
    corners = np.array([box.xyxy for box, _ in boxes])
    frames = np.array([(row.width, row.height) for _, row in boxes])
    x, y = ((corners[:, :2] + corners[:, 2:]) / 2).T
    width, height = ((corners[:, 2:] - corners[:, :2]) * frames).T
    size = np.sqrt(width * height) / frames.max(axis=1)
    places = defaultdict(list)
    for place, (box, _) in enumerate(boxes):
        places[box.label].append(place)
    return Geometry(
        np.histogram2d(y, x, _CELLS, [(0, 1), (0, 1)])[0].astype(int).tolist(),
        np.histogram(size.clip(max=1), 20, (0, 1))[0].tolist(),
        {
            name: [*np.percentile(size[at], (5, 50, 95)), np.median(width[at] / height[at])]
            for name, at in places.items()
        },
    )
