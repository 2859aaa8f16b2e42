"""Leaks: pictures, people and recordings that are in more than one split."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

from gesturedata.media.strictness import MAX_CHANGE
from gesturedata.parallel import parallel_map
from gesturedata.progress import track
from gesturedata.records import SPLITS
from gesturedata.stages.audit.findings import Case, Found
from gesturedata.stages.audit.subject import Subject
from gesturedata.stages.likeness import Comparisons, candidates
from gesturedata.stages.splitting.recordings import find_recordings, time_order
from gesturedata.wording import listed
from gesturedata.workspace import Row

_MOST_COMPARISONS = 3
_MEND = "`gesturedata split` mends this in a workspace."
_UNAVOIDABLE = "`split` had too few people or recordings to keep them apart. Record more."


def leaks(subject: Subject, comparisons: Comparisons, workers: int | None) -> Iterator[Found]:
    if strays := _stray_copies(subject):
        message = f"Augmented copies that are, or whose original is, outside train: {len(strays):,}"
        yield Found("leak", "error", message, "Only training images may be augmented.", strays)

    rows = sorted((row for row in subject.rows if row.split), key=time_order)
    if len({row.split for row in rows}) < 2:
        return
    if pairs := _shared_pictures(rows, comparisons, workers):
        message = (
            f"Validation or test images with a near-duplicate in another split: {len(pairs):,}"
        )
        yield Found("leak", "error", message, f"Their scores measure memory. {_MEND}", pairs)
    if people := _spanning(rows, (row.person for row in rows)):
        names = listed(case[0].person or "" for case in people)
        yield _shared(f"People in more than one split: {names}", people)
    if videos := _spanning(rows, (row.video for row in rows)):
        yield _shared(f"Videos in more than one split: {len(videos):,}", videos)
    if families := _spanning(rows, (row.family for row in rows)):
        yield _shared(
            f"Originals whose copies are in more than one split: {len(families):,}", families
        )
    # What is left rests on numbered names and on likeness, so it is only probable.
    photos = [row for row in rows if not row.video]
    recordings = _spanning(photos, find_recordings(photos, workers).tolist()) if photos else []
    if guessed := [case for case in recordings if not _is_told(case)]:
        yield Found(
            "shared-recording",
            "warning",
            f"Series of photos, by name or scene, in more than one split: {len(guessed):,}",
            "If each is one sitting, the scores do not measure new people or rooms.",
            guessed,
        )


def _stray_copies(subject: Subject) -> list[Case]:
    originals = {row.id: row for row in subject.rows}
    cases = [[*filter(None, [originals.get(it.parent or "")]), it] for it in subject.copies]
    return [case for case in cases if any(row.split != "train" for row in case)]


def _is_told(case: Case) -> bool:
    """Whether a finding about people or copies covers these images."""
    return any(
        len(keys) == 1 and None not in keys
        for keys in ({row.person for row in case}, {row.family for row in case})
    )


def _shared(message: str, cases: list[Case]) -> Found:
    if all(row.group for case in cases for row in case):
        return Found("shared-recording", "warning", message, _UNAVOIDABLE, cases)
    return Found("leak", "error", message, f"The scores will be too good. {_MEND}", cases)


def _spanning(rows: list[Row], keys: Iterable[Hashable]) -> list[Case]:
    """For each key that is in several splits, an image from each of them."""
    seen: dict[Hashable, dict[str | None, Row]] = defaultdict(dict)
    for row, key in zip(rows, keys, strict=True):
        # An image that `split` has not placed yet tells a new leak from one that it allowed.
        if key is not None and not (row.group and row.split in seen[key]):
            seen[key][row.split] = row
    return [[it[split] for split in SPLITS if split in it] for it in seen.values() if len(it) > 1]


def _shared_pictures(rows: list[Row], comparisons: Comparisons, workers: int | None) -> list[Case]:
    """Each image outside train that has a near-duplicate in an earlier split, after that one."""
    numbers = {split: number for number, split in enumerate(SPLITS)}
    rows = sorted(rows, key=lambda row: numbers[row.split or "train"])
    near = candidates(rows, np.array([numbers[row.split or "train"] for row in rows]), workers)

    def match(image: int) -> Case | None:
        for other in near[image][:_MOST_COMPARISONS]:
            if comparisons.change(rows[other], rows[image]) <= MAX_CHANGE["normal"]:
                return rows[other], rows[image]
        return None

    matches = parallel_map(match, near, workers=workers, chunk=8)
    return list(filter(None, track(matches, "Looking for leaks", len(near))))
