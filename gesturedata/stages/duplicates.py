"""Deciding which images are duplicates, and of which."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import tee

from msgspec import Struct

from gesturedata.media.tuning import tuned_for_pictures
from gesturedata.parallel import Share, parallel_map, stop_if_abandoned
from gesturedata.progress import progress_bar
from gesturedata.records import Box
from gesturedata.stages.likeness import Changes, Comparer, Comparisons, News, clusters
from gesturedata.stages.looks import Looks
from gesturedata.workspace import IN_PLAY, ORIGINALS, Row, Workspace
from gesturedata.workspace.store import MediaStore

_MOST_COMPARISONS = 4
_SAME_BOX_IOU = 0.5
_LEAST_BATCH = 16
_JUDGED = f"{ORIGINALS} AND {IN_PLAY}"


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


class _Case(Struct, frozen=True):
    """Whole sets of look-alikes, which can be judged apart from all other images."""

    rows: dict[int, Row]
    candidates: dict[int, list[int]]
    known: Changes
    progress: Share


class DuplicateFinder:
    """Goes through the images from the best to the worst, and keeps each that matches none kept.

    A duplicate is thus always compared with the very image kept for it, never through a chain.
    """

    def __init__(self, workspace: Workspace, workers: int | None = None) -> None:
        self._workspace, self._workers = workspace, workers
        looks, ranked = Looks.sorted(workspace, _JUDGED, _preference, tuple, workers)
        self._ids = [preference[-1] for preference in ranked]
        del ranked
        self._candidates = looks.candidates()
        self.comparisons = Comparisons(workspace)

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def rows(self) -> Iterator[Row]:
        """The images that are judged."""
        return self._workspace.rows(_JUDGED)

    def verdicts(self, max_change: float) -> Iterator[Verdict]:
        """The sets of look-alikes are independent, so they are judged in parallel."""
        judge = partial(_judge_case, self._workspace.media, max_change)
        with tuned_for_pictures(), progress_bar("Comparing", len(self._candidates)) as advance:
            cases, judged = tee(self._case(images, advance) for images in self._batches())
            results = parallel_map(judge, cases, workers=self._workers, portable=True)
            for (verdict, news), case in zip(results, judged, strict=True):
                case.progress.finish()
                self.comparisons.take(news)
                yield verdict

    def _batches(self) -> Iterator[list[int]]:
        """The images of each set of look-alikes: the largest first, and small ones together."""
        links = ((image, other) for image, near in self._candidates.items() for other in near)
        cluster_of = clusters(len(self), links)
        members = defaultdict(list)
        for image in self._candidates:
            members[cluster_of[image]].append(image)
        batch: list[int] = []
        for images in sorted(members.values(), key=len, reverse=True):
            batch += images
            if len(batch) >= _LEAST_BATCH:
                yield batch
                batch = []
        if batch:
            yield batch

    def _case(self, images: list[int], advance: Callable[[float], None]) -> _Case:
        candidates = {image: self._candidates[image] for image in images}
        involved = set(images).union(*candidates.values())
        rows = {image: self._workspace.original(self._ids[image]) for image in involved}
        known = self.comparisons.known_of(rows.values())
        return _Case(rows, candidates, known, Share(advance, len(images)))


def _judge_case(media: MediaStore, max_change: float, case: _Case) -> tuple[Verdict, News]:
    comparer, verdict, kept_for = Comparer(media, case.known), Verdict(), dict[int, int]()
    for image, near in case.candidates.items():
        stop_if_abandoned()
        row, disputed = case.rows[image], None
        keepers = dict.fromkeys(kept_for.get(other, other) for other in near)
        for keeper in list(keepers)[:_MOST_COMPARISONS]:
            kept = case.rows[keeper]
            change = comparer.change(row, kept)
            if not _agree(row, kept):
                # Clips of different gestures often share their idle frames: no cause for a flag.
                if change <= max_change and (row.vouched_for or not row.video):
                    disputed = disputed or kept
            elif not row.pinned:
                verdict.compared.append(Pair(row, kept, change))
                if change <= max_change:
                    kept_for[image] = keeper
                    verdict.duplicates[row.id] = kept.id
                    break
        if disputed and image not in kept_for:
            verdict.disputes |= {row.id: disputed.id, disputed.id: row.id}
        case.progress(1)
    return verdict, comparer.news


def _preference(row: Row) -> tuple[bytes, int, float, str, str]:
    """Best first: labelled, beyond doubt, by a person, named as a gesture, largest, sharpest."""
    by_model = any(box.origin == "model" for box in row.boxes or ())
    labels = row.boxes is None, bool(row.doubt), not row.vouched_for, by_model
    care = bytes([*labels, not row.edited, row.gesture is None])
    return care, -row.width * row.height, -(row.sharpness or 0), row.source, row.id


def _agree(row: Row, kept: Row) -> bool:
    """Whether nothing that is said of `row` would be lost with it."""
    if row.boxes is None or kept.boxes is None or not row.vouched_for:
        shown = {kept.gesture, *kept.labels} - {None}
        return row.gesture is None or not shown or row.gesture in shown
    return len(row.boxes) == len(kept.boxes) and all(
        any(_same_box(box, other) for other in theirs)
        for ours, theirs in ((row.boxes, kept.boxes), (kept.boxes, row.boxes))
        for box in ours
    )


def _same_box(first: Box, second: Box) -> bool:
    return first.label == second.label and first.overlap(second) >= _SAME_BOX_IOU
