"""`augment`: keeping the workspace's augmented copies equal to what its settings ask for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import BadInput, GestureDataError, Problem
from gesturedata.files import StrPath, digest_of, write_whole
from gesturedata.parallel import on_cluster, worker_count
from gesturedata.records import ClassList
from gesturedata.sequences import interleaved
from gesturedata.stages.recipes import AugmentSettings, Order, recipes_for
from gesturedata.stages.split import refresh_split
from gesturedata.workspace import COPIES, ORIGINALS, Row, Workspace, open_workspace, store

PREVIEW_NAME = "previews/augment.jpg"
_PREVIEW_PAIRS = 8


class AugmentReport(Struct, frozen=True, kw_only=True):
    originals: int = 0
    """The kept, labelled training images."""
    copies: int = 0
    """The copies that the workspace now holds."""
    added: int = 0
    removed: int = 0
    preview: str | None = None
    problems: tuple[Problem, ...] = ()


class _Wanted(Struct, frozen=True, gc=False):
    """The ids in an `Order`, which is too large to hold for each of a million images."""

    copies: tuple[str, ...]
    original: str
    label: str | None


def augment(
    *,
    workspace: StrPath | None = None,
    copies: int = 1,
    flip: bool = True,
    vertical_flip: bool = False,
    brightness: float = 0.25,
    contrast: float = 0.2,
    noise: float = 6,
    rotation: float = 10,
    seed: int = 0,
    undo: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> AugmentReport:
    """Give each kept, labelled training image `copies` changed copies; `undo` removes them all.

    `brightness` and `contrast` are the largest changes, as shares; `noise` is a standard deviation
    in grey levels; `rotation` is the largest angle in degrees. 0 switches a change off. `ray` is
    the address of a Ray cluster to make the copies.
    """
    settings = AugmentSettings(
        copies=copies,
        flip=flip,
        vertical_flip=vertical_flip,
        brightness=float(brightness),
        contrast=float(contrast),
        noise=float(noise),
        rotation=float(rotation),
        seed=seed,
    )
    workers = worker_count(workers)
    with (
        open_workspace(workspace, write=True) as opened,
        on_cluster(ray, opened.some_paths, opened.root),
    ):
        if undo:
            opened.save_setting("augment", None)
            return AugmentReport(removed=_remove_copies_except(opened, set()))
        if not opened.count(_labelled(opened)):
            raise GestureDataError(
                "there are no labelled images to augment; `gesturedata import` brings labels in"
            )
        opened.save_setting("augment", settings)
        split = refresh_split(opened, workers)
        report = _refresh(opened, settings, workers)
    return replace(report, problems=tuple(dict.fromkeys([*split.problems, *report.problems])))


def refresh_copies(workspace: Workspace) -> list[Problem]:
    """Bring the copies up to date, if the user has asked for any. The caller is the writer."""
    settings = workspace.setting("augment", AugmentSettings)
    if not settings:
        return []
    refresh_split(workspace)
    return list(_refresh(workspace, settings, None).problems)


def _refresh(workspace: Workspace, settings: AugmentSettings, workers: int | None) -> AugmentReport:
    media, preview = workspace.media, workspace.root / PREVIEW_NAME
    files = media.names_in(store.COPIES)
    last = workspace.result("augment", AugmentReport)
    if last and files == set(map(media.copy_name, _copy_ids(workspace))) and preview.exists():
        return replace(last, preview=str(preview))

    classes = workspace.classes.class_list()

    def order_for(original: str) -> Order:
        return _order_for(workspace.original(original), settings, classes)

    wanted = [
        _Wanted(tuple(_order_for(row, settings, classes).recipes), row.id, _first_label(row))
        for row in workspace.rows(f"{_labelled(workspace)} AND split = 'train'")
    ]
    usable = {id for it in wanted for id in it.copies if media.copy_name(id) in files}
    removed = _remove_copies_except(workspace, usable)
    present = _copy_ids(workspace)
    problems: list[Problem] = []
    if lacking := [it.original for it in wanted if not present.issuperset(it.copies)]:
        from gesturedata.stages.copies import add_copies  # Slow, as it loads albumentations.

        missing = (
            Order(order.original, {id: r for id, r in order.recipes.items() if id not in present})
            for order in map(order_for, lacking)
        )
        problems = add_copies(workspace, missing, len(lacking), classes, workers)
    report = AugmentReport(originals=len(wanted), copies=workspace.count(COPIES))
    shown = _draw_preview(workspace, map(order_for, _classes_in_turn(wanted)))
    if not problems:
        workspace.save_result("augment", report)
    return replace(
        report,
        added=report.copies - len(present),
        removed=removed,
        preview=str(preview) if shown else None,
        problems=tuple(problems),
    )


def _labelled(workspace: Workspace) -> str:
    return f"{ORIGINALS} AND {workspace.trainable_condition()}"


def _order_for(original: Row, settings: AugmentSettings, classes: ClassList) -> Order:
    """A copy's id covers all that shapes it, so an outdated copy can never pass for a new one."""
    boxes = original.boxes or ()
    shaping = [original.id, original.digest, boxes, [classes.mirrored(b.label) for b in boxes]]
    recipes = recipes_for(original.id, boxes, settings, classes)
    return Order(original, {digest_of(msgspec.json.encode([shaping, r]))[:16]: r for r in recipes})


def _copy_ids(workspace: Workspace) -> set[str]:
    return {id for (id,) in workspace.db.execute(f"SELECT id FROM images WHERE {COPIES}")}


def _remove_copies_except(workspace: Workspace, wanted: set[str]) -> int:
    """Rows go before files, so that no row ever names a missing file."""
    present = _copy_ids(workspace)
    workspace.delete(present - wanted)
    workspace.commit()
    (workspace.root / PREVIEW_NAME).unlink(missing_ok=True)
    workspace.media.remove_copies_except(set(map(workspace.media.copy_name, present & wanted)))
    return len(present - wanted)


def _first_label(row: Row) -> str | None:
    return row.boxes[0].label if row.boxes else None


def _classes_in_turn(wanted: list[_Wanted]) -> Iterator[str]:
    by_class = defaultdict(list)
    for it in sorted(wanted, key=lambda it: it.copies):
        by_class[it.label].append(it.original)
    return interleaved(by_class.values())


def _draw_preview(workspace: Workspace, orders: Iterable[Order]) -> bool:
    """Show the first few originals beside a stored copy of each."""
    from gesturedata.media.images import encode_jpeg, read_rgb
    from gesturedata.media.sheets import Tile, contact_sheet

    def tile(row: Row, caption: str) -> Tile:
        return Tile(read_rgb(workspace.checked_path(row)), row.boxes or (), caption)

    tiles: list[Tile] = []
    for order in orders:
        if copy := next(filter(None, map(workspace.row, order.recipes)), None):
            with suppress(BadInput, OSError):  # A source may have gone since its copy was made.
                tiles += [tile(order.original, "original"), tile(copy, str(order.recipes[copy.id]))]
        if len(tiles) == 2 * _PREVIEW_PAIRS:
            break
    if tiles:
        write_whole(workspace.root / PREVIEW_NAME, encode_jpeg(contact_sheet(tiles, columns=4)))
    return bool(tiles)
