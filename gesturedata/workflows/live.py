"""`live`: gesture events from a camera, a stream or a video, and the commands bound to them."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack

from msgspec import Struct

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath
from gesturedata.progress import say
from gesturedata.runtime.detector import Detector
from gesturedata.runtime.live.actions import Actions
from gesturedata.runtime.live.bindings import Bindings, fitted, missing_programs, read_bindings
from gesturedata.runtime.live.confidence import start_and_keep
from gesturedata.runtime.live.events import Event, Reason
from gesturedata.runtime.live.feed import Feed, SourceLost
from gesturedata.runtime.live.gestures import HOLD, RELEASE, Rules
from gesturedata.runtime.live.preview import Preview
from gesturedata.runtime.live.session import Session
from gesturedata.runtime.live.signals import noted_signals
from gesturedata.runtime.live.sources import Source, find_source, is_address
from gesturedata.workflows.prediction import load_detector


class LiveReport(Struct, frozen=True, kw_only=True):
    source: str
    start_score: float
    seconds: float
    """The time of the last frame."""
    frames: int
    skipped: int
    """Frames that the model looked at, and those passed over for newer ones."""
    starts: dict[str, int]
    """How often each gesture started."""
    unsure: dict[str, float]
    """Gestures that were held but never reached `start_score`, each with its best score."""
    events: list[Event]
    """The latest 100,000."""
    commands: int
    commands_skipped: int
    """Commands that were started, or printed in a dry run, and those whose last run still ran."""
    problems: tuple[Problem, ...]
    """A source that was lost or damaged, and commands that failed."""


def live(
    model: StrPath | Detector,
    source: StrPath | int | None = None,
    *,
    on_event: Callable[[Event], object] | None = None,
    bindings: StrPath | Bindings | None = None,
    dry_run: bool = False,
    preview: bool = False,
    port: int = 0,
    hold: float = HOLD,
    release: float = RELEASE,
    threshold: float | None = None,
    mirror: bool | None = None,
    every_frame: bool = False,
    duration: float | None = None,
    timeout: float = 10,
    stop: threading.Event | None = None,
    workspace: StrPath | None = None,
    device: str | int | None = None,
    workers: int | None = None,
) -> LiveReport:
    """Watch a source for gestures until it ends, `duration` is over, `stop` is set or Ctrl-C.

    `source` is a camera's number or device, a stream's address or a video; by default the first
    camera. `on_event` hears each event at once, and every start is followed by its end.
    `threshold` replaces the confidence that starts a gesture. `mirror` gives positions as in a
    mirror; by default, for all but a video. `timeout` is how long a source may stay silent.
    """
    if isinstance(model, str | os.PathLike) and is_address(os.fspath(model)):
        raise UsageError("name the model first, and then the stream")
    for name, seconds in ("duration", duration), ("timeout", timeout):
        if seconds is not None and not 0 < seconds < 1e9:
            raise UsageError(f"{name} must be a number of seconds above 0, not {seconds}")
    if dry_run and bindings is None:
        raise UsageError("a dry run shows the commands of bindings, and none were given")
    bound = () if bindings is None else read_bindings(bindings)
    if missing := missing_programs(bound):
        if not dry_run:
            raise GestureDataError(missing)
        say(f"Note: {missing}")
    found = find_source(source)
    if every_frame and found.kind != "video":
        raise UsageError(f"every frame can be taken only of a video file, not of a {found.kind}")
    mirror = found.kind != "video" if mirror is None else mirror

    with ExitStack() as stack:
        # The camera comes on last, once all else has proved right.
        if isinstance(model, str | os.PathLike):
            model = load_detector(model, workspace=workspace, device=device, workers=workers)
        start_score, keep_score = start_and_keep(model, threshold)
        rules = Rules(start_score=start_score, keep_score=keep_score, hold=hold, release=release)
        actions = Actions(fitted(bound, model.classes), dry_run)
        page = stack.enter_context(Preview(port, found.name, mirror)) if preview or port else None
        feed = stack.enter_context(Feed(found, every_frame, timeout))
        _await_picture(feed, found, stop)
        signals = stack.enter_context(noted_signals())
        say(f"Watching {found.name}{', mirrored' if mirror else ''}. Ctrl-C stops.")
        if page:
            say(f"The preview is at {page.address}")
        session = Session(model, rules, mirror, actions, page, on_event)
        problems = []
        reason: Reason = "stopped"
        try:
            session.watch(feed, lambda: bool(signals or (stop and stop.is_set())), duration)
        except SourceLost as fault:
            problems.append(Problem(found.name, str(fault)))
            reason = "lost"
        finally:
            session.end(reason)
    # Ctrl-C is how a camera is meant to be stopped. Any other signal now has its usual effect.
    if signals and (signals[0] != signal.SIGINT or found.kind == "video"):
        signal.raise_signal(signals[0])
    commands = actions.totals()
    return LiveReport(
        source=found.name,
        start_score=start_score,
        seconds=session.seconds,
        frames=session.frames,
        skipped=session.skipped,
        starts=dict(session.starts.most_common()),
        unsure=session.unsure(),
        events=list(session.events),
        commands=commands["run"],
        commands_skipped=commands["skipped"],
        problems=(*problems, *actions.problems()),
    )


def _await_picture(feed: Feed, source: Source, stop: threading.Event | None) -> None:
    try:
        while not feed.wait() and not (stop and stop.is_set()):
            pass
    except SourceLost as fault:
        raise GestureDataError(f"{source.name}: {fault}") from None
