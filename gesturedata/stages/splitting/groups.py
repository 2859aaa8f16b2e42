"""The groups that must stay whole: people if there are enough, else recordings."""

from collections import Counter
from itertools import chain
from typing import Literal

import numpy as np

from gesturedata.media.strictness import MAX_CHANGE
from gesturedata.media.tuning import tuned_for_pictures
from gesturedata.parallel import parallel_map
from gesturedata.progress import track
from gesturedata.stages.likeness import Comparisons, clusters
from gesturedata.stages.looks import Indices
from gesturedata.stages.splitting.population import Population
from gesturedata.stages.splitting.recordings import Link, sharing
from gesturedata.workspace import Row

Basis = Literal["person", "recording", "time"]

_MOST_COMPARISONS = 2
_MOSTLY_COPIES = 0.3


class Grouper:
    def __init__(self, images: Population, comparisons: Comparisons, workers: int | None) -> None:
        self._images, self._comparisons, self._workers = images, comparisons, workers
        rows = images.rows
        marked = {place: row.duplicate_of for place, row in enumerate(rows) if row.duplicate_of}
        kept = set(marked.values())
        place_of = {row.id: place for place, row in enumerate(rows) if row.id in kept}
        self._marked = [(place_of[id], place) for place, id in marked.items()]
        self.left_some_apart = False
        """Whether near-duplicates were left in different groups."""

    def groups(self, recordings: Indices, wanted: int) -> tuple[Indices, Basis]:
        """The safest grouping that gives `wanted` groups. The basis is time if none does."""
        rows = self._images.rows
        if any(row.person for row in rows):
            links = chain(sharing(recordings.tolist()), sharing(row.person for row in rows))
            people = clusters(len(rows), links)
            if self._count(people) >= wanted:
                groups = self._joined(people, wanted)
                if self._count(groups) >= wanted:
                    return groups, "person"
        groups = self._joined(recordings, wanted)
        return groups, "recording" if self._count(groups) >= wanted else "time"

    def _count(self, groups: Indices) -> int:
        return len(np.unique(groups[self._images.counted]))

    def _joined(self, units: Indices, wanted: int) -> Indices:
        """The units, joined wherever they share a near-duplicate.

        Clips from one tripod can all share their empty room. If joining would leave too few
        groups, only units that are largely copies of each other are joined.
        """
        links = self.near_duplicates(np.arange(len(units)), units, MAX_CHANGE["loose"])
        groups = clusters(len(units), chain(sharing(units.tolist()), links))
        if self._count(groups) >= wanted:
            return groups
        self.left_some_apart = True
        sizes = np.bincount(units)
        pairs = [tuple(sorted(units[list(link)].tolist())) for link in links]
        shared = Counter(pairs)
        strong = [
            link
            for link, pair in zip(links, pairs, strict=True)
            if shared[pair] >= _MOSTLY_COPIES * sizes[list(pair)].min()
        ]
        return clusters(len(units), chain(sharing(units.tolist()), strong))

    def near_duplicates(self, order: Indices, apart: Indices, max_change: float) -> list[Link]:
        """Near-duplicates among the images in `order` whose numbers in `apart` differ.

        The one that is later in `order`, or is marked as a duplicate, comes second in its pair.
        """
        images = self._images
        near = images.looks.candidates(order[images.kept[order]], apart)

        def with_rows(image: int) -> tuple[int, dict[int, Row]]:
            tried: Counter[int] = Counter()
            places = [image]
            for other in near[image]:
                tried[unit := int(apart[other])] += 1
                if tried[unit] <= _MOST_COMPARISONS:
                    places.append(other)
            return image, {place: images.whole_row(images.rows[place].id) for place in places}

        def matches(job: tuple[int, dict[int, Row]]) -> list[Link]:
            image, others = job
            row, found = others.pop(image), dict[int, Link]()
            for place, other in others.items():
                unit = int(apart[place])
                if unit not in found and self._comparisons.change(other, row) <= max_change:
                    found[unit] = place, image
            return list(found.values())

        with tuned_for_pictures():
            results = parallel_map(matches, map(with_rows, near), workers=self._workers, chunk=8)
            links = list(chain.from_iterable(track(results, "Looking for leaks", len(near))))
        return links + [(kept, copy) for kept, copy in self._marked if apart[kept] != apart[copy]]
