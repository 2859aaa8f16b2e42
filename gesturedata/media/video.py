"""Decoding a video file or a stream frame by frame."""

import errno
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from msgspec import Struct

from gesturedata.errors import BadInput
from gesturedata.media import hdr
from gesturedata.media.images import Pixels, scaled_down, turn_upright

MAX_FRAME_PIXELS = 64_000_000
_TOO_LARGE = f"past the limit for video of {MAX_FRAME_PIXELS // 10**6} megapixels"

# Plain media files only: a playlist under a video's name would make FFmpeg open other addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,gif,mxf,h264,hevc,m4v,mjpeg,mp3,wav,aac"
_STREAM_FORMATS = "mpjpeg,rtsp,rtp,live_flv,jpeg_pipe"
_PROTOCOLS = "http,https,httpproxy,tcp,tls,udp,rtp,rtmp,rtmps,srt"
_NO_VIDEO = (av.InvalidDataError, av.ArgumentError, av.EOFError)
_PLANAR = {f"yuv{j}{layout}p" for j in ("", "j") for layout in (420, 422, 444)}
# The signs of a display matrix's a, b, c and d, and the EXIF orientation that does the same.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


class _Converters(threading.local):
    """A converter is slow to set up, and serves one thread and one target format."""

    def __init__(self) -> None:
        self.planar, self.rgb = VideoReformatter(), VideoReformatter()


_converters = _Converters()


class Frame(Struct, frozen=True):
    """A decoded frame. Its pixels are converted only when asked for."""

    index: int
    time: float
    """Seconds since the first frame."""
    raw: av.VideoFrame
    orientation: int
    pixel_aspect: float

    def planes(self) -> tuple[Pixels, Pixels, Pixels]:
        """Luma, Cr and Cb, straight from the decoder and so not turned upright."""
        raw = self.raw
        if raw.format.name not in _PLANAR:
            raw = _converters.planar.reformat(raw, format="yuv420p", threads=1)
        return _levels(raw.planes[0]), _levels(raw.planes[2]), _levels(raw.planes[1])

    def rgb(self, max_side: int | None = None) -> Pixels:
        """The picture as a player shows it."""
        transfer = self.raw.color_trc
        is_hdr = transfer in (hdr.HLG, hdr.PQ)
        pixels: Pixels = _converters.rgb.reformat(
            self.raw,
            width=round(self.raw.width * self.pixel_aspect),
            format="rgb48le" if is_hdr else "rgb24",
            threads=1,
        ).to_ndarray()
        pixels = scaled_down(pixels, max_side)
        return turn_upright(hdr.tone_map(pixels, transfer) if is_hdr else pixels, self.orientation)


def _levels(plane: VideoPlane) -> Pixels:
    rows = np.frombuffer(cast(bytes, plane), np.uint8, plane.height * plane.line_size)
    return rows.reshape(plane.height, -1)[:, : plane.width]


class Video:
    """Made by `open_video`. Once `frames` has ended, `shortfall` tells whether any were lost."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._container, self._stream = container, stream
        self._interval = 1 / float(stream.guessed_rate or stream.average_rate or 30)
        self._read_until = 0.0
        self._damaged = 0
        self.shortfall: str | None = None
        self.is_recording = bool(container.duration)
        """Whether it has a known length, which a live stream has not."""

    def frames(self, on_bytes: Callable[[int], None] = lambda size: None) -> Iterator[Frame]:
        """Every good frame in order. `on_bytes` hears of each piece of the file that is read."""
        pixel_aspect = min(max(float(self._stream.sample_aspect_ratio or 1), 1 / 4), 4)
        frame, start, orientation = None, 0.0, 1
        for index, raw in enumerate(self._decode(on_bytes)):
            time = index * self._interval if raw.pts is None else raw.time
            if index == 0:
                start, orientation = time, _orientation_of(raw)
            if raw.is_corrupt:
                self._damaged += 1
            else:
                frame = Frame(index, round(time - start, 6), raw, orientation, pixel_aspect)
                yield frame
        if frame is None:
            raise BadInput(f"no frame can be decoded: it is damaged, or {_TOO_LARGE}")
        if self._read_until < (promised := self._promised_seconds()) - 2.5 * self._interval:
            self.shortfall = f"cut short: it ends at {self._read_until:.1f} s of {promised:.1f} s"
        elif self._damaged:
            self.shortfall = f"damaged in {self._damaged} place(s)"

    def _decode(self, on_bytes: Callable[[int], None]) -> Iterator[av.VideoFrame]:
        for packet in self._packets(on_bytes):
            try:
                yield from self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                self._damaged += 1

    def _packets(self, on_bytes: Callable[[int], None]) -> Iterator["av.Packet[Any] | None"]:
        try:
            # All streams are read, because sound may outlast the picture in a whole file.
            for packet in self._container.demux():
                on_bytes(packet.size)
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    end = float((stamp + (packet.duration or 0)) * packet.time_base)
                    self._read_until = max(self._read_until, end)
                if packet.size and packet.stream_index == self._stream.index:
                    self._damaged += packet.is_corrupt
                    if not packet.is_corrupt:
                        yield packet
        except av.FFmpegError:
            self._damaged += 1
        yield None  # Asks the decoder for the frames that it still holds.

    def _promised_seconds(self) -> float:
        if self._container.format.name == "avi":  # Its duration is guessed from the file's size.
            return float(self._stream.frames * (self._stream.time_base or 0))
        return (self._container.duration or 0) / av.time_base if self._read_until else 0


@contextmanager
def open_video(path: str, threads: int = 0) -> Iterator[Video]:
    """Open a video to decode on `threads` threads, 0 for all. Anything else raises `BadInput`."""
    try:
        container = av.open(
            path,
            options={"protocol_whitelist": "file", "format_whitelist": _CONTAINERS, **_limit()},
            metadata_errors="ignore",
        )
    except av.FFmpegError as error:
        if isinstance(error, FileNotFoundError):
            raise
        raise BadInput("not a video, or cut off before its index was written") from error
    with _decoding(container, "AUTO", threads) as video:
        yield video


@contextmanager
def open_stream(address: str, timeout: float) -> Iterator[Video]:
    """Open a network stream to decode without delay. No error holds the address or its password."""
    options = {
        "protocol_whitelist": _PROTOCOLS,
        "format_whitelist": f"{_CONTAINERS},{_STREAM_FORMATS}",
        "rtsp_flags": "prefer_tcp",
        "analyzeduration": "500000",
        **_limit(),
    }
    try:
        container = av.open(address, options=options, timeout=timeout, metadata_errors="ignore")
    except (av.FFmpegError, ValueError) as error:
        raise BadInput(_why_not_opened(error)) from None
    # Threads on whole frames would each hold one back.
    with _decoding(container, "SLICE", 0) as video:
        yield video


def _why_not_opened(error: Exception) -> str:
    if not isinstance(error, av.FFmpegError) or isinstance(error, _NO_VIDEO):
        return "it is no video stream, or is a playlist"
    if error.errno == errno.EIO:
        return "its host is unknown, or sends no video stream"
    return f"it cannot be opened ({error.strerror})"


@contextmanager
def _decoding(container: InputContainer, thread_type: str, threads: int) -> Iterator[Video]:
    with container:
        streams = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        if not streams:
            raise BadInput(
                "it has no picture, only sound" if container.streams.audio else "it is empty"
            )
        stream = streams[0]
        if stream.codec_context is None:
            raise BadInput("its video codec is unknown")
        if stream.width * stream.height > MAX_FRAME_PIXELS:
            raise BadInput(f"{stream.width}x{stream.height} is {_TOO_LARGE}")
        stream.codec_context.options = _limit()
        stream.thread_type, stream.thread_count = thread_type, threads
        try:
            yield Video(container, stream)
        except av.FFmpegError as error:
            raise BadInput(f"its frames cannot be converted ({error.strerror})") from error


def _limit() -> dict[str, str]:
    return {"max_pixels": str(MAX_FRAME_PIXELS)}


def _orientation_of(frame: av.VideoFrame) -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    scale = max(map(abs, (a, b, c, d))) or 1
    return _ORIENTATIONS.get(tuple(round(value / scale) for value in (a, b, c, d)), 1)
