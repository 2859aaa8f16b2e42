"""What each sample held when the App and the catalog last agreed. It lies beside the samples."""

from datetime import datetime

from bson import ObjectId
from msgspec import Struct
from pymongo import UpdateOne
from pymongo.collection import Collection
from pymongo.database import Database

from gesturedata.curation.database import Document
from gesturedata.sequences import batched

DATASET = "gestures"
CHANGED = "last_modified_at"

_FORMAT = 1  # A later format must first take in the edits that wait under this one.
BATCH = 2000


class Entry(Struct, frozen=True, gc=False):
    base: bytes
    """An encoded `Base`."""
    stamp: datetime | None
    """The sample's time of change."""
    card: int | None
    """A hash of the card that the sample shows; None if it must be sent again."""


class Ledger:
    def __init__(self, database: Database[Document], dataset: Document) -> None:
        self.dataset_id: ObjectId = dataset["_id"]
        self.samples: Collection[Document] = database[dataset["sample_collection_name"]]
        self._stored = database[f"ledger-{_FORMAT}.{self.dataset_id}"]
        self.entries: dict[ObjectId, Entry] = {}

    @classmethod
    def find(cls, database: Database[Document]) -> "Ledger | None":
        dataset = database.datasets.find_one({"name": DATASET}, ["sample_collection_name"])
        return cls(database, dataset) if dataset else None

    def load(self) -> None:
        self.entries = {
            it["_id"]: Entry(it["base"], it["stamp"], it["card"]) for it in self._stored.find()
        }

    def record(self, entries: dict[ObjectId, Entry]) -> None:
        added, updates = [], []
        for id, entry in entries.items():
            document = {"base": entry.base, "stamp": entry.stamp, "card": entry.card}
            if id in self.entries:
                updates.append(UpdateOne({"_id": id}, {"$set": document}))
            else:
                added.append({"_id": id, **document})
        if added:
            self._stored.insert_many(added, ordered=False)
        if updates:
            self._stored.bulk_write(updates, ordered=False)
        self.entries |= entries

    def forget(self, ids: list[ObjectId]) -> None:
        self._stored.delete_many({"_id": {"$in": ids}})
        for id in ids:
            self.entries.pop(id, None)

    def is_current(self, ids: list[ObjectId]) -> bool:
        """Whether the catalog has the edits of these samples, and they show the outcome."""
        for batch in batched(ids, BATCH):
            these = {"_id": {"$in": batch}}
            stamps = {it["_id"]: it[CHANGED] for it in self.samples.find(these, [CHANGED])}
            for entry in self._stored.find(these, ["stamp", "card"]):
                if entry["card"] is None or entry["stamp"] != stamps.get(entry["_id"]):
                    return False
        return True

    # When new boxes reach a sample that is open in a browser, the App saves the user's next edit
    # over them without showing them first. The methods below make that a clash.

    def note_new_boxes(self, ids: list[ObjectId], when: datetime) -> None:
        if ids:
            self._stored.update_many({"_id": {"$in": ids}}, {"$set": {"new_boxes": when}})

    def note_editor(self, id: ObjectId, as_of: datetime) -> None:
        """Someone is editing the sample as it was at this time."""
        self._stored.update_one(
            {"_id": id, "new_boxes": {"$gt": as_of}}, {"$set": {"unseen": True}}
        )

    def with_unseen_boxes(self, ids: list[ObjectId]) -> list[ObjectId]:
        return self._stored.distinct("_id", {"_id": {"$in": ids}, "unseen": True})

    def clear_unseen(self, ids: list[ObjectId]) -> None:
        if ids:
            self._stored.update_many({"_id": {"$in": ids}}, {"$unset": {"unseen": ""}})
