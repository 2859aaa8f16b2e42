"""Choosing a video's frames while it is decoded, so that the others are never encoded."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from msgspec import Struct

from gesturedata.media.change import Reference, change_between
from gesturedata.media.fingerprint import sharpness
from gesturedata.media.sketch import Sketch, halve
from gesturedata.media.video import Frame

_HELD_SECONDS = 0.25
_LONGEST_GAP_SECONDS = 0.4
_EDGE_FRAMES = 2
_EDGE_HANDICAP = 0.97


def sample_by_time(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    """The first frame of every 1 / `fps` seconds."""
    last_slot = None
    for frame in frames:
        # Some containers round times to the millisecond.
        slot = math.floor((frame.time + 0.001) * fps)
        if slot != last_slot:
            last_slot = slot
            yield frame


class _Shot(Struct, frozen=True):
    frame: Frame
    sketch: Sketch
    sharpness: float


class _Run:
    """Consecutive frames that all match the first one, so a slow drift cannot chain them."""

    def __init__(self, first: _Shot, before: Sketch | None) -> None:
        self.reference = Reference(first.sketch)
        self.first, self.before = first, before
        self.length = 0
        self.end = first.frame.time
        self._best, self._best_score = first, -1.0
        self._latest: deque[_Shot] = deque()
        self.add(first)

    def add(self, shot: _Shot) -> None:
        self.length += 1
        self._latest.append(shot)
        if len(self._latest) > _EDGE_FRAMES:
            self._consider(self._latest.popleft(), at_edge=self.length <= 2 * _EDGE_FRAMES)

    def sharpest(self) -> _Shot:
        """At a run's ends the hand is arriving or leaving, so its middle wins a near tie."""
        for shot in self._latest:
            self._consider(shot, at_edge=True)
        return self._best

    def _consider(self, shot: _Shot, at_edge: bool) -> None:
        score = shot.sharpness * (_EDGE_HANDICAP if at_edge else 1)
        if score > self._best_score:
            self._best, self._best_score = shot, score


def distinct_frames(frames: Iterable[Frame], max_change: float) -> Iterator[Frame]:
    """The sharpest frame of each stretch in which nothing changes by more than `max_change`."""
    kept: _Shot | None = None
    for run in _runs(frames, max_change):
        shot = run.sharpest()
        if kept is None or not _is_passing(run, shot, kept, max_change):
            kept = shot
            yield shot.frame


def _runs(frames: Iterable[Frame], max_change: float) -> Iterator[_Run]:
    run, before = None, None
    for frame in frames:
        sketch = frame.sketch()
        shot = _Shot(frame, sketch, sharpness(sketch.grey))
        if run:
            run.end = frame.time
        if run and run.reference.change_to(sketch) <= max_change:
            run.add(shot)
        else:
            if run:
                yield run
            run = _Run(shot, before)
        before = sketch
    if run:
        run.end = math.inf  # Nothing shows that the last shape would have passed.
        yield run


def _is_passing(run: _Run, shot: _Shot, kept: _Shot, max_change: float) -> bool:
    """Whether a run is only the hand swaying or on its way, just beside the last frame kept."""
    held = run.end - run.first.frame.time >= _HELD_SECONDS
    if held or run.end - kept.frame.time > _LONGEST_GAP_SECONDS:
        return False
    if change_between(_from_afar(kept.sketch), _from_afar(shot.sketch)) > 2 * max_change:
        return False
    # A shape that appears at once and then stays is no movement, however small and brief it is.
    return run.length == 1 or not run.before or run.reference.change_to(run.before) <= max_change


def _from_afar(sketch: Sketch) -> Sketch:
    return Sketch(halve(halve(sketch.grey)), halve(halve(sketch.red)), sketch.short_side)
