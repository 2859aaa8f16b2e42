"""Choosing a finished run's threshold on its validation images."""

from pathlib import Path

from msgspec.structs import replace

from gesturedata.errors import GestureDataError
from gesturedata.progress import say
from gesturedata.runtime.live.confidence import sure_score_of
from gesturetrain.evaluation.exam import exam_for
from gesturetrain.evaluation.loading import open_detector
from gesturetrain.evaluation.scoring import Scoring
from gesturetrain.runs import Run, Validation, write_run


def calibrate(folder: Path, run: Run, workers: int | None) -> Run:
    """Store the threshold at which the boxes that `predict` gives have the best F1.

    The one noted while training is for ultralytics' boxes, where one hand can have several classes.
    """
    run = replace(run, validation=_calibrated(folder, run, workers), awaits_threshold=False)
    write_run(folder, run)
    return run


def _calibrated(folder: Path, run: Run, workers: int | None) -> Validation:
    assert run.validation is not None
    detector = open_detector(folder, run.device.partition(",")[0], workers)
    try:
        tally = Scoring(folder, detector, exam_for([folder], None, "val")).tally
    except GestureDataError:  # Validation shows none of the classes, so nothing can be chosen.
        return run.validation
    threshold = tally.best_threshold()
    scores = tally.scores(threshold)
    if not scores.recall.value:
        say("The model finds no validation hand, so its threshold means nothing. Train for longer.")
        return run.validation
    rates = {"precision": scores.precision.value, "recall": scores.recall.value}
    sure_score = sure_score_of(tally.right_scores(threshold))
    return replace(run.validation, threshold=threshold, sure_score=sure_score, **rates)
