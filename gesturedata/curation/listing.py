"""Which saved views list a sample, and where.

The App pages by offset, so a view that lost a sample under the user's hands would skip another.
An edit therefore only notes a sample's next places, and `relist` moves it there.
"""

from pymongo.collection import Collection

from gesturedata.curation.cards import Card
from gesturedata.curation.database import Document
from gesturedata.curation.documents import BOXES

VIEWS = "views"
SHOWN, NEXT, CLASSLESS = (f"{VIEWS}.{part}" for part in ("shown", "next", "classless"))


def places_of(card: Card) -> dict[str, str]:
    """The views that the card belongs in. In a sorted one it has a key, which no other shares."""
    facts, verdict = card.facts, card.verdict
    id, is_kept = facts.image_id, facts.status == "kept"
    belongs: dict[str, object] = {
        "clashes": card.rival is not None,
        "copies": facts.parent,
        "rejected": facts.status == "rejected",
        "false_positives": is_kept and verdict.false_positives,
        "misses": is_kept and verdict.misses,
    }
    places = {}
    if facts.cluster:
        places["duplicates"] = f"{facts.cluster} {not is_kept:d} {facts.frame or 0:09} {id}"
    if is_kept and not facts.parent:
        belongs |= {"kept": True, "unlabelled": facts.labels == "none", "suspect": facts.suspect}
        if facts.split:
            belongs[facts.split] = True
        if facts.labels == "model":
            places["review"] = f"{not facts.doubt:d} {facts.score or 0:.6f} {id}"
        if facts.faults:
            places["faults"] = f"{facts.focus or 0:013.6f} {id}"
    return places | {view: "" for view, is_in in belongs.items() if is_in}


def relist(samples: Collection[Document]) -> None:
    """Bring the saved views up to date. Only for moments when the App starts paging anew."""
    samples.update_many({NEXT: {"$exists": True}}, {"$rename": {NEXT: SHOWN}})
    # Such boxes are in the App alone, so no card tells of them.
    classless = {f"{BOXES}.detections": {"$elemMatch": {"label": {"$in": [None, ""]}}}}
    samples.update_many({CLASSLESS: True, "$nor": [classless]}, {"$unset": {CLASSLESS: ""}})
    samples.update_many(classless, {"$set": {CLASSLESS: True}})
