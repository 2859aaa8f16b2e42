"""The loop: the newest frame, the model, the events, and everyone who hears of them."""

from collections import Counter, deque
from collections.abc import Callable, Sequence

import av

from gesturedata.runtime.detector import Detector
from gesturedata.runtime.live.actions import Actions
from gesturedata.runtime.live.events import Event, Reason
from gesturedata.runtime.live.feed import Feed, SourceLost
from gesturedata.runtime.live.gestures import Recogniser, Rules
from gesturedata.runtime.live.preview import Preview
from gesturedata.runtime.live.sources import Frame

EVENTS_KEPT = 100_000
STALL_SECONDS = 1.5
"""After this long without a frame, no gesture counts as held any more."""


class Session:
    def __init__(
        self,
        detector: Detector,
        rules: Rules,
        mirror: bool,
        actions: Actions,
        page: Preview | None,
        on_event: Callable[[Event], object] | None,
    ) -> None:
        self._detector, self._min_score = detector, rules.keep_score
        self._recogniser = Recogniser(rules, mirror)
        self._actions, self._page, self._on_event = actions, page, on_event
        self._unheard: deque[Event] = deque()
        self.events: deque[Event] = deque(maxlen=EVENTS_KEPT)
        self.starts: Counter[str] = Counter()
        self.frames, self.skipped, self.seconds = 0, 0, 0.0

    def watch(self, feed: Feed, is_stopped: Callable[[], bool], duration: float | None) -> None:
        first: Frame | None = None
        while not is_stopped():
            try:
                has_frame = feed.wait()
            except EOFError:
                return
            if has_frame:
                frame = feed.take()
                first = first or frame
                if duration is not None and frame.time - first.time >= duration:
                    return
                self._look_at(frame, frame.time - first.time)
                self.skipped = frame.index - first.index + 1 - self.frames
                if feed.every_frame:  # Time runs ahead, which would make every command seem slow.
                    self._actions.settle()
            elif feed.silence > STALL_SECONDS:
                self._tell(self._recogniser.stop("lost"))

    def end(self, reason: Reason) -> None:
        """Give every gesture its end, whatever has gone wrong."""
        try:
            self._tell(self._recogniser.stop(reason))
        finally:
            self._actions.settle()

    def unsure(self) -> dict[str, float]:
        """Gestures that never started, with the best score at which each was held."""
        unsure = self._recogniser.unsure.items()
        return {gesture: score for gesture, score in unsure if gesture not in self.starts}

    def _look_at(self, frame: Frame, time: float) -> None:
        try:
            picture = frame.rgb()
        except av.FFmpegError as error:
            raise SourceLost(f"its frames cannot be converted ({error.strerror})") from error
        (guesses,) = self._detector.guess([picture], self._min_score)
        self.frames, self.seconds = self.frames + 1, time
        aspect = picture.shape[1] / picture.shape[0]
        self._tell(self._recogniser.update(time, frame.index, guesses, aspect))
        if self._page:
            self._page.show(time, picture, self._recogniser.hands())

    def _tell(self, events: Sequence[Event]) -> None:
        """The listener comes last, as it may raise: it then hears the rest with the ends."""
        self.events += events
        self._unheard += events
        self.starts.update(event.gesture for event in events if event.event == "start")
        for event in events:
            self._actions.hear(event)
            if self._page:
                self._page.hear(event)
        while self._unheard:
            event = self._unheard.popleft()
            if self._on_event:
                self._on_event(event)
