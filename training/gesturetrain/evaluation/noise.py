"""Whether the difference between two models is more than chance."""

from typing import Literal

import numpy as np
from msgspec import Struct
from scipy.special import stdtrit

from gesturetrain.evaluation.bootstrap import CONFIDENCE, Draws

Verdict = Literal["better", "worse", "within noise", "unconfirmed"]


class Difference(Struct, frozen=True):
    value: float
    low: float | None
    high: float | None
    """The 95% interval. None with one group and one run of each model."""
    verdict: Verdict
    """`unconfirmed`: one kind of noise could not be measured, and the other does not explain it."""

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({self.low:+.3f} to {self.high:+.3f})"
        return f"{self.value:+.3f}{interval}"


def difference(ours: Draws, theirs: Draws, groups: int, *, lower_is_better: bool) -> Difference:
    """Each argument has a row for each seed, on the same resamples.

    The noise of which groups were scored is paired, so what is hard for both cancels. The noise
    of the seed is pooled over both. Their sum has Welch and Satterthwaite's degrees of freedom.
    """
    paired = ours.mean(0) - theirs.mean(0)
    value = float(paired[0])
    sources: list[tuple[float, int]] = []  # variance, degrees of freedom
    if groups > 1:
        sources.append((float(np.nanvar(paired[1:])) * groups / (groups - 1), groups - 1))
    if freedom := len(ours) + len(theirs) - 2:
        pooled = sum(runs[:, 0].var() * len(runs) for runs in (ours, theirs)) / freedom
        sources.append((pooled * (1 / len(ours) + 1 / len(theirs)), freedom))
    if not sources:
        return Difference(value, None, None, "unconfirmed")
    margin = 0.0
    if (variance := sum(part for part, _ in sources)) > 1e-18:
        degrees = 1 / sum((part / variance) ** 2 / count for part, count in sources)
        margin = float(stdtrit(degrees, (1 + CONFIDENCE) / 2) * variance**0.5)
    verdict: Verdict = "better" if (value < 0) == lower_is_better else "worse"
    if abs(value) <= margin + 1e-9:
        verdict = "within noise"
    elif len(sources) < 2:
        verdict = "unconfirmed"
    return Difference(value, max(value - margin, -1), min(value + margin, 1), verdict)
