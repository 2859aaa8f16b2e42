"""Turning each frame's detections into events. Every rule is in seconds, not in frames."""

from collections import deque
from collections.abc import Iterator

from msgspec import Struct

from gesturedata.errors import UsageError
from gesturedata.records import is_gesture
from gesturedata.runtime.detector import Boxes, score_of
from gesturedata.runtime.live.events import Event, Hand, Kind, Reason
from gesturedata.runtime.live.tracking import Point, Sighting, Track, Tracker

HOLD, RELEASE = 0.2, 0.3
HOLD_EVENT_SECONDS = 0.5
MAX_SECONDS = 60

_HAND_MEMORY = 0.5
# In hand sizes: the tremor that moves nothing, and the least movement that is told.
_SLACK, _LEAST_MOVE = 0.04, 0.01
_INSTANT = 0.002
"""Times closer than this count as equal: containers round them to milliseconds."""


class Rules(Struct, frozen=True, kw_only=True):
    start_score: float
    """The mean confidence that starts a gesture."""
    keep_score: float
    """The lower confidence that keeps it going."""
    hold: float = HOLD
    release: float = RELEASE
    agreement: float = 0.8
    """The share of the hold time's frames that must show the gesture."""
    max_speed: float = 2.5
    """In hand sizes a second. A faster hand is on its way somewhere, and starts nothing."""

    def __post_init__(self) -> None:
        for name, seconds in ("hold", self.hold), ("release", self.release):
            if not 0 <= seconds <= MAX_SECONDS:
                raise UsageError(f"{name} must be from 0 to {MAX_SECONDS} seconds, not {seconds}")


class _Held:
    """A gesture between its start and its end."""

    def __init__(self, time: float, track: Track) -> None:
        self.gesture, self.score = track.last.box.label, score_of(track.last.box)
        self.started = self.shown = time
        self.holds = 0
        # The filter still trails a hand that has just arrived, which would read as movement.
        track.smooth = track.last.centre
        self.origin = self.place = track.smooth
        self.size = track.last.size
        self.told: Point = 0j

    def follow(self, time: float, track: Track) -> bool:
        """Drag `place` behind the hand, as on a short rope. Says whether it moved."""
        self.shown, self.score = time, score_of(track.last.box)
        pull = track.smooth - self.place
        taut = abs(pull) - _SLACK * self.size
        if taut < _LEAST_MOVE * self.size:
            return False
        self.place += pull / abs(pull) * taut
        return True


class Recogniser:
    """Give `update` each frame's guesses down to `rules.keep_score`, and call `stop` at last.

    With `mirror`, positions are those in a mirror: right is the right of whoever faces the camera.
    """

    def __init__(self, rules: Rules, mirror: bool = False) -> None:
        self._rules, self._mirror = rules, mirror
        self._tracker = Tracker(rules.keep_score, max(rules.release, _HAND_MEMORY))
        self._recent: dict[int, deque[tuple[float, Sighting | None]]] = {}
        self._held: dict[int, _Held] = {}
        self._time, self._frame, self._aspect = 0.0, 0, 1.0
        self.unsure: dict[str, float] = {}
        """The best score of each gesture that lacked nothing to start but confidence."""

    def update(self, time: float, frame: int, guesses: Boxes, aspect: float) -> list[Event]:
        """`aspect` is the picture's width over its height."""
        self._time, self._frame, self._aspect = time, frame, aspect
        self._tracker.update(time, guesses, aspect)
        tracks = self._tracker.tracks
        self._recent = {t.number: self._recent.get(t.number, deque()) for t in tracks}
        events = [self._end(hand, "lost") for hand in [*self._held] if hand not in self._recent]
        for track in tracks:
            events += self._advance(track)
        return events

    def stop(self, reason: Reason = "stopped") -> list[Event]:
        """End every gesture, and forget the hands."""
        self._tracker.tracks = []
        return [self._end(hand, reason) for hand in [*self._held]]

    def hands(self) -> list[Hand]:
        return [self._hand(track) for track in self._tracker.tracks if track.visible]

    def _hand(self, track: Track) -> Hand:
        box, held = track.last.box, self._held.get(track.number)
        left, top, right, bottom = box.xyxy
        return Hand(
            number=track.number,
            label=box.label,
            score=score_of(box),
            xyxy=(1 - right, top, 1 - left, bottom) if self._mirror else box.xyxy,
            gesture=held.gesture if held else None,
        )

    def _advance(self, track: Track) -> Iterator[Event]:
        time, hand = self._time, track.number
        recent = self._recent[hand]
        recent.append((time, track.last if track.visible else None))
        while len(recent) > 1 and time - recent[1][0] >= self._rules.hold - _INSTANT:
            recent.popleft()
        held = self._held.get(hand)
        if held and track.visible and track.last.box.label == held.gesture:
            if held.follow(time, track):
                yield self._event("move", hand)
            if (holds := int((time - held.started + _INSTANT) / HOLD_EVENT_SECONDS)) > held.holds:
                held.holds = holds
                yield self._event("hold", hand)
        elif track.visible and self._is_meant(track):
            if held:
                yield self._end(hand, "changed")
            self._held[hand] = _Held(time, track)
            yield self._event("start", hand)
        elif held and time - held.shown >= self._rules.release - _INSTANT:
            yield self._end(hand, "released" if track.visible else "lost")

    def _is_meant(self, track: Track) -> bool:
        """Whether the hand has shown its gesture for the hold time, surely and calmly."""
        rules, now, recent = self._rules, track.last, self._recent[track.number]
        label, (since, first) = now.box.label, recent[0]
        seconds = self._time - since
        if not is_gesture(label) or seconds < rules.hold - _INSTANT:
            return False
        if first is None or first.box.label != label:
            return False
        scores = [score_of(seen.box) for _, seen in recent if seen and seen.box.label == label]
        is_fast = abs(now.centre - first.centre) > rules.max_speed * seconds * now.size
        if is_fast or len(scores) < rules.agreement * len(recent):
            return False
        if (score := _tidy(sum(scores) / len(scores))) < rules.start_score:
            self.unsure[label] = max(score, self.unsure.get(label, 0))
        return score >= rules.start_score

    def _end(self, hand: int, reason: Reason) -> Event:
        event = self._event("end", hand, reason)
        del self._held[hand]
        return event

    def _event(self, kind: Kind, hand: int, reason: Reason | None = None) -> Event:
        held = self._held[hand]
        x, way = held.place.real / self._aspect, (held.place - held.origin) / held.size
        if self._mirror:
            x, way = 1 - x, -way.conjugate()
        moved = complex(_tidy(way.real), _tidy(way.imag))
        step, held.told = moved - held.told, moved
        return Event(
            event=kind,
            gesture=held.gesture,
            hand=hand,
            time=_tidy(self._time),
            frame=self._frame,
            held=_tidy(self._time - held.started),
            score=_tidy(held.score),
            x=_tidy(min(max(x, 0), 1)),
            y=_tidy(held.place.imag),
            dx=_tidy(step.real),
            dy=_tidy(step.imag),
            moved_x=moved.real,
            moved_y=moved.imag,
            reason=reason,
        )


def _tidy(number: float) -> float:
    return round(number, 4) + 0.0  # The sum turns -0.0 into 0.0.
