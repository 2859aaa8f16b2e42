"""Which of the hands in a clip show its gesture, by height, time and likeness.

A held pose is stored as one frame and a movement as many, so all weights are seconds.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gesturedata.records import NO_GESTURE
from gesturedata.stages.labelling.examples import ALIKE, Examples
from gesturedata.stages.labelling.spots import Shot, Spot, looks_of, middle_of
from gesturedata.stages.labelling.tracks import Tracked

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]

_SETTLED = 2.5  # In the hand's own sides a second.
_RISE = 1.2  # In its sides. A smaller range of heights tells nothing.
_SAME_POSE = 0.935
_HELD_SECONDS, _HELD_SHARE = 0.8, 0.4
_MOST_COMPARED = 300


class Clip:
    """All of a clip's hands, in order of time, as arrays."""

    def __init__(self, shots: Sequence[Shot], tracked: Tracked) -> None:
        self.shots, self.tracked = shots, tracked
        self.spots = [spot for spots in tracked for spot in spots]
        self.frames = np.array([place for place, spots in enumerate(tracked) for _ in spots])
        times = np.array([shot.time for shot in shots])
        self.times, self.seconds = times[self.frames], _durations(times)[self.frames]
        self.progress = (self.times - times[0]) / max(times[-1] - times[0], 1e-6)
        self.y = np.array([middle_of(spot.xyxy)[1] for spot in self.spots])
        self.side = float(np.median([shots[0].side_of(spot.xyxy) for spot in self.spots]))
        self.looks = looks_of(self.spots)
        self.has_look: Mask = self.looks.any(1)
        self.speeds = self._speeds()

    def weigh(self, gesture: str, source: str, examples: Examples) -> Numbers:
        """For each hand, the log-odds that it shows the gesture."""
        heights = self._heights()
        raised = np.ones(len(self.spots), bool) if heights is None else heights >= 0.45
        usual = np.quantile(
            self.speeds[raised], 0.5, weights=self.seconds[raised], method="inverted_cdf"
        )
        settled = self.speeds <= max(_SETTLED, usual)
        others = np.array(examples.evidence(gesture, source, list(self.spots)))
        pose, is_toss_up = self._pose(raised & settled, others, gesture)
        held = self.seconds[pose].sum()
        is_held = held >= max(_HELD_SECONDS, _HELD_SHARE * self._seconds_of(raised))
        active = self.times[pose if is_held else (raised & settled) | pose]
        during = (self.times >= active.min()) & (self.times <= active.max())

        if gesture in examples.taught:
            likeness = others * 1.3
        else:
            nearest = (self.looks @ self.looks[_some(pose)].T).max(1)
            likeness = ((nearest - ALIKE) / 0.015).clip(-3.5, 3) * self.has_look
            likeness = np.where(others > 2, np.maximum(likeness, others - 1), likeness)
            # A moving sign has no one look, and the two hands of a gesture may differ.
            helps = (
                self._touches(pose) if heights is None else np.isin(self.frames, self.frames[pose])
            )
            likeness = np.where(raised & (helps | (not is_held)), likeness.clip(-0.5), likeness)
        height = 1 if heights is None else (6 * (heights - 0.4)).clip(-2.5, 2)
        odds = height + likeness + np.where(during, 1, np.where(settled, -1, -3))
        odds -= 2.5 * (~raised & np.isin(self.frames, self.frames[raised]))
        # On its way up or down, a hand that already has the shape is neither for certain.
        odds = np.where(during | settled, odds, np.minimum(odds, -0.5))
        return np.asarray(odds.clip(-0.9, 0.9) if is_toss_up else odds)

    def _heights(self) -> Numbers | None:
        """From 0 where the hands rest to 1 where they are held. None if they stay level."""
        weights = self.seconds * np.where(self.speeds <= _SETTLED, 1, 0.3)
        share = min(0.25 / weights.sum(), 0.25)
        top = np.quantile(self.y, share, weights=weights, method="inverted_cdf")
        floor = np.quantile(self.y, 0.97) if self.tracked[0] or self.tracked[-1] else 1
        return (floor - self.y) / (floor - top) if floor - top >= _RISE * self.side else None

    def _pose(self, candidates: Mask, others: Numbers, gesture: str) -> tuple[Mask, bool]:
        """The hands in the pose that is most likely the gesture, and whether that was a toss-up."""
        given = np.array([spot.given or "" for spot in self.spots])
        if (drawn := (given != "") & (given != NO_GESTURE)).any():
            return drawn, False
        candidates = _or_else(candidates & (given == ""), candidates)
        if gesture and not (candidates & self.has_look).any():
            return _or_else(candidates & (others > 0), candidates), False
        candidates = candidates & self.has_look
        # The gesture lies in the middle. What the clip both begins and ends with is at rest.
        weights = self.seconds * (0.25 + np.sin(np.pi * self.progress)) * np.exp(others / 2)
        ends = [self.looks[self.frames == end] for end in (0, len(self.shots) - 1)]
        at_rest = [(self.looks @ end.T).max(1, initial=0) >= _SAME_POSE for end in ends]
        weights = weights * np.where(at_rest[0] & at_rest[1], 0.15, 1) * candidates
        centres = _some(candidates)
        alike = (self.looks[centres] @ self.looks.T >= _SAME_POSE) & candidates
        support = alike @ weights
        pose = alike[support.argmax()]
        beside = np.isin(self.frames, self.frames[pose]) & ~pose & ~self._touches(pose)
        unlike = self.looks[centres] @ self.looks[centres[support.argmax()]] < ALIKE - 0.03
        rival = support[beside[centres] & unlike].max(initial=0)
        return pose, self._heights() is None and rival > 0.6 * support.max()

    def _touches(self, chosen: Mask) -> Mask:
        """The hands that touch one of the chosen, or are one."""
        by_frame = defaultdict(list)
        for place in np.flatnonzero(chosen):
            by_frame[self.frames[place]].append(self.spots[place].xyxy)
        touch = self.shots[0].touch
        hands = zip(self.frames, self.spots, strict=True)
        return np.array([any(touch(it, spot.xyxy) for it in by_frame[at]) for at, spot in hands])

    def _seconds_of(self, chosen: Mask) -> float:
        """For how long any of the chosen hands is seen."""
        _, firsts = np.unique(self.frames[chosen], return_index=True)
        return float(self.seconds[chosen][firsts].sum())

    def _speeds(self) -> Numbers:
        """The lesser of each hand's speeds on arriving and on leaving. One seen once has none."""
        tracks: dict[int, list[tuple[int, Spot]]] = defaultdict(list)
        for place, spot in enumerate(self.spots):
            tracks[spot.track].append((place, spot))
        speeds = np.full(len(self.spots), np.inf)
        for track in tracks.values():
            for (before, first), (after, second) in pairwise(track):
                seconds = max(self.times[after] - self.times[before], 1e-3)
                # The first bit of any way is the box's own jitter.
                way = max(self.shots[0].distance(first.xyxy, second.xyxy) - 0.03, 0)
                speeds[[before, after]] = np.minimum(speeds[[before, after]], way / seconds)
        return np.where(np.isinf(speeds), 0, speeds)


def _durations(times: Numbers) -> Numbers:
    """The time that each frame stands for.

    A gap belongs to the frame whose other gap is longer: that one stands for a held pose.
    """
    gaps = np.diff(times)
    if len(gaps) < 2:
        return np.full(len(times), max(gaps.sum() / 2, 0.1))
    beyond = np.concatenate([gaps[1:2], gaps, gaps[-2:-1]]).clip(1e-3)
    beyond[[0, -1]] = np.maximum(gaps[[0, -1]], 1e-3)
    share = beyond[:-2] ** 2 / (beyond[:-2] ** 2 + beyond[2:] ** 2)
    return np.asarray(np.append(gaps * share, 0) + np.append(0, gaps * (1 - share)) + 1e-3)


def _some(chosen: Mask) -> NDArray[np.intp]:
    places = np.flatnonzero(chosen)
    return places[:: -(-len(places) // _MOST_COMPARED)]


def _or_else(preferred: Mask, fallback: Mask) -> Mask:
    return preferred if preferred.any() else fallback
