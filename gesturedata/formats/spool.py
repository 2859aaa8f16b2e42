"""Samples held for a second pass, on disk once there are many."""

import pickle
import weakref
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from gesturedata.records import Sample

_IN_MEMORY = 100_000
_CHUNK = 5_000


class Spool:
    """Can be iterated several times, one iteration at a time."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        remaining = iter(samples)
        self._first = list(islice(remaining, _IN_MEMORY))
        self._length = len(self._first)
        self._file: IO[bytes] | None = None
        while chunk := list(islice(remaining, _CHUNK)):
            if self._file is None:
                from tempfile import TemporaryFile

                self._file = TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            pickle.dump(chunk, self._file)
            self._length += len(chunk)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Sample]:
        yield from self._first
        if self._file:
            self._file.seek(0)
            for _ in range(_IN_MEMORY, self._length, _CHUNK):
                yield from pickle.load(self._file)
