"""Giving every image its group and split."""

import os

import numpy as np
from msgspec import Struct

from gesturedata.media.strictness import MAX_CHANGE
from gesturedata.stages.likeness import Comparisons
from gesturedata.stages.looks import Indices
from gesturedata.stages.splitting import blocks
from gesturedata.stages.splitting.balance import FORBIDDEN, Floats, deal
from gesturedata.stages.splitting.groups import Basis, Grouper
from gesturedata.stages.splitting.narrow import Division
from gesturedata.stages.splitting.population import NO_SPLIT, TRAIN, Mask, Population
from gesturedata.stages.splitting.recordings import recordings_of

# Of leaving each split. An image that earlier runs were trained on makes a poor test of them.
_MOVING_COST = np.array([30, 3, 3])


class Plan(Struct, frozen=True):
    groups: list[str]
    splits: Indices
    basis: Basis
    narrow_classes: list[str]


def plan_split(
    images: Population, comparisons: Comparisons, shares: Floats, seed: int, workers: int | None
) -> Plan:
    wanted = int(np.count_nonzero(shares))
    recordings = recordings_of(images.rows, images.looks)
    grouper = Grouper(images, comparisons, workers)
    groups, basis = grouper.groups(recordings, wanted)

    division = Division(images, groups, recordings)
    if basis == "time":
        division.divide_all()
    elif wanted > 1:
        division.divide_for_narrow_classes(wanted)
    is_cut = np.isin(recordings, list(division.strands))
    settled = np.where(division.train_only & ~division.freed, TRAIN, NO_SPLIT)
    for recording, strands in division.strands.items():
        places = np.flatnonzero(recordings == recording)
        settled[places] = blocks.cut(images, places, strands, shares)

    # From here on a freed recording is a group, and so is each block of a cut one.
    apart = is_cut | division.freed
    keys = np.stack([apart, np.where(apart, recordings, groups), settled * is_cut], axis=1)
    groups = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    splits = np.where(is_cut, settled, _deal(images, groups, settled, is_cut, shares, seed))
    if apart.any() or grouper.left_some_apart:
        _leave_out_shared_pictures(images, grouper, splits)

    names = _group_names(images, groups, by_person=~apart & (basis == "person"))
    for place in np.flatnonzero(is_cut | (splits == NO_SPLIT)):
        names[place] = blocks.block_name(names[place], splits[place])
    return Plan(names, splits, "time" if is_cut[images.counted].all() else basis, division.classes)


def _deal(
    images: Population, groups: Indices, settled: Indices, is_cut: Mask, shares: Floats, seed: int
) -> Indices:
    """Each image's split. A group keeps its earlier one where it can.

    Blocks of time already have the right shares, so whole groups are balanced without them.
    """

    def per_group(*chosen: Mask | Indices) -> Floats:
        columns = [np.bincount(groups[some], minlength=groups.max() + 1) for some in chosen]
        return np.stack(columns, axis=1).astype(float)

    counted = images.counted & ~is_cut
    classes = (places[counted[places]] for places in images.showing.values())
    counts = per_group(counted, images.kept & ~images.counted, *classes)
    had = per_group(*(images.earlier == split for split in range(3)))
    leaking = np.count_nonzero(had, axis=1) > 1
    moves = (had @ _MOVING_COST)[:, None] - had * _MOVING_COST
    reluctance = np.where(leaking[:, None], moves / len(images), FORBIDDEN * (moves > 0))

    def solve() -> Indices:
        for split in range(3):
            reluctance[groups[settled == split]] = FORBIDDEN * (np.arange(3) != split)
        return deal(counts, shares, reluctance, seed)

    choice = solve()
    # A split that was missing, or that mending has drained, is carved out of the training groups.
    starved = np.bincount(choice, counts[:, 0], 3) < counted.sum() * shares / 2
    if not leaking.any():
        starved &= ~np.isin(np.arange(3), images.earlier[counted])
    if starved.any() and had.any():
        reluctance[np.ix_((had[:, TRAIN] > 0) & ~leaking, starved)] = 0
        choice = solve()
    return choice[groups]


def _leave_out_shared_pictures(images: Population, grouper: Grouper, splits: Indices) -> None:
    """Where near-duplicates lie in two splits, the later split does without its own."""
    order = np.lexsort([splits, ~images.counted])
    order = order[splits[order] != NO_SPLIT]
    for first, second in grouper.near_duplicates(order, splits, MAX_CHANGE["normal"]):
        if splits[first] != NO_SPLIT:
            splits[second] = NO_SPLIT


def _group_names(images: Population, groups: Indices, by_person: Mask) -> list[str]:
    """A group is named after its first image: its person, or its file and the start of its id."""
    names: dict[int, str] = {}
    taken = set()
    for group, place in zip(*np.unique(groups, return_index=True), strict=True):
        row = images.rows[place]
        stem = os.path.splitext(os.path.basename(row.source))[0][:40]
        name = (by_person[place] and row.person) or f"{stem}-{row.id[:8]}"
        names[group] = name if name not in taken else f"{stem}-{row.id}"
        taken.add(name)
    return [names[group] for group in groups.tolist()]
