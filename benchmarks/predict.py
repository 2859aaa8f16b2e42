"""`predict` and `evaluate` beside ultralytics' own, on the same weights.

python -m benchmarks.predict [RUN [ROUNDS]]; RUN was trained on the webcam photos' fixed split.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

import matplotlib

import gesturedata
from benchmarks.timing import INPUTS, cached_input, race, run, run_cli
from gesturedata.media.images import read_rgb
from gesturedata.parallel import worker_count
from gesturedata.synthetic import Scene, clip, write_video
from gesturetrain.runs import WEIGHTS_NAME, find_dataset, read_run

FRAMES = 150
# Ultralytics offline, with settings of its own, and on every core: it would leave one idle.
PEER = f"""
import os, gesturetrain
os.environ["YOLO_CONFIG_DIR"] = {str(INPUTS / "predict-peer")!r}
from ultralytics import YOLO
from ultralytics.utils import torch_utils
torch_utils.NUM_THREADS = {worker_count()}
"""


def peer_settings(folder: Path) -> None:
    """With a font, or it would download one."""
    (folder / "Ultralytics").mkdir()
    font = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    shutil.copy(font, folder / "Ultralytics/Arial.ttf")


def film(folder: Path) -> None:
    frames = clip([("palm", 0.5)], Scene(size=(1280, 720)))
    write_video(folder / "palm.mp4", [frame.pixels for frame in frames] * (FRAMES // 15), 30)


def peer_dataset(dataset: Path, classes: tuple[str, ...], folder: Path) -> None:
    """A copy, as ultralytics writes into the dataset that it reads."""
    for part in "images/val", "labels/val":
        shutil.copytree(dataset / part, folder / part)
    (folder / "data.yaml").write_text(f"train: images/val\nval: images/val\nnames: {[*classes]}\n")


def main(folder: Path, rounds: int) -> None:
    record, dataset = read_run(folder), find_dataset(folder)
    photos = sorted((dataset / "images" / "val").iterdir())
    video = cached_input("predict-720p", film) / "palm.mp4"
    copy = partial(peer_dataset, dataset, record.classes)
    data = cached_input(f"predict-{record.dataset.version}", copy) / "data.yaml"
    weights, size = str(folder / WEIGHTS_NAME), {"imgsz": record.settings.imgsz, "device": "cpu"}
    options = {**size, "conf": record.validation.threshold}

    cached_input("predict-peer", peer_settings)
    peer: dict = {}
    exec(PEER, peer)
    theirs, ours = peer["YOLO"](weights), gesturedata.load_detector(folder, device="cpu")
    pictures = [read_rgb(str(path)) for path in photos[:50]]
    bgr = [picture[..., ::-1].copy() for picture in pictures]
    theirs.predict(bgr[0], **options)
    gesturedata.detect(ours, pictures[:1])

    def their_predict(source: Path, batch: int, _: Path) -> None:
        for _ in theirs.predict(source, stream=True, batch=batch, **options):
            pass

    def their_command(call: str, **arguments: object) -> None:
        run(sys.executable, "-c", f"{PEER}YOLO({weights!r}).{call}(**{arguments})")

    print(f"{record.model} at {record.settings.imgsz} px, {worker_count()} cores")
    one_by_one = {
        "gesturedata.detect": lambda _: [gesturedata.detect(ours, [p]) for p in pictures],
        "ultralytics": lambda _: [theirs.predict(p, batch=1, **options) for p in bgr],
    }
    race("Decoded pictures, one at a time", one_by_one, len(pictures), rounds)
    for title, source, items in ("Photos", photos[0].parent, len(photos)), ("720p", video, FRAMES):
        contenders = {
            "gesturedata.predict": lambda _, source=source: gesturedata.predict(ours, source),
            "ultralytics": partial(their_predict, source, 1),
            "ultralytics, batch 16": partial(their_predict, source, 16),
        }
        race(f"{title}, model loaded", contenders, items, rounds)
    predicting = {
        "gesturedata predict": lambda _: run_cli("predict", folder, photos[0], "--device", "cpu"),
        "ultralytics": lambda _: their_command("predict", source=str(photos[0]), **options),
    }
    race("One photo, whole command", predicting, 1, rounds)
    scoring = {
        "gesturedata evaluate": lambda out: run_cli(
            "evaluate", folder, "--split", "val", "--device", "cpu", "--out", out
        ),
        "ultralytics val": lambda out: their_command(
            "val", data=str(data), project=str(out), **size
        ),
    }
    race("Scores and report, whole command", scoring, len(photos), rounds)


if __name__ == "__main__":
    from benchmarks.deploy import trained  # which imports this module

    folder = Path(sys.argv[1]).absolute() if sys.argv[1:] else trained("rf")
    main(folder, int(sys.argv[2]) if len(sys.argv) > 2 else 3)
