"""`status` and `list`: what the workspace holds."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from gesturedata.errors import UsageError
from gesturedata.files import StrPath
from gesturedata.records import SPLITS, Box, Split, Status, class_key
from gesturedata.workspace import (
    COPIES,
    IN_PLAY,
    KEPT,
    ORIGINALS,
    UNDOUBTED,
    Row,
    Workspace,
    open_workspace,
)
from gesturedata.workspace.open_round import RECOVER, was_cut_short

_CONDITIONS: dict[Status, str] = {
    "kept": KEPT,
    "duplicate": f"{IN_PLAY} AND duplicate_of IS NOT NULL",
    "rejected": f"NOT ({IN_PLAY})",
}


class Image(Struct, frozen=True, kw_only=True):
    """One line of `list --json`."""

    id: str
    path: str
    source: str
    """The photo or video that it came from."""
    frame: int | None
    time: float | None
    width: int
    height: int
    gesture: str | None
    """What its name or folder announces."""
    person: str | None
    group: str | None
    """Until `split` has run, only what names and labels tell: the person, original or video."""
    split: Split | None
    status: Status
    duplicate_of: str | None
    parent: str | None
    """For an augmented copy, its original."""
    labelled: bool
    boxes: tuple[Box, ...]
    doubt: str | None
    """Why the model's boxes wait for review, out of training."""
    clash: bool
    """An import disagrees with edits made to it; the edits stand."""
    disputes: str | None
    """A near-duplicate whose labels disagree with its own."""
    phash: str | None
    sharpness: float | None


class StatusReport(Struct, frozen=True, kw_only=True):
    """Augmented copies are counted in `copies` alone."""

    workspace: str
    videos: int
    people: int
    images: int
    kept: int
    duplicates: int
    rejected: int
    labelled: int
    """This and all that follow count kept images."""
    model_labelled: int
    """Those of the labelled whose boxes `label` made."""
    awaiting_review: int
    """Those of the model-labelled that are in doubt. They do not train, nor count in `boxes`."""
    unlabelled: int
    copies: int
    flagged: int
    """Images with a clash or a dispute."""
    boxes: dict[str, int]
    splits: dict[Split, int]
    next: tuple[str, ...]
    """The arguments of the natural next command."""


def list_images(
    *,
    workspace: StrPath | None = None,
    status: Status | None = None,
    split: Split | None = None,
    label: str | None = None,
    flagged: bool = False,
) -> Iterator[Image]:
    """Every image, in the order they came in. `label` matches a box's class or the gesture."""
    if status not in (None, *_CONDITIONS) or split not in (None, *SPLITS):
        raise UsageError(f"the status is one of {[*_CONDITIONS]}, the split one of {[*SPLITS]}")
    where = f"{_CONDITIONS[status] if status else 1} AND (?1 IS NULL OR split = ?1)"
    with open_workspace(workspace) as opened:
        if label and not opened.classes.find(label):
            raise UsageError(f"there is no class {label!r}; `gesturedata classes` lists them")
        wanted = label and class_key(opened.classes.current_name(label) or label)
        for row in opened.rows(where, split):
            names = (row.gesture or "", *(box.label for box in row.boxes or ()))
            if (not wanted or wanted in map(class_key, names)) and (
                not flagged or row.clash or row.disputes
            ):
                yield _image(opened, row)


def _image(workspace: Workspace, row: Row) -> Image:
    derived: dict[str, Any] = {
        "path": workspace.path_of(row),
        "group": row.group or row.person or row.family or (row.video and row.video[:12]),
        "labelled": row.boxes is not None,
        "boxes": row.boxes or (),
        "clash": bool(row.clash),
    }
    shared = {name: getattr(row, name) for name in Image.__struct_fields__ if name not in derived}
    return Image(**shared, **derived)


def status(*, workspace: StrPath | None = None) -> StatusReport:
    """Counts, and the next step."""
    with open_workspace(workspace) as opened:
        kept, classes = f"{ORIGINALS} AND {KEPT}", opened.classes
        boxes = classes.box_counts(f"{kept} AND {UNDOUBTED}")
        by_status = {
            name: opened.count(f"{ORIGINALS} AND {it}") for name, it in _CONDITIONS.items()
        }
        labelled, proposed, doubted = opened.db.execute(
            "SELECT count(*), count(nullif(proposed, 0)), count(doubt) FROM images"
            f" WHERE {kept} AND {classes.labelled_condition()}"
        ).fetchone()
        splits = dict(
            opened.db.execute(f"SELECT split, count(*) FROM images WHERE {kept} GROUP BY 1")
        )
        return StatusReport(
            workspace=str(opened.root),
            videos=len(opened.videos()),
            people=opened.db.execute("SELECT count(DISTINCT person) FROM images").fetchone()[0],
            images=sum(by_status.values()),
            kept=by_status["kept"],
            duplicates=by_status["duplicate"],
            rejected=by_status["rejected"],
            labelled=labelled,
            model_labelled=proposed,
            awaiting_review=doubted,
            unlabelled=by_status["kept"] - labelled,
            copies=opened.count(f"{COPIES} AND {KEPT}"),
            flagged=opened.count(f"{KEPT} AND (clash OR disputes IS NOT NULL)"),
            boxes={
                name: boxes[id]
                for id, name in classes.names.items()
                if id in boxes and id not in classes.dropped
            },
            splits={name: splits[name] for name in SPLITS if name in splits},
            next=_next_step(opened),
        )


def next_step(*, workspace: StrPath | None = None) -> tuple[str, ...]:
    with open_workspace(workspace) as opened:
        return _next_step(opened)


def _next_step(workspace: Workspace) -> tuple[str, ...]:
    if was_cut_short(workspace.root):
        return RECOVER
    if not workspace.has(KEPT):
        return "ingest", "videos/"
    has_boxes = workspace.has_boxes()
    was_labelled = workspace.setting("label", object) is not None
    if (not has_boxes or was_labelled) and _has_unsearched(workspace):
        return ("label",)
    if not has_boxes:
        return ("curate",)
    if was_labelled:
        return "train", "--model", "quick"
    for stage in ("dedupe", "split"):
        if workspace.result(stage, object) is None:
            return (stage,)
    return "train", "--model", "acbot"


def _has_unsearched(workspace: Workspace) -> bool:
    """Whether there is an unlabelled image that `label` has not seen under its present name."""
    unseen = "(proposed OR digest NOT IN (SELECT key FROM sightings))"
    return workspace.has(f"boxes IS NULL AND NOT edited AND {KEPT} AND {unseen}")
