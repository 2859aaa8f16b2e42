"""Videos, streams and cameras, through `live`. The camera is a stand-in for OpenCV's."""

import base64
import shutil
import socket
import threading
import time
import traceback
from types import SimpleNamespace

import numpy as np
import pytest

import gesturedata
from gesturedata import GestureDataError, UsageError
from gesturedata.runtime.live import session, sources
from gesturedata.runtime.live.feed import Feed
from tests.curation.driving import eventually
from tests.footage import photo, video
from tests.live.squares import SquareDetector, square, swipe


def watch(source=None, **options):
    return gesturedata.live(SquareDetector(), source, **{"timeout": 60, **options})


def outline(report):
    return [(e.event, e.reason) for e in report.events if e.event in ("start", "end")]


def test_every_frame_of_a_video_gives_the_same_events_at_its_own_times(swipe_video):
    heard = []
    report = watch(swipe_video, every_frame=True, on_event=heard.append)
    start, end = heard[0], heard[-1]
    assert (start.event, start.gesture, start.time, start.frame) == ("start", "volume", 0.4, 12)
    assert (start.x, start.y) == (0.25, 0.5)
    assert (end.event, end.frame, end.moved_x) == ("end", 50, pytest.approx(3, abs=0.1))
    assert (report.frames, report.skipped, report.starts) == (57, 0, {"volume": 1})
    assert heard == report.events == watch(swipe_video, every_frame=True).events
    assert watch(swipe_video, every_frame=True, mirror=True).events[-1].moved_x == -end.moved_x


def test_a_turned_video_is_watched_upright(tmp_path, swipe_video):
    stored = [np.rot90(picture, -1).copy() for picture in swipe()]
    turned = video(tmp_path / "turned.mp4", stored, prepare=lambda s: s.set_display_rotation(90))
    assert watch(turned, every_frame=True).events == watch(swipe_video, every_frame=True).events


def test_uneven_frame_times_are_obeyed(tmp_path):
    path = video(tmp_path / "uneven.mkv", [square("volume")] * 4, times=[0, 0.05, 0.1, 0.9])
    assert [(e.event, e.time) for e in watch(path, every_frame=True).events] == [
        ("start", 0.9),
        ("end", 0.9),
    ]


def test_time_goes_on_through_recordings_that_were_joined(tmp_path):
    once = video(tmp_path / "once.ts", swipe()).read_bytes()
    (tmp_path / "twice.ts").write_bytes(once * 2)
    report = watch(tmp_path / "twice.ts", every_frame=True)
    assert report.starts == {"volume": 2} and report.seconds > 3.5


def test_a_video_plays_at_its_pace_and_a_slow_model_gets_the_newest_frame(tmp_path):
    path = video(tmp_path / "short.mp4", [square()] * 10)
    with Feed(sources.find_source(path), every_frame=False, timeout=60) as feed:
        eventually(feed.wait)
        time.sleep(0.1)
        assert feed.take().index == 0
        began = time.monotonic()
        eventually(feed.wait)
        feed._thread.join()
        assert time.monotonic() - began >= 0.29  # A loaded machine only makes this longer.
        assert feed.take().index == 9


def test_duration_and_a_failing_listener_or_model_leave_no_start_open(swipe_video):
    report = watch(swipe_video, every_frame=True, duration=0.5)
    assert outline(report) == [("start", None), ("end", "stopped")] and report.frames == 15
    heard = []

    def listener(event):
        heard.append(event.event)
        if event.event == "move":
            raise KeyError

    with pytest.raises(KeyError):
        watch(swipe_video, every_frame=True, on_event=listener)
    assert heard == ["start", "move", "end"]

    class Failing(SquareDetector):
        def guess(self, *arguments):
            return super().guess(*arguments) if len(heard) == 3 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        gesturedata.live(Failing(), swipe_video, every_frame=True, on_event=listener)
    assert heard[3:] == ["start", "end"]


def test_a_threshold_replaces_the_score_to_start(swipe_video):
    strict = watch(swipe_video, every_frame=True, threshold=0.95)
    assert (strict.events, strict.unsure) == ([], {"volume": 0.9})
    assert watch(swipe_video, every_frame=True, threshold=0.85).starts == {"volume": 1}


def test_a_video_that_is_cut_short_is_watched_and_reported(tmp_path):
    whole = video(tmp_path / "whole.mkv", [square("volume", 40 + n / 2) for n in range(90)])
    (tmp_path / "cut.mkv").write_bytes(whole.read_bytes()[: whole.stat().st_size * 2 // 3])
    report = watch(tmp_path / "cut.mkv", every_frame=True)
    assert outline(report) == [("start", None), ("end", "lost")]
    assert "cut short" in report.problems[0].cause


def test_what_is_no_video_or_no_setting_is_refused(tmp_path, swipe_video):
    (tmp_path / "notes.mp4").write_text("notes")
    for source, message in [
        (tmp_path / "notes.mp4", "not a video"),
        (tmp_path / "gone.mp4", "there is no video"),
        (tmp_path, "`predict` takes"),
        (photo(tmp_path / "hand.jpg", square()), "`predict` takes"),
        ("file:///video.mp4", "streams are rtsp"),
        (-1, "numbered from 0"),
    ]:
        with pytest.raises(GestureDataError, match=message):
            watch(source)
    for name in "hold", "release", "duration", "timeout", "threshold":
        for value in -1, float("nan"), float("inf"):
            with pytest.raises(UsageError, match=name):
                watch(swipe_video, **{name: value})


def test_a_file_may_be_named_like_a_camera_or_an_address(tmp_path, swipe_video, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "0", "rtsp:take 1.mp4":
        shutil.copy(swipe_video, name)
        assert watch(f"./{name}", every_frame=True).starts == {"volume": 1}


def test_a_stream_that_breaks_off_ends_its_gestures(stream):
    started = threading.Event()
    host = stream(square("pointer"), until=started)
    report = watch(f"http://me:secret@{host}/secret", on_event=lambda event: started.set())
    assert outline(report) == [("start", None), ("end", "lost")]
    assert report.events[0].x == pytest.approx(0.75, abs=0.01)
    assert str(report.problems[0]) == f"http://{host}: the stream has ended or broken off"


def test_a_stalled_stream_ends_its_gestures_while_it_is_still_awaited(stream, monkeypatch):
    started, ended = threading.Event(), threading.Event()

    def listener(event):
        monkeypatch.setattr(session, "STALL_SECONDS", 0.1)
        (ended if event.event == "end" else started).set()

    host = stream(square("pointer"), until=started, stalls=True)
    report = watch(f"http://{host}", on_event=listener, stop=ended)
    assert outline(report) == [("start", None), ("end", "lost")] and not report.problems


def test_a_recording_on_a_server_is_played_and_its_password_is_sent(serve, tmp_path):
    content = video(tmp_path / "short.mkv", [square("volume")] * 10).read_bytes()

    def answer(request):
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'me:a@b').decode()}":
            request.send_response(401)
            request.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return request.end_headers()
        request.send_response(200)
        request.send_header("Content-Length", len(content))
        request.end_headers()
        return request.wfile.write(content)

    host = serve(answer)
    report = watch(f"http://me:a%40b@{host}/short.mkv")
    assert (report.starts, report.seconds, report.problems) == ({"volume": 1}, 0.3, ())
    with pytest.raises(GestureDataError, match="401"):
        watch(f"http://me:wrong@{host}/short.mkv")


def test_streams_that_fail_say_why_and_never_their_password(serve):
    def sending(content):
        return serve(lambda request: request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + content))

    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\npart.ts\n"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for scheme, host, timeout, message in [
            ("rtsp", f"127.0.0.1:{deaf.getsockname()[1]}", 60, "Connection refused"),
            ("http", serve(lambda request: request.send_error(404)), 60, "404"),
            ("http", sending(b"<html>Log in</html>"), 60, "no video stream"),
            ("http", sending(playlist), 60, "playlist"),
            ("http", serve(lambda request: request.closing.wait()), 0.1, "no picture came"),
        ]:
            address = f"{scheme}://me:secret@{host}/a.m3u8?key=secret"
            with pytest.raises(GestureDataError, match=message) as caught:
                watch(address, timeout=timeout)
            assert "secret" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://me:secret@camera:554/live",
        "RTSP:/me:secret@camera",
        "rtsp://me:secret/secret@camera/live",
        "rtsp://me:secret@secret#secret@camera/live",
        "rtsp://camera/user=me_password=secret",
        "http://camera?password=secret@secret",
        "rstp://me:secret@camera",
        "me:secret@camera/live",
        "camera/live?password=secret",
    ],
)
def test_no_form_of_an_address_shows_its_password(address):
    try:
        said = sources.find_source(address).name  # This connects to nothing.
    except GestureDataError as error:
        said = str(error)
    assert said and "secret" not in said


def test_a_stream_given_as_the_model_is_not_repeated(swipe_video):
    with pytest.raises(UsageError, match=r"^name the model first, and then the stream$"):
        gesturedata.live("rtsp://me:secret@camera", swipe_video)


@pytest.fixture
def camera(tmp_path, monkeypatch):
    """Cameras 2 and 10, which show a square for as long as they are plugged in."""
    state = SimpleNamespace(is_free=True, is_plugged=True, opened=[], released=False)
    state.answers = threading.Event()
    state.answers.set()

    class Capture:
        def __init__(self, which, backend):
            state.opened.append(which)

        def isOpened(self):
            return state.is_free

        def read(self):
            time.sleep(0.01)
            state.answers.wait()
            return (True, square("volume")[..., ::-1]) if state.is_plugged else (False, None)

        def release(self):
            state.released = True

    state.devices = tmp_path / "dev"
    state.devices.mkdir()
    for name in "video10", "video2":
        (state.devices / name).touch()
    monkeypatch.setattr(sources, "DEVICES", state.devices)
    monkeypatch.setattr(sources.sys, "platform", "linux")
    monkeypatch.setattr(sources.cv2, "VideoCapture", Capture)
    yield state
    state.answers.set()


def test_the_first_camera_is_mirrored_and_tells_when_it_is_unplugged(camera):
    report = watch(on_event=lambda event: setattr(camera, "is_plugged", False))
    assert camera.opened == [2] and camera.released
    assert (report.events[0].gesture, report.events[0].x) == ("volume", 0.75)
    assert outline(report) == [("start", None), ("end", "lost")]
    assert str(report.problems[0]) == "camera 2: it was unplugged, or has stopped working"


def test_a_camera_that_is_missing_busy_or_hung_is_named(camera):
    with pytest.raises(GestureDataError, match="no camera 0; the numbers in use are 2, 10"):
        watch("0")
    with pytest.raises(UsageError, match="only of a video file"):
        watch(2, every_frame=True)
    camera.is_free = False
    with pytest.raises(GestureDataError, match=r"camera 10: .* another program is using it"):
        watch(10)
    camera.is_free = True
    camera.answers.clear()
    with pytest.raises(GestureDataError, match=r"camera 2: no picture came for 0\.1 s"):
        watch(timeout=0.1)
    shutil.rmtree(camera.devices)
    for source in None, 0, camera.devices / "video0":
        with pytest.raises(GestureDataError, match="no camera is connected"):
            watch(source)
