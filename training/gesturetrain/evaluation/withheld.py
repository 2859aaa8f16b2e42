"""How often a gesture that the model was never taught is taken for one that it knows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from gesturedata.records import NO_GESTURE, is_gesture
from gesturedata.runtime.detector import score_of
from gesturetrain.evaluation.bootstrap import Draws, estimate, ratio, resample
from gesturetrain.evaluation.matching import Outcome
from gesturetrain.evaluation.metrics import THRESHOLDS, Tally, count_from
from gesturetrain.evaluation.results import FalseDetections, Withheld

PAPER_THRESHOLD = 0.25


class WithheldHands:
    """`no_gesture` is a right answer for a withheld hand, and is no gesture to recall."""

    def __init__(self, outcomes: Sequence[Outcome], groups: Mapping[str, str]) -> None:
        hands = [(outcome, *hand) for outcome in outcomes for hand in outcome.withheld]
        self._classes = tuple(sorted({box.label for _, box, _ in hands}))
        self._labels = [guess.label if guess else NO_GESTURE for _, _, guess in hands]
        scores = np.array([score_of(guess) if guess else 0 for _, _, guess in hands])
        self._scores = scores * list(map(is_gesture, self._labels))
        self._numbers, self._weights = resample([groups[o.sample.path] for o, _, _ in hands])
        self.groups = len(self._weights)

    def rate(self, threshold: float) -> Draws:
        fooled = np.bincount(self._numbers, self._scores >= threshold)
        return ratio(fooled @ self._weights, np.bincount(self._numbers) @ self._weights)

    def beside_recall(self, tally: Tally, threshold: float) -> Withheld:
        gestures = list(filter(is_gesture, tally.shown)) or tally.shown

        def at(cut: float) -> FalseDetections:
            taken_for = Counter(compress(self._labels, self._scores >= cut))
            return FalseDetections(
                threshold=cut,
                rate=estimate(self.rate(cut), self.groups),
                recall=estimate(tally.rates(cut, gestures)[1], tally.groups_showing(gestures)),
                taken_for=dict(taken_for.most_common()),
            )

        rates = count_from(self._scores) / len(self._scores)
        recalls = tally.sweep(gestures)[1]
        return Withheld(
            classes=self._classes,
            boxes=len(self._scores),
            at_threshold=at(threshold),
            at_paper_threshold=at(PAPER_THRESHOLD),
            curve=list(zip(THRESHOLDS.tolist(), rates.tolist(), recalls.tolist(), strict=True)),
        )
