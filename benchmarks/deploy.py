"""Deployed models beside ultralytics' `predict` on the same weights, from a frame to its boxes.

python -m benchmarks.deploy [MODEL...]

Runs and deployed folders are made once, on the webcam photos' fixed split, and kept.
"""

import statistics
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

import gesturedata
from benchmarks.predict import PEER, peer_settings
from benchmarks.timing import INPUTS, cached_input
from benchmarks.training_data import fixed_split
from gesturedata.media.images import Pixels, read_rgb
from gesturedata.runtime.deployed import DeployedModel
from gesturedata.runtime.model_folder import Letterboxing, read_networks
from gesturetrain.deploying.report import DeployReport
from gesturetrain.runs import WEIGHTS_NAME, is_run, read_run

EPOCHS = {"acbot": 5, "cbam": 6, "rf": 5, "quick": None}
TRAINED_SIZE = 224
FRAMES_AT = {224: 24, 320: 16, 640: 6}
"""Other sizes run the same weights, and are for speed alone."""
WAYS = {
    "default": {},
    "int8": {"int8": True},
    "openvino": {"openvino": True},
    "openvino-int8": {"openvino": True, "int8": True},
}
ROUNDS = 3

Contender = Callable[[Pixels], object]


def trained(model: str) -> Path:
    folder = INPUTS / "deploy-runs" / model
    if not (is_run(folder) and read_run(folder).finished):
        options = {} if model == "quick" else {"imgsz": TRAINED_SIZE, "weights": "none"}
        gesturedata.train(model, data=fixed_split(), out=folder, epochs=EPOCHS[model], **options)
    return folder


def deployed(model: str, way: str) -> tuple[DeployedModel, str]:
    """The model, and its change in mAP50."""

    def make(folder: Path) -> None:
        report = gesturedata.deploy(trained(model), folder / "model", max_loss=100, **WAYS[way])
        (folder / "report.json").write_bytes(msgspec.json.encode(report, enc_hook=str))

    folder = cached_input(f"deploy-{model}-{way}", make)
    content = (folder / "report.json").read_bytes()
    report = msgspec.json.decode(content, type=DeployReport, dec_hook=lambda kind, text: kind(text))
    before, after = report.trained.accuracy.map50, report.deployed.accuracy.map50
    return gesturedata.load_model(folder / "model"), f"mAP50 {before:.3f} to {after:.3f}"


def resized(model: DeployedModel, folder: Path, imgsz: int) -> DeployedModel:
    record = replace(model.record, preprocessing=Letterboxing(imgsz=imgsz))
    return DeployedModel(record, read_networks(folder, record), model.engine)


def frames(count: int) -> list[Pixels]:
    """640x480 webcam photos, in OpenCV's order."""
    paths = sorted((fixed_split().parent / "images" / "val").iterdir())
    return [read_rgb(str(p))[..., ::-1].copy() for p in paths[:: len(paths) // count][:count]]


def race(title: str, contenders: Mapping[str, Contender], pictures: list[Pixels]) -> None:
    """Print each one's median time, and how many times as fast as the first it is."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            contender(pictures[0])
            for picture in pictures:
                start = time.perf_counter()
                contender(picture)
                times[name].append(1000 * (time.perf_counter() - start))
    medians = {name: statistics.median(values) for name, values in times.items()}
    print(f"\n{title}")
    for name, median in medians.items():
        ratio, mean = next(iter(medians.values())) / median, statistics.mean(times[name])
        print(f"  {name:<52}{median:7.2f} ms {ratio:5.2f}x   mean {mean:.2f} ms", flush=True)


def ours(model: gesturedata.Detector) -> Contender:
    return partial(gesturedata.detect, model, bgr=True)


def race_design(model: str) -> None:
    cached_input("predict-peer", peer_settings)
    exec(PEER, peer := {})
    theirs, ways = (
        peer["YOLO"](trained(model) / WEIGHTS_NAME),
        {w: deployed(model, w) for w in WAYS},
    )
    for imgsz, count in FRAMES_AT.items():
        options = {"imgsz": imgsz, "device": "cpu", "conf": ways["default"][0].threshold}
        contenders = {"ultralytics": partial(theirs.predict, **options)}
        for way, (loaded, change) in ways.items():
            name = f"{way}, {loaded.engine.precision}" + f", {change}" * (imgsz == TRAINED_SIZE)
            contenders[name] = ours(resized(loaded, INPUTS / f"deploy-{model}-{way}/model", imgsz))
        race(f"{model} at {imgsz} px", contenders, frames(count))


def race_quick() -> None:
    """YOLOv8n runs in our own runtime, padded to 640x480 and to the square of a stock export."""
    import cv2

    from gesturedata.runtime.engines import Engine, PictureNetwork
    from gesturedata.runtime.yolo import YoloDetector
    from gesturetrain.deploying.exporting import export_yolo
    from gesturetrain.model import Detector

    ways = {way: deployed("quick", way) for way in WAYS}
    quick = ways["default"][0]
    # Untrained, it finds nothing and so has no boxes to decode, which is in its favour.
    exported = export_yolo(Detector("yolov8n", quick.classes).eval())
    cores = quick.engine.workers
    network = PictureNetwork(exported, Engine("onnxruntime", "float32", cores, threads=cores))
    yolo = ours(YoloDetector(network, quick.classes, 640, 0.25))
    contenders = {
        "yolov8n, 640x480": yolo,
        "yolov8n, 640x640": lambda p: yolo(cv2.copyMakeBorder(p, 80, 80, 0, 0, 0)),
        **{f"quick, {w}, {m.engine.precision}, {c}": ours(m) for w, (m, c) in ways.items()},
    }
    race("quick, and yolov8n in ONNX Runtime", contenders, frames(48))


if __name__ == "__main__":
    for chosen in sys.argv[1:] or EPOCHS:
        race_quick() if chosen == "quick" else race_design(chosen)
