"""The evaluation as one HTML file."""

from pathlib import Path

import cv2
import numpy as np
from msgspec import Struct

from gesturedata.media.images import Pixels, read_rgb, scaled_down
from gesturedata.pages import Picture, write_page
from gesturedata.runtime.detector import Detector
from gesturetrain.evaluation.loading import Explainable
from gesturetrain.evaluation.metrics import THRESHOLDS, Curve, Tally
from gesturetrain.evaluation.mistakes import Pair, examples, worst_mistakes
from gesturetrain.evaluation.results import EvaluateReport
from gesturetrain.evaluation.scoring import Scoring

_MISTAKES = 24
_HEAT_MAPS_OF_RIGHT, _HEAT_MAPS_OF_WRONG = 8, 4
_SIDE = 360


class Shown(Struct, frozen=True):
    pair: Pair
    picture: Picture

    @property
    def file(self) -> str:
        return Path(self.pair.outcome.sample.path).name


def write_evaluation_page(path: Path, scoring: Scoring, report: EvaluateReport) -> None:
    tally = scoring.tally
    worst = worst_mistakes(scoring.pairs, scoring.exam.groups, _MISTAKES)
    wrong = [pair for pair in worst if pair.found][:_HEAT_MAPS_OF_WRONG]
    curve = report.withheld.curve if report.withheld else ()
    write_page(
        path,
        "evaluation.html",
        report=report,
        precision_curves=[(name, tally.precision_curve(name)) for name in tally.shown],
        threshold_curves=_by_threshold(tally),
        rejection_curves=[("all thresholds", [(1 - rate, recall) for _, rate, recall in curve])],
        mistakes=[Shown(pair, Picture.of(read_rgb(pair.outcome.sample.path))) for pair in worst],
        mistake_count=sum(not pair.is_right for pair in scoring.pairs),
        heat_maps=_heat_maps(
            scoring.detector, examples(scoring.pairs, _HEAT_MAPS_OF_RIGHT) + wrong
        ),
    )


def _by_threshold(tally: Tally) -> list[tuple[str, Curve]]:
    return [
        (name, [(x, y) for x, y in zip(THRESHOLDS, values, strict=True) if not np.isnan(y)])
        for name, values in zip(
            ("precision", "recall", "F1"), tally.sweep(tally.classes), strict=True
        )
    ]


def _heat_maps(detector: Detector, pairs: list[Pair]) -> list[Shown]:
    shown = []
    for pair in pairs:
        if pair.found and isinstance(detector, Explainable):
            picture = read_rgb(pair.outcome.sample.path)
            heat = (255 * detector.heat_map(picture, pair.found)).astype(np.uint8)
            shown.append(Shown(pair, Picture.of(_overlaid(scaled_down(picture, _SIDE), heat))))
    return shown


def _overlaid(picture: Pixels, heat: Pixels) -> Pixels:
    colours = cv2.applyColorMap(cv2.resize(heat, picture.shape[1::-1]), cv2.COLORMAP_TURBO)
    return np.asarray(cv2.addWeighted(picture, 0.55, colours[..., ::-1], 0.45, 0), np.uint8)
