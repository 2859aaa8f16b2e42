"""Writing frames as a video file."""

from collections.abc import Iterable
from fractions import Fraction
from os import PathLike, fspath

import av
from av.video.reformatter import ColorRange, Colorspace

from gesturedata.media.images import Pixels

_BT709 = 1


def write_video(
    path: str | PathLike[str],
    frames: Iterable[Pixels],
    fps: float = 30,
    *,
    crf: int = 20,
    preset: str = "veryfast",
) -> None:
    """Encode RGB frames of even width and height as phones do: H.264, BT.709, limited range.

    The suffix of `path` picks the container. `crf` and `preset` are x264's.
    """
    with av.open(fspath(path), "w") as container:
        options = {"crf": str(crf), "preset": preset, "g": str(max(round(fps), 1))}
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        codec = stream.codec_context
        codec.pix_fmt, codec.color_range = "yuv420p", ColorRange.MPEG
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        # x264's output depends on its number of threads.
        codec.thread_type, codec.thread_count = "FRAME", 2
        for number, pixels in enumerate(frames):
            if number == 0:
                codec.height, codec.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
