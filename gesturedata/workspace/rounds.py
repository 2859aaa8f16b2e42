"""The last round of curation: what it changed, so that it can be counted and undone."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from gesturedata.workspace.catalog import Workspace
from gesturedata.workspace.rows import KEPT, Row

_ONE_EDIT = ("boxes", "proposed", "doubt", "edited", "clash", "disputes")


class Changes(Struct, frozen=True, kw_only=True):
    """Numbers of images."""

    edited: int = 0
    """With boxes drawn, moved, relabelled or deleted."""
    accepted: int = 0
    backgrounds: int = 0
    rejected: int = 0
    restored: int = 0
    released: int = 0
    """Duplicates that are back in the dataset, as they or the image kept for them changed."""
    clashes: int = 0
    settled: int = 0
    """Clashes that the user decided."""


class _State(Struct, frozen=True, gc=False):
    """The columns that curation writes, as they are stored."""

    boxes: str | None
    proposed: int
    doubt: str | None
    edited: int
    clash: int
    disputes: str | None
    rejected: int
    pinned: int
    duplicate_of: str | None


_STATES = f"SELECT id, {', '.join(_State.__struct_fields__)} FROM images"
_decode = msgspec.json.Decoder(_State).decode


def _states(workspace: Workspace, where: str, *values: object) -> dict[str, _State]:
    found = workspace.db.execute(f"{_STATES} WHERE {where}", values)
    return {id: _State(*columns) for id, *columns in found}


def _text(state: _State) -> str:
    return msgspec.json.encode(state).decode()


@contextmanager
def recording(workspace: Workspace, round: str, row: Row) -> Iterator[None]:
    """Note what the block does to an image and its look-alikes. A new round replaces the last."""
    befores = _states(workspace, "id IN (?1, ?2) OR duplicate_of = ?1", row.id, row.disputes)
    yield
    for id, before in befores.items():
        after = _states(workspace, "id = ?", id).get(id, before)
        if after != before:
            _note(workspace, round, id, before, after)


def _note(workspace: Workspace, round: str, image: str, before: _State, after: _State) -> None:
    db = workspace.db
    if db.execute("SELECT round, undone FROM last_round LIMIT 1").fetchone() != (round, 0):
        db.execute("DELETE FROM last_round")
    query = "SELECT before, after FROM last_round WHERE image = ?"
    if earlier := db.execute(query, [image]).fetchone():
        first, last, now = asdict(_decode(earlier[0])), asdict(_decode(earlier[1])), asdict(before)
        # What another command changed in between is not this round's to undo.
        before = _State(
            **{name: first[name] if last[name] == now[name] else now[name] for name in now}
        )
    db.execute(
        "REPLACE INTO last_round VALUES (?, ?, ?, ?, 0)",
        [image, round, _text(before), _text(after)],
    )


def _entries(workspace: Workspace, where: str, value: object) -> list[tuple[str, _State, _State]]:
    query = f"SELECT image, before, after FROM last_round WHERE before <> after AND {where}"
    found = workspace.db.execute(query, [value])
    return [(image, _decode(before), _decode(after)) for image, before, after in found]


def changes_of(workspace: Workspace, round: str) -> Changes:
    return _tally(_entries(workspace, "round = ? AND NOT undone", round))


def _tally(entries: list[tuple[str, _State, _State]]) -> Changes:
    counts: Counter[str] = Counter()
    for _, before, after in entries:
        if after.boxes != before.boxes:
            accepted = _outlines(after.boxes) == _outlines(before.boxes)
            counts[
                "backgrounds" if after.boxes == "[]" else "accepted" if accepted else "edited"
            ] += 1
        restored = after.rejected < before.rejected or after.pinned > before.pinned
        counts["rejected"] += after.rejected > before.rejected
        counts["restored"] += restored
        counts["released"] += bool(before.duplicate_of and not after.duplicate_of) and not (
            restored or after.rejected
        )
        counts["clashes"] += after.clash > before.clash
        counts["settled"] += after.clash < before.clash
    return Changes(**counts)


def _outlines(stored: str | None) -> object:
    """Classes and corners, whoever vouches for them."""
    return stored and [box[:2] for box in msgspec.json.decode(stored)]


def rewind(workspace: Workspace, *, redo: bool = False) -> tuple[Changes, list[str]] | None:
    """Undo the last round, or redo it. None if there is nothing to do.

    Also returns the images that were left alone, as their boxes have changed again since.
    """
    entries = _entries(workspace, "undone = ?", redo)
    if not entries:
        return None
    done, skipped, marks = [], [], {}
    for image, before, after in entries:
        old, new = map(asdict, (before, after) if redo else (after, before))
        if not (state := _states(workspace, "id = ?", image).get(image)):
            continue  # An augmented copy that has been made anew.
        now = asdict(state)
        wanted = {name: new[name] for name in now if now[name] == old[name] != new[name]}
        if old["boxes"] != new["boxes"] and now["boxes"] not in (old["boxes"], new["boxes"]):
            skipped.append(image)
            wanted = {name: value for name, value in wanted.items() if name not in _ONE_EDIT}
        else:
            done.append((image, before, after))
        if "duplicate_of" in wanted:
            marks[image] = wanted.pop("duplicate_of")
        for name, value in wanted.items():
            workspace.db.execute(f"UPDATE images SET {name} = ? WHERE id = ?", [value, image])
    # Last, since changes to boxes and status clear these marks.
    for image, original in marks.items():
        if not original or workspace.count(f"id = ? AND {KEPT}", original):
            workspace.update("duplicate_of = ?", [image], duplicate_of=None)
            workspace.change(image, duplicate_of=original)
    workspace.db.execute("UPDATE last_round SET undone = ?", [not redo])
    return _tally(done), skipped
