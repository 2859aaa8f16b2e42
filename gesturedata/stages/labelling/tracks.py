"""Joining a clip's hands into tracks, which bridge the detector's misses and carry drawn boxes."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import BadInput, Problem
from gesturedata.records import Corners, overlap
from gesturedata.runtime.hand_search import Hand
from gesturedata.stages.labelling.carrying import carry_drawn_boxes
from gesturedata.stages.labelling.following import SAME_PATTERN, Film, Pattern, Skin, follow
from gesturedata.stages.labelling.spots import SURE, Shot, Spot, clipped
from gesturedata.stages.labelling.strays import add_strays

Tracked = list[list[Spot]]
"""For each frame, its hands."""

VERSION = 1
"""Raise it when tracking changes, as the catalog remembers tracks."""
_SEED, _GUESSED, _CLEAR, _PLAIN = 0.45, 0.5, 0.8, 0.9
_BLIND_SECONDS = 0.6  # For so long a hand is followed by its colour alone.
_BEST_HANDS = 8
_FOUND, _BRIDGED, _BLIND = 0.9, 0.85, 0.75


class _Step(Struct):
    spot: Spot
    """Its score is the detector's, or 0."""
    trust: float = 1
    """The share of the track's score that it gets."""


_Steps = dict[int, _Step]


def track_clip(shots: Sequence[Shot]) -> Tracked | Problem:
    """`shots` are in order of time."""
    try:
        return _Tracker(shots).run()
    except BadInput as error:
        return Problem(error.place or "", str(error))


class _Tracker:
    """Grows a track both ways from each hand that is in none yet, the surest first."""

    def __init__(self, shots: Sequence[Shot]) -> None:
        self.shots, self.film = shots, Film(shots)
        self.tracked = carry_drawn_boxes(shots, self.film)
        self.free = [list(shot.hands) if shot.drawn is None else [] for shot in shots]
        self.taken: list[list[Corners]] = [[] for _ in shots]
        self.blind: list[tuple[int, Spot]] = []
        self.drawn = [(place, spot) for place, spots in enumerate(self.tracked) for spot in spots]
        for place, spot in self.drawn:
            self._take(place, spot.xyxy)
        found = [(place, hand) for place, hands in enumerate(self.free) for hand in hands]
        self.seeds = sorted(
            (it for it in found if it[1].score >= _SEED), key=lambda it: -it[1].score
        )
        self.best = [*(it for it in self.drawn if it[1].score == 1), *self.seeds][:_BEST_HANDS]
        self.best = [it for it in self.best if it[1].score >= self.best[0][1].score - 0.2]

    @cached_property
    def skin(self) -> Skin:
        return Skin([Pattern(self.film, place, hand.xyxy) for place, hand in self.best])

    def run(self) -> Tracked:
        # Past where it looks the same, a drawn hand is a hand like any other.
        for track in sorted({spot.track for _, spot in self.drawn}):
            spots = [it for it in self.drawn if it[1].track == track]
            for way, (place, spot) in ((1, spots[-1]), (-1, spots[0])):
                self._add(self._extend(place, spot, way) or {}, _CLEAR, track)
        for track, (place, hand) in enumerate(self.seeds, len(self.drawn)):
            if hand not in self.free[place] or not self._fits(place, hand):
                continue
            self._take(place, hand.xyxy)
            ways = [self._extend(place, hand, way) for way in (1, -1)]
            if ways[0] is not None and ways[1] is not None:
                steps = {place: _Step(_spot_of(hand)), **ways[0], **ways[1]}
                self._add(steps, self._score(steps), track)
        self._doubt_wrists()
        if any(self.tracked):
            add_strays(self.shots, self.tracked, self.film, self.skin)
        return [
            [replace(spot, shape=Pattern(self.film, place, spot.xyxy).shape()) for spot in spots]
            for place, spots in enumerate(self.tracked)
        ]

    def _add(self, steps: _Steps, score: float, track: int) -> None:
        for place, step in steps.items() if score else ():
            own = step.spot.score if score >= SURE else 0
            spot = replace(step.spot, score=max(own, score * step.trust), track=track)
            self.tracked[place].append(spot)
            if not step.spot.score and not step.spot.look:
                self.blind.append((place, spot))

    def _doubt_wrists(self) -> None:
        """A hand that was followed by colour to the side of another may be that one's wrist."""
        for place, spot in self.blind:
            spots = self.tracked[place]
            if sum(self.shots[place].touch(spot.xyxy, other.xyxy) for other in spots) > 1:
                spots[spots.index(spot)] = replace(spot, score=min(spot.score, _GUESSED))

    def _fits(self, place: int, hand: Hand) -> bool:
        """An unclear hand must have the size and the colour of the clip's best ones."""
        if hand.score >= _PLAIN:
            return True
        side_of = self.shots[place].side_of
        size = side_of(hand.xyxy) / np.median([side_of(best.xyxy) for _, best in self.best])
        colour = self.skin.of(Pattern(self.film, place, hand.xyxy).inner).mean()
        return bool(0.55 < size < 2 and colour >= (0.2 if hand.score >= _CLEAR else 0.45))

    def _extend(self, start: int, hand: Hand, way: int) -> _Steps | None:
        """The track from the hand on, in one direction. None if a person has denied the hand."""
        film, steps, unconfirmed = self.film, _Steps(), list[_Step]()
        known = last = Pattern(film, start, hand.xyxy)
        look, certain = hand.look, start
        for place in film.onward(start, way):
            if film.is_lost(last.place, place):
                break
            likeness, corners = 0.0, last.corners
            if not (found := self._free_at(place, corners)):
                if match := follow(known, last, self.skin, place):
                    likeness, corners = match.likeness, match.xyxy
                    found = self._free_at(place, corners)
                if not found and likeness < SAME_PATTERN:
                    found = self._jumped_to(last, place)
                    if found and found not in self.free[place]:
                        break
                if not (found or match):
                    continue
            corners = found.xyxy if found else corners
            is_same = bool(found) or likeness >= SAME_PATTERN
            meets = not found and self._is_taken(place, clipped(corners), not is_same)
            if not meets and self.shots[place].drawn is not None:
                is_same_thing = (
                    likeness >= SAME_PATTERN and overlap(clipped(corners), hand.xyxy) > 0.5
                )
                return None if is_same_thing else steps
            if not (is_same or meets) and film.seconds(certain, place) > _BLIND_SECONDS:
                break
            steps |= self._between(last, place, corners)
            if meets:
                break
            last = Pattern(film, place, corners)
            if found:
                for step in unconfirmed:
                    step.trust = _BRIDGED
                unconfirmed = []
                steps[place] = _Step(_spot_of(found), _FOUND)
                known, look, certain = last, found.look, place
            elif is_same:
                steps[place], certain = _Step(Spot(clipped(corners), 0, look), _BRIDGED), place
            else:
                trust = _BLIND - film.seconds(certain, place) / 2
                steps[place] = _Step(Spot(clipped(corners), 0), trust)
                unconfirmed.append(steps[place])
            self._take(place, clipped(corners))
        return steps

    def _jumped_to(self, last: Pattern, place: int) -> Hand | None:
        """A clear hand that turns up just as this one vanishes, and within its reach."""
        distance, before = self.shots[place].distance, self.shots[last.place].hands
        reach = 1 + 12 * self.film.seconds(last.place, place)
        new = [
            hand
            for hand in self.shots[place].hands
            if hand.score >= _CLEAR and distance(last.corners, hand.xyxy) < reach
            if not any(it.score >= _SEED and _meets(hand.xyxy, [it.xyxy]) for it in before)
        ]
        return min(new, key=lambda hand: distance(last.corners, hand.xyxy), default=None)

    def _between(self, last: Pattern, end: int, corners: Corners) -> _Steps:
        """Guesses for the frames in which the hand was lost."""
        steps, seconds = {}, self.film.seconds
        for place in range(min(last.place, end) + 1, max(last.place, end)):
            share = seconds(last.place, place) / max(seconds(last.place, end), 1e-6)
            guess = clipped(np.add(last.corners, np.subtract(corners, last.corners) * share))
            if self.shots[place].drawn is None and not self._is_taken(place, guess):
                steps[place] = _Step(Spot(guess, 0), _GUESSED)
                self._take(place, guess)
        return steps

    def _score(self, steps: _Steps) -> float:
        """Sightings of a moving hand add up. Those of a lamp or a face only repeat one mistake."""
        best, second, *_ = [*sorted((it.spot.score for it in steps.values()), reverse=True), 0]
        start, first = next(iter(steps.items()))
        shot, here = self.shots[start], first.spot.xyxy
        still = [it.spot.score for it in steps.values() if shot.distance(here, it.spot.xyxy) <= 1]
        if len(still) < 0.7 * len(self.shots):
            return min(best + (1 - best) * second, max(best, _PLAIN)) if best >= SURE else best
        steady = float(np.mean(still) + np.mean(sorted(still)[-3:])) / 2
        if best >= _PLAIN:
            return max(steady, _CLEAR)
        others = [spot.xyxy for spots in self.tracked for spot in spots if spot.score >= _CLEAR]
        is_lower = others and np.median([shot.drop(other, here) for other in others]) > 0.5
        return steady if not others or steady >= (_GUESSED if is_lower else _CLEAR) else 0

    def _free_at(self, place: int, corners: Corners) -> Hand | None:
        shot, corners = self.shots[place], clipped(corners)
        near = [
            hand
            for hand in self.free[place]
            if hand.score >= 0.3
            and shot.distance(corners, hand.xyxy) < 0.7
            and 0.55 < shot.side_of(hand.xyxy) / shot.side_of(corners) < 1.8
            and self._fits(place, hand)
        ]
        return min(near, key=lambda hand: shot.distance(corners, hand.xyxy), default=None)

    def _is_taken(self, place: int, corners: Corners, is_blind: bool = True) -> bool:
        """Colour alone cannot tell a hand from the wrist of another, and nobody has a third."""
        taken, distance = self.taken[place], self.shots[place].distance
        is_crowded = len(taken) > 1 or any(distance(corners, it) < 0.9 for it in taken)
        return _meets(corners, taken) or (is_blind and is_crowded)

    def _take(self, place: int, corners: Corners) -> None:
        self.taken[place].append(corners)
        self.free[place] = [it for it in self.free[place] if not _meets(it.xyxy, [corners])]


def _meets(corners: Corners, others: Iterable[Corners]) -> bool:
    return any(overlap(corners, other) > 0.25 for other in others)


def _spot_of(hand: Hand) -> Spot:
    return Spot(hand.xyxy, hand.score, hand.look, hand.label)
