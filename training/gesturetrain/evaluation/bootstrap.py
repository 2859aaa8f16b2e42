"""Intervals from resampling whole groups, since frames of one recording are not independent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from gesturetrain.evaluation.results import Estimate

Draws = NDArray[np.float64]
"""Along the last axis: a figure on the data as it is, and then on each resample."""

RESAMPLES = 1000
ENOUGH_GROUPS = 10
CONFIDENCE = 0.95


def resample(groups: Sequence[str]) -> tuple[NDArray[np.intp], Draws]:
    """Each image's group by number, and how often each group is drawn in each resample."""
    names, numbers = np.unique(groups, return_inverse=True)
    shares = np.full(len(names), 1 / len(names))
    drawn = np.random.default_rng(0).multinomial(len(names), shares, RESAMPLES * (len(names) > 1))
    return numbers, np.hstack([np.ones((len(names), 1)), drawn.T])


def estimate(draws: Draws, groups: int) -> Estimate:
    """Plain percentiles are too narrow for few groups, so they are moved out by Student's t."""
    resampled = draws[1:][~np.isnan(draws[1:])]
    # Where all groups score alike, an interval of no width would claim certainty.
    if groups < 2 or not len(resampled) or np.ptp(resampled) < 1e-9:
        return Estimate(float(draws[0]))
    tail = ndtr(-np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, (1 + CONFIDENCE) / 2))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return Estimate(float(draws[0]), float(min(low, draws[0])), float(max(high, draws[0])))


def ratio(part: Draws, whole: Draws, otherwise: float = np.nan) -> Draws:
    return np.asarray(np.divide(part, whole, out=np.full(part.shape, otherwise), where=whole > 0))


def interval_notes(groups: int, kind: str) -> list[str]:
    if groups == 1:
        return [
            f"There are no intervals: they come from resampling whole {kind}, and only one is"
            " scored. The scores may be quite different on another."
        ]
    if groups < ENOUGH_GROUPS:
        return [
            f"Only {groups} {kind} are scored, too few for the intervals to mean much: the real"
            f" uncertainty is likely larger. They need about {ENOUGH_GROUPS}."
        ]
    if kind == "images":
        return [
            "The dataset names no people or recordings, so the intervals take each image as"
            " independent. They are too narrow if images are frames of the same videos."
        ]
    return []
