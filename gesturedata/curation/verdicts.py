"""A run's predictions for one image, held against its labels."""

from collections.abc import Sequence

from msgspec import Struct

from gesturedata.records import Box, is_gesture

RIGHT, FALSE_POSITIVE = "right", "false positive"

_MATCH_IOU = 0.5
_CONFIDENT = 0.7


class Verdict(Struct, frozen=True, gc=False):
    predictions: tuple[tuple[Box, str | None], ...] | None = None
    """Each with its outcome, which is None on an unlabelled image."""
    false_positives: int | None = None
    misses: int | None = None
    contradicts: bool = False
    """The run is confident that a boxed hand is of another class."""


UNJUDGED = Verdict()


def judge(predicted: Sequence[Box], truth: Sequence[Box] | None) -> Verdict:
    """Each prediction, the surest first, takes the free box of its class that it overlaps most."""
    if truth is None:
        return Verdict(tuple((box, None) for box in predicted))
    free, outcomes = list(truth), []
    for box in sorted(predicted, key=lambda box: -(box.score or 0)):
        best = max((it for it in free if it.label == box.label), key=box.overlap, default=None)
        if best and best.overlap(box) >= _MATCH_IOU:
            free.remove(best)
            outcomes.append((box, RIGHT))
        else:
            outcomes.append((box, FALSE_POSITIVE))
    wrong = [box for box, outcome in outcomes if outcome == FALSE_POSITIVE]
    contradicts = any(
        (box.score or 0) >= _CONFIDENT and is_gesture(box.label) and box.overlap(it) >= _MATCH_IOU
        for box in wrong
        for it in free
    )
    return Verdict(tuple(outcomes), len(wrong), len(free), contradicts)
