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
from gesturedata.stages.labelling.spots import SURE, Shot, Spot, looks_of, middle_of
from gesturedata.stages.labelling.tracks import Tracked

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]

_SETTLED = 2.5  # In the hand's own sides a second.
_RISE = 1.2  # In its sides. A smaller range of heights tells nothing.
_SAME_LOOK = 0.935
_SAME_SHAPE, _OTHER_SHAPE, _AKIN_SHAPE = 0.8, 0.65, 0.4
_LINGER_SECONDS = 0.3
_HELD_SECONDS, _HELD_SHARE = 0.8, 0.4
_MOST_COMPARED = 300


class Clip:
    """All of a clip's hands, in order of time, as arrays."""

    def __init__(self, shots: Sequence[Shot], tracked: Tracked) -> None:
        self.shots, self.tracked = shots, tracked
        self.spots = [spot for spots in tracked for spot in spots]
        self.frames = np.array([place for place, spots in enumerate(tracked) for _ in spots])
        times = np.array([shot.time for shot in shots])
        self.durations = _durations(times)
        trust = [1 if spot.score >= SURE else 0.02 for spot in self.spots]
        self.times, self.seconds = times[self.frames], self.durations[self.frames] * trust
        self.progress = (self.times - times[0]) / max(times[-1] - times[0], 1e-6)
        self.y = np.array([middle_of(spot.xyxy)[1] for spot in self.spots])
        self.side = float(np.median([shots[0].side_of(spot.xyxy) for spot in self.spots]))
        self.looks = looks_of(self.spots)
        self.has_look = np.array([bool(spot.look) for spot in self.spots])
        self.shapes = _shapes_of(self.spots)
        self.tracks = np.array([spot.track for spot in self.spots])
        self.speeds = self._speeds()
        self.heights = self._heights()

    def weigh(self, gesture: str, source: str, examples: Examples) -> Numbers:
        """For each hand, the log-odds that it shows the gesture."""
        heights = self.heights
        raised = np.ones(len(self.spots), bool) if heights is None else heights >= 0.45
        settled = self.speeds <= max(_SETTLED, _quantile(self.speeds, 0.5, self.seconds * raised))
        others = np.array(examples.evidence(gesture, source, list(self.spots)))
        ends = self._likeness_to_ends(raised & settled)
        pose, is_toss_up = self._pose(raised & settled, others, ends)
        is_held = self._is_held(pose, raised)
        active = self.times[pose if is_held else (raised & settled) | pose]
        during = (self.times >= active.min()) & (self.times <= active.max())
        leading = np.isin(self.tracks, self.tracks[pose])
        beside = self._with(leading) & ~leading

        if gesture in examples.taught:
            likeness = others * 1.3
        else:
            likeness = self._likeness(pose, raised & settled)
            likeness = np.where(others > 2, np.maximum(likeness, others - 1), likeness)
            # A moving sign has no one look, and the two hands of a gesture may differ.
            helps = self._touches(leading) if heights is None else raised
            may_differ = np.where(beside, helps, raised & (not is_held))
            likeness = np.where(may_differ, likeness.clip(-0.5), likeness)
        height = 1 if heights is None else (6 * (heights - 0.4)).clip(-2.5, 2)
        odds = height + likeness + np.where(during, 1, np.where(settled, -1, -3))
        odds -= 2.5 * (~raised & self._with(raised))
        # On its way up or down, a hand that already has the shape is neither for certain.
        odds = np.where(during | settled, odds, np.minimum(odds, -0.5))
        same = (self.shapes @ self.shapes[_some(pose)].T).max(1)
        if is_held and gesture not in examples.taught:
            # Another shape may be the gesture from another side, unless the clip idles in it.
            differs = (same < _OTHER_SHAPE) & ~beside & ((likeness < 2) | ~during | (ends > same))
            idles = (ends >= _OTHER_SHAPE) | (~during & (likeness < 0))
            most = np.where(idles, -2, np.where(during, 0.5, -0.5))
            odds = np.where(differs, np.minimum(odds, most), odds)
        # People move a gesture about the frame: being low alone makes no lone, still hand idle.
        alone = settled & (np.bincount(self.frames)[self.frames] == 1)
        alone &= (ends < _OTHER_SHAPE) | (same >= _OTHER_SHAPE)
        lingers = ~raised & (self.seconds >= _LINGER_SECONDS) & (same >= _AKIN_SHAPE)
        least = np.where((likeness >= 2) & ((others >= 1) | (same >= _SAME_SHAPE)), 1.5, 0.5)
        odds = np.where(alone & ((likeness >= 2) | lingers), np.maximum(odds, least), odds)
        return np.asarray(odds.clip(-0.9, 0.9) if is_toss_up else odds)

    def _heights(self) -> Numbers | None:
        """From 0 where the hands rest to 1 where they are held. None if they stay level."""
        weights = self.seconds * np.where(self.speeds <= _SETTLED, 1, 0.3)
        top = _quantile(self.y, min(0.25 / weights.sum(), 0.25), weights)
        floor = np.quantile(self.y, 0.97) if self.tracked[0] or self.tracked[-1] else 1
        return (floor - self.y) / (floor - top) if floor - top >= _RISE * self.side else None

    def _likeness_to_ends(self, chosen: Mask) -> Numbers:
        """In shape, to a pose in which the chosen hands both begin and end. Else 0."""
        frames = self.frames[chosen]
        first, last = (self.shapes[chosen & (self.frames == end)] for end in frames[[0, -1]])
        starting, ending = np.nonzero(first @ last.T >= _OTHER_SHAPE)
        ends = np.vstack([first[starting], last[ending]])
        return np.asarray((self.shapes @ ends.T).max(1, initial=0))

    def _pose(self, candidates: Mask, others: Numbers, ends: Numbers) -> tuple[Mask, bool]:
        """The hands in the pose that is most likely the gesture, and whether that was a toss-up."""
        given = np.array([spot.given or "" for spot in self.spots])
        if (drawn := (given != "") & (given != NO_GESTURE)).any():
            return drawn, False
        if (undrawn := candidates & (given == "")).any():
            candidates = undrawn
        # The gesture lies in the middle. What the clip both begins and ends with is at rest.
        weights = self.seconds * (0.25 + np.sin(np.pi * self.progress)) * np.exp(others / 2)
        weights *= np.where(ends >= _SAME_SHAPE, 0.2, 1) * np.where(self.has_look, 1, 0.3)
        centres = _some(candidates)
        alike = (self.shapes[centres] @ self.shapes.T >= _SAME_SHAPE) & candidates
        alike[range(len(centres)), centres] = True
        support = alike @ weights
        pose = alike[support.argmax()]
        unlike = self._with(pose) & ~self._touches(pose) & (self._likeness(pose, pose) < -1.5)
        rival = support[unlike[centres]].max(initial=0)
        return pose, self.heights is None and rival > 0.6 * support.max()

    def _is_held(self, pose: Mask, raised: Mask) -> bool:
        """Whether the gesture is a still pose, and not a movement that passes through one."""
        frames = np.unique(self.frames[pose])
        stretches = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
        longest = max(self.durations[stretch].sum() for stretch in stretches)
        share = self.durations[frames].sum() / self.durations[np.unique(self.frames[raised])].sum()
        return bool(longest >= _HELD_SECONDS and share >= _HELD_SHARE)

    def _likeness(self, pose: Mask, candidates: Mask) -> Numbers:
        """In look, as log-odds: to the pose, or to a candidate that looks much like the pose."""

        def nearest(chosen: Mask) -> Numbers:
            return np.asarray((self.looks @ self.looks[_some(chosen)].T).max(1))

        if not (pose := pose & self.has_look).any():
            return np.zeros(len(self.spots))
        found = nearest(pose | (candidates & (nearest(pose) >= _SAME_LOOK)))
        return np.asarray(((found - ALIKE) / 0.015).clip(-3.5, 3) * self.has_look)

    def _with(self, chosen: Mask) -> Mask:
        """The hands in the frames of the chosen ones."""
        return np.isin(self.frames, self.frames[chosen])

    def _touches(self, chosen: Mask) -> Mask:
        """The hands that touch one of the chosen, or are one."""
        by_frame = defaultdict(list)
        for place in np.flatnonzero(chosen):
            by_frame[self.frames[place]].append(self.spots[place].xyxy)
        touch = self.shots[0].touch
        hands = zip(self.frames, self.spots, strict=True)
        return np.array([any(touch(it, spot.xyxy) for it in by_frame[at]) for at, spot in hands])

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


def _quantile(values: Numbers, share: float, weights: Numbers) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _shapes_of(spots: Sequence[Spot]) -> Numbers:
    """Rows whose products are correlations."""
    shapes = np.array([np.frombuffer(spot.shape, np.uint8) for spot in spots], float)
    shapes -= shapes.mean(1, keepdims=True)
    return np.asarray(shapes / np.linalg.norm(shapes, axis=1, keepdims=True).clip(1))
