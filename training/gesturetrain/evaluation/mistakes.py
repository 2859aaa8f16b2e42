"""What was taken for what: the confusion matrix, and the worst mistakes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from gesturedata.records import Box, is_gesture
from gesturedata.runtime.detector import score_of
from gesturedata.sequences import interleaved
from gesturetrain.evaluation.matching import OVERLAPS, Outcome
from gesturetrain.evaluation.results import Confusion


class Pair(Struct, frozen=True):
    """A labelled box and the detection on it. Either may be missing."""

    outcome: Outcome
    truth: Box | None
    found: Box | None
    is_withheld: bool = False

    @property
    def labels(self) -> tuple[str | None, str | None]:
        return self.truth.label if self.truth else None, self.found.label if self.found else None

    @property
    def is_right(self) -> bool:
        labelled, detected = self.labels
        if self.is_withheld:
            return detected is None or not is_gesture(detected)
        return labelled == detected

    @property
    def sureness(self) -> float:
        return score_of(self.found) if self.found else 0


def pairs_of(outcome: Outcome, threshold: float) -> Iterator[Pair]:
    """Right classes are paired first, so that the matrix's diagonal is what recall counts."""
    free, left = list(outcome.truth), list(outcome.found)
    for same_class in True, False:
        for found in left.copy():
            offered = [box for box in free if box.label == found.label or not same_class]
            truth = max(offered, key=found.overlap, default=None)
            if truth and found.overlap(truth) >= OVERLAPS[0]:
                free.remove(truth)
                left.remove(found)
                yield Pair(outcome, truth, found)
    yield from (Pair(outcome, truth, None) for truth in free)
    if outcome.is_scored:
        yield from (Pair(outcome, None, found) for found in left)
    for box, guess in outcome.withheld:
        yield Pair(outcome, box, guess if guess and score_of(guess) >= threshold else None, True)


def confusion_of(pairs: Sequence[Pair], classes: Sequence[str]) -> Confusion:
    counts = Counter(pair.labels for pair in pairs)
    labelled = (*classes, *sorted({p.truth.label for p in pairs if p.is_withheld and p.truth}))
    rows = [[counts[row, column] for column in (*classes, None)] for row in (*labelled, None)]
    return Confusion(labelled, tuple(classes), rows)


def worst_mistakes(pairs: Sequence[Pair], groups: Mapping[str, str], limit: int) -> list[Pair]:
    """The surest of each kind in each group first, or one recording would fill the page."""
    wrong = [pair for pair in pairs if not pair.is_right]
    in_turn = _in_turn(wrong, lambda pair: (pair.labels, groups[pair.outcome.sample.path]))
    by_kind: dict[object, list[Pair]] = defaultdict(list)
    for pair in in_turn:
        by_kind[pair.truth is None, pair.found is None, pair.is_withheld].append(pair)
    return _one_for_each_image(interleaved(by_kind.values()))[:limit]


def examples(pairs: Sequence[Pair], limit: int) -> list[Pair]:
    """The surest right detection of each class."""
    right = [pair for pair in pairs if pair.is_right and pair.found and not pair.is_withheld]
    return _in_turn(right, lambda pair: pair.labels)[: min(limit, len({p.labels for p in right}))]


def _in_turn(pairs: Sequence[Pair], key: Callable[[Pair], object]) -> list[Pair]:
    piles = defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: -pair.sureness):
        piles[key(pair)].append(pair)
    return list(interleaved(piles.values()))


def _one_for_each_image(pairs: Iterable[Pair]) -> list[Pair]:
    firsts: dict[str, Pair] = {}
    for pair in pairs:
        firsts.setdefault(pair.outcome.sample.path, pair)
    return list(firsts.values())
