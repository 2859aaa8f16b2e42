"""The time from one picture to its boxes."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np

from gesturedata.media.images import read_rgb
from gesturedata.runtime.detector import Detector, detect
from gesturedata.sequences import evenly
from gesturetrain.evaluation.loading import Measurable
from gesturetrain.evaluation.results import Latency

TIMED_IMAGES = 40


def latency_of(detector: Detector, paths: Sequence[str], threshold: float) -> Latency:
    """One picture at a time. Boxes are plain data, so a GPU has finished when they come back."""
    chosen = evenly(paths, TIMED_IMAGES)
    milliseconds, warm = [], set()
    for picture in map(read_rgb, chosen):
        if picture.shape not in warm:  # The first picture of a shape sets up the kernels.
            warm.add(picture.shape)
            detect(detector, [picture], threshold)
        start = perf_counter()
        detect(detector, [picture], threshold)
        milliseconds.append(1000 * (perf_counter() - start))
    median, p95, maximum = np.percentile(milliseconds, [50, 95, 100]).tolist()
    hardware = detector.hardware() if isinstance(detector, Measurable) else None
    return Latency(median=median, p95=p95, maximum=maximum, images=len(chosen), hardware=hardware)
