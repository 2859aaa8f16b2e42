"""Image and video files as one stream of pictures, in batches."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec import Struct

from gesturedata.errors import BadInput, Problem
from gesturedata.files import check_storable
from gesturedata.media.header import is_image_name
from gesturedata.media.images import Pixels, read_rgb
from gesturedata.media.video import open_video
from gesturedata.parallel import parallel_map, worker_count

_MAX_READERS = 4
_BATCH_PICTURES = 16
_BATCH_BYTES = 200 << 20


class Shot(Struct, frozen=True):
    """A photo, or one frame of a video."""

    source: str
    pixels: Pixels
    frame: int | None = None
    time: float | None = None


def read_shots(files: Iterable[str], problems: list[Problem]) -> Iterator[Shot]:
    """In the order of `files`. One that cannot be read, or not to its end, joins `problems`."""
    for are_images, paths in groupby(files, is_image_name):
        if are_images:
            yield from read_photos(paths, problems)
        else:
            for path in paths:
                yield from _read_frames(path, problems)


def read_photos(paths: Iterable[str], problems: list[Problem]) -> Iterator[Shot]:
    # Each reader holds several whole pictures, so more of them only cost memory.
    for read in parallel_map(_read_photo, paths, workers=min(worker_count(), _MAX_READERS)):
        if isinstance(read, Problem):
            problems.append(read)
        else:
            yield read


def in_batches(shots: Iterable[Shot]) -> Iterator[list[Shot]]:
    batch: list[Shot] = []
    for shot in shots:
        batch.append(shot)
        if len(batch) == _BATCH_PICTURES or sum(s.pixels.nbytes for s in batch) > _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _read_photo(path: str) -> Shot | Problem:
    try:
        check_storable(path)
        return Shot(path, read_rgb(path))
    except (BadInput, OSError) as error:
        return Problem.of(path, error)


def _read_frames(path: str, problems: list[Problem]) -> Iterator[Shot]:
    try:
        check_storable(path)
        with open_video(os.path.abspath(path)) as video:
            for frame in video.frames():
                yield Shot(path, frame.rgb(), frame.index, frame.time)
            if video.shortfall:
                problems.append(Problem(path, video.shortfall))
    except (BadInput, OSError) as error:
        problems.append(Problem.of(path, error))
