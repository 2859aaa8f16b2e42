"""Dividing groups where whole ones cannot serve: there are too few, or only one shows a class."""

from collections import defaultdict

import numpy as np

from gesturedata.records import is_gesture
from gesturedata.stages.looks import Indices
from gesturedata.stages.splitting.blocks import FEWEST_TO_CUT
from gesturedata.stages.splitting.population import NO_SPLIT, TRAIN, Mask, Population


class Division:
    def __init__(self, images: Population, groups: Indices, recordings: Indices) -> None:
        self._images, self._groups, self._recordings = images, groups, recordings
        self._gestures = {n: places for n, places in images.showing.items() if is_gesture(n)}
        self.classes: list[str] = []
        """Those that only one group shows."""
        self.strands: dict[int, list[Indices]] = defaultdict(list)
        """The recordings to cut by time, each with its images of those classes."""
        self.freed: Mask = np.zeros(len(images), bool)
        """Images whose recording is dealt apart from its person."""
        self.train_only: Mask = np.zeros(len(images), bool)
        """All of each divided group. What is neither cut nor freed must train."""

    def divide_all(self) -> None:
        for places in self._gestures.values():
            self._add_strands(places)
        rest = self._images.counted & ~np.isin(self._recordings, list(self.strands))
        self._add_strands(np.flatnonzero(rest))
        self.train_only[:] = bool(self.strands)

    def divide_for_narrow_classes(self, wanted: int) -> None:
        earlier = self._images.earlier
        is_complete = len(set(earlier[self._images.counted]) - {NO_SPLIT}) >= wanted
        for name, places in self._gestures.items():
            in_one_group = np.ptp(self._groups[places]) == 0
            kept_whole = is_complete and (earlier[places] == TRAIN).all()
            if not in_one_group or kept_whole or len(places) < FEWEST_TO_CUT:
                continue
            self.classes.append(name)
            self.train_only |= self._groups == self._groups[places[0]]
            if len(its_recordings := np.unique(self._recordings[places])) >= wanted:
                self.freed |= np.isin(self._recordings, its_recordings)
            else:
                self._add_strands(places)
        # If too few groups are whole to test the other classes, the divided ones must help.
        whole = self._groups[self._images.counted & ~self.train_only]
        if len(np.unique(whole)) < wanted - 1:
            self.train_only[:] = False
        if self.classes:
            self._train_on_the_undivided()

    def _train_on_the_undivided(self) -> None:
        """With val and test provided for, a group whose classes are all its own trains whole."""
        own, shared = set[int](), set(self._groups[self._images.earlier != NO_SPLIT].tolist())
        for name, places in self._gestures.items():
            groups = set(self._groups[places].tolist())
            (own if len(groups) == 1 and name not in self.classes else shared).update(groups)
        self.train_only |= np.isin(self._groups, list(own - shared))

    def _add_strands(self, places: Indices) -> None:
        recordings, sizes = np.unique(self._recordings[places], return_counts=True)
        for recording in recordings[sizes >= FEWEST_TO_CUT].tolist():
            self.strands[recording].append(places[self._recordings[places] == recording])
