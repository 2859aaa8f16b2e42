"""How often a gesture that the model was never taught is taken for one that it knows."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from gesturedata.records import NO_GESTURE, class_key
from gesturedata.runtime.detector import MIN_SCORE, score_of
from gesturetrain.evaluation.bootstrap import estimate, ratio, resample
from gesturetrain.evaluation.matching import Outcome
from gesturetrain.evaluation.metrics import Tally, count_from
from gesturetrain.evaluation.results import FalseDetections, Withheld

PAPER_THRESHOLD = 0.25
THRESHOLDS = np.linspace(0, 1, 101).round(2).clip(MIN_SCORE)


def withheld_scores(
    outcomes: Sequence[Outcome], tally: Tally, groups: Mapping[str, str], threshold: float
) -> Withheld | None:
    """`no_gesture` is a right answer for a withheld hand, and is no gesture to recall."""
    hands = [(o, box, guess) for o in outcomes for box, guess in o.withheld]
    gestures = [name for name in tally.shown if class_key(name) != NO_GESTURE]
    if not hands or not gestures:
        return None
    labels = [guess.label if guess else NO_GESTURE for _, _, guess in hands]
    scores = np.array([score_of(guess) if guess else 0 for _, _, guess in hands])
    scores = scores * [class_key(label) != NO_GESTURE for label in labels]
    numbers, weights = resample([groups[outcome.sample.path] for outcome, _, _ in hands])

    def at(cut: float) -> FalseDetections:
        fooled = scores >= cut
        rate = ratio(np.bincount(numbers, fooled) @ weights, np.bincount(numbers) @ weights)
        taken_for = Counter(labels[index] for index in np.flatnonzero(fooled))
        return FalseDetections(
            threshold=cut,
            rate=estimate(rate, len(weights)),
            recall=estimate(tally.rates(cut, gestures)[1], tally.groups_showing(gestures)),
            taken_for=dict(taken_for.most_common()),
        )

    rates = count_from(scores, THRESHOLDS) / len(scores)
    recalls = tally.sweep(THRESHOLDS, gestures)[1]
    return Withheld(
        classes=tuple(sorted({box.label for _, box, _ in hands})),
        boxes=len(hands),
        at_threshold=at(threshold),
        at_paper_threshold=at(PAPER_THRESHOLD),
        curve=list(zip(THRESHOLDS.tolist(), rates.tolist(), recalls.tolist(), strict=True)),
    )
