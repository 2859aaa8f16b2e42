"""Joining a clip's hands into tracks, which bridge the detector's misses and carry drawn boxes."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import BadInput, Problem
from gesturedata.records import Corners
from gesturedata.runtime.hand_search import Hand
from gesturedata.stages.labelling.following import Film, Match, Pattern, follow
from gesturedata.stages.labelling.spots import SURE, Shot, Spot, drawn_spots, looks_of, overlap

Tracked = list[list[Spot]]
"""For each frame, its hands."""

VERSION = 1

_SEED = 0.45
_SAME_LOOK, _SAME_PATTERN = 0.95, 0.75
_BLIND_SECONDS = 0.6  # For so long a hand is followed by its colour alone.
_LOST_SECONDS, _LOST_FRAMES = 0.35, 2
_GUESSED = 0.5
_PLAIN = 0.9


class _Step(Struct):
    spot: Spot
    """Its score is the detector's, or 0."""
    trust: float = 1
    """The share of the track's score that it gets."""


def track_clip(shots: Sequence[Shot]) -> Tracked | Problem:
    """`shots` are in order of time."""
    try:
        return _Tracker(shots).run()
    except BadInput as error:
        return Problem(error.place or "", str(error))


class _Tracker:
    """Grows a track both ways from each drawn box, and then from each hand left, surest first."""

    def __init__(self, shots: Sequence[Shot]) -> None:
        self.shots, self.film = shots, Film([shot.path for shot in shots])
        self.free = [list(shot.hands) if shot.drawn is None else [] for shot in shots]
        self.taken: list[list[Corners]] = [[box.xyxy for box in it.drawn or ()] for it in shots]

    def run(self) -> Tracked:
        tracked: Tracked = [[] for _ in self.shots]
        number = 0
        drawn = [(place, it) for place, shot in enumerate(self.shots) for it in drawn_spots(shot)]
        for number, (place, spot) in enumerate(drawn, 1):
            tracked[place].append(replace(spot, track=number))
            for at, carried in self._carry(place, spot):
                _add_carried(tracked[at], replace(carried, track=number))
        for place, spots in enumerate(tracked):
            for spot in spots:
                self._take(place, spot.xyxy)
        seeds = [(place, hand) for place, hands in enumerate(self.free) for hand in hands]
        seeds += drawn  # Past where it looks the same, a drawn hand is a hand like any other.
        weak = []
        for place, hand in sorted(seeds, key=lambda seed: -seed[1].score):
            is_drawn = isinstance(hand, Spot)
            if is_drawn or (hand.score >= _SEED and hand in self.free[place]):
                steps = self._grow(place, hand, tracked)
                score, number = 0.8 if is_drawn else self._score(steps), number + 1
                for at, step in steps.items():
                    own = step.spot.score if score >= SURE else 0
                    spot = replace(step.spot, score=max(own, score * step.trust), track=number)
                    (tracked[at].append(spot) if score >= _GUESSED else weak.append((at, spot)))
        if not any(tracked):
            for at, spot in weak:
                tracked[at].append(spot)
        return tracked

    def _carry(self, start: int, drawn: Spot) -> list[tuple[int, Spot]]:
        """The drawn box in the frames around it, for as long as the hand looks the same."""
        known, carried = Pattern(self.film, start, drawn.xyxy), []
        for places in self._ways(start):
            last = known
            for place in places:
                if self.shots[place].drawn is not None or self._is_lost(last.place, place):
                    break
                match = follow(known, last, place, self._reach(last.place, place))
                corners = _inside(match.xyxy if match else last.corners)
                hand = self._free_at(place, corners)
                if match and match.likeness >= _SAME_PATTERN:
                    spot = Spot(corners, max(match.likeness, hand.score if hand else 0), drawn.look)
                elif hand and looks_of([hand, drawn]).prod(0).sum() >= _SAME_LOOK:
                    spot, match = Spot(hand.xyxy, _SAME_PATTERN, hand.look), Match(hand.xyxy, 0)
                else:
                    continue
                carried.append((place, replace(spot, given=drawn.given)))
                last = Pattern(self.film, place, match.xyxy)
        return carried

    def _grow(self, start: int, hand: Hand, tracked: Tracked) -> dict[int, _Step]:
        steps = {}
        if not isinstance(hand, Spot):
            steps[start] = _Step(Spot(hand.xyxy, hand.score, hand.look, hand.label))
            self._take(start, hand.xyxy)
        for places in self._ways(start):
            first, here = start, hand
            if isinstance(hand, Spot):  # Go on from where the drawn box was last carried.
                track = next(it.track for it in tracked[start] if it.xyxy == hand.xyxy)
                for place in places:
                    if self._is_lost(first, place):
                        break
                    if carried := [it for it in tracked[place] if it.track == track]:
                        first, here = place, carried[0]
                places = range(first + places.step, places.stop, places.step)
            steps |= self._extend(first, here, places)
        return steps

    def _extend(self, start: int, hand: Hand, places: range) -> dict[int, _Step]:
        steps: dict[int, _Step] = {}
        known = last = Pattern(self.film, start, hand.xyxy)
        look, certain, unconfirmed = hand.look, start, list[_Step]()
        for place in places:
            if self._is_lost(last.place, place):
                break
            found = self._free_at(place, last.corners, _GUESSED)
            match = None if found else follow(known, last, place, self._reach(last.place, place))
            if match:
                found = self._free_at(place, _inside(match.xyxy))
            elif not found:
                continue
            corners = found.xyxy if found or not match else match.xyxy  # type: ignore[union-attr]
            is_same = bool(found or (match and match.likeness >= _SAME_PATTERN))
            meets = any(overlap(_inside(corners), it) > 0.3 for it in self.taken[place])
            if not meets and self.shots[place].drawn is not None:
                # A person says that this is no hand, so it is none where it stood still either.
                if all(overlap(_inside(corners), it.spot.xyxy) > 0.5 for it in steps.values()):
                    steps[start] = _Step(Spot(hand.xyxy, -1))
                break
            if not (is_same or meets) and self._seconds(certain, place) > _BLIND_SECONDS:
                break
            steps |= self._between(last, place, corners)
            if is_same or meets:
                for step in unconfirmed:
                    step.trust = 0.85
                certain, unconfirmed = place, []
            if meets and not found:
                break
            last = Pattern(self.film, place, corners)
            if found:
                steps[place] = _Step(Spot(found.xyxy, found.score, found.look, found.label), 0.9)
                known, look = last, found.look
            elif is_same:
                steps[place] = _Step(Spot(_inside(corners), 0, look), 0.85)
            else:
                steps[place] = _Step(Spot(_inside(corners), 0), _GUESSED)
                unconfirmed.append(steps[place])
            self._take(place, _inside(corners))
        return steps

    def _between(self, last: Pattern, end: int, corners: Corners) -> dict[int, _Step]:
        """Guesses for the frames in which the hand was lost."""
        steps = {}
        for place in range(min(last.place, end) + 1, max(last.place, end)):
            share = self._seconds(last.place, place) / max(self._seconds(last.place, end), 1e-6)
            guess = _inside(np.add(last.corners, np.subtract(corners, last.corners) * share))
            is_free = all(overlap(guess, it) <= 0.3 for it in self.taken[place])
            if is_free and self.shots[place].drawn is None:
                steps[place] = _Step(Spot(guess, 0), _GUESSED)
                self._take(place, guess)
        return steps

    def _score(self, steps: dict[int, _Step]) -> float:
        """Sightings of a moving hand add up. Those of a lamp or a face only repeat one mistake."""
        scores = sorted((step.spot.score for step in steps.values()), reverse=True)
        if scores[-1] < 0:
            return 0
        start, first = next(iter(steps.items()))
        way = max(self.shots[start].distance(first.spot.xyxy, s.spot.xyxy) for s in steps.values())
        if way > 1:
            return min(1 - (1 - scores[0]) * (1 - scores[1]), max(scores[0], _PLAIN))
        steady = float(np.mean(scores) + np.mean(scores[:3])) / 2
        return max(steady, 0.75) if scores[0] >= _PLAIN else steady

    def _free_at(self, place: int, corners: Corners, min_score: float = 0) -> Hand | None:
        shot, corners = self.shots[place], _inside(corners)
        near = [
            hand
            for hand in self.free[place]
            if hand.score >= min_score
            and shot.distance(corners, hand.xyxy) < 0.7
            and 0.55 < shot.side_of(hand.xyxy) / shot.side_of(corners) < 1.8
        ]
        return min(near, key=lambda hand: shot.distance(corners, hand.xyxy), default=None)

    def _take(self, place: int, corners: Corners) -> None:
        self.taken[place].append(corners)
        self.free[place] = [it for it in self.free[place] if overlap(it.xyxy, corners) <= 0.3]

    def _ways(self, start: int) -> tuple[range, range]:
        return range(start + 1, len(self.shots)), range(start - 1, -1, -1)

    def _seconds(self, first: int, second: int) -> float:
        return abs(self.shots[first].time - self.shots[second].time)

    def _reach(self, last: int, place: int) -> float:
        return min(0.7 + 10 * self._seconds(last, place), 2)

    def _is_lost(self, last: int, place: int) -> bool:
        return abs(place - last) > _LOST_FRAMES and self._seconds(last, place) > _LOST_SECONDS


def _add_carried(spots: list[Spot], carried: Spot) -> None:
    """Of two drawn boxes that reach one hand, the one that it is more like counts."""
    rivals = [spot for spot in spots if overlap(spot.xyxy, carried.xyxy) > 0.5]
    if all(rival.score < carried.score for rival in rivals):
        spots[:] = [*(spot for spot in spots if spot not in rivals), carried]


def _inside(corners: Sequence[float]) -> Corners:
    left, top, right, bottom = (round(min(max(float(it), 0), 1), 5) for it in corners)
    return min(left, 0.999), min(top, 0.999), max(right, left + 1e-3, 1e-3), max(bottom, 1e-3)
