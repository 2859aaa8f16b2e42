"""Keeping the catalog and the App's copy of it in step."""

from pathlib import Path

from pymongo.database import Database

from gesturedata.curation.cards import Dealer, Predictions
from gesturedata.curation.database import Document
from gesturedata.curation.ledger import Ledger
from gesturedata.curation.merging import Edit, merge
from gesturedata.curation.mirror import Mirror
from gesturedata.errors import Problem
from gesturedata.files import CATALOG_NAME, stamp_of
from gesturedata.progress import say, track
from gesturedata.workspace import open_workspace


class Bridge:
    def __init__(self, root: Path, ledger: Ledger, predictions: Predictions | None) -> None:
        self._root, self._dealer = root, Dealer(predictions or {})
        self.mirror = Mirror(ledger)
        self._pulse: object = None
        self._catalog_shown: str | None = None
        self._unfinished: list[Edit] = []
        self.unsaved: list[Problem] = []
        """Edits that wait in the App for the user to finish them."""

    @classmethod
    def find(
        cls, root: Path, database: Database[Document], predictions: Predictions | None = None
    ) -> "Bridge | None":
        """None until the App has made its dataset."""
        ledger = Ledger.find(database)
        return cls(root, ledger, predictions) if ledger else None

    def is_behind(self) -> bool:
        return (self._pulse, self._catalog_shown) != (self.mirror.pulse(), self._catalog_stamp())

    def _catalog_stamp(self) -> str:
        return stamp_of(self._root / CATALOG_NAME)

    def pull(self, round: str) -> int:
        """Bring the App's edits into the catalog, and count the images that are saved."""
        self._pulse = self.mirror.pulse()
        if (edits := self.mirror.edits()) == self._unfinished:
            return 0
        with open_workspace(self._root, write=True) as workspace:
            outcomes = [(edit, merge(workspace, round, edit)) for edit in edits]
        self.mirror.acknowledge(outcomes)
        self._catalog_shown = None  # Even a refused edit must be taken out of the App.
        self._unfinished = [edit for edit, merged in outcomes if not merged.whole]
        self.unsaved = [it.refusal for _, it in outcomes if it.refusal and not it.whole]
        for _, merged in outcomes:
            if merged.refusal and merged.whole:
                say(f"Note: {merged.refusal}")
        return len(edits) - len(self._unfinished)

    def push(self) -> int:
        """Send the App what has changed in the catalog, and count those images. `pull` first."""
        if (stamp := self._catalog_stamp()) == self._catalog_shown:
            return 0
        with open_workspace(self._root) as workspace:
            cards = self._dealer.cards(workspace)
            if self.mirror.is_empty():
                cards = track(cards, "Loading the App", workspace.count())
            sent = self.mirror.show(cards)
        self._catalog_shown = stamp
        return sent
