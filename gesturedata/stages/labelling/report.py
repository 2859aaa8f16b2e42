"""What `label` reports."""

from collections import Counter

from msgspec import Struct

from gesturedata.errors import Problem
from gesturedata.stages.labelling.names import means_no_gesture
from gesturedata.workspace import KEPT, ORIGINALS, UNDOUBTED, Workspace


class LabelReport(Struct, frozen=True, kw_only=True):
    """Numbers of images. Those from `sure` on are about all kept images, whenever labelled."""

    searched: int = 0
    changed: int = 0
    left: int = 0
    """With sure boxes from another model, which only `replace` replaces."""
    sure: int
    doubtful: int
    unlabelled: int
    doubts: dict[str, int]
    """The doubtful images, by their reason."""
    boxes: dict[str, int]
    """Of the sure images, by class."""
    lacking: tuple[str, ...]
    """Gestures that files are named for, but that have no box to train on."""
    preview: str | None = None
    problems: tuple[Problem, ...] = ()


def report_on(workspace: Workspace) -> LabelReport:
    kept, classes = f"{ORIGINALS} AND {KEPT}", workspace.classes
    labelled = classes.labelled_condition()
    query = (
        f"SELECT doubt, count(*) FROM images WHERE {kept} AND proposed AND {labelled} GROUP BY 1"
    )
    doubts = Counter(dict(workspace.db.execute(query)))
    sure = doubts.pop(None, 0)
    boxes = classes.box_counts(f"{kept} AND proposed AND {UNDOUBTED}")
    named = classes.gesture_counts(f"{kept} AND (boxes IS NULL OR proposed)")
    lacking = set(named) - set(classes.box_counts(f"{kept} AND {UNDOUBTED}"))
    shown = {id: name for id, name in classes.names.items() if id not in classes.dropped}
    return LabelReport(
        sure=sure,
        doubtful=doubts.total(),
        unlabelled=workspace.count(f"{kept} AND NOT {labelled}"),
        doubts=dict(doubts.most_common()),
        boxes={name: boxes[id] for id, name in shown.items() if id in boxes},
        lacking=tuple(
            name for id, name in shown.items() if id in lacking and not means_no_gesture(name)
        ),
    )
