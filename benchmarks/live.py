"""How fast `live` takes every frame of a video, beside `predict` and ultralytics' own loop.

python -m benchmarks.live [ROUNDS]
"""

import json
import re
import sys
import threading
import time
import urllib.request
from contextlib import redirect_stderr, suppress
from functools import partial
from io import StringIO
from pathlib import Path

import gesturedata
from benchmarks.event_models import rf_on_drawn_hands
from benchmarks.predict import PEER, peer_settings
from benchmarks.timing import cached_input, race, run, run_cli
from gesturedata.synthetic import HAND_HELD, Scene, clip, write_video
from gesturetrain.runs import WEIGHTS_NAME

FRAMES = 300
SIZES = {"480p": (640, 480), "1080p": (1920, 1080)}


def film(size: tuple[int, int], folder: Path) -> None:
    scene = Scene(person=2000, room=7, size=size, hand_width=0.28, centre=(0.5, 0.6))
    frames = [frame.pixels for frame in clip([("stop", 0.5)], scene, HAND_HELD)]
    write_video(folder / "clip.mp4", (frames + frames[::-1]) * (FRAMES // 30))


def ask_like_a_page(said: StringIO) -> None:
    while not (address := re.search(r"http://\S+", said.getvalue())):
        time.sleep(0.005)
    opener, version = urllib.request.build_opener(urllib.request.ProxyHandler({})), 0
    with suppress(OSError):  # The server ends with the video.
        while True:
            version = json.load(opener.open(f"{address[0]}state/{version}"))["version"]
            time.sleep(1 / 15)


def watch(model: gesturedata.Detector, video: Path, preview: bool, _: Path) -> None:
    with redirect_stderr(StringIO()) as said:
        if preview:
            threading.Thread(target=ask_like_a_page, args=[said], daemon=True).start()
        report = gesturedata.live(model, video, every_frame=True, preview=preview)
    assert report.frames == FRAMES and report.starts


def main(rounds: int) -> None:
    trained = rf_on_drawn_hands()
    folder = cached_input("live-model", lambda to: gesturedata.deploy(trained, to / "rf")) / "rf"
    ours, weights = gesturedata.load_model(folder), str(trained / WEIGHTS_NAME)
    options = {"imgsz": 128, "device": "cpu", "stream": True}
    cached_input("predict-peer", peer_settings)
    exec(PEER, peer := {})
    theirs = peer["YOLO"](weights)
    videos = {n: cached_input(f"live-{n}", partial(film, s)) / "clip.mp4" for n, s in SIZES.items()}
    for name, video in videos.items():
        contenders = {
            "gesturedata.live": partial(watch, ours, video, False),
            "gesturedata.live, with a page open": partial(watch, ours, video, True),
            "gesturedata.predict, in batches": lambda _, v=video: gesturedata.predict(ours, v),
            "ultralytics predict": lambda _, v=video: sum(1 for _ in theirs.predict(v, **options)),
        }
        race(f"rf at 128 px on {name}, model loaded", contenders, FRAMES, rounds)
    loop = f"for _ in YOLO({weights!r}).predict({str(videos['480p'])!r}, **{options}): pass"
    commands = {
        "gesturedata live": lambda _: run_cli("live", folder, videos["480p"], "--every-frame"),
        "ultralytics predict": lambda _: run(sys.executable, "-c", PEER + loop),
    }
    race("480p, whole command", commands, FRAMES, 1)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
