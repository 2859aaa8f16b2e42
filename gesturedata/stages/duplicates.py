"""Deciding which images are duplicates, and of which."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from gesturedata.media.tuning import tuned_for_pictures
from gesturedata.parallel import parallel_map, stop_if_abandoned
from gesturedata.progress import progress_bar
from gesturedata.records import Box
from gesturedata.stages.likeness import Comparisons, candidates, clusters
from gesturedata.workspace import IN_PLAY, ORIGINALS, Row, Workspace

_MOST_COMPARISONS = 4
_SAME_BOX_IOU = 0.5


class Pair(Struct, frozen=True):
    image: Row
    kept: Row
    change: float


class Verdict(Struct):
    duplicates: dict[str, str] = {}
    """Each duplicate's id, with that of the image kept for it."""
    disputes: dict[str, str] = {}
    """Near-duplicates that are both kept because their labels disagree, both ways round."""
    compared: list[Pair] = []


class DuplicateFinder:
    """Goes through the images from the best to the worst, and keeps each that matches none kept.

    A duplicate is thus always compared with the very image kept for it, never through a chain.
    """

    def __init__(self, workspace: Workspace, workers: int | None = None) -> None:
        self.rows = sorted(workspace.rows(f"{ORIGINALS} AND {IN_PLAY}"), key=_preference)
        self.comparisons = Comparisons(workspace)
        self._workers = workers
        self._candidates = candidates(self.rows, workers=workers)

    def verdicts(self, max_change: float) -> Iterator[Verdict]:
        """One for each set of look-alikes. The sets are independent, so they run in parallel."""
        links = [(image, other) for image, near in self._candidates.items() for other in near]
        cluster_of = clusters(len(self.rows), links)
        members = defaultdict(list)
        for image in self._candidates:
            members[cluster_of[image]].append(image)
        with tuned_for_pictures(), progress_bar("Comparing", len(self._candidates)) as advance:

            def judge(images: list[int]) -> Verdict:
                verdict, kept_for = Verdict(), dict[int, int]()
                for image in images:
                    stop_if_abandoned()
                    self._judge(image, max_change, kept_for, verdict)
                    advance(1)
                return verdict

            largest_first = sorted(members.values(), key=len, reverse=True)
            yield from parallel_map(judge, largest_first, workers=self._workers)

    def _judge(
        self, image: int, max_change: float, kept_for: dict[int, int], verdict: Verdict
    ) -> None:
        row, disputed = self.rows[image], None
        keepers = dict.fromkeys(kept_for.get(other, other) for other in self._candidates[image])
        for keeper in list(keepers)[:_MOST_COMPARISONS]:
            kept = self.rows[keeper]
            change = self.comparisons.change(row, kept)
            if not _agree(row, kept):
                # Clips of different gestures often share their idle frames: no cause for a flag.
                if change <= max_change and (_is_vouched_for(row) or not row.video):
                    disputed = disputed or kept
            elif not row.pinned:
                verdict.compared.append(Pair(row, kept, change))
                if change <= max_change:
                    kept_for[image] = keeper
                    verdict.duplicates[row.id] = kept.id
                    return
        if disputed:
            verdict.disputes |= {row.id: disputed.id, disputed.id: row.id}


def _preference(row: Row) -> tuple[object, ...]:
    """Best first: labelled, beyond doubt, by a person, named as a gesture, largest, sharpest."""
    by_model = any(box.origin == "model" for box in row.boxes or ())
    labels = row.boxes is None, bool(row.doubt), not _is_vouched_for(row), by_model
    care = *labels, not row.edited, row.gesture is None
    return *care, -row.width * row.height, -(row.sharpness or 0), row.source, row.id


def _is_vouched_for(row: Row) -> bool:
    """Whether a person has labelled it. A model's boxes alone dispute nothing."""
    return row.boxes == () or any(box.origin != "model" for box in row.boxes or ())


def _agree(row: Row, kept: Row) -> bool:
    """Whether nothing that is said of `row` would be lost with it."""
    if row.boxes is None or kept.boxes is None or not _is_vouched_for(row):
        shown = {kept.gesture, *(box.label for box in kept.boxes or ())} - {None}
        return row.gesture is None or not shown or row.gesture in shown
    return len(row.boxes) == len(kept.boxes) and all(
        any(_same_box(box, other) for other in theirs)
        for ours, theirs in ((row.boxes, kept.boxes), (kept.boxes, row.boxes))
        for box in ours
    )


def _same_box(first: Box, second: Box) -> bool:
    return first.label == second.label and first.overlap(second) >= _SAME_BOX_IOU
