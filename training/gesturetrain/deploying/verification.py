"""Setting a deployed model against the trained one."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from gesturedata.errors import GestureDataError, Problem
from gesturedata.media.images import Pixels, read_rgb
from gesturedata.records import Sample
from gesturedata.runtime.detector import SAME_HAND_OVERLAP, Boxes, Detector, score_of
from gesturedata.runtime.yolo import Network
from gesturetrain.evaluation.latency import latency_of
from gesturetrain.evaluation.matching import outcomes_of
from gesturetrain.evaluation.metrics import Tally

if TYPE_CHECKING:
    from gesturetrain.deploying.conversion import Conversion

_ROUNDING = 0.005
_SCORE_SLACK = 0.15
_LEAST_AGREEMENT, _FLUKES = 0.9, 2


class Mismatch(GestureDataError):
    """The deployed model does not do what the trained one does."""


class Accuracy(Struct, frozen=True, kw_only=True):
    map50: float
    map50_95: float
    precision: float
    recall: float
    """Both at the model's threshold."""


class Figures(Struct, frozen=True):
    accuracy: Accuracy | None
    """None: there were no labelled images."""
    milliseconds: float
    """The median from one decoded picture to its boxes."""


class Trial:
    """One model's results on the images. Runs the model when it is made."""

    def __init__(self, detector: Detector, samples: Sequence[Sample]) -> None:
        self.detector = detector
        self.problems: list[Problem] = []
        nearly = detector.threshold - _SCORE_SLACK
        outcomes = outcomes_of(detector, samples, nearly, self.problems)
        if not outcomes:
            raise GestureDataError(f"no image can be read. The first is {self.problems[0]}")
        self.found = {outcome.sample.path: outcome.found for outcome in outcomes}
        self.accuracy = None
        if any(outcome.truth for outcome in outcomes):
            tally = Tally(outcomes, detector.classes, dict.fromkeys(self.found, "all"))
            scores = tally.scores(detector.threshold)
            names = Accuracy.__struct_fields__
            self.accuracy = Accuracy(**{name: getattr(scores, name).value for name in names})

    def figures(self) -> Figures:
        latency = latency_of(self.detector, list(self.found), self.detector.threshold)
        return Figures(self.accuracy, latency.median)

    def pictures(self) -> Iterator[Pixels]:
        """A few, each also turned on its side, for a second shape."""
        for path in list(self.found)[:: max(len(self.found) // 2, 1)]:
            picture = read_rgb(path)
            yield from (picture, np.ascontiguousarray(np.rot90(picture)))


def check_outputs(conversion: "Conversion", exported: Network, pictures: Iterator[Pixels]) -> None:
    """In float32 every output must match, which also tests a model that detects nothing."""
    for batch in map(conversion.input_for, pictures):
        expected = conversion.original(batch)
        if not np.isfinite(expected).all():
            raise GestureDataError("the trained model's outputs are not numbers; train it again")
        try:
            given = exported(batch)
        except Exception as error:  # The engines' errors share no narrower type.
            raise Mismatch(f"its network fails to run ({error})") from error
        scale = np.abs(expected).max(-1, keepdims=True).clip(1)
        if given.shape != expected.shape or not (abs(given - expected) <= _ROUNDING * scale).all():
            raise Mismatch("its network gives other outputs for the same picture")


def check_results(trained: Trial, deployed: Trial, max_loss: float, *, is_exact: bool) -> float:
    """The share of both models' detections that the other makes too, if that and mAP50 pass.

    A network that `is_exact` has passed `check_outputs`. It can differ only in how ties fall, and
    a model that has learned nothing is full of those.
    """
    threshold = trained.detector.threshold
    shared = [
        is_shared
        for one, other in ((trained, deployed), (deployed, trained))
        for path, boxes in one.found.items()
        for is_shared in _shared(boxes, other.found.get(path, ()), threshold)
    ]
    agreement = sum(shared) / len(shared) if shared else 1.0
    # A score that moved across the threshold costs no mAP, but changes what users get.
    if not is_exact and agreement < _LEAST_AGREEMENT and shared.count(False) > 2 * _FLUKES:
        raise Mismatch(f"only {agreement:.0%} of their detections are the same")
    if trained.accuracy and deployed.accuracy:
        before, after = trained.accuracy.map50, deployed.accuracy.map50
        if 100 * (before - after) > max_loss + 1e-3:
            raise Mismatch(
                f"mAP50 falls from {before:.3f} to {after:.3f}, and --max-loss allows"
                f" {max_loss / 100:g}"
            )
    return agreement


def _shared(boxes: Boxes, others: Boxes, threshold: float) -> Iterator[bool]:
    for box in boxes:
        if score_of(box) >= threshold:
            same = [
                o for o in others if o.label == box.label and o.overlap(box) > SAME_HAND_OVERLAP
            ]
            yield abs(score_of(box) - max(map(score_of, same), default=0)) <= _SCORE_SLACK
