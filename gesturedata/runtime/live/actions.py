"""Running the bindings' commands beside the loop: in order, without a shell, never piling up."""

import shlex
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from gesturedata.errors import Problem
from gesturedata.progress import say
from gesturedata.runtime.live.bindings import Binding
from gesturedata.runtime.live.events import Event
from gesturedata.runtime.live.triggers import Call, Trigger

PATIENCE = 1.0
"""Seconds that a command may hold up the next, and that movement may wait before it is dropped."""

_STDERR = 2
_NEVER_DROPPED = ("start", "end")
_HANDS_WAITING = 4


class Actions:
    """With `dry_run`, each command is only printed."""

    def __init__(self, bindings: Sequence[Binding], dry_run: bool) -> None:
        self._triggers = [Trigger(binding) for binding in bindings]
        self._lanes = {binding.gesture: _Lane() for binding in bindings}
        self._dry_run, self._printed = dry_run, 0

    def hear(self, event: Event) -> None:
        for number, trigger in enumerate(self._triggers):
            if not (call := trigger.hear(event)):
                continue
            if self._dry_run:
                self._printed += call.times
                say("\n".join([f"Would run: {shlex.join(call.arguments())}"] * call.times))
            else:
                self._lanes[event.gesture].add(number, call)

    def settle(self) -> None:
        """Wait until every command has had its turn. One that goes on running is left to."""
        for lane in self._lanes.values():
            lane.settle()

    def totals(self) -> Counter[str]:
        """How many commands were `run` and `skipped`."""
        return sum((lane.totals for lane in self._lanes.values()), Counter(run=self._printed))

    def problems(self) -> list[Problem]:
        return [problem for lane in self._lanes.values() for problem in lane.problems.values()]


class _Lane:
    """One gesture's commands, in turn, so that a press comes before its release.

    Each binding has at most one process running, and one call waiting for each of a few hands.
    """

    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self.problems: dict[int, Problem] = {}
        self._lock = threading.Lock()
        self._waiting: dict[tuple[int, int], tuple[Call, float]] = {}
        self._running: dict[int, subprocess.Popen[bytes]] = {}
        self._worker: threading.Thread | None = None

    def add(self, number: int, call: Call) -> None:
        place = number, call.event.hand % _HANDS_WAITING
        with self._lock:
            if place in self._waiting:
                call = call.after(self._waiting.pop(place)[0])
            self._waiting[place] = call, time.monotonic()
            if not self._worker:
                self._worker = threading.Thread(target=self._work, name="commands")
                self._worker.start()

    def settle(self) -> None:
        if worker := self._worker:
            worker.join()
        for number in self._running:
            self._is_running(number)

    def _work(self) -> None:
        while turn := self._next():
            number, call, asked = turn
            is_stale = time.monotonic() - asked > PATIENCE
            if self._is_running(number) or (is_stale and call.binding.when not in _NEVER_DROPPED):
                self.totals["skipped"] += 1
            else:
                self._run(number, call.arguments())

    def _next(self) -> tuple[int, Call, float] | None:
        with self._lock:
            if not self._waiting:
                self._worker = None
                return None
            place, (call, asked) = next(iter(self._waiting.items()))
            if call.times > 1:
                self._waiting[place] = replace(call, step=0j, times=call.times - 1), asked
            else:
                del self._waiting[place]
            return place[0], call, asked

    def _run(self, number: int, arguments: list[str]) -> None:
        try:
            # In its own session, Ctrl-C does not reach it: a release must still go through.
            process = subprocess.Popen(
                arguments, stdin=subprocess.DEVNULL, stdout=_STDERR, start_new_session=True
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            self._failed(number, arguments, f"it could not be started ({cause})")
            return
        self._running[number] = process
        self.totals["run"] += 1
        with suppress(subprocess.TimeoutExpired):
            process.wait(PATIENCE)
        self._is_running(number)

    def _is_running(self, number: int) -> bool:
        """Also notes a failure."""
        if not (process := self._running.get(number)):
            return False
        if status := process.poll():
            assert isinstance(process.args, list)
            self._failed(number, process.args, f"it ended with status {status}")
        return status is None

    def _failed(self, number: int, arguments: list[str], cause: str) -> None:
        """Once for each binding. Its arguments are not told, as they may hold a key."""
        if number not in self.problems:
            self.problems[number] = Problem(arguments[0], cause, f"bindings[{number}]")
            with suppress(OSError):  # The terminal may be gone, and a release still be waiting.
                say(f"A command failed: {self.problems[number]}")
