"""Detections drawn on their pictures, and saved as JPEG files or videos."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np

from gesturedata.errors import BadInput
from gesturedata.files import write_whole
from gesturedata.media.images import Pixels, encode_jpeg
from gesturedata.media.sheets import lettered
from gesturedata.records import Box
from gesturedata.runtime.detector import score_of
from gesturedata.runtime.shots import Shot

_COLOURS = (
    (60, 230, 110),
    (255, 176, 32),
    (90, 200, 255),
    (255, 130, 190),
    (240, 230, 70),
    (190, 160, 255),
    (255, 120, 100),
    (120, 240, 225),
)
_TICKS = 90_000


def drawn(picture: Pixels, boxes: Sequence[Box], classes: Sequence[str]) -> Pixels:
    """A copy with each box, its class and its score, at a weight that suits the picture's size."""
    canvas = picture.copy()
    height, width = canvas.shape[:2]
    scale = max(round(max(height, width) / 800), 1)
    for box in reversed(boxes):
        colour = _COLOURS[classes.index(box.label) % len(_COLOURS) if box.label in classes else 0]
        left, top, right, bottom = map(round, np.multiply(box.xyxy, (width, height) * 2))
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, 2 * scale)
        strip = lettered(f"{box.label} {score_of(box):.2f}", width // scale, (0, 0, 0), colour)
        tag = np.asarray(strip.resize((strip.width * scale, strip.height * scale)))[:height]
        x, y = min(left, width - tag.shape[1]), max(top - tag.shape[0], 0)
        canvas[y : y + tag.shape[0], x : x + tag.shape[1]] = tag
    return canvas


def save_shots(path: Path, shots: Iterable[Shot]) -> None:
    """One source's shots: a photo as JPEG, or frames as H.264 video that keeps their times."""
    remaining = iter(shots)
    first = next(remaining)
    if first.time is None:
        write_whole(path, encode_jpeg(first.pixels, 90))
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        _encode(partial, chain([first], remaining), first.pixels.shape)
        partial.replace(path)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise BadInput("its frames do not fit an H.264 video") from error
    finally:
        partial.unlink(missing_ok=True)


def _encode(path: Path, shots: Iterable[Shot], shape: tuple[int, ...]) -> None:
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        stream = container.add_stream("libx264", options={"preset": "superfast", "crf": "22"})
        stream.height, stream.width = (side + side % 2 for side in shape[:2])
        stream.pix_fmt = "yuv420p"
        stream.codec_context.time_base = Fraction(1, _TICKS)
        tick = -1
        for shot in shots:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(shot.pixels), "rgb24")
            tick = max(round((shot.time or 0) * _TICKS), tick + 1)
            frame.pts, frame.time_base = tick, Fraction(1, _TICKS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
