"""Reading a source on a thread of its own, so that the frame at hand is always the newest."""

import threading
import time
from contextlib import closing
from typing import Self

from gesturedata.errors import BadInput, Problem
from gesturedata.runtime.live.sources import Frame, Source

_CLOSING_SECONDS = 1.0
_WAIT_SECONDS = 0.1


class SourceLost(Exception):
    """It could not be opened, broke off, fell silent or was damaged."""


class Feed:
    """Holds one frame, which the next replaces. With `every_frame`, the next waits instead.

    A recording plays at its own pace, from when its second frame is asked for: loading a model
    and its slow first run skip nothing.
    """

    def __init__(self, source: Source, every_frame: bool, timeout: float) -> None:
        self._source, self.every_frame, self._timeout = source, every_frame, timeout
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._fault: Exception | None = None
        self._taken = 0
        self._is_playing = self._is_over = self._is_closed = False
        self._awaited_since: float | None = None
        # A daemon, as a driver's call may never return.
        self._thread = threading.Thread(target=self._read, name="frames", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._thread.join(_CLOSING_SECONDS)

    @property
    def silence(self) -> float:
        """The seconds for which the source has owed a frame."""
        since = self._awaited_since
        return 0 if since is None or self._source.kind == "video" else time.monotonic() - since

    def wait(self) -> bool:
        """Whether a frame comes in a moment. Raises `SourceLost`, or `EOFError` at a true end."""
        with self._changed:
            if self._taken and not self._is_playing:
                self._is_playing = True
                self._changed.notify_all()
            self._changed.wait_for(lambda: self._newest or self._is_over, _WAIT_SECONDS)
            if self._newest:
                return True
            if self._is_over:
                raise self._fault or EOFError
        if self.silence > self._timeout:
            raise SourceLost(f"no picture came for {self._timeout:g} s")
        return False

    def take(self) -> Frame:
        """The newest frame, once `wait` has said that there is one."""
        with self._changed:
            frame, self._newest = self._newest, None
            self._taken += 1
            self._changed.notify_all()
        assert frame
        return frame

    def _read(self) -> None:
        try:
            self._pass_on()
        except (BadInput, OSError) as fault:
            self._fault = SourceLost(Problem.of("", fault).cause)
        except Exception as fault:
            self._fault = fault
        with self._changed:
            self._is_over = True
            self._changed.notify_all()

    def _pass_on(self) -> None:
        began: float | None = None
        self._awaited_since = time.monotonic()
        # The source's own patience is longer, so that silence always gets the same message.
        with closing(self._source.frames(self._timeout + 1)) as frames:
            for number, frame in enumerate(frames):
                self._awaited_since = None
                with self._changed:
                    if self.every_frame:
                        self._changed.wait_for(lambda: self._is_closed or not self._newest)
                    elif frame.recorded and number:
                        self._changed.wait_for(lambda: self._is_closed or self._is_playing)
                        began = began or time.monotonic()
                        early = began + frame.time - time.monotonic()
                        self._changed.wait_for(lambda: self._is_closed, early)
                    if self._is_closed:
                        return
                    self._newest = frame
                    self._changed.notify_all()
                self._awaited_since = time.monotonic()
