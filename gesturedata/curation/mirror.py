"""The App's copy of the catalog in MongoDB, and a ledger of what each sample held when last synced.

A sample has been edited if its time of change is neither the one in the ledger nor its time of
creation. Our own writes set both times, so a kill before the ledger's turn invents no edit.
"""

import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import TypeVar

import msgspec
import xxhash
from bson import ObjectId
from msgspec import Struct
from pymongo import UpdateOne
from pymongo.collection import Collection
from pymongo.database import Database

from gesturedata.curation.cards import Card
from gesturedata.curation.database import Document
from gesturedata.curation.documents import BOXES, drawn_boxes, editable_part, fields_of, meaning_of
from gesturedata.curation.merging import Base, Edit
from gesturedata.progress import say

DATASET = "gestures"

Item = TypeVar("Item")

_CHANGED, _WRITTEN = "last_modified_at", "created_at"
_READ = [_CHANGED, _WRITTEN, "tags", BOXES]
_BATCH = 2000
_decode_base = msgspec.msgpack.Decoder(Base).decode
_encode = msgspec.msgpack.Encoder().encode


class _Entry(Struct, frozen=True, gc=False):
    base: bytes
    stamp: datetime | None
    """The sample's time of change."""
    card: int | None
    """A hash of the card that it shows; None if it must be sent again."""


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        yield batch


def _sample_id(image: str) -> ObjectId:
    return ObjectId(xxhash.xxh3_128_digest(image.encode())[:12])


def _dataset_in(database: Database[Document]) -> Document | None:
    return database.datasets.find_one({"name": DATASET}, ["sample_collection_name"])


def _collections(database: Database[Document], dataset: Document) -> list[Collection[Document]]:
    return [database[dataset["sample_collection_name"]], database[f"ledger.{dataset['_id']}"]]


def is_synced(database: Database[Document], ids: list[ObjectId]) -> bool:
    """Whether the catalog has the edits of these samples, and they show the outcome."""
    samples, ledger = _collections(database, _dataset_in(database) or {})
    for batch in _batches(ids):
        these = {"_id": {"$in": batch}}
        stamps = {it["_id"]: it[_CHANGED] for it in samples.find(these, [_CHANGED])}
        for entry in ledger.find(these, ["stamp", "card"]):
            if entry["card"] is None or entry["stamp"] != stamps.get(entry["_id"]):
                return False
    return True


class Mirror:
    def __init__(self, database: Database[Document], dataset: Document) -> None:
        self._dataset_id = dataset["_id"]
        self._samples, self._ledger = _collections(database, dataset)
        self._entries = {
            it["_id"]: _Entry(it["base"], it["stamp"], it["card"]) for it in self._ledger.find()
        }
        self._present: set[ObjectId] = set()
        self._edited: dict[str, tuple[ObjectId, datetime | None]] = {}

    @classmethod
    def find(cls, database: Database[Document]) -> "Mirror | None":
        dataset = _dataset_in(database)
        return cls(database, dataset) if dataset else None

    @property
    def size(self) -> int:
        return len(self._entries)

    def exists(self) -> bool:
        return bool(self._samples.database.datasets.count_documents({"_id": self._dataset_id}))

    def lacks_boxes_field(self) -> bool:
        whole = {"_id": self._dataset_id, "sample_fields.name": BOXES}
        return not self._samples.database.datasets.count_documents(whole)

    def pulse(self) -> object:
        """A value that edits change, and that takes no scan to read."""
        newest = self._samples.find_one({}, {_CHANGED: 1, "_id": 0}, sort=[(_CHANGED, -1)])
        as_new = newest and self._samples.count_documents(newest)
        return newest, as_new, self._samples.estimated_document_count()

    def edits(self) -> list[Edit]:
        """What the user has done in the App since the ledger was written."""
        stamps = {it["_id"]: it.get(_CHANGED) for it in self._samples.find({}, [_CHANGED])}
        if not self.exists():  # Deleting the dataset is no verdict on its images.
            return []
        self._present, self._edited = set(stamps), {}
        edits = [self._edit(id, None) for id in self._entries.keys() - stamps]
        touched = (id for id, it in self._entries.items() if stamps.get(id, it.stamp) != it.stamp)
        for batch in _batches(touched):
            found = self._samples.find({"_id": {"$in": batch}}, _READ)
            edits += [self._edit(it["_id"], it) for it in found if self._is_edited(it)]
        return edits

    def _is_edited(self, sample: Document) -> bool:
        entry = self._entries.get(sample["_id"])
        return bool(entry and sample[_CHANGED] not in (entry.stamp, sample[_WRITTEN]))

    def _edit(self, id: ObjectId, sample: Document | None) -> Edit:
        base = _decode_base(self._entries[id].base)
        self._edited[base.image] = id, sample[_CHANGED] if sample else None
        if sample is None:
            return Edit(base, None, frozenset(base.tags), deleted=True)
        return Edit(base, drawn_boxes(sample), meaning_of(sample.get("tags")))

    def acknowledge(self, merged: Iterable[tuple[Base, bool]]) -> None:
        """Note the new base of each edit that is in the catalog now, and whether all of it is."""
        entries = {}
        for base, whole in merged:
            id, stamp = self._edited[base.image]
            entries[id] = _Entry(_encode(base), stamp if whole else None, None)
        self._record(entries)

    def show(self, cards: Iterable[Card]) -> int:
        """Make the samples show these cards, and count those sent. Call `edits` first."""
        leaving, sent = self._present | set(self._entries), 0

        def outdated() -> Iterator[tuple[ObjectId, Card, int]]:
            for card in cards:
                id, mark = (
                    _sample_id(card.facts.image_id),
                    xxhash.xxh3_64_intdigest(_encode(card)) >> 1,
                )
                leaving.discard(id)
                if id not in self._entries or self._entries[id].card != mark:
                    yield id, card, mark

        for batch in _batches(outdated()):
            sent += self._send(batch)
        for gone in _batches(leaving):
            self._remove(gone)
        return sent

    def _send(self, batch: list[tuple[ObjectId, Card, int]]) -> int:
        now = datetime.now(UTC).replace(tzinfo=None)
        now = now.replace(microsecond=now.microsecond // 1000 * 1000)  # As MongoDB keeps it.
        known = [id for id, _, _ in batch if id in self._present]
        samples = {it["_id"]: it for it in self._samples.find({"_id": {"$in": known}}, _READ)}
        added, updates, entries = [], {}, {}
        for id, card, mark in batch:
            sample = samples.get(id, {})
            if id in self._present and (not sample or self._is_edited(sample)):
                continue  # Changed in the App just now. The next sync merges that first.
            fields = fields_of(card, sample) | {_WRITTEN: now}
            # The App will not save over a sample whose time has moved, so move it only if need be.
            if not sample or editable_part(fields) != editable_part(sample):
                fields[_CHANGED] = now
            if sample:
                updates[id] = UpdateOne({"_id": id, _CHANGED: sample[_CHANGED]}, {"$set": fields})
            else:
                added.append(self._new_sample(id, fields))
            base = Base(card.facts.image_id, card.boxes, card.tags)
            entries[id] = _Entry(_encode(base), fields.get(_CHANGED) or sample[_CHANGED], mark)
        if added:
            self._samples.insert_many(added, ordered=False)
            self._present.update(sample["_id"] for sample in added)
        if updates and self._samples.bulk_write([*updates.values()]).matched_count < len(updates):
            written = self._samples.distinct("_id", {"_id": {"$in": [*updates]}, _WRITTEN: now})
            for id in updates.keys() - written:
                del entries[id]
        self._record(entries)
        return len(entries)

    def _new_sample(self, id: ObjectId, fields: Document) -> Document:
        sample = {name: value for name, value in fields.items() if value is not None}
        sample.update(
            _id=id,
            _dataset_id=self._dataset_id,
            _media_type="image",
            _rand=0.999 + 0.001 * random.random(),  # What the App shuffles by.
        )
        return sample

    def _record(self, entries: dict[ObjectId, _Entry]) -> None:
        added, updates = [], []
        for id, entry in entries.items():
            document = {"base": entry.base, "stamp": entry.stamp, "card": entry.card}
            if id in self._entries:
                updates.append(UpdateOne({"_id": id}, {"$set": document}))
            else:
                added.append({"_id": id, **document})
        if added:
            self._ledger.insert_many(added, ordered=False)
        if updates:
            self._ledger.bulk_write(updates, ordered=False)
        self._entries |= entries

    def _remove(self, ids: list[ObjectId]) -> None:
        """The ledger goes first: a sample missing from the App alone counts as rejected."""
        if strangers := sum(self._entries.pop(id, None) is None for id in ids):
            say(f"Removed {strangers:,} from the App that are no images of the workspace.")
        for collection in (self._ledger, self._samples):
            collection.delete_many({"_id": {"$in": ids}})
        self._present.difference_update(ids)
