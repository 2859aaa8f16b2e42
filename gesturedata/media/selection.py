"""Choosing a video's frames while it is decoded, so that the others are never encoded."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property

import cv2

from gesturedata.media.change import NEIGHBOURS, Reference
from gesturedata.media.fingerprint import sharpness
from gesturedata.media.sketch import Sketch, halve, shrink, sketch_of_planes
from gesturedata.media.video import Frame

_PROBE_SECONDS = 0.095
_JUMP = 24
_HELD_SECONDS, _LONGEST_GAP_SECONDS = 0.25, 0.4
_EDGE_SECONDS, _EDGE_HANDICAP = 0.25, 0.15


def sample_by_time(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    """The first frame of every 1 / `fps` seconds."""
    last_slot = None
    for frame in frames:
        slot = math.floor((frame.time + 0.001) * fps)  # Some files round to the millisecond.
        if slot != last_slot:
            last_slot = slot
            yield frame


class _Shot:
    """A frame, and what has been worked out about it so far."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._luma, self._red, self._blue = frame.planes()
        self._grey = shrink(self._luma)
        self.sharpness = sharpness(self._grey)
        self._glance = halve(halve(self._grey))

    @cached_property
    def sketch(self) -> Sketch:
        return sketch_of_planes(self._grey, self._red, self._blue, min(self._luma.shape))

    @cached_property
    def from_afar(self) -> Sketch:
        red, blue = (halve(halve(colour)) for colour in (self.sketch.red, self.sketch.blue))
        return Sketch(self._glance, red, blue, self.sketch.short_side)

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.sketch)

    @cached_property
    def reference_from_afar(self) -> Reference:
        return Reference(self.from_afar)

    def jumps_from(self, before: "_Shot") -> bool:
        """A very quick test for a plain change, which may miss a small one."""
        if self._glance.shape != before._glance.shape:
            return True
        above = cv2.subtract(self._glance, cv2.dilate(before._glance, NEIGHBOURS))
        below = cv2.subtract(cv2.erode(before._glance, NEIGHBOURS), self._glance)
        return cv2.norm(cv2.max(above, below), cv2.NORM_INF) > _JUMP


class _Run:
    """Consecutive frames that all match the first one, so a slow drift cannot chain them."""

    def __init__(self, first: _Shot, before: _Shot | None, max_change: float) -> None:
        self.first = self.last = first
        self.before = before
        self.end = math.inf
        """When the next run begins."""
        self._max_change = max_change
        self._records = deque([first])
        """Shots better than all before them. Which is best depends on where the run ends."""

    def matches(self, shot: _Shot) -> bool:
        return self.first.reference.matches(shot.sketch, self._max_change)

    def take(self, shots: list[_Shot]) -> bool:
        """Add the shots if the last of them matches."""
        if not self.matches(shots[-1]):
            return False
        self.last = shots[-1]
        for shot in shots:
            if self._merit(shot) > self._merit(self._records[-1]):
                self._records.append(shot)
        safely_inside = self.last.frame.time - _EDGE_SECONDS
        while len(self._records) > 1 and self._records[1].frame.time <= safely_inside:
            self._records.popleft()
        return True

    @cached_property
    def sharpest(self) -> _Shot:
        """Once the run has ended. Not every shot was compared in full, but this one is."""
        ranked = sorted(self._records, key=self._merit, reverse=True)
        matching = (s for s in ranked if s in (self.first, self.last) or self.matches(s))
        return next(matching, self.first)

    def _merit(self, shot: _Shot) -> float:
        """At a run's ends the hand is still arriving or already leaving, so its middle is best."""
        since = shot.frame.time - self.first.frame.time if self.before else math.inf
        inward = min(since, self.end - shot.frame.time, _EDGE_SECONDS) / _EDGE_SECONDS
        return shot.sharpness * (1 - _EDGE_HANDICAP * (1 - inward))

    def is_passing(self, kept: _Shot) -> bool:
        """Whether this is only the hand swaying or on its way, just beside the last frame kept."""
        held = self.end - self.first.frame.time >= _HELD_SECONDS
        if held or self.end - kept.frame.time > _LONGEST_GAP_SECONDS:
            return False
        if not kept.reference_from_afar.matches(self.first.from_afar, 2 * self._max_change):
            return False
        # A shape that appears at once and then stays is no movement, however small and brief.
        return self.last is self.first or not self.before or self.matches(self.before)


def distinct_frames(frames: Iterable[Frame], max_change: float) -> Iterator[Frame]:
    """The sharpest frame of each stretch in which nothing changes by more than `max_change`."""
    kept = None
    for run in _runs(map(_Shot, frames), max_change):
        if kept is None or not run.is_passing(kept):
            kept = run.sharpest
            yield kept.frame


def _runs(shots: Iterator[_Shot], max_change: float) -> Iterator[_Run]:
    if not (first := next(shots, None)):
        return
    run = _Run(first, None, max_change)
    for batch in _batches(first, shots):
        if len(batch) > 1 and run.take(batch):
            continue
        for shot in batch:
            if not run.take([shot]):
                run.end = shot.frame.time
                yield run
                run = _Run(shot, run.last, max_change)
    yield run


def _batches(before: _Shot, shots: Iterator[_Shot]) -> Iterator[list[_Shot]]:
    """While the picture seems still, one full comparison serves a tenth of a second."""
    batch: list[_Shot] = []
    start = before.frame.time
    for shot in shots:
        jumps = shot.jumps_from(before)
        if jumps and batch:
            yield batch
            batch = []
        batch.append(shot)
        before = shot
        if jumps or not 0 <= shot.frame.time - start < _PROBE_SECONDS:
            yield batch
            batch, start = [], shot.frame.time
    if batch:
        yield batch
