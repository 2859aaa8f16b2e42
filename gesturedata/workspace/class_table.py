"""Classes. Boxes store a class's id, so renaming, merging and dropping rewrite no labels."""

import sqlite3
from collections import Counter
from collections.abc import Iterable

import msgspec

from gesturedata.records import Box, ClassList, Corners, Origin, class_key, tidy_class_name
from gesturedata.workspace.rows import COPIES, ORIGINALS, UNDOUBTED

NEVER_MIRROR = 0

_StoredBoxes = list[tuple[int, Corners, Origin, float | None]]
_decode_boxes = msgspec.json.Decoder(_StoredBoxes).decode


class ClassTable:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self.reload()

    def reload(self) -> None:
        rows = self._db.execute(
            "SELECT id, name, merged_into, dropped, mirror FROM classes"
            " ORDER BY position IS NULL, position, name"
        ).fetchall()
        self.names: dict[int, str] = {id: name for id, name, into, _, _ in rows if not into}
        self.dropped: set[int] = {id for id, _, into, dropped, _ in rows if dropped and not into}
        self._survivor: dict[int, int] = {id: into or id for id, _, into, _, _ in rows}
        self._mirrors = {id: rule for id, _, into, _, rule in rows if rule is not None and not into}
        self._by_key: dict[str, int] = dict(self._db.execute("SELECT * FROM former_class_names"))
        self._by_key.update((class_key(name), id) for id, name in self.names.items())

    def find(self, name: str) -> int | None:
        """The class that has this name, or else had it, however it is spelled."""
        id = self._by_key.get(class_key(name))
        return id and self._survivor[id]

    def id_of(self, name: str) -> int:
        """Like `find`, but a new name makes a new class."""
        if not (id := self.find(name)):
            insert = "INSERT INTO classes (name) VALUES (?) RETURNING id"
            (id,) = self._db.execute(insert, [tidy_class_name(name)]).fetchone()
            self.reload()
        return int(id)

    def name_of(self, id: int) -> str | None:
        """The class's current name, or None if it is dropped."""
        if id not in self._survivor:  # Another process has added it.
            self.reload()
        id = self._survivor[id]
        return None if id in self.dropped else self.names[id]

    def current_name(self, name: str) -> str | None:
        id = self.find(name)
        return self.name_of(id) if id else tidy_class_name(name)

    def encode(self, boxes: Iterable[Box]) -> str:
        stored = [(self.id_of(box.label), box.xyxy, box.origin, box.score) for box in boxes]
        return msgspec.json.encode(stored).decode()

    def decode(self, text: str) -> tuple[Box, ...] | None:
        """The boxes, less dropped classes. With none left the image is unlabelled, not empty."""
        stored = _decode_boxes(text)
        boxes = tuple(
            Box(name, xyxy, origin, score)
            for id, xyxy, origin, score in stored
            if (name := self.name_of(id))
        )
        return boxes if boxes or not stored else None

    def labelled_condition(self) -> str:
        """What `decode` holds to be labelled, as SQL."""
        hidden = ", ".join(str(id) for id, now in self._survivor.items() if now in self.dropped)
        if not hidden:
            return "(boxes IS NOT NULL)"
        shown = (
            f"SELECT 1 FROM json_each(boxes) WHERE json_extract(value, '$[0]') NOT IN ({hidden})"
        )
        return f"(boxes IS '[]' OR EXISTS ({shown}))"

    def box_counts(self, where: str) -> Counter[int]:
        """Boxes by class, dropped classes too, over the images that meet the condition."""
        boxes = f"(SELECT boxes FROM images WHERE {where}), json_each(boxes)"
        return self._counts(f"SELECT json_extract(value, '$[0]') FROM {boxes}")

    def gesture_counts(self, where: str) -> Counter[int]:
        """Images by the class that their names announce."""
        return self._counts(f"SELECT gesture FROM images WHERE gesture AND {where}")

    def _counts(self, select_ids: str) -> Counter[int]:
        counts: Counter[int] = Counter()
        query = f"WITH ids (id) AS ({select_ids}) SELECT id, count(*) FROM ids GROUP BY id"
        for id, count in self._db.execute(query):
            counts[self._survivor[id]] += count
        return counts

    def used(self, *, unboxed: bool = True) -> set[int]:
        """The classes that have boxes; with `unboxed`, also those only named or in doubt."""
        current = f"{ORIGINALS} AND NOT superseded"
        if unboxed:
            return {*self.box_counts(current), *self.gesture_counts(current)}
        return {*self.box_counts(f"{current} AND {UNDOUBTED}")}

    def class_list(self, *, unboxed: bool = False) -> ClassList:
        """The `used` classes that are not dropped."""
        used = self.used(unboxed=unboxed)
        listed = {id: name for id, name in self.names.items() if id in used - self.dropped}
        declared = {
            listed[id]: listed.get(self._survivor.get(rule, NEVER_MIRROR))
            for id, rule in self._mirrors.items()
            if id in listed
        }
        return ClassList.of(listed.values(), declared)

    def place(self, names: Iterable[str]) -> None:
        """Give these classes the next places in exports, unless they have one."""
        self._db.executemany(
            "UPDATE classes SET position = (SELECT ifnull(max(position), 0) + 1 FROM classes)"
            " WHERE id = ? AND position IS NULL",
            [(id,) for name in names if (id := self.find(name))],
        )
        self.reload()

    def rename(self, id: int, name: str) -> None:
        self._retire_name(id)
        self._change("UPDATE classes SET name = ? WHERE id = ?", tidy_class_name(name), id)

    def merge(self, id: int, into: int) -> None:
        self._retire_name(id)
        self._change("UPDATE classes SET merged_into = ? WHERE ? IN (id, merged_into)", into, id)

    def unmerge(self, name: str) -> bool:
        """Make a merged class of this name its own again, with the boxes that it had."""
        merged = self._db.execute("SELECT id, name FROM classes WHERE merged_into ORDER BY id DESC")
        id = next((id for id, its in merged.fetchall() if class_key(its) == class_key(name)), None)
        if id:
            self._change("UPDATE classes SET merged_into = NULL WHERE id = ?", id)
        return bool(id)

    def named(self, name: str) -> int | None:
        """The class that has this name now."""
        id = self.find(name)
        return id if id and class_key(self.names[id]) == class_key(name) else None

    def set_dropped(self, id: int, dropped: bool) -> None:
        self._change("UPDATE classes SET dropped = ? WHERE id = ?", dropped, id)

    def has_mirror_rule(self, id: int) -> bool:
        return id in self._mirrors

    def set_mirror(self, id: int, partner: int) -> None:
        """Declare partners, a class that is its own, or `NEVER_MIRROR`. Old pairs dissolve."""
        self._db.execute(
            "UPDATE classes SET mirror = ? WHERE mirror IN (?, ?)", [NEVER_MIRROR, id, partner]
        )
        self._db.execute("UPDATE classes SET mirror = ? WHERE id = ?", [id, partner])
        self._change("UPDATE classes SET mirror = ? WHERE id = ?", partner, id)

    def _retire_name(self, id: int) -> None:
        """Files that still use the old name keep reaching the class."""
        self._db.execute(
            "REPLACE INTO former_class_names VALUES (?, ?)", [class_key(self.names[id]), id]
        )

    def _change(self, statement: str, *values: object) -> None:
        before = self.class_list().mirrors, set(self.dropped)
        self._db.execute(statement, values)
        self.reload()
        # Augmented copies obeyed the old mirror rules, and lack the boxes of dropped classes.
        if (self.class_list().mirrors, self.dropped) != before:
            self._db.execute(f"DELETE FROM images WHERE {COPIES}")
