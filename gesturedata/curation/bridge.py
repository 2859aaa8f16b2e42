"""Keeping the catalog and the App's copy of it in step."""

from pathlib import Path

from gesturedata.curation.cards import Dealer
from gesturedata.curation.merging import Edit, merge
from gesturedata.curation.mirror import Mirror
from gesturedata.errors import Problem
from gesturedata.files import CATALOG_NAME, stamp_of
from gesturedata.progress import say, track
from gesturedata.workspace import open_workspace


class Bridge:
    def __init__(self, root: Path, mirror: Mirror, dealer: Dealer) -> None:
        self._root, self._dealer = root, dealer
        self.mirror = mirror
        self._seen: tuple[object, object] = None, None
        self._unfinished: list[Edit] = []
        self.unsaved: list[Problem] = []
        """Edits that wait in the App for the user to finish them."""

    def is_behind(self) -> bool:
        return self._seen != (self.mirror.pulse(), self._catalog_stamp())

    def _catalog_stamp(self) -> str:
        return stamp_of(self._root / CATALOG_NAME)

    def pull(self, round: str) -> int:
        """Bring the App's edits into the catalog, and count their images."""
        pulse = self.mirror.pulse()
        edits = self.mirror.edits()
        self._seen = pulse, None if edits else self._seen[1]
        if edits == self._unfinished:
            return 0
        merged, unsaved = [], []
        with open_workspace(self._root, write=True) as workspace:
            for edit in edits:
                merged.append(outcome := merge(workspace, round, edit))
                if outcome.refusal:
                    row = workspace.row(edit.base.image)
                    problem = Problem(row.source if row else "", outcome.refusal, edit.base.image)
                    if outcome.whole:
                        say(f"Note: {problem}")
                    else:
                        unsaved.append(problem)
        self.mirror.acknowledge((outcome.base, outcome.whole) for outcome in merged)
        self._unfinished = [edit for edit, it in zip(edits, merged, strict=True) if not it.whole]
        self.unsaved = unsaved
        return len(edits)

    def push(self) -> int:
        """Send the App what has changed in the catalog, and count those images. `pull` first."""
        stamp = self._catalog_stamp()
        if stamp == self._seen[1]:
            return 0
        with open_workspace(self._root) as workspace:
            cards = self._dealer.cards(workspace)
            if self._seen[1] is None and not self.mirror.size:
                cards = track(cards, "Loading the App", workspace.count())
            sent = self.mirror.show(cards)
        self._seen = self._seen[0], stamp
        return sent
