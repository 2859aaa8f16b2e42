"""The App's copy of the catalog: reading the user's edits from it, and sending it cards.

A sample has been edited if its time of change is neither the one in the ledger nor its time of
creation. Our own writes set both times, so a kill before the ledger's turn invents no edit.
"""

import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import msgspec
import xxhash
from bson import ObjectId
from msgspec.structs import replace
from pymongo import UpdateOne

from gesturedata.curation.cards import Card
from gesturedata.curation.database import Document
from gesturedata.curation.documents import (
    BOXES,
    PREDICTIONS,
    drawn_boxes,
    fields_of,
    meaning_of,
    outlines,
)
from gesturedata.curation.ledger import BATCH, CHANGED, Entry, Ledger
from gesturedata.curation.listing import NEXT, VIEWS, places_of
from gesturedata.curation.merging import Base, Edit, Merged
from gesturedata.progress import say
from gesturedata.sequences import batched

_WRITTEN = "created_at"
_READ = [CHANGED, _WRITTEN, "tags", BOXES]
_decode_base = msgspec.msgpack.Decoder(Base).decode
_encode = msgspec.msgpack.Encoder().encode

_Outdated = tuple[ObjectId, Card, int]


def sample_id(image: str) -> ObjectId:
    return ObjectId(xxhash.xxh3_128_digest(image.encode())[:12])


class Mirror:
    def __init__(self, ledger: Ledger) -> None:
        ledger.load()
        self._ledger, self._samples = ledger, ledger.samples
        self._stamps: dict[ObjectId, datetime | None] = {}
        """Of the samples that are present, as last read."""

    def is_empty(self) -> bool:
        return not self._ledger.entries

    def exists(self, field: str = "filepath") -> bool:
        """Whether the dataset is still there, with this field."""
        wanted = {"_id": self._ledger.dataset_id, "sample_fields.name": field}
        return bool(self._samples.database.datasets.count_documents(wanted))

    def pulse(self) -> object:
        """A value that edits change, and that takes no scan to read."""
        newest = self._samples.find_one({}, {CHANGED: 1, "_id": 0}, sort=[(CHANGED, -1)])
        as_new = newest and self._samples.count_documents(newest)
        return newest, as_new, self._samples.estimated_document_count()

    def edits(self) -> list[Edit]:
        """What the user has done in the App since the ledger was written."""
        entries = self._ledger.entries
        stamps = {it["_id"]: it.get(CHANGED) for it in self._samples.find({}, [CHANGED])}
        if not self.exists():  # Deleting the dataset is no verdict on its images.
            return []
        self._stamps = stamps
        deleted = [_decode_base(entries[id].base) for id in entries.keys() - stamps]
        edits = [Edit(base, None, frozenset(base.tags), deleted=True) for base in deleted]
        touched = [id for id, it in entries.items() if stamps.get(id, it.stamp) != it.stamp]
        for batch in batched(touched, BATCH):
            samples = list(self._samples.find({"_id": {"$in": batch}}, [*_READ, PREDICTIONS]))
            unseen = set(self._ledger.with_unseen_boxes(batch))
            for sample in samples:
                id = sample["_id"]
                stamps[id] = sample[CHANGED]
                if self._is_edited(sample):
                    base, tags = _decode_base(entries[id].base), meaning_of(sample.get("tags"))
                    edits.append(Edit(base, drawn_boxes(sample), tags, unseen=id in unseen))
                else:  # Written by us, just before a kill.
                    entries[id] = replace(entries[id], card=None)
        return edits

    def _is_edited(self, sample: Document) -> bool:
        entry = self._ledger.entries.get(sample["_id"])
        return bool(entry and sample[CHANGED] not in (entry.stamp, sample[_WRITTEN]))

    def acknowledge(self, outcomes: Iterable[tuple[Edit, Merged]]) -> None:
        """Note that the last `edits` are in the catalog."""
        entries, seen = {}, []
        for edit, merged in outcomes:
            id = sample_id(edit.base.image)
            stamp = self._stamps.get(id) if merged.whole else None
            entries[id] = Entry(_encode(merged.base), stamp, None)
            if edit.unseen and merged.whole:
                seen.append(id)
        self._ledger.record(entries)
        self._ledger.clear_unseen(seen)

    def show(self, cards: Iterable[Card]) -> int:
        """Make the samples show these cards, and count those sent. Call `edits` first."""
        entries = self._ledger.entries
        leaving = {*self._stamps, *entries}

        def outdated() -> Iterator[_Outdated]:
            for card in cards:
                leaving.discard(id := sample_id(card.facts.image_id))
                # MongoDB's integers are signed.
                mark = xxhash.xxh3_64_intdigest(_encode(card)) >> 1
                if not (entry := entries.get(id)) or entry.card != mark:
                    yield id, card, mark

        sent = sum(map(self._send, batched(outdated(), BATCH)))
        for gone in batched(leaving, BATCH):
            self._remove(gone)
        return sent

    def _send(self, batch: list[_Outdated]) -> int:
        now = datetime.now(UTC).replace(tzinfo=None)
        now = now.replace(microsecond=now.microsecond // 1000 * 1000)  # As MongoDB keeps it.
        stamps = self._add([it for it in batch if it[0] not in self._stamps], now)
        stamps |= self._update([it for it in batch if it[0] in self._stamps], now)
        self._stamps |= stamps
        self._ledger.record(
            {
                id: Entry(
                    _encode(Base(card.facts.image_id, card.boxes, card.tags)), stamps[id], mark
                )
                for id, card, mark in batch
                if id in stamps
            }
        )
        return len(stamps)

    def _add(self, batch: list[_Outdated], now: datetime) -> dict[ObjectId, datetime]:
        common = {
            "_dataset_id": self._ledger.dataset_id,
            "_media_type": "image",
            _WRITTEN: now,
            CHANGED: now,
        }
        samples = []
        for id, card, _ in batch:
            sample = {name: it for name, it in fields_of(card, {}).items() if it is not None}
            sample.update(common, _id=id, _rand=0.999 + 0.001 * random.random())  # For shuffling.
            sample[VIEWS] = {"shown": places_of(card)}
            samples.append(sample)
        if samples:
            self._samples.insert_many(samples, ordered=False)
        return {id: now for id, _, _ in batch}

    def _update(self, batch: list[_Outdated], now: datetime) -> dict[ObjectId, datetime]:
        """Returns the times of change. Samples that the user has just edited are left out."""
        cards = {id: card for id, card, _ in batch}
        updates, stamps, new_boxes = [], {}, []
        for sample in self._samples.find({"_id": {"$in": [*cards]}}, _READ) if cards else ():
            if self._is_edited(sample):
                continue
            id = sample["_id"]
            fields = fields_of(cards[id], sample)
            boxes_differ = outlines(fields) != outlines(sample)
            # A save fails if the time has moved since the browser got the sample, so spare it that.
            moves = boxes_differ or set(fields["tags"]) != set(sample.get("tags") or ())
            stamps[id] = now if moves else sample[CHANGED]
            fields |= {_WRITTEN: now, CHANGED: stamps[id], NEXT: places_of(cards[id])}
            updates.append(UpdateOne({"_id": id, CHANGED: sample[CHANGED]}, {"$set": fields}))
            entry = self._ledger.entries.get(id)
            if boxes_differ and entry and _decode_base(entry.base).boxes != cards[id].boxes:
                new_boxes.append(id)
        self._ledger.note_new_boxes(new_boxes, now)
        if updates and self._samples.bulk_write(updates).matched_count < len(updates):
            written = self._samples.distinct("_id", {"_id": {"$in": [*stamps]}, _WRITTEN: now})
            return {id: stamps[id] for id in written}
        return stamps

    def _remove(self, ids: list[ObjectId]) -> None:
        if strangers := sum(id not in self._ledger.entries for id in ids):
            say(f"Note: samples removed from the App, as the workspace lacks them: {strangers:,}")
        # The ledger goes first: a sample that is missing from the App alone counts as rejected.
        self._ledger.forget(ids)
        self._samples.delete_many({"_id": {"$in": ids}})
        for id in ids:
            self._stamps.pop(id, None)
