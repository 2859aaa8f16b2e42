"""Cameras, streams and video files, each as frames with their times."""

import os
import re
import sys
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Literal

import cv2
from msgspec import Struct

from gesturedata.errors import BadInput, GestureDataError, UsageError
from gesturedata.files import StrPath
from gesturedata.media.header import is_image_name
from gesturedata.media.images import Pixels
from gesturedata.media.video import Video, open_stream, open_video

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp", "srt")
DEVICES = Path("/dev")

_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]+):/+([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_BAD_READS = 10
_BACKWARD_JUMP_SECONDS = 1 / 30


class Frame(Struct, frozen=True):
    index: int
    time: float
    rgb: Callable[[], Pixels]
    """Converts the picture, which a frame that is passed over never needs."""
    recorded: bool
    """Its time is a recording's own, and not that of its arrival."""


Frames = Generator[Frame, None, None]


class Source(Struct, frozen=True):
    kind: Literal["camera", "stream", "video"]
    name: str
    """For messages. It never holds a password."""
    frames: Callable[[float], Frames]
    """Opens it, given the seconds to wait for an answer. A fault raises `BadInput` or `OSError`."""


def find_source(given: StrPath | int | None) -> Source:
    """From a camera's number or device, a stream's address or a file. None is the first camera."""
    if given is None:
        return _camera(_first_camera())
    if isinstance(given, int) or (isinstance(given, str) and re.fullmatch("[0-9]{1,9}", given)):
        if int(given) < 0:
            raise UsageError(f"cameras are numbered from 0, not {given}")
        return _camera(int(given))
    text = os.path.expanduser(given)
    if is_address(text):
        return _stream(text)
    path = Path(text)
    if path.is_char_device() or path.parent == DEVICES or path.is_relative_to(DEVICES / "v4l"):
        return _camera(path)
    if not text or not path.exists():
        # It may be an address that lacks its scheme.
        raise GestureDataError(f"there is no video {re.sub('.*@|[?&].*', '...', text)}")
    if not path.is_file() or is_image_name(text):
        raise UsageError(f"{text} is no video file; `predict` takes photos and folders")
    return Source("video", text, lambda timeout: _video_frames(os.path.abspath(text)))


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text.strip()))


def _cameras() -> list[int]:
    names = (path.name.removeprefix("video") for path in DEVICES.glob("video*"))
    return sorted(int(name) for name in names if name.isdecimal())


def _first_camera() -> int:
    if sys.platform == "linux" and not _cameras():
        raise GestureDataError(
            "no camera is connected; plug one in, or name a stream or a video with --source"
        )
    return min(_cameras(), default=0)


def _camera(which: int | Path) -> Source:
    name = f"camera {which}"
    if sys.platform == "linux":
        device = DEVICES / f"video{which}" if isinstance(which, int) else which
        if not device.exists():
            others = ", ".join(map(str, _cameras()))
            hint = f"the numbers in use are {others}" if others else "no camera is connected"
            raise GestureDataError(f"there is no {name}; {hint}")
        if not os.access(device, os.R_OK | os.W_OK):
            raise GestureDataError(f"you may not use {name}; join the group that owns {device}")
    return Source("camera", name, lambda timeout: _camera_frames(which))


def _camera_frames(which: int | Path) -> Frames:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    capture = cv2.VideoCapture(which if isinstance(which, int) else str(which), backend)
    index = bad_reads = 0
    try:
        while capture.isOpened() and bad_reads < _BAD_READS:
            is_good, bgr = capture.read()
            if is_good:
                yield Frame(index, time.monotonic(), _from_bgr(bgr), recorded=False)
                index, bad_reads = index + 1, 0
            else:
                bad_reads += 1
                time.sleep(0.05)
    finally:
        capture.release()
    if index:
        raise BadInput("it was unplugged, or has stopped working")
    raise BadInput(
        "it gives no picture: another program is using it, it is no camera, or the system does not"
        " let this program use it"
    )


def _from_bgr(bgr: Pixels) -> Callable[[], Pixels]:
    return lambda: cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def _stream(text: str) -> Source:
    scheme, authority, rest = _ADDRESS.findall(text.strip())[0]
    scheme = scheme.lower()
    if scheme not in SCHEMES:
        raise UsageError(f"{scheme}:// is not read; streams are {', '.join(SCHEMES)}")
    # Cameras also take passwords in the path or the query, so the host alone is named. With an @
    # further on, even what looks like the host may be part of a password.
    host = "..." if "@" in rest else authority.rpartition("@")[2]
    address = f"{scheme}://{authority}{rest}"
    return Source("stream", f"{scheme}://{host}", lambda timeout: _stream_frames(address, timeout))


def _stream_frames(address: str, timeout: float) -> Frames:
    with open_stream(address, timeout) as video:
        if video.is_recording:
            yield from _recorded(video)
            return
        # By arrival: many streams have no times of their own, and FFmpeg makes some up.
        for frame in video.frames():
            yield Frame(frame.index, time.monotonic(), frame.rgb, recorded=False)
    raise BadInput("the stream has ended or broken off")


def _video_frames(path: str) -> Frames:
    with open_video(path) as video:
        yield from _recorded(video)


def _recorded(video: Video) -> Frames:
    shift = latest = 0.0
    for frame in video.frames():
        if frame.time + shift < latest:  # Recordings that were joined start their times again.
            shift = latest + _BACKWARD_JUMP_SECONDS - frame.time
        latest = frame.time + shift
        yield Frame(frame.index, latest, frame.rgb, recorded=True)
    if video.shortfall:
        raise BadInput(video.shortfall)
