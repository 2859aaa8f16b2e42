"""What the App shows of each image."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from gesturedata.curation.verdicts import UNJUDGED, Verdict, judge
from gesturedata.records import Box, Split, Status
from gesturedata.workspace import Row, Workspace
from gesturedata.workspace.edits import rival_boxes
from gesturedata.workspace.quality import Quality, qualities
from gesturedata.workspace.suspects import suspicions

Labels = Literal["person", "model", "background", "none"]
Predictions = Mapping[str, Sequence[Box]]
"""By image id."""

# These tags show an image's state; adding or removing one changes it.
REJECT, DUPLICATE, BACKGROUND = "reject", "duplicate", "background"
# These ask for something once, and are then removed.
RESTORE, ACCEPT, KEEP_MINE, TAKE_RIVAL = "restore", "accept", "keep-mine", "take-rival"

_CONTRADICTED = "a class that the run contradicts"


class Facts(Struct, frozen=True, gc=False):
    """Each becomes a read-only field of the same name."""

    image_id: str
    status: Status
    classes: Sequence[str]
    labels: Labels
    split: Split | None
    person: str | None
    gesture: str | None
    source: str
    frame: int | None
    time: float | None
    sharpness: float | None
    focus: float | None
    brightness: float | None
    faults: Sequence[str]
    suspect: Sequence[str]
    score: float | None
    doubt: str | None
    cluster: str | None
    parent: str | None
    false_positives: int | None
    misses: int | None


class Card(Struct, frozen=True, gc=False):
    path: str
    width: int
    height: int
    boxes: tuple[Box, ...]
    tags: tuple[str, ...]
    facts: Facts
    rival: tuple[Box, ...] | None
    verdict: Verdict


class Dealer:
    """Makes the cards of a catalog, measuring each picture only once."""

    def __init__(self, predictions: Predictions) -> None:
        self._predictions = predictions
        self._qualities: dict[str, Quality] = {}

    def cards(self, workspace: Workspace) -> Iterator[Card]:
        rows = list(workspace.rows("NOT superseded"))
        self._qualities |= qualities([row for row in rows if row.digest not in self._qualities])
        originals = {row.duplicate_of for row in rows}
        for row in rows:
            yield self._card(workspace, row, row.id in originals)

    def _card(self, workspace: Workspace, row: Row, has_duplicates: bool) -> Card:
        quality, predicted = self._qualities.get(row.digest), self._predictions.get(row.id)
        verdict = UNJUDGED if predicted is None else judge(predicted, row.boxes)
        boxes, status = row.boxes or (), row.status
        scores = [box.score or 0.0 for box in boxes if box.origin == "model"]
        labels: Labels = "none" if row.boxes is None else "background"
        if boxes:
            labels = "model" if scores else "person"
        facts = Facts(
            image_id=row.id,
            status=status,
            classes=sorted({box.label for box in boxes}),
            labels=labels,
            split=row.split,
            person=row.person,
            gesture=row.gesture,
            source=row.source,
            frame=row.frame,
            time=row.time,
            sharpness=row.sharpness,
            focus=quality.focus if quality else None,
            brightness=quality.brightness if quality else None,
            faults=quality.faults if quality else (),
            suspect=suspicions(row) + [_CONTRADICTED] * verdict.contradicts,
            score=min(scores, default=None),
            doubt=row.doubt,
            cluster=row.id if has_duplicates else row.duplicate_of,
            parent=row.parent,
            false_positives=verdict.false_positives,
            misses=verdict.misses,
        )
        tags = _STATUS_TAGS[status] + ((BACKGROUND,) if labels == "background" else ())
        rival = rival_boxes(workspace, row.id) if row.clash else None
        path = workspace.path_of(row)
        return Card(path, row.width, row.height, boxes, tags, facts, rival, verdict)


_STATUS_TAGS: dict[Status, tuple[str, ...]] = {
    "kept": (),
    "duplicate": (DUPLICATE,),
    "rejected": (REJECT,),
}
