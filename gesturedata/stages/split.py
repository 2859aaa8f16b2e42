"""`split`: whole groups to train, val and test."""

import math
from array import array
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath
from gesturedata.records import SPLITS, Split
from gesturedata.workspace import KEPT, Workspace, open_workspace

if TYPE_CHECKING:
    from gesturedata.stages.splitting.planner import Plan
    from gesturedata.stages.splitting.population import Population

_NAMED = 8
_MEANINGS = {
    "person": "Validation and test hold people who are not in training.",
    "recording": (
        "Split by recording, as too few people are known by name: the score measures new"
        " recordings, and will not measure new people unless each recording is of another person."
    ),
    "time": (
        "Split by blocks of time with a gap between them, as there are too few recordings of a"
        " gesture: the score will not measure new people or new recordings."
    ),
}


class SplitShare(Struct, frozen=True):
    images: int
    share: float
    groups: int
    people: list[str]
    """The first few, by name."""
    classes: dict[str, int]
    """Images of each class."""
    missing: list[str]
    """Classes that the split has no image of."""


class SplitReport(Struct, frozen=True, kw_only=True):
    """Counts are of kept images with labels, or of all kept images while none has labels."""

    by: str
    """person, recording or time."""
    ratios: tuple[float, ...]
    """The shares that were asked for."""
    splits: dict[Split, SplitShare]
    left_out: int
    """Images in no split: gaps between blocks of time, and pictures that two splits would share."""
    moved: int = 0
    """Images that left an earlier or imported split, to mend a leak or fill a missing split."""
    notes: tuple[str, ...]
    """What a score on this split measures."""
    problems: list[Problem]


class _Setting(Struct, frozen=True):
    shares: tuple[float, ...] = (0.8, 0.1, 0.1)
    seed: int = 0


def split(
    *,
    workspace: StrPath | None = None,
    ratios: str | Sequence[float] | None = None,
    seed: int | None = None,
    new: bool = False,
    workers: int | None = None,
) -> SplitReport:
    """Split 8:1:1, keeping people, recordings and near-duplicates whole.

    Images that have a split keep it unless it leaks. `new` splits afresh, as do `ratios` or a
    `seed` other than the last ones.
    """
    shares = None if ratios is None else shares_of(ratios)
    if seed is not None and seed < 0:
        raise UsageError(f"the seed must not be negative, as {seed} is")
    with open_workspace(workspace, write=True) as opened:
        last = opened.setting("split", _Setting) or _Setting()
        setting = _Setting(shares or last.shares, last.seed if seed is None else seed)
        if new or setting != last:
            opened.save_setting("split", setting)
            return _split(opened, setting, afresh=True, workers=workers)
        return refresh_split(opened, workers)


def refresh_split(workspace: Workspace, workers: int | None = None) -> SplitReport:
    """Bring the split up to date with the settings that the user last chose."""
    setting = workspace.setting("split", _Setting) or _Setting()
    return workspace.result("split", SplitReport) or _split(workspace, setting, False, workers)


def shares_of(ratios: str | Sequence[float]) -> tuple[float, ...]:
    try:
        parts = [float(part) for part in (ratios.split(":") if isinstance(ratios, str) else ratios)]
    except ValueError:
        parts = []
    if len(parts) not in (2, 3) or min(parts) < 0 or not 0 < parts[0] <= sum(parts) < math.inf:
        raise UsageError(f"the ratios are train:val:test, such as 8:1:1, not {ratios!r}")
    return tuple(round(part / sum(parts), 9) for part in [*parts, 0][:3])


def _split(
    workspace: Workspace, setting: _Setting, afresh: bool, workers: int | None
) -> SplitReport:
    if not workspace.has(KEPT):
        raise GestureDataError("there are no images to split; `ingest` or `import` brings some in")
    import numpy as np

    from gesturedata.stages.likeness import Comparisons
    from gesturedata.stages.splitting.planner import plan_split
    from gesturedata.stages.splitting.population import NO_SPLIT, Population

    images, comparisons = Population(workspace, afresh, workers), Comparisons(workspace)
    plan = plan_split(images, comparisons, np.array(setting.shares), setting.seed, workers)
    comparisons.save()
    _store(workspace, images, plan)
    report = SplitReport(
        by=plan.basis,
        ratios=setting.shares,
        splits=_shares(images, plan),
        left_out=int((images.counted & (plan.splits == NO_SPLIT)).sum()),
        notes=_notes(images, plan),
        problems=comparisons.problems,
    )
    if not report.problems:
        workspace.save_result("split", report)
    moved = (images.earlier != NO_SPLIT) & (images.earlier != plan.splits)
    return replace(report, moved=int(moved.sum()))


def _store(workspace: Workspace, images: "Population", plan: "Plan") -> None:
    """In the catalog's own order, so that each of its pages is read and written once."""
    from gesturedata.stages.splitting.population import MEMBERS, SPLIT_NAMES

    places = images.looks.arrival.argsort()
    query = f"SELECT rowid FROM images WHERE {MEMBERS} ORDER BY rowid"
    rowids = array("q", (rowid for (rowid,) in workspace.db.execute(query)))
    splits = map(SPLIT_NAMES.get, plan.splits[places].tolist())
    workspace.db.executemany(
        'UPDATE images SET "group" = ?1, split = ?2'
        ' WHERE rowid = ?3 AND ("group" IS NOT ?1 OR split IS NOT ?2)',
        zip(map(plan.groups.__getitem__, places.tolist()), splits, rowids, strict=True),
    )


def _shares(images: "Population", plan: "Plan") -> dict[Split, SplitShare]:
    members = [images.counted & (plan.splits == number) for number in range(len(SPLITS))]
    total = sum(int(inside.sum()) for inside in members)
    shares = {}
    for split, inside in zip(SPLITS, members, strict=True):
        classes = {name: int(inside[places].sum()) for name, places in images.showing.items()}
        shares[split] = SplitShare(
            images=int(inside.sum()),
            share=int(inside.sum()) / max(total, 1),
            groups=len(set(compress(plan.groups, inside))),
            people=sorted({r.person for r in compress(images.rows, inside) if r.person})[:_NAMED],
            classes=classes,
            missing=[name for name, count in classes.items() if not count],
        )
    return shares


def _notes(images: "Population", plan: "Plan") -> tuple[str, ...]:
    counted = list(compress(images.rows, images.counted))
    unknown = [row for row in counted if plan.basis != "person" or not row.person]
    notes = [_MEANINGS[plan.basis]]
    if plan.basis == "time":
        return tuple(notes)
    if plan.basis == "person" and (unknown or plan.narrow_classes):
        by_recording = f"; {len(unknown):,} images of people unknown are split by recording"
        notes = [f"Split by person{by_recording if unknown else ''}."]
    elif plan.narrow_classes:
        notes = ["Split by recording where possible, as too few people are known by name."]
    if any(not row.video for row in unknown):
        notes[0] += (
            " Recordings of photos are inferred from names and likeness; under a camera's own"
            " names, each scene counts as one."
        )
    if plan.narrow_classes:
        how, unmeasured = "recording or by blocks of time", "people"
        if plan.basis == "recording":
            how, unmeasured = "blocks of time", "people or recordings"
        notes.append(
            f"Only one {plan.basis} shows {', '.join(plan.narrow_classes)}. Those images are split"
            f" by {how}, so the score will not measure new {unmeasured} there."
        )
    return tuple(notes)
