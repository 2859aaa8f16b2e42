"""The images to split, as arrays that the other parts share."""

from collections import defaultdict
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gesturedata.records import SPLITS, Split
from gesturedata.stages.looks import Looks
from gesturedata.stages.splitting.members import Member, member_of
from gesturedata.stages.splitting.recordings import time_order
from gesturedata.workspace import ORIGINALS, Workspace

Mask = NDArray[np.bool_]

MEMBERS = f"{ORIGINALS} AND NOT superseded"
TRAIN, VAL, TEST, NO_SPLIT = 0, 1, 2, -1
SPLIT_NAMES: dict[int, Split | None] = {**dict(enumerate(SPLITS)), NO_SPLIT: None}


class Population:
    """An image is known by its place in `rows`."""

    def __init__(self, workspace: Workspace, afresh: bool, workers: int | None) -> None:
        gist = partial(member_of, {})
        self.looks, self.rows = Looks.sorted(workspace, MEMBERS, gist, time_order, workers)
        self.whole_row = workspace.original
        self.kept: Mask = np.array([row.kept for row in self.rows])
        labelled = np.array([row.trainable for row in self.rows])
        self.counted: Mask = labelled if labelled.any() else self.kept
        """The images that the shares are about."""

        numbers = {name: number for number, name in SPLIT_NAMES.items()}
        self.earlier = np.array([numbers[row.split] for row in self.rows])
        """The splits to keep. One with no training images, such as HaGRID's val alone, is none."""
        if afresh or not (self.earlier[self.counted] == TRAIN).any():
            self.earlier[:] = NO_SPLIT

        showing = defaultdict(list)
        for place in np.flatnonzero(self.counted).tolist():
            for name in _classes_of(self.rows[place]):
                showing[name].append(place)
        self.showing = {name: np.array(showing[name]) for name in sorted(showing)}
        """The counted images of each class."""

    def __len__(self) -> int:
        return len(self.rows)


def _classes_of(row: Member) -> frozenset[str]:
    return frozenset([row.gesture]) if row.gesture and not row.labelled else row.labels
