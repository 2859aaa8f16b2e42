"""The figures of an evaluation, as they are returned and stored."""

from pathlib import Path

from msgspec import Struct

from gesturedata.errors import Problem
from gesturedata.runtime.detector import Size

EVALUATION_FORMAT = 1


class Estimate(Struct, frozen=True):
    value: float
    low: float | None = None
    high: float | None = None
    """The 95% interval. None with only one group, or if all groups score alike."""

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({self.low:.2f} to {self.high:.2f})"
        return f"{self.value:.3f}{interval}"


class Scores(Struct, frozen=True, kw_only=True):
    """Precision, recall and F1 count all boxes at the threshold; mAP is the mean of the classes."""

    images: int
    boxes: int
    groups: int
    precision: Estimate
    recall: Estimate
    f1: Estimate
    map50: Estimate
    map50_95: Estimate


class FalseDetections(Struct, frozen=True, kw_only=True):
    threshold: float
    rate: Estimate
    """The share of withheld hands that were taken for a trained gesture."""
    recall: Estimate
    """Of the trained gestures, at the same threshold."""
    taken_for: dict[str, int]


class Withheld(Struct, frozen=True, kw_only=True):
    classes: tuple[str, ...]
    boxes: int
    at_threshold: FalseDetections
    at_paper_threshold: FalseDetections
    curve: list[tuple[float, float, float]]
    """Threshold, false-detection rate and recall."""


class Confusion(Struct, frozen=True):
    labelled: tuple[str, ...]
    detected: tuple[str, ...]
    counts: list[list[int]]
    """A row for each labelled class, a column for each detected one, and a last for nothing."""


class Latency(Struct, frozen=True, kw_only=True):
    """Milliseconds from one decoded picture to its boxes."""

    median: float
    p95: float
    maximum: float
    images: int
    hardware: str | None


class EvaluateReport(Struct, frozen=True, kw_only=True, tag_field="made_by", tag="gesturedata"):
    format: int = EVALUATION_FORMAT
    folder: Path
    model: str
    dataset: Path
    dataset_version: str | None
    split: str
    threshold: float
    best_threshold: float | None
    """The one with the best F1 on these images; given only for validation images."""
    overall: Scores
    by_class: dict[str, Scores]
    by_person: dict[str, Scores]
    by_group: dict[str, Scores]
    """Only for a dataset that names no people."""
    resampled: str
    """What the intervals resample: `people`, `recordings` or `images`."""
    model_made_boxes: int
    on_human_boxes: Scores | None
    """Where only some images have model-made boxes: the scores on the others."""
    withheld: Withheld | None
    confusion: Confusion
    size: Size | None
    latency: Latency
    notes: tuple[str, ...]
    """What the scores measure, and what they do not."""
    page: Path | None
    problems: tuple[Problem, ...]
