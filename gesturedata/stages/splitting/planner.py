"""Giving every image its group and split."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from gesturedata.media.strictness import MAX_CHANGE
from gesturedata.records import NO_GESTURE, SPLITS, Split
from gesturedata.stages.likeness import Comparisons, Indices
from gesturedata.stages.splitting import blocks
from gesturedata.stages.splitting.balance import FORBIDDEN, Floats, deal
from gesturedata.stages.splitting.blocks import FEWEST_TO_CUT, NO_SPLIT, TRAIN
from gesturedata.stages.splitting.groups import Grouper
from gesturedata.stages.splitting.recordings import find_recordings, time_order
from gesturedata.workspace import Row

Basis = Literal["person", "recording", "time"]

_BLOCK_MARK = "#"
_NAMES: dict[int, Split | None] = {**dict(enumerate(SPLITS)), NO_SPLIT: None}
_NUMBERS = {name: number for number, name in _NAMES.items()}


class Placed(Struct, frozen=True, gc=False):
    row: Row
    group: str
    split: Split | None
    counted: bool
    """Whether it is one of the images that the shares are about."""


def classes_of(row: Row) -> set[str]:
    return {box.label for box in row.boxes} if row.boxes is not None else {row.gesture} - {None}


class Planner:
    def __init__(
        self,
        rows: Sequence[Row],
        comparisons: Comparisons,
        shares: Sequence[float],
        *,
        seed: int,
        afresh: bool,
        workers: int | None,
    ) -> None:
        self._rows = rows = sorted(rows, key=time_order)
        self._shares, self._seed = np.array(shares) / sum(shares), seed
        self._kept = np.array([row.status == "kept" for row in rows])
        labelled = np.array([row.trainable for row in rows])
        self._counted = labelled if labelled.any() else self._kept
        self._old = np.array([_NUMBERS[row.split] for row in rows])
        if afresh or not (self._old[self._counted] == TRAIN).any():
            self._old[:] = NO_SPLIT
        showing = defaultdict(list)
        for place in np.flatnonzero(self._counted).tolist():
            for name in classes_of(rows[place]):
                showing[name].append(place)
        self._showing = {name: np.array(showing[name]) for name in sorted(showing)}
        self._grouper = Grouper(rows, self._counted, comparisons, workers)
        self._recordings = find_recordings(rows, workers)
        self._wanted = int(np.count_nonzero(self._shares))

        self.basis: Basis = "person"
        self.narrow_classes: list[str] = []
        """Classes that only one group shows, for which that group had to be divided."""
        self.had_split = bool((self._old != NO_SPLIT).any())

    def plan(self) -> list[Placed]:
        groups = self._choose_groups()
        groups, strands, train_only = self._divide_where_needed(groups)
        splits = np.full(len(groups), NO_SPLIT)
        is_cut = np.isin(self._recordings, list(strands))
        for recording, its_strands in strands.items():
            places = np.flatnonzero(self._recordings == recording)
            splits[places] = self._cut(places, its_strands)
        # From here on a block is a group like any other, whose split is settled.
        _, groups = np.unique(
            np.where(is_cut, -4 * self._recordings - splits - 2, groups), return_inverse=True
        )
        settled = np.where(train_only & ~is_cut, TRAIN, splits)
        dealt = self._deal(groups, settled, ignored=is_cut & (splits == NO_SPLIT))
        splits = np.where(is_cut, splits, dealt)
        self._leave_out_shared_pictures(splits)

        names: dict[int, str] = {}
        placed = []
        for place, row in enumerate(self._rows):
            split = _NAMES[splits[place]]
            name = names.setdefault(groups[place], _group_name(row, self.basis))
            if is_cut[place] or not split:
                name = f"{name}{_BLOCK_MARK}{split or 'gap'}"
            placed.append(Placed(row, name, split, bool(self._counted[place])))
        return placed

    def _choose_groups(self) -> Indices:
        grouper = self._grouper
        if any(row.person for row in self._rows):
            people = grouper.people(self._recordings)
            if grouper.count(people) >= self._wanted:
                groups = grouper.joined(people, self._wanted)
                if grouper.count(groups) >= self._wanted:
                    return groups
        groups = grouper.joined(self._recordings, self._wanted)
        self.basis = "recording" if grouper.count(groups) >= self._wanted else "time"
        return groups

    def _divide_where_needed(
        self, groups: Indices
    ) -> tuple[Indices, dict[int, list[Indices]], Indices]:
        """Free the recordings of a class that only one group shows, or plan to cut them by time.

        Returns the groups, the strands of each recording to cut, and the images that must train
        because they share a person with those recordings.
        """
        recordings, train_only = self._recordings, np.zeros(len(groups), bool)
        strands: dict[int, list[Indices]] = defaultdict(list)
        divided = groups.copy()
        classes = {name: places for name, places in self._showing.items() if name != NO_GESTURE}
        for name, places in classes.items():
            if self.basis != "time" and not self._is_narrow(places, groups):
                continue
            self.narrow_classes.append(name)
            train_only |= np.isin(groups, groups[places])
            its_recordings = np.unique(recordings[places])
            if self.basis != "time" and len(its_recordings) >= self._wanted:
                freed = np.isin(recordings, its_recordings)
                divided[freed] = len(groups) + recordings[freed]
                continue
            for recording in its_recordings.tolist():
                strand = places[recordings[places] == recording]
                if len(strand) >= FEWEST_TO_CUT:
                    strands[recording].append(strand)
        if self.basis == "time":
            for recording in np.unique(recordings[self._counted]).tolist():
                whole = np.flatnonzero(self._counted & (recordings == recording))
                if recording not in strands and len(whole) >= FEWEST_TO_CUT:
                    strands[recording].append(whole)
        return (
            divided,
            strands,
            train_only & (divided == groups) & bool(strands or self.basis != "time"),
        )

    def _is_narrow(self, places: Indices, groups: Indices) -> bool:
        """Whether one group alone shows the class, unless an earlier split keeps that group whole."""
        if self._wanted == 1 or len(places) < FEWEST_TO_CUT or np.ptp(groups[places]):
            return False
        return not (self._old[places] == TRAIN).all()

    def _cut(self, places: Indices, strands: list[Indices]) -> Indices:
        """Keep a recording's earlier blocks if they still serve every class, else cut it anew."""
        rows = [self._rows[place] for place in places]
        in_block = np.array([_BLOCK_MARK in (row.group or row.family or "") for row in rows])
        known, splits = places[in_block], self._old[places[in_block]]
        if len(known):
            result = np.where(
                in_block, self._old[places], blocks.fill_between(places, known, splits)
            )
            served = (set(result[np.isin(places, strand)]) - {NO_SPLIT} for strand in strands)
            if all(len(found) >= self._wanted for found in served):
                return result
        known = places[self._counted[places]]
        splits = blocks.cut(strands, known, self._shares)
        result = blocks.fill_between(places, known, splits)
        result[self._counted[places]] = splits
        return result

    def _deal(self, groups: Indices, settled: Indices, ignored: Indices) -> Indices:
        size = groups.max() + 1

        def per_group(chosen: Indices) -> Floats:
            return np.bincount(groups[chosen], minlength=size).astype(float)

        counted = self._counted & ~ignored
        columns = [
            counted,
            self._kept & ~self._counted,
            *(p[counted[p]] for p in self._showing.values()),
        ]
        counts = np.stack([per_group(column) for column in columns], axis=1)
        had = np.stack([per_group(self._old == split) for split in range(3)], axis=1)

        # A group that lay in one split stays. One that leaked goes where the fewest images move.
        leaking = np.count_nonzero(had, axis=1) > 1
        moves = had.sum(axis=1, keepdims=True) - had
        reluctance = np.where(leaking[:, None], 3 * moves / len(groups), FORBIDDEN * (moves > 0))
        # A split that would stay too small is carved out of the training groups.
        at_hand = counts[:, 0] @ (reluctance < FORBIDDEN) / max(counted.sum(), 1)
        lacking = (at_hand < self._shares / 2) & (
            (had[counts[:, 0] > 0] == 0).all(axis=0) | (at_hand == 0)
        )
        reluctance[np.ix_((had[:, TRAIN] > 0) & ~leaking, lacking)] = 0
        for split in range(3):
            reluctance[groups[settled == split]] = FORBIDDEN * (np.arange(3) != split)
        return deal(counts, self._shares, reluctance, self._seed)[groups]

    def _leave_out_shared_pictures(self, splits: Indices) -> None:
        """Where near-duplicates still lie in two splits, the later split does without its own."""
        order = np.argsort(splits, kind="stable")
        order = order[splits[order] != NO_SPLIT]
        for first, second in self._grouper.near_duplicates(order, splits, MAX_CHANGE["normal"]):
            if NO_SPLIT not in (splits[first], splits[second]):
                splits[second] = NO_SPLIT


def _group_name(row: Row, basis: Basis) -> str:
    """After the group's first image."""
    if row.person and basis == "person":
        return f"{row.person[:40]}-{row.id[:8]}"
    return f"{os.path.splitext(os.path.basename(row.source))[0][:40]}-{row.id[:8]}"
