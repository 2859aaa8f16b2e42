"""Which images belong to one recording, and in what order they were taken."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from gesturedata.records import class_key
from gesturedata.stages.likeness import clusters
from gesturedata.stages.looks import Indices, Looks
from gesturedata.stages.splitting.members import Member
from gesturedata.workspace import Row

_EXPORT_TAIL = re.compile(r"(?:_(?:jpe?g|png))?\.rf\.[0-9a-f]+$", re.I)
_COUNTER = re.compile(r"(\d+)\D*$")
_RANDOM_ID = re.compile(r"[0-9a-f]{12}$", re.I)
# A camera counts on from one sitting to the next, so its prefix names no recording.
_CAMERA_PREFIX = re.compile(r"$|(?:img|image|dsc|pxl|mvimg|photo|screen|win_|whatsapp)", re.I)

_SAME_SCENE = 0.15
_MOSTLY_ONE_SCENE = 0.25
# In a series that is plainly filmed, a scene outlasts a few odd shots and may change more.
_FILMED_REACH, _SAME_FILMED_SCENE = 10, 0.35
_SMALL_SERIES = 0.05  # Of all photos: so few that keeping them together costs nothing.
_MANY_SERIES = 5  # With so many names in use, each tells a recording.

Link = tuple[int, int]


def _series_of(row: Row | Member) -> tuple[str, int] | None:
    """The prefix and counter of a numbered photo."""
    stem = _EXPORT_TAIL.sub("", os.path.splitext(os.path.basename(row.source))[0])
    if _RANDOM_ID.search(stem[-13:]) and not stem[-12:].isdigit():
        return None
    counter = _COUNTER.search(stem)
    return (stem[: counter.start()], int(counter[1])) if counter else None


def _has_own_name(prefix: str, first: Row | Member) -> bool:
    """Whether a series is named after something other than its camera or its class."""
    shown = {first.gesture, *first.labels}
    named_for_class = any(name and class_key(name) in class_key(prefix) for name in shown)
    return not named_for_class and not _CAMERA_PREFIX.match(prefix)


def time_order(row: Row | Member) -> tuple[object, ...]:
    """A sort key that puts each recording's images in the order in which they were taken."""
    if row.video:
        return "", row.video, row.frame, row.id
    return row.person or "", *(_series_of(row) or (os.path.basename(row.source), 0)), row.id


def sharing(keys: Iterable[Hashable]) -> Iterator[Link]:
    """Links between the places that have equal keys. None equals nothing."""
    first: dict[Hashable, int] = {}
    for place, key in enumerate(keys):
        if key is not None and first.setdefault(key, place) != place:
            yield first[key], place


def find_recordings(rows: Sequence[Row], workers: int | None = None) -> Indices:
    """`recordings_of`, for whole rows."""
    return recordings_of(rows, Looks(rows, workers))


def recordings_of(rows: Sequence[Row | Member], looks: Looks) -> Indices:
    """A number for each image, shared within a recording. `rows` are in `time_order`."""
    links = [*sharing(row.video for row in rows), *sharing(row.family for row in rows)]
    # A clip that was trimmed or saved again under its old name is still the same recording.
    links += sharing(row.source if row.video else None for row in rows)

    photos = [place for place, row in enumerate(rows) if not row.video]
    series: dict[tuple[str, str | None, str], list[int]] = defaultdict(list)
    for place in photos:
        if named := _series_of(row := rows[place]):
            # Both within a folder and across folders, as class folders cut a recording up.
            series[named[0], row.person, os.path.dirname(row.source)].append(place)
            series[named[0], row.person, ""].append(place)
    loose = np.array([not row.video for row in rows], bool)
    titles = {key[0] for key, places in series.items() if _has_own_name(key[0], rows[places[0]])}
    for (prefix, *_), places in series.items():
        if len(places) < 2:
            continue
        numbered = np.array(places)
        is_filmed = np.median(looks.between(numbered[:-1], numbered[1:])) <= _MOSTLY_ONE_SCENE
        is_small = len(places) <= _SMALL_SERIES * len(photos)
        is_one_of_many = prefix in titles and len(titles) >= _MANY_SERIES
        if not _CAMERA_PREFIX.match(prefix) and (is_filmed or is_small or is_one_of_many):
            links += pairwise(places)
            loose[numbered] = False
            continue
        reach, limit = (_FILMED_REACH, _SAME_FILMED_SCENE) if is_filmed else (1, _SAME_SCENE)
        for step in range(1, min(reach + 1, len(places))):
            alike = looks.between(numbered[:-step], numbered[step:]) <= limit
            links += zip(numbered[:-step][alike], numbered[step:][alike], strict=True)

    # Where names tell nothing, photos of one scene are one recording.
    for place, others in looks.candidates(np.flatnonzero(loose)).items():
        links += ((place, other) for other in others if rows[other].person == rows[place].person)
    return clusters(len(rows), links)
