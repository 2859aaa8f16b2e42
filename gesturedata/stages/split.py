"""`split`: whole groups to train, val and test."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath
from gesturedata.records import SPLITS, Split
from gesturedata.workspace import KEPT, ORIGINALS, Workspace, open_workspace

if TYPE_CHECKING:
    from gesturedata.stages.splitting.planner import Placed, Planner

_MEANINGS = {
    "person": "Validation and test hold people who are not in training.",
    "recording": (
        "Split by recording, as too few people are known by name: the score measures new"
        " recordings, and will not measure new people unless each recording is of another person."
    ),
    "time": (
        "Split by blocks of time with a gap between them, as there are too few recordings: the"
        " score will not measure new people or new recordings."
    ),
}


class SplitShare(Struct, frozen=True):
    images: int
    share: float
    groups: int
    classes: dict[str, int]
    """Images of each class."""
    missing: list[str]
    """Classes that the split has no image of."""


class SplitReport(Struct, frozen=True, kw_only=True):
    """Counts are of kept images with labels, or of all kept images while none has labels."""

    by: str
    """person, recording or time."""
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
    shares = None if ratios is None else _shares_of(ratios)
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


def _shares_of(ratios: str | Sequence[float]) -> tuple[float, ...]:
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
    if not workspace.count(KEPT):
        raise GestureDataError("there are no images to split; `ingest` or `import` brings some in")
    from gesturedata.stages.likeness import Comparisons
    from gesturedata.stages.splitting.planner import Planner

    comparisons = Comparisons(workspace)
    rows = list(workspace.rows(ORIGINALS))
    planner = Planner(
        rows, comparisons, setting.shares, seed=setting.seed, afresh=afresh, workers=workers
    )
    placed = planner.plan()
    comparisons.save()
    workspace.db.executemany(
        'UPDATE images SET "group" = ?, split = ? WHERE id = ?',
        (
            (image.group, image.split, image.row.id)
            for image in placed
            if (image.group, image.split) != (image.row.group, image.row.split)
        ),
    )
    report = _report(planner, placed, comparisons.problems)
    if not report.problems:
        workspace.save_result("split", report)
    moved = sum(image.row.split not in (None, image.split) for image in placed)
    return replace(report, moved=moved if planner.had_split else 0)


def _report(planner: "Planner", placed: list["Placed"], problems: list[Problem]) -> SplitReport:
    from gesturedata.stages.splitting.planner import classes_of

    counted = [image for image in placed if image.counted]
    names = sorted({name for image in counted for name in classes_of(image.row)})
    total = sum(image.split is not None for image in counted)
    splits = {}
    for split in SPLITS:
        inside = [image for image in counted if image.split == split]
        shown = Counter(name for image in inside for name in classes_of(image.row))
        splits[split] = SplitShare(
            images=len(inside),
            share=len(inside) / max(total, 1),
            groups=len({image.group for image in inside}),
            classes={name: shown[name] for name in names},
            missing=[name for name in names if not shown[name]],
        )
    notes = [_MEANINGS[planner.basis]]
    if planner.basis == "person" and (unknown := sum(not image.row.person for image in counted)):
        notes = [f"Split by person; {unknown:,} images of people unknown are split by recording."]
    if planner.basis != "time" and planner.narrow_classes:
        notes.append(
            f"Only one {planner.basis} shows {', '.join(planner.narrow_classes)}. Those images are"
            " split by recording or by blocks of time, so their score will not measure new people."
        )
    return SplitReport(
        by=planner.basis,
        splits=splits,
        left_out=len(counted) - total,
        notes=tuple(notes),
        problems=problems,
    )
