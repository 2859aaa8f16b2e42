"""The groups that must stay whole: people if there are enough, else recordings."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gesturedata.media.strictness import MAX_CHANGE
from gesturedata.parallel import parallel_map
from gesturedata.progress import track
from gesturedata.stages.likeness import Comparisons, Indices, candidates, clusters
from gesturedata.stages.splitting.recordings import Link, sharing
from gesturedata.workspace import Row

_MOST_COMPARISONS = 2
_MOSTLY_COPIES = 0.3


class Grouper:
    def __init__(
        self,
        rows: Sequence[Row],
        counted: NDArray[np.bool_],
        comparisons: Comparisons,
        workers: int | None,
    ) -> None:
        self._rows, self._counted = rows, counted
        self._comparisons, self._workers = comparisons, workers
        place_of = {row.id: place for place, row in enumerate(rows)}
        self._marked = [(place_of[r.duplicate_of], place_of[r.id]) for r in rows if r.duplicate_of]

    def count(self, groups: Indices) -> int:
        return len(np.unique(groups[self._counted]))

    def people(self, recordings: Indices) -> Indices:
        """Each person's images, and each recording of someone unknown."""
        people = sharing(row.person for row in self._rows)
        return clusters(len(self._rows), [*sharing(recordings.tolist()), *people])

    def joined(self, units: Indices, wanted: int) -> Indices:
        """The units, joined wherever they share a near-duplicate.

        Clips from one tripod can all share their empty room. If joining would leave fewer than
        `wanted` groups, only units that are largely copies of each other are joined, and the few
        shared pictures must be left out instead.
        """
        within = list(sharing(units.tolist()))
        links = self.near_duplicates(np.arange(len(units)), units, MAX_CHANGE["loose"])
        groups = clusters(len(units), within + links)
        if self.count(groups) >= wanted:
            return groups
        sizes = np.bincount(units)
        shared = Counter(frozenset(units[list(link)].tolist()) for link in links)
        strong = [
            link
            for link in links
            if shared[frozenset(pair := units[list(link)].tolist())]
            >= _MOSTLY_COPIES * sizes[pair].min()
        ]
        return clusters(len(units), within + strong)

    def near_duplicates(self, order: Indices, apart: Indices, max_change: float) -> list[Link]:
        """Near-duplicates among the images in `order` whose numbers in `apart` differ.

        Each is compared with the images before it, and comes second in its pair.
        """
        rows = [self._rows[place] for place in order]
        near = candidates(rows, apart[order], self._workers)

        def matches(image: int) -> list[Link]:
            """The best few from each other unit."""
            tried: Counter[int] = Counter()
            found = {}
            for other in near[image]:
                unit = int(apart[order[other]])
                tried[unit] += 1
                if unit not in found and tried[unit] <= _MOST_COMPARISONS:
                    if self._comparisons.change(rows[other], rows[image]) <= max_change:
                        found[unit] = int(order[other]), int(order[image])
            return list(found.values())

        results = parallel_map(matches, near, workers=self._workers, chunk=8)
        links = [link for found in track(results, "Looking for leaks", len(near)) for link in found]
        return links + [(kept, copy) for kept, copy in self._marked if apart[kept] != apart[copy]]
