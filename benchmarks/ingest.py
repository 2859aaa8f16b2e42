"""Ingest with dedupe, beside an OpenCV and imagehash loop, ffmpeg's mpdecimate and bare decoding.

python -m benchmarks.ingest [1080p|480p] [held|lively] [many|long]
    python -m benchmarks.ingest memory
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import av

import gesturedata
from benchmarks.clips import CAMERAS, SIZES, clips
from benchmarks.timing import INPUTS, race, run, run_cli
from gesturedata.parallel import worker_count

_CHOICES = list(SIZES), list(CAMERAS), ["many", "long"]

IMAGEHASH_LOOP = """
import sys, cv2, imagehash
from PIL import Image
out, *videos = sys.argv[1:]
for number, video in enumerate(videos):
    capture, kept, index = cv2.VideoCapture(video), None, 0
    while (frame := capture.read()[1]) is not None:
        phash = imagehash.phash(Image.fromarray(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)))
        if kept is None or phash - kept > 10:
            cv2.imwrite(f"{out}/{number}_{index}.jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 95])
            kept = phash
        index += 1
"""

DECODING_ALONE = """
import sys, av
from concurrent.futures import ThreadPoolExecutor
cores, *videos = sys.argv[1:]
at_once = min(int(cores), len(videos))
def decode(video):
    with av.open(video) as container:
        stream = container.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", 0 if at_once == 1 else 1
        for frame in container.decode(stream):
            pass
with ThreadPoolExecutor(at_once) as pool:
    list(pool.map(decode, videos))
"""

PEAK_MEMORY = """
import re, sys, gesturedata
report = gesturedata.ingest(f"{sys.argv[1]}/a.mp4", workspace=sys.argv[1])
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{report.frames_decoded:,} frames, {report.frames_added:,} kept: {peak >> 10} MB")
"""


def mpdecimate(videos: list[Path], out: Path) -> None:
    """One ffmpeg a core. Its quality 2 gives somewhat smaller files than our quality 95."""

    def extract(video: Path) -> None:
        frames = out / f"{video.stem}_%05d.jpg"
        run("ffmpeg", "-i", video, "-vf", "mpdecimate", "-vsync", "vfr", "-q:v", 2, frames)

    with ThreadPoolExecutor(worker_count()) as pool:
        list(pool.map(extract, videos))


def measure(title: str, folder: Path) -> None:
    videos, frames, kept = sorted(folder.iterdir()), 0, []
    for video in videos:
        with av.open(video) as container:
            frames += container.streams.video[0].frames
    python = sys.executable, "-c"
    seconds = race(
        title,
        {
            "gesturedata ingest": lambda out: run_cli("-w", out, "ingest", folder),
            "gesturedata.ingest()": lambda out: kept.append(
                gesturedata.ingest(folder, workspace=out).frames_added
            ),
            "decoding alone": lambda out: run(*python, DECODING_ALONE, worker_count(), *videos),
            "OpenCV and imagehash": lambda out: run(*python, IMAGEHASH_LOOP, out, *videos),
            "mpdecimate": lambda out: mpdecimate(videos, out),
        },
        frames,
        rounds=1,
    )
    ours, peer = seconds["gesturedata ingest"], min(list(seconds.values())[3:])
    print(
        f"  kept {kept[0]} frames; {peer / ours:.2f}x the faster peer;"
        f" {ours / seconds['decoding alone']:.2f}x the time of decoding alone"
    )


def memory() -> None:
    """Peak memory for one clip, and for that clip played ten times over."""
    (clip,) = clips("480p", "lively", long=True).iterdir()
    for loops in (1, 10):
        with tempfile.TemporaryDirectory(dir=INPUTS) as out:
            run("ffmpeg", "-stream_loop", loops - 1, "-i", clip, "-c", "copy", f"{out}/a.mp4")
            peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, out], text=True)
            print(peak.strip())


if __name__ == "__main__" and "memory" in sys.argv:
    memory()
elif __name__ == "__main__":
    choices = ([word for word in words if word in sys.argv] or words for words in _CHOICES)
    for size, kind, length in product(*choices):
        measure(f"Ingest, {size}, {kind}, {length}", clips(size, kind, long=length == "long"))
