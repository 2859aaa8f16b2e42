"""Cards as FiftyOne stores samples, and samples read back."""

import math
from collections.abc import Sequence
from typing import Any

from bson import ObjectId
from msgspec import Struct
from msgspec.structs import asdict

from gesturedata.curation import cards
from gesturedata.curation.cards import Card
from gesturedata.curation.database import Document
from gesturedata.records import Box, Corners, tidy_class_name

BOXES, RIVAL, PREDICTIONS = "ground_truth", "rival", "predictions"

_SAME_PLACE = 1e-5
_SPELLINGS = {
    cards.REJECT: ("rejected", "delete"),
    cards.DUPLICATE: (),
    cards.BACKGROUND: (),
    cards.RESTORE: ("restored",),
    cards.ACCEPT: ("accepted",),
    cards.KEEP_MINE: ("keep mine", "keep_mine"),
    cards.TAKE_RIVAL: ("take rival", "take_rival"),
}
_MEANINGS = {word: tag for tag, others in _SPELLINGS.items() for word in (tag, *others)}


class Drawn(Struct, frozen=True):
    """A box as it stands in the App."""

    label: str
    """Empty until the user has chosen one."""
    xyxy: Corners
    tags: frozenset[str] = frozenset()

    def is_at(self, box: Box) -> bool:
        return all(abs(a - b) <= _SAME_PLACE for a, b in zip(self.xyxy, box.xyxy, strict=True))


def meaning_of(tags: Sequence[str] | None) -> frozenset[str]:
    """Those of the tags that mean something to us, in their usual spelling."""
    return frozenset(filter(None, (_MEANINGS.get(tag.strip().lower()) for tag in tags or ())))


def _own_tags(tags: Sequence[str] | None) -> list[str]:
    return [tag for tag in tags or () if not meaning_of([tag])]


def _detections_in(sample: Document, field: str = BOXES) -> list[Document]:
    return list((sample.get(field) or {}).get("detections") or ())


def _drawn(detection: Document) -> Drawn | None:
    """Ordered and clipped. None for what has no area within the picture, such as a stray click."""
    try:
        x, y, width, height = detection["bounding_box"]
        if not math.isfinite(x + y + width + height):
            return None
    except (KeyError, TypeError, ValueError):
        return None
    left, right = sorted(round(min(max(it, 0.0), 1.0), 6) for it in (x, x + width))
    top, bottom = sorted(round(min(max(it, 0.0), 1.0), 6) for it in (y, y + height))
    if left == right or top == bottom:
        return None
    label = tidy_class_name(detection.get("label") or "")
    return Drawn(label, (left, top, right, bottom), meaning_of(detection.get("tags")))


def drawn_boxes(sample: Document) -> list[Drawn] | None:
    """None if the field itself has been deleted or renamed, which says nothing of any image."""
    if BOXES not in sample:
        return None
    return list(filter(None, map(_drawn, _detections_in(sample) or _accepted_predictions(sample))))


def _accepted_predictions(sample: Document) -> list[Document]:
    """What becomes the boxes of an image that has none, unless it is a background."""
    tags = meaning_of(sample.get("tags"))
    return [
        it
        for it in _detections_in(sample, PREDICTIONS)
        if cards.BACKGROUND not in tags and cards.ACCEPT in tags | meaning_of(it.get("tags"))
    ]


def _detection(box: Box, **attributes: Any) -> Document:
    left, top, right, bottom = box.xyxy
    if box.score is not None:  # The Annotate tab cannot draw a box whose confidence is null.
        attributes["confidence"] = box.score
    return {
        "_id": ObjectId(),
        "_cls": "Detection",
        "attributes": {},
        "tags": [],
        "label": box.label,
        "bounding_box": [left, top, right - left, bottom - top],
        **attributes,
    }


def _detections(detections: list[Document]) -> Document:
    return {"_cls": "Detections", "detections": detections}


def _boxes_field(boxes: Sequence[Box], present: list[Document]) -> Document:
    """A box that is in the App already keeps its id there, and the user's tags."""
    detections = []
    for box in boxes:
        detection = _detection(box, origin=box.origin)
        for old in present:
            if (drawn := _drawn(old)) and drawn.is_at(box):
                present.remove(old)
                same = {name: old[name] for name in ("_id", "bounding_box")}
                others = {name: value for name, value in old.items() if name != "confidence"}
                detection = others | detection | same | {"tags": _own_tags(old.get("tags"))}
                break
        detections.append(detection)
    return _detections(detections)


def fields_of(card: Card, sample: Document) -> Document:
    """The fields that make `sample`, which may be empty, show the card."""
    fields = asdict(card.facts)
    fields["filepath"] = card.path
    fields["metadata"] = {
        "_cls": "ImageMetadata",
        "width": card.width,
        "height": card.height,
        "mime_type": "image/jpeg",  # All that matters to the App is that it is a picture.
    }
    fields["tags"] = [*_own_tags(sample.get("tags")), *card.tags]
    fields[BOXES] = _boxes_field(card.boxes, _detections_in(sample))
    fields[RIVAL] = fields[PREDICTIONS] = None
    if card.rival is not None:
        fields[RIVAL] = _detections([_detection(box) for box in card.rival])
    if (predictions := card.verdict.predictions) is not None:
        fields[PREDICTIONS] = _detections([_detection(box, outcome=it) for box, it in predictions])
    return fields


def outlines(sample: Document) -> object:
    """The part of the boxes that the user edits."""
    return [(it["_id"], it.get("label"), it.get("bounding_box")) for it in _detections_in(sample)]
