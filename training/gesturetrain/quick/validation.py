"""Scoring `quick` on validation images, and choosing its threshold there."""

from collections.abc import Sequence

import numpy as np

from gesturedata.errors import GestureDataError, Problem
from gesturedata.records import Sample
from gesturedata.runtime.detector import Detector
from gesturedata.runtime.live.confidence import sure_score_of
from gesturetrain.evaluation.matching import outcomes_of
from gesturetrain.evaluation.metrics import Tally
from gesturetrain.runs import Validation

GIVEN_UP = 0.04
"""The share of rightly named hands that the threshold refuses."""
LOWEST, USUAL, HIGHEST = 0.1, 0.3, 0.5
_HANDS_TO_HALF_TRUST = 30


def threshold_from(right: Sequence[float]) -> float:
    """As high as the scores of rightly named gestures allow.

    The best F1 would be at almost 0, as validation shows no gesture to refuse. A few high
    scores say little, and hands like the training ones score higher than a stranger's will.
    """
    measured = np.clip(np.quantile(right, GIVEN_UP), LOWEST, HIGHEST) if len(right) else USUAL
    trust = 1 if measured < USUAL else len(right) / (len(right) + _HANDS_TO_HALF_TRUST)
    return round(float(trust * measured + (1 - trust) * USUAL), 2)


def validate(detector: Detector, samples: Sequence[Sample], epoch: int) -> Validation:
    problems: list[Problem] = []
    outcomes = outcomes_of(detector, samples, USUAL, problems)
    if not any(outcome.truth for outcome in outcomes):
        raise GestureDataError(f"no validation image can be read. The first is {problems[0]}")
    tally = Tally(outcomes, detector.classes, {sample.path: "" for sample in samples})
    threshold = threshold_from([score for right in tally.right_scores(0) for score in right])
    scores = tally.scores(threshold)
    return Validation(
        epoch=epoch,
        map50=scores.map50.value,
        map50_95=scores.map50_95.value,
        precision=scores.precision.value,
        recall=scores.recall.value,
        threshold=threshold,
        sure_score=sure_score_of(tally.right_scores(threshold)),
        map50_by_class={name: float(tally.average_precision([name])[0, 0]) for name in tally.shown},
    )
