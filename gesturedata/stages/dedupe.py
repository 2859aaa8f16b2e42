"""`dedupe`: marking near-duplicates across the workspace."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from gesturedata.errors import Problem, UsageError
from gesturedata.files import StrPath
from gesturedata.media.strictness import MAX_CHANGE, Strictness, max_change
from gesturedata.parallel import on_cluster
from gesturedata.workspace import IN_PLAY, ORIGINALS, Workspace, open_workspace

if TYPE_CHECKING:
    from gesturedata.stages.duplicates import Pair

BORDERLINE_SHEET = "previews/dedupe.jpg"
_PAIRS_PER_STRICTNESS = 4


class DedupeReport(Struct, frozen=True, kw_only=True):
    strictness: Strictness | None
    """None once dedupe has been undone."""
    kept: int
    duplicates: int
    disputed: int = 0
    """Images kept although they have a near-duplicate, because its labels disagree."""
    would_keep: dict[Strictness, int] = {}
    """After a dry run: the number that each strictness keeps."""
    preview: str | None = None
    """After a dry run: a picture of the pairs nearest to each limit."""
    problems: list[Problem] = []


class _Setting(Struct, frozen=True):
    strictness: Strictness | None = "normal"


def dedupe(
    *,
    workspace: StrPath | None = None,
    strictness: Strictness | None = None,
    dry_run: bool = False,
    undo: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> DedupeReport:
    """Mark near-duplicates, keeping the best of each. Nothing is deleted.

    `strictness` defaults to the last one used, else "normal". `undo` unmarks all duplicates, and
    `train` then leaves them in until `dedupe` is run again. `ray` is the address of a Ray cluster
    to compare the pictures.
    """
    if undo and (dry_run or strictness):
        raise UsageError("undo goes with neither a dry run nor a strictness")
    with (
        open_workspace(workspace, write=not dry_run) as opened,
        on_cluster(ray, opened.some_paths),
    ):
        strictness = strictness or _setting(opened).strictness or "normal"
        max_change(strictness)
        if dry_run:
            return _try_each_strictness(opened, strictness, workers)
        opened.save_setting("dedupe", _Setting(None if undo else strictness))
        return refresh_duplicates(opened, workers)


def refresh_duplicates(workspace: Workspace, workers: int | None = None) -> DedupeReport:
    """Bring the marks up to date, at the strictness that the user last chose."""
    if report := workspace.result("dedupe", DedupeReport):
        return report
    strictness = _setting(workspace).strictness
    duplicates: dict[str, str] = {}
    disputes: dict[str, str] = {}
    problems: list[Problem] = []
    if strictness:
        from gesturedata.stages.duplicates import DuplicateFinder

        finder = DuplicateFinder(workspace, workers)
        for verdict in finder.verdicts(max_change(strictness)):
            duplicates |= verdict.duplicates
            disputes |= verdict.disputes
            finder.comparisons.save()
            workspace.commit_now_and_then()
        problems = finder.comparisons.problems
    for column, marks in (("duplicate_of", duplicates), ("disputes", disputes)):
        marked = workspace.db.execute(f"SELECT id FROM images WHERE {column} IS NOT NULL")
        for id in {*(id for (id,) in marked), *marks}:
            workspace.change(id, **{column: marks.get(id)})
    report = DedupeReport(
        strictness=strictness,
        kept=workspace.count(f"{ORIGINALS} AND {IN_PLAY}") - len(duplicates),
        duplicates=len(duplicates),
        disputed=len(disputes),
        problems=problems,
    )
    if not problems:
        workspace.save_result("dedupe", report)
    return report


def _setting(workspace: Workspace) -> _Setting:
    return workspace.setting("dedupe", _Setting) or _Setting()


def _try_each_strictness(
    workspace: Workspace, chosen: Strictness, workers: int | None
) -> DedupeReport:
    from gesturedata.stages.duplicates import DuplicateFinder

    finder = DuplicateFinder(workspace, workers)
    verdicts = {name: list(finder.verdicts(limit)) for name, limit in MAX_CHANGE.items()}
    would_keep = {
        name: len(finder) - sum(len(verdict.duplicates) for verdict in found)
        for name, found in verdicts.items()
    }
    pairs = [pair for verdict in verdicts[chosen] for pair in verdict.compared]
    preview = _draw_borderline(workspace, pairs)
    return DedupeReport(
        strictness=chosen,
        kept=would_keep[chosen],
        duplicates=len(finder) - would_keep[chosen],
        disputed=sum(len(verdict.disputes) for verdict in verdicts[chosen]),
        would_keep=would_keep,
        preview=preview,
        problems=finder.comparisons.problems,
    )


def _draw_borderline(workspace: Workspace, pairs: list["Pair"]) -> str | None:
    """Draw the pairs nearest to each strictness's limit, from the most alike to the least."""
    from gesturedata.media.images import encode_jpeg, read_rgb, scaled_down
    from gesturedata.media.sheets import TILE_SIDE, Tile, contact_sheet

    readable = [
        pair
        for pair in pairs
        if pair.change < 256
        and all(Path(workspace.path_of(r)).exists() for r in (pair.image, pair.kept))
    ]
    shown = {
        pair
        for limit in MAX_CHANGE.values()
        for pair in sorted(readable, key=lambda p: abs(p.change - limit))[:_PAIRS_PER_STRICTNESS]
    }
    tiles = []
    for pair in sorted(shown, key=lambda pair: (pair.change, pair.image.id)):
        merging = [name for name, limit in MAX_CHANGE.items() if pair.change <= limit]
        verdict = f"merged by {', '.join(merging)}" if merging else "always kept"
        for row, caption in (
            (pair.kept, pair.kept.id),
            (pair.image, f"change {pair.change:.0f}: {verdict}"),
        ):
            pixels = scaled_down(read_rgb(workspace.path_of(row)), TILE_SIDE)
            tiles.append(Tile(pixels, row.boxes or (), caption))
    if not tiles:
        return None
    workspace.media.write(BORDERLINE_SHEET, encode_jpeg(contact_sheet(tiles, columns=4)))
    return str(workspace.root / BORDERLINE_SHEET)
