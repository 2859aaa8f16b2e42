"""Records held for a later pass, on disk once there are many."""

import pickle
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any, Generic, TypeVar

Item = TypeVar("Item")

_IN_MEMORY = 60_000


class Spool(Generic[Item]):
    """Once filled, it can be iterated several times, one iteration at a time."""

    def __init__(self, items: Iterable[Item], in_memory: int | None = None) -> None:
        self._in_memory = in_memory or _IN_MEMORY
        self._latest: list[Item] = []
        self._file: IO[bytes] | None = None
        self._chunks = 0
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        self._latest.append(item)
        if len(self._latest) < self._in_memory:
            return
        if self._file is None:
            from tempfile import TemporaryFile

            self._file = TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        pickle.dump(self._latest, self._file)
        self._latest, self._chunks = [], self._chunks + 1

    def __len__(self) -> int:
        return self._chunks * self._in_memory + len(self._latest)

    def __iter__(self) -> Iterator[Item]:
        if self._file:
            self._file.seek(0)
            for _ in range(self._chunks):
                yield from pickle.load(self._file)
        yield from self._latest

    def __reduce__(self) -> tuple[Any, ...]:
        """Its file stays behind when it is sent to another machine."""
        return Spool, (list(self), self._in_memory)
