"""Which of a workspace's images look alike: candidates by hash, confirmed by local change."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gesturedata.errors import BadInput, Problem
from gesturedata.media.change import change_between
from gesturedata.media.fingerprint import THUMBNAIL_SIDE
from gesturedata.media.near_hashes import near_pairs
from gesturedata.media.sketch import Sketch, read_sketch
from gesturedata.workspace import Row, Workspace

Indices = NDArray[np.intp]

_MOST_CANDIDATES = 8
_CANDIDATE_DISTANCE = 0.1
_FLAT = 32.0**2  # Damps the thumbnails of blank pictures, whose pattern is only noise.


class Thumbnails:
    """Distances between pictures seen from afar: 0 the same, about 1 unrelated, at any exposure."""

    def __init__(self, rows: Sequence[Row]) -> None:
        joined = b"".join(row.thumbnail or b"" for row in rows)
        self._levels = np.frombuffer(joined, np.uint8).reshape(len(rows), THUMBNAIL_SIDE**2)

    def _patterns(self, indices: Indices) -> NDArray[np.float32]:
        levels = self._levels[indices].astype(np.float32)
        levels -= levels.mean(axis=1, keepdims=True)
        levels /= np.sqrt(_squares(levels) + _FLAT)[:, None]
        return levels

    def between(self, first: Indices, second: Indices) -> NDArray[np.float32]:
        """For each of `first`, to the one at the same place in `second`."""
        parts = [
            _squares(self._patterns(first[at : at + 4096]) - self._patterns(second[at : at + 4096]))
            for at in range(0, len(first) + 1, 4096)
        ]
        return np.concatenate(parts) / np.float32(2)

    def table(self, first: Indices, second: Indices) -> NDArray[np.float32]:
        """For each of `first`, to each of `second`."""
        a, b = self._patterns(first), self._patterns(second)
        return np.asarray((_squares(a)[:, None] + _squares(b)) / 2 - a @ b.T)


def _squares(patterns: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.einsum("ij,ij->i", patterns, patterns))


def candidates(
    rows: Sequence[Row], apart: Indices | None = None, workers: int | None = None
) -> dict[int, list[int]]:
    """For each image, the few earlier ones with a near hash that look most like it, best first.

    With `apart`, only images whose numbers there differ are paired. The cap keeps the work linear
    when thousands of frames share a room, and with it a hash.
    """
    thumbnails = Thumbnails(rows)
    found: dict[int, list[int]] = {}
    for images, others in _hash_neighbourhoods(rows, workers):
        allowed = others < images[:, None]
        if apart is not None:
            allowed &= apart[others] != apart[images, None]
        useful = allowed.any(axis=0)
        if not useful.any():
            continue
        others = others[useful]
        distances = np.where(allowed[:, useful], thumbnails.table(images, others), np.inf)
        best = np.argpartition(distances, min(_MOST_CANDIDATES, len(others)) - 1)
        for image, line, places in zip(images.tolist(), distances, best, strict=True):
            places = places[:_MOST_CANDIDATES]
            ranked = sorted(zip(line[places].tolist(), others[places].tolist(), strict=True))
            if near := [other for distance, other in ranked if distance <= _CANDIDATE_DISTANCE]:
                found[image] = near
    return dict(sorted(found.items()))


def _hash_neighbourhoods(
    rows: Sequence[Row], workers: int | None
) -> Iterator[tuple[Indices, Indices]]:
    """Images of one hash, with all images whose hashes are near it."""
    hashes = np.array([int(row.phash or "", 16) for row in rows], np.uint64)
    distinct, hash_of, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    near = _graph(len(distinct), near_pairs(distinct, workers=workers))
    near = (near + near.T).tocsr()
    by_hash, starts = np.argsort(hash_of, kind="stable"), np.cumsum(counts) - counts
    for number in np.flatnonzero((counts > 1) | (np.diff(near.indptr) > 0)):
        around = np.append(near.indices[near.indptr[number] : near.indptr[number + 1]], number)
        sizes = counts[around]
        offsets = np.repeat(starts[around] - np.cumsum(sizes) + sizes, sizes)
        others = by_hash[offsets + np.arange(sizes.sum())]
        images = others[-counts[number] :]
        for start in range(0, len(images), 256):
            yield images[start : start + 256], others


def _graph(count: int, pairs: Indices) -> coo_array:
    return coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))


def clusters(count: int, pairs: Sequence[tuple[int, int]] | Indices) -> Indices:
    """A number for each of `count` things, shared by those that a chain of pairs connects."""
    graph = _graph(count, np.asarray(pairs, np.intp).reshape(-1, 2))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


class Comparisons:
    """The local change between images, measured once and remembered in the catalog.

    `change` may be called from several threads; `save` only from the catalog's own.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        stored = workspace.db.execute("SELECT * FROM comparisons")
        self._known = {(first, second): change for first, second, change in stored}
        self._unsaved: list[tuple[str, str, float]] = []
        self._unreadable: dict[str, Problem] = {}
        self._sketch = lru_cache(maxsize=1000)(self._read_sketch)

    @property
    def problems(self) -> list[Problem]:
        return [problem for _, problem in sorted(self._unreadable.items())]

    def change(self, first: Row, second: Row) -> float:
        """Infinite if either file cannot be read."""
        if first.digest == second.digest:
            return 0
        if first.digest > second.digest:
            first, second = second, first
        key = first.digest, second.digest
        if key not in self._known:
            sketches = self._sketch(first), self._sketch(second)
            if sketches[0] is None or sketches[1] is None:
                return math.inf
            self._known[key] = change_between(sketches[0], sketches[1])
            self._unsaved.append((*key, self._known[key]))
        return float(self._known[key])

    def save(self) -> None:
        batch = [self._unsaved.pop() for _ in range(len(self._unsaved))]
        self._workspace.db.executemany("REPLACE INTO comparisons VALUES (?, ?, ?)", batch)

    def _read_sketch(self, row: Row) -> Sketch | None:
        try:
            return read_sketch(self._workspace.checked_path(row))
        except (BadInput, OSError) as error:
            self._unreadable[row.id] = Problem.of(self._workspace.path_of(row), error)
            return None
