"""How each class's hands look, and how resting hands do, as far as the workspace shows."""

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from gesturedata.records import NO_GESTURE
from gesturedata.runtime.hand_search import Hand
from gesturedata.runtime.hands import Floats
from gesturedata.stages.labelling.spots import SURE, limited, looks_of

ALIKE = 0.91
"""The likeness that parts hands of one gesture from a gesturing and a resting hand."""
MOST = 128
"""Examples of a class."""

_NEAREST = 3
_FEWEST_RESTING = 5


class Examples:
    def __init__(self, taught: Collection[str] = ()) -> None:
        self.taught = taught
        """The classes that the model knows, which found the hands."""
        self._hands: dict[str, list[tuple[str, Hand]]] = defaultdict(list)
        self._tables: dict[str, tuple[np.ndarray, Floats]] = {}
        self._pairs: Counter[tuple[str, bool]] = Counter()

    def is_full(self, label: str) -> bool:
        return len(self._hands.get(label, ())) >= MOST

    def add(self, label: str, source: str, hand: Hand) -> None:
        if hand.look and not self.is_full(label):
            self._hands[label].append((source, hand))
            self._tables.pop(label, None)

    def note_pair(self, label: str, is_pair: bool) -> None:
        """Count a photo of the class, which may show two hands side by side."""
        self._pairs[label, is_pair] += 1

    def is_two_handed(self, label: str) -> bool:
        return self._pairs[label, True] > max(self._pairs[label, False], 2)

    def is_one_handed(self, label: str) -> bool:
        return self._pairs[label, False] > 10 * max(self._pairs[label, True], 1)

    def likeness(self, label: str, source: str, looks: Floats) -> Floats | None:
        """For each look, to the nearest examples from other photos or clips. None without any."""
        if not (hands := self._hands.get(label)):
            return None
        if label not in self._tables:
            self._tables[label] = np.array([it for it, _ in hands]), looks_of([h for _, h in hands])
        sources, table = self._tables[label]
        products = (looks @ table.T)[:, sources != source]
        return np.sort(products)[:, -_NEAREST:].mean(1) if products.size else None

    def evidence(self, gesture: str, source: str, hands: list[Hand]) -> list[float]:
        """For each hand, from -3 if it seems to rest to 3 if it seems to show the gesture."""
        if gesture in self.taught:
            return [self.verdict(gesture, hand) for hand in hands]
        looks = looks_of(hands)
        own, resting = (self.likeness(it, source, looks) for it in (gesture, NO_GESTURE))
        if own is None:
            return [0] * len(hands)
        if resting is None or len(self._hands[NO_GESTURE]) < _FEWEST_RESTING:
            found = [limited((it - ALIKE) / 0.02, -2, 2) for it in own]
        else:
            found = [limited(it / 0.015, -3, 3) for it in own - resting]
        return [it if hand.look else 0 for it, hand in zip(found, hands, strict=True)]

    def verdict(self, gesture: str, hand: Hand) -> float:
        """`evidence` from the class that the user's own model gave the hand."""
        vote = 3 if hand.label == gesture else -3 if hand.label == NO_GESTURE else 0
        return vote * min(hand.score / SURE, 1)

    def nearest(self, source: str, hand: Hand) -> str | None:
        """The gesture that the hand is most like."""
        look = looks_of([hand])
        found = {it: self.likeness(it, source, look) for it in self._hands if it != NO_GESTURE}
        known = {label: it[0] for label, it in found.items() if it is not None and hand.look}
        return max(known, key=known.__getitem__, default=None)
