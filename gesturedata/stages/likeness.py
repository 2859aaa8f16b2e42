"""Which of a workspace's images look alike: candidates by hash, confirmed by local change."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

import numpy as np
from msgspec import Struct
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gesturedata.errors import BadInput, Problem
from gesturedata.media.change import change_between
from gesturedata.media.sketch import Sketch, read_sketch
from gesturedata.stages.looks import Indices, Looks
from gesturedata.workspace import Row, Workspace
from gesturedata.workspace.store import MediaStore

Changes = dict[str, dict[str, float]]
"""By the lower of two pictures' digests, and then by the higher."""


def candidates(
    rows: Sequence[Row], apart: Indices | None = None, workers: int | None = None
) -> dict[int, list[int]]:
    """`Looks.candidates`, for rows that are at hand."""
    return Looks(rows, workers).candidates(apart=apart)


def clusters(count: int, pairs: Iterable[tuple[int, int]]) -> Indices:
    """A number for each of `count` things, shared by those that a chain of pairs connects."""
    ends = np.fromiter(pairs, np.dtype((np.intp, 2))).T
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


class News(Struct):
    """What comparing has found out, and the catalog does not know yet."""

    changes: list[tuple[str, str, float]] = []
    unreadable: dict[str, Problem] = {}


class Comparer:
    """Measures the local change between images, each pair once. It needs no catalog.

    `change` may be called from several threads.
    """

    def __init__(self, media: MediaStore, known: Changes) -> None:
        self.news = News()
        self._known = defaultdict(dict, known)
        self._sketch = lru_cache(maxsize=1000)(partial(_sketch_of, media, self.news))

    def change(self, first: Row, second: Row) -> float:
        """Infinite if either file cannot be read."""
        if first.digest == second.digest:
            return 0
        if first.digest > second.digest:
            first, second = second, first
        known = self._known[first.digest]
        if second.digest not in known:
            sketches = self._sketch(first), self._sketch(second)
            if sketches[0] is None or sketches[1] is None:
                return math.inf
            known[second.digest] = change_between(sketches[0], sketches[1])
            self.news.changes.append((first.digest, second.digest, known[second.digest]))
        return float(known[second.digest])


def _sketch_of(media: MediaStore, news: News, row: Row) -> Sketch | None:
    try:
        return read_sketch(media.checked_path(row))
    except (BadInput, OSError) as error:
        news.unreadable[row.id] = Problem.of(media.path_of(row), error)
        return None


class Comparisons(Comparer):
    """A `Comparer` that remembers in the catalog. Only `change` is for other threads."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.media, {})
        self._db = workspace.db
        self._learn(self._db.execute("SELECT * FROM comparisons"))

    @property
    def problems(self) -> list[Problem]:
        return [problem for _, problem in sorted(self.news.unreadable.items())]

    def known_of(self, rows: Iterable[Row]) -> Changes:
        """What another `Comparer` should know before it compares these images."""
        return {r.digest: dict(known) for r in rows if (known := self._known.get(r.digest))}

    def take(self, news: News) -> None:
        self._learn(news.changes)
        self.news.changes += news.changes
        self.news.unreadable |= news.unreadable

    def save(self) -> None:
        unsaved = self.news.changes
        batch = [unsaved.pop() for _ in range(len(unsaved))]
        self._db.executemany("REPLACE INTO comparisons VALUES (?, ?, ?)", batch)

    def _learn(self, changes: Iterable[tuple[str, str, float]]) -> None:
        for first, second, change in changes:
            self._known[first][second] = change
