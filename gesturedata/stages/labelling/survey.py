"""The catalog as `label` sees it: what it may change, and what it remembers having found."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from gesturedata.files import digest_of
from gesturedata.records import NO_GESTURE, Box
from gesturedata.runtime.hand_search import Hand
from gesturedata.sequences import batched
from gesturedata.stages.labelling import tracks
from gesturedata.stages.labelling.examples import MOST
from gesturedata.stages.labelling.proposals import Proposal
from gesturedata.stages.labelling.spots import Shot
from gesturedata.stages.labelling.tracks import Tracked
from gesturedata.workspace import IN_PLAY, ORIGINALS, Row, Workspace

_LONGEST_PIECE = 2000
"""A clip with more frames is judged in pieces, so that memory does not grow with it."""

_decode_hands = msgspec.msgpack.Decoder(tuple[Hand, ...]).decode
_decode_tracked = msgspec.msgpack.Decoder(Tracked).decode


class Survey:
    """A picture's sighting also tells which finder its proposed boxes came from."""

    def __init__(self, workspace: Workspace, finder: str, replace_all: bool) -> None:
        self._workspace, self._db = workspace, workspace.db
        self._finder = digest_of(finder.encode())
        sighting = "SELECT 1 FROM sightings WHERE key = digest AND finder"
        self._searched = f"EXISTS ({sighting} = '{self._finder}')"
        foreign = f"doubt IS NULL AND EXISTS ({sighting} <> '{self._finder}')"
        self._left = f"(proposed AND NOT edited AND {0 if replace_all else foreign})"
        dropped = f"SELECT id FROM classes WHERE ifnull(merged_into, id) IN ({self._dropped()})"
        self._open = (
            f"({ORIGINALS} AND {IN_PLAY} AND NOT edited AND ifnull(gesture, 0) NOT IN ({dropped})"
            f" AND (boxes IS NULL AND duplicate_of IS NULL OR proposed AND NOT {self._left}))"
        )
        in_open_clip = f"video IN (SELECT video FROM images WHERE {self._open} AND video NOT NULL)"
        self._guiding = f"({IN_PLAY} AND boxes NOT NULL AND (edited OR NOT proposed))"
        self._in_clip = (
            f"({IN_PLAY} AND (duplicate_of IS NULL OR boxes NOT NULL OR {self._searched}))"
        )
        self._wanted = f"({self._open} OR {self._guiding} AND {in_open_clip})"
        self._resting = workspace.classes.current_name(NO_GESTURE)

    def _dropped(self) -> str:
        return ", ".join(map(str, self._workspace.classes.dropped))

    def count_open(self) -> int:
        return self._workspace.count(self._open)

    def count_left(self) -> int:
        """Images that keep another finder's sure boxes."""
        return self._workspace.count(f"{IN_PLAY} AND boxes NOT NULL AND {self._left}")

    def count_unsearched(self) -> int:
        return self._workspace.count(f"{self._wanted} AND NOT {self._searched}")

    def unsearched(self) -> Iterator[Row]:
        return self._workspace.rows(f"{self._wanted} AND NOT {self._searched}")

    def drawn_photos(self) -> list[Row]:
        """A few of the photos that people have labelled, for each class that is being labelled."""
        query = f"SELECT DISTINCT gesture FROM images WHERE {self._open} AND gesture NOT NULL"
        name_of = self._workspace.classes.name_of
        room = {name_of(id): MOST // 4 for (id,) in self._db.execute(query)}
        chosen = []
        where = f"{ORIGINALS} AND video IS NULL AND {self._guiding}"
        for row in self._workspace.rows(where, by_id=True) if room else ():
            if labels := [box.label for box in _drawn(row) or () if room.get(box.label)]:
                room[labels[0]] -= 1
                chosen.append(row)
                if not any(room.values()):
                    break
        return chosen

    def remember(self, row: Row, hands: tuple[Hand, ...]) -> None:
        self._store(row.digest, self._finder, hands)

    def hands_in(self, row: Row) -> tuple[Hand, ...] | None:
        found = self._recall(row.digest, self._finder)
        return None if found is None else _decode_hands(found)

    def photos(self) -> Iterator[Shot]:
        """By id, which no order of arrival changes."""
        rows = self._workspace.rows(f"video IS NULL AND {self._open}", by_id=True)
        return filter(lambda shot: shot.is_open, (self.shot_of(row, True) for row in rows))

    def clips(self) -> Iterator[list[Shot]]:
        """The frames of each clip that has any to label."""
        query = (
            f"SELECT DISTINCT video FROM images WHERE video NOT NULL AND {self._open} ORDER BY 1"
        )
        for (video,) in self._db.execute(query).fetchall():
            query = f"SELECT id FROM images WHERE video = ? AND {self._open}"
            is_open = {id for (id,) in self._db.execute(query, [video])}
            rows = self._workspace.rows(f"video = ? AND {self._in_clip}", video, by_id=True)
            for piece in batched(rows, _LONGEST_PIECE):
                piece.sort(key=lambda row: (row.time, row.frame))
                yield [self.shot_of(row, row.id in is_open) for row in piece]

    def shot_of(self, row: Row, is_open: bool) -> Shot:
        hands, drawn = self.hands_in(row), _drawn(row)
        is_open = is_open and hands is not None
        if hands is None and not is_open:
            by_model = row.boxes or () if drawn is None else ()
            hands = tuple(Hand(box.xyxy, box.score or 1) for box in by_model)
        return Shot(
            id=row.id,
            path=self._workspace.path_of(row),
            aspect=row.width / row.height,
            time=row.time or 0,
            gesture=row.gesture and self.own_name(row.gesture),
            hands=tuple(
                replace(hand, label=self.own_name(hand.label)) if hand.label else hand
                for hand in hands or ()
            ),
            drawn=drawn and tuple(replace(it, label=self.own_name(it.label) or "") for it in drawn),
            is_open=is_open,
        )

    def own_name(self, label: str) -> str | None:
        """The class's current name, but `NO_GESTURE` whatever the user has renamed that to."""
        name = self._workspace.classes.current_name(label)
        return NO_GESTURE if name == self._resting or label == NO_GESTURE else name

    def tracked(self, shots: Sequence[Shot]) -> Tracked | None:
        found = self._recall(*_clip_key(shots))
        return None if found is None else _decode_tracked(found)

    def remember_tracked(self, shots: Sequence[Shot], tracked: Tracked) -> None:
        self._store(*_clip_key(shots), tracked)

    def write(self, shot: Shot, proposal: Proposal) -> bool:
        """Tell whether anything changed."""
        boxes = self._workspace.classes.encode(proposal.boxes) if proposal.boxes else None
        boxes = boxes and self._unmerged(boxes, shot.id)
        statement = (
            "UPDATE images SET boxes = ?1, doubt = ?2, proposed = ?1 NOT NULL"
            " WHERE id = ?3 AND (boxes, doubt) IS NOT (?1, ?2)"
        )
        return bool(self._db.execute(statement, [boxes, proposal.doubt, shot.id]).rowcount)

    def _unmerged(self, boxes: str, image: str) -> str:
        """Under the class of the image's own name, so that undoing a merge takes them along."""
        query = (
            "SELECT merged_into, classes.id FROM images JOIN classes ON classes.id = gesture"
            " WHERE images.id = ? AND merged_into"
        )
        found = self._db.execute(query, [image]).fetchone()
        return boxes.replace(f"[{found[0]},[", f"[{found[1]},[") if found else boxes

    def _store(self, key: str, finder: str, found: object) -> None:
        stored = [key, finder, msgspec.msgpack.encode(found)]
        self._db.execute("REPLACE INTO sightings VALUES (?, ?, ?)", stored)

    def _recall(self, key: str, finder: str) -> bytes | None:
        query = "SELECT found FROM sightings WHERE key = ? AND finder = ?"
        found = self._db.execute(query, [key, finder]).fetchone()
        return found[0] if found else None


def _drawn(row: Row) -> tuple[Box, ...] | None:
    """What a person says of the image. Deleting all its boxes says that those were no hands."""
    if row.edited or row.vouched_for:
        return row.boxes or ()
    return None


def _clip_key(shots: Sequence[Shot]) -> tuple[str, str]:
    """Where the clip's tracks are kept, and a digest of all that they depend on."""
    inputs = [(shot.id, shot.time, shot.hands, shot.drawn) for shot in shots]
    return f"clip {shots[0].id}", digest_of(msgspec.msgpack.encode([tracks.VERSION, inputs]))
