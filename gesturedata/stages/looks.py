"""Which images may be alike, going by the hashes and thumbnails that the catalog holds."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, eye_array

from gesturedata.media.fingerprint import THUMBNAIL_SIDE
from gesturedata.media.near_hashes import near_pairs
from gesturedata.parallel import meanwhile, worker_count
from gesturedata.workspace import Row, Workspace

Indices = NDArray[np.intp]
Distances = NDArray[np.float32]
Gist = TypeVar("Gist")

_MOST_CANDIDATES = 8
_CANDIDATE_DISTANCE = 0.1
_FLAT = 32.0**2  # Damps the thumbnails of blank pictures, whose pattern is only noise.
_WORTH_A_PROCESS = 25_000
_CROWD = 100  # With more pairs around one hash, a table of distances beats a list of them.
_TABLE_LINES, _LISTED_IMAGES, _PAIRS_AT_ONCE = 256, 20_000, 512


class Looks:
    """The hashes and thumbnails of many images, at 280 bytes each. An image is known by its place.

    Distances are between pictures seen from afar: 0 the same, about 1 unrelated, at any exposure.
    """

    def __init__(self, rows: Iterable[Row], workers: int | None = None) -> None:
        hashes, levels = array("Q"), bytearray()
        for row in rows:
            hashes.append(int(row.phash or "", 16))
            levels += row.thumbnail or b""
        self._workers = workers
        self._levels = np.frombuffer(levels, np.uint8).reshape(len(hashes), THUMBNAIL_SIDE**2)
        self._hashes, self._hash_of = np.unique(np.array(hashes, np.uint64), return_inverse=True)
        self.arrival: Indices = np.arange(len(hashes))
        """For each place, the number of its image among the rows as they were given."""

    @classmethod
    def sorted(
        cls,
        workspace: Workspace,
        where: str,
        gist: Callable[[Row], Gist],
        key: Callable[[Gist], Any],
        workers: int | None,
    ) -> tuple["Looks", list[Gist]]:
        """The looks and the `gist` of each image that meets a condition, in the order of `key`.

        No row is held. While they are read, the other cores search the hashes.
        """
        gists: list[Gist] = []

        def noted() -> Iterator[Row]:
            for row in workspace.rows(where):
                gists.append(gist(row))
                yield row

        texts = workspace.db.execute(f"SELECT phash FROM images WHERE {where}")
        numbers = np.fromiter((int(text, 16) for (text,) in texts), np.uint64)
        hashes, _ = np.unique(numbers, return_counts=True)  # Sorts, which beats its hash table.
        search = partial(near_pairs, hashes, workers=max(worker_count(workers) - 1, 1))
        with meanwhile(search, workers if len(hashes) > _WORTH_A_PROCESS else 1) as pairs:
            looks = cls(noted(), workers)
            order = sorted(range(len(gists)), key=lambda number: key(gists[number]))
            looks.arrival = np.array(order, np.intp)
            if np.array_equal(hashes, looks._hashes):  # Unless a writer came between.
                looks._pairs = pairs()
        return looks, [gists[number] for number in order]

    def between(self, first: Indices, second: Indices) -> Distances:
        """For each of `first`, the distance to the one at the same place in `second`."""
        parts = (slice(at, at + _PAIRS_AT_ONCE) for at in range(0, len(first) + 1, _PAIRS_AT_ONCE))
        squares = [_squares(self._patterns(first[p]) - self._patterns(second[p])) for p in parts]
        return np.concatenate(squares) / np.float32(2)

    def candidates(
        self, among: Indices | None = None, apart: Indices | None = None
    ) -> dict[int, list[int]]:
        """For each image, the few earlier ones with a near hash that look most like it, best first.

        `among` gives the images to search, and their order. With `apart`, a number for each place,
        only images whose numbers differ are paired. The cap keeps the comparisons linear when
        thousands of frames share a room, and with it a hash.
        """
        among = np.arange(len(self.arrival)) if among is None else among
        units = np.arange(len(among)) if apart is None else apart[among]
        if len(among) < 2 or np.ptp(units) == 0:
            return {}
        # From here on, an image is known by its position in `among`.
        hash_of = self._hash_of[self.arrival[among]]
        holders = _links(hash_of, np.arange(len(among)), (len(self._hashes), len(among)))
        counts = np.diff(holders.indptr).astype(np.intp)
        pairs = counts * (self._near @ counts)
        few = np.flatnonzero(pairs[hash_of] <= _CROWD)
        parts = [
            self._from_list(among, units, images, self._near[hash_of[images]] @ holders)
            for images in np.array_split(few, len(few) // _LISTED_IMAGES + 1)
        ]
        for number in np.flatnonzero(pairs > _CROWD).tolist():
            others = np.sort(holders[_members(self._near, number)].indices)
            parts += self._from_table(among, units, _members(holders, number), others)

        images, others, distances = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort([others, distances, images])
        order = order[_ranks(images[order]) < _MOST_CANDIDATES]
        found = defaultdict(list)
        for image, other in among[np.stack([images[order], others[order]], axis=1)].tolist():
            found[image].append(other)
        return dict(found)

    @cached_property
    def _pairs(self) -> Indices:
        return near_pairs(self._hashes, workers=self._workers)

    @cached_property
    def _near(self) -> csr_array:
        """Which hashes are near each other, or the same."""
        first, second = self._pairs.T
        near = _links(first, second, (len(self._hashes),) * 2)
        return near + near.T + eye_array(len(self._hashes), dtype=bool, format="csr")

    def _from_list(
        self, among: Indices, units: Indices, images: Indices, around: csr_array
    ) -> tuple[Indices, Indices, Distances]:
        lines, others = around.nonzero()
        images = images[lines]
        allowed = (others < images) & (units[others] != units[images])
        images, others = images[allowed], others[allowed]
        distances = self.between(among[images], among[others])
        alike = distances <= _CANDIDATE_DISTANCE
        return images[alike], others[alike], distances[alike]

    def _from_table(
        self, among: Indices, units: Indices, crowd: Indices, others: Indices
    ) -> Iterator[tuple[Indices, Indices, Distances]]:
        if len(crowd) > _TABLE_LINES:
            others = others[self._first_of_equals(among[others], units[others])]
        patterns = self._patterns(among[others])
        squares = _squares(patterns)
        for at in range(0, len(crowd), _TABLE_LINES):
            images = crowd[at : at + _TABLE_LINES]
            end = np.searchsorted(others, images.max())
            earlier = others[:end]
            allowed = (earlier < images[:, None]) & (units[earlier] != units[images, None])
            if not allowed.any():
                continue
            own = self._patterns(among[images])
            table = (_squares(own)[:, None] + squares[:end]) / 2 - own @ patterns[:end].T
            table[~allowed] = np.inf
            best = np.argpartition(table, min(_MOST_CANDIDATES, end) - 1)[:, :_MOST_CANDIDATES]
            distances = np.take_along_axis(table, best, axis=1)
            alike = distances <= _CANDIDATE_DISTANCE
            yield images[alike.nonzero()[0]], others[best[alike]], distances[alike]

    def _first_of_equals(self, places: Indices, units: Indices) -> Indices:
        """Of images with one thumbnail, enough that any image finds its fill in other units."""
        whole = self._levels[self.arrival[places]].view(f"V{THUMBNAIL_SIDE**2}").ravel()
        kinds = np.unique(whole, return_inverse=True)[1]
        first = np.flatnonzero(_ranks(units * len(kinds) + kinds) < _MOST_CANDIDATES)
        return first[_ranks(kinds[first]) < 2 * _MOST_CANDIDATES]

    def _patterns(self, places: Indices) -> NDArray[np.float32]:
        levels = self._levels[self.arrival[places]].astype(np.float32)
        levels -= levels.mean(axis=1, keepdims=True)
        levels /= np.sqrt(_squares(levels) + _FLAT)[:, None]
        return levels


def _squares(patterns: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.einsum("ij,ij->i", patterns, patterns))


def _links(first: Indices, second: Indices, shape: tuple[int, ...]) -> csr_array:
    return coo_array((np.ones(len(first), bool), (first, second)), shape=shape).tocsr()


def _members(links: csr_array, line: int) -> Indices:
    return np.asarray(links.indices[links.indptr[line] : links.indptr[line + 1]])


def _ranks(keys: Indices) -> Indices:
    """For each key, how often it has come before."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks
