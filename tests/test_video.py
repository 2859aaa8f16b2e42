"""Videos as phones, browsers and cameras write them."""

import socket
import struct

import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace

import gesturedata
from gesturedata.media.images import read_rgb
from tests.footage import blobs, changing_video, listed, video

PATCHES = np.array([[224, 172, 140], [60, 110, 190], [40, 40, 40], [190, 60, 50]], np.uint8)
CHART = np.repeat(np.repeat(PATCHES[None], 64, axis=0), 32, axis=1)


def first_frame(path):
    assert not gesturedata.ingest(path, keep_all=True).problems
    return read_rgb(listed()[0].path)


def patch_error(rgb):
    return np.abs(rgb[32, 16::32].astype(int) - PATCHES).max()


def with_matrix(path, a, b, c, d):
    """Overwrite the display matrix in an MP4's track header."""
    content = bytearray(path.read_bytes())
    one = 1 << 16
    matrix = a * one, b * one, 0, c * one, d * one, 0, 0, 0, 1 << 30
    struct.pack_into(">9i", content, content.index(b"tkhd") + 44, *matrix)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("matrix", "as_shown"),
    [
        ((1, 0, 0, 1), lambda picture: picture),
        ((0, 1, -1, 0), lambda picture: np.rot90(picture, -1)),  # A phone held upright.
        ((-1, 0, 0, -1), lambda picture: np.rot90(picture, 2)),
        ((0, -1, 1, 0), lambda picture: np.rot90(picture, 1)),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda picture: picture.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda picture: np.rot90(picture, 2).swapaxes(0, 1)),
    ],
)
def test_frames_are_upright(tmp_path, matrix, as_shown):
    frame = first_frame(with_matrix(video(tmp_path / "a.mov", [blobs(1)] * 2), *matrix))
    assert np.abs(frame.astype(int) - as_shown(blobs(1))).mean() < 6
    assert (listed()[1].height, listed()[1].width) == frame.shape[:2]


def test_wide_pixels_become_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = av.AVRational(4, 3)

    assert first_frame(video(tmp_path / "a.mp4", [blobs(1)], prepare=widen)).shape == (72, 128, 3)


@pytest.mark.parametrize(("suffix", "codec"), [(".webm", "libvpx"), (".mkv", "libx264")])
def test_a_header_with_no_length_is_decoded_to_the_end(tmp_path, suffix, codec):
    path = changing_video(tmp_path / f"a{suffix}", frames=25, codec=codec, muxing={"live": "1"})
    report = gesturedata.ingest(path, keep_all=True)
    assert (report.frames_added, report.problems) == (25, [])


def test_fps_samples_by_time_and_frames_keep_their_index(tmp_path):
    times = [0, 0.02, 0.04, 0.06, 0.3, 0.52, 0.54, 1.6, 1.62, 2.0]
    gesturedata.ingest(changing_video(tmp_path / "a.mkv", frames=10, times=times), fps=2)
    assert [(i.frame, i.time) for i in listed()] == [(0, 0), (5, 0.52), (7, 1.6), (9, 2.0)]


def test_fps_is_not_thrown_by_rounded_times(tmp_path):
    gesturedata.ingest(changing_video(tmp_path / "a.mkv", frames=31), fps=3)
    assert [image.frame for image in listed()] == [0, 10, 20, 30]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", {}),
        ("a.webm", {"codec": "libvpx"}),
        ("a.mp4", {"muxing": {"movflags": "faststart"}}),
        ("a.avi", {"codec": "mpeg4"}),
    ],
)
def test_a_truncated_video_gives_its_good_frames(tmp_path, cli, name, options):
    cut = changing_video(tmp_path / "videos" / name, frames=60, **options)
    assert not gesturedata.ingest(cut, workspace=tmp_path / "whole").problems
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 6 // 10])
    whole = changing_video(tmp_path / "videos" / "b.mp4", seed=1)
    for _ in range(2):
        assert f"{name}: cut short" in cli("ingest", "videos", "--keep-all", status=1).stderr
    sources = [image.source for image in listed()]
    assert sources.count(str(whole)) == 12
    assert 20 < sources.count(str(cut)) < 45


def write_sound(container, seconds):
    stream = container.add_stream("aac", 8000)
    silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), "f4"), "fltp", "mono")
    silence.sample_rate, silence.pts = 8000, 0
    return lambda: container.mux([*stream.encode(silence), *stream.encode(None)])


def test_sound_that_outlasts_the_picture_is_no_shortfall(tmp_path):
    silent = changing_video(tmp_path / "mute.mp4")
    with av.open(silent) as mute, av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream_from_template(mute.streams.video[0])
        add_sound = write_sound(container, 2)
        for packet in filter(lambda packet: packet.size, mute.demux()):
            packet.stream = stream
            container.mux(packet)
        add_sound()
    report = gesturedata.ingest(tmp_path / "a.mkv", keep_all=True)
    assert (report.frames_added, report.problems) == (12, [])


@pytest.mark.parametrize("space", [Colorspace.ITU601, Colorspace.ITU709])
@pytest.mark.parametrize("span", [ColorRange.MPEG, ColorRange.JPEG])
@pytest.mark.parametrize("layout", ["yuv420p", "yuv420p10le", "yuv444p"])
def test_colours_are_natural(tmp_path, space, span, layout):
    frame = av.VideoFrame.from_ndarray(CHART, "rgb24")
    frame = frame.reformat(format=layout, dst_colorspace=space, dst_color_range=span)

    def tag(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = frame.colorspace, span

    assert patch_error(first_frame(video(tmp_path / "a.mp4", [frame], prepare=tag))) <= 5


def as_hdr(rgb, transfer):
    """Ordinary picture levels as an HDR signal, with white at 203 nits."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * (rgb / 255) ** 2.4 @ np.transpose(to_bt2020)
    if transfer == 16:
        power = (nits / 10_000) ** (2610 / 16384)
        return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    luminance = nits @ [0.2627, 0.678, 0.0593] / 1000
    scene = nits / 1000 * luminance[..., None] ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_is_not_washed_out(tmp_path, transfer):
    signal = np.rint(as_hdr(CHART, transfer) * 65535).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(signal, "rgb48le").reformat(
        format="yuv420p10le", dst_colorspace=Colorspace.BT2020, dst_color_range=ColorRange.MPEG
    )

    def tag(stream):
        codec = stream.codec_context
        codec.colorspace, codec.color_primaries, codec.color_trc = 9, 9, transfer

    path = video(tmp_path / "a.mp4", [frame] * 3, prepare=tag)
    assert gesturedata.ingest(path).frames_added == 1
    assert patch_error(read_rgb(listed()[0].path)) <= 6


def test_files_that_are_no_video_are_named_with_their_cause(tmp_path, cli):
    folder = changing_video(tmp_path / "videos" / "good.mp4").parent
    with av.open(folder / "sound.mp4", "w") as container:
        write_sound(container, 1)()
    (folder / "empty.mp4").touch()
    (folder / "text.mov").write_text("not a video")
    (folder / "unfinished.mp4").write_bytes((folder / "good.mp4").read_bytes()[:2000])
    errors = cli("ingest", "videos", "absent.mp4", status=1).stderr
    for line in (
        "sound.mp4: it has no picture",
        "empty.mp4: the file is empty",
        "text.mov: not a video",
        "unfinished.mp4: not a video, or cut off",
        "absent.mp4: No such file",
        "1 video: 12 frames added",
    ):
        assert line in errors


def test_a_playlist_under_a_video_name_is_not_followed(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        for name in ("a.mp4", "a.m3u8"):
            (tmp_path / name).write_text(playlist)
            assert "not a video" in gesturedata.ingest(tmp_path / name).problems[0].cause
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_frame_size_that_changes_midway_is_followed(tmp_path):
    small = video(tmp_path / "a.ts", [blobs(1)] * 5)
    large = video(tmp_path / "b.ts", [blobs(2, (160, 120))] * 5)
    (tmp_path / "both.ts").write_bytes(small.read_bytes() + large.read_bytes())
    gesturedata.ingest(tmp_path / "both.ts")
    assert [(image.width, image.height) for image in listed()] == [(96, 72), (160, 120)]
