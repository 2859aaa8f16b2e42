"""`quick` from unlabelled photos, and beside stock YOLOv8n.

python -m benchmarks.quick                   all of it, withholding rock
python -m benchmarks.quick hagrid call,ok    one run that withholds these gestures
python -m benchmarks.quick webcam            the fixed split's test recordings
python -m benchmarks.quick stock             the time of stock ultralytics there

The photos are HaGRID's and SubhiH/HandsDataset's, in `../shared/data`.
"""

import json
import shutil
import sys
import time
from pathlib import Path

import numpy as np

import gesturedata
from benchmarks.timing import INPUTS, run, run_cli
from benchmarks.training_data import fixed_split
from gesturetrain.evaluation.matching import outcomes_of
from gesturetrain.runs import find_dataset

DATA = Path("../shared/data")
THRESHOLDS = (0.001, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


def timed(*arguments):
    start = time.perf_counter()
    run_cli(*arguments)
    return time.perf_counter() - start


def hagrid(gestures="rock"):
    withheld = gestures.split(",")
    workspace = INPUTS / f"quick-{gestures}"
    shutil.rmtree(workspace, ignore_errors=True)
    train = ["train", "--model", "quick", *(f"--withhold={name}" for name in withheld)]
    for step in ["ingest", DATA / "hagrid-unboxed"], ["label"], train:
        print(f"{step[0]}: {timed('-w', workspace, *step):.0f} s", flush=True)
    curve(workspace / "runs/quick-1", withheld)


def curve(folder, withheld):
    """Recall on people's boxes, and rejection on those and on the model-labelled photos."""
    detector = gesturedata.load_detector(folder)
    boxed = outcomes_of(detector, list(gesturedata.read_annotations(DATA / "hagrid")), 0.001, [])
    right = np.array(
        [
            max((b.score for b in o.found if b.label == t.label and b.overlap(t) >= 0.5), default=0)
            for o in boxed
            for t in o.truth
            if t.label != "no_gesture"
        ]
    )
    exported = gesturedata.read_annotations(find_dataset(folder))
    unseen = [s for s in exported if any(box.label in withheld for box in s.boxes)]
    columns = {}
    for source, outcomes in ("boxed", boxed), ("unboxed", outcomes_of(detector, unseen, 1, [])):
        for name in withheld:
            guesses = [g for o in outcomes for box, g in o.withheld if box.label == name]
            scores = [g.score if g and g.label != "no_gesture" else 0 for g in guesses]
            columns[f"{name}, {len(scores)} {source}"] = np.array(scores)
    print(f"| Threshold | Recall, {len(right)} hands |", " | ".join(columns), "|")
    for cut in sorted({*THRESHOLDS, detector.threshold}):
        shares = [(right >= cut).mean(), *((scores < cut).mean() for scores in columns.values())]
        default = ", the default" * (cut == detector.threshold)
        print(f"| {cut}{default} |", " | ".join(f"{share:.0%}" for share in shares), "|")


def webcam():
    out = INPUTS / "quick-webcam"
    shutil.rmtree(out, ignore_errors=True)
    seconds = timed("train", "--model", "quick", "--data", fixed_split(), "--out", out)
    for split in "val", "test":
        scores = gesturedata.evaluate(out, split=split).overall
        print(f"{split}: mAP50 {scores.map50.value:.3f}, mAP50-95 {scores.map50_95.value:.3f}")
    print(f"quick: {seconds:.0f} s")


def stock():
    """One epoch's time, as thirty would take most of an hour."""
    folder = INPUTS / "quick-stock"
    shutil.rmtree(folder, ignore_errors=True)
    options = {"model": "yolov8n.yaml", "data": str(fixed_split()), "imgsz": 320, "epochs": 1}
    run(sys.executable, "-m", "benchmarks.training_stock", folder, json.dumps(options))
    seconds = float((folder / "run/results.csv").read_text().splitlines()[1].split(",")[1])
    print(f"stock YOLOv8n at 320 px: {seconds:.0f} s an epoch, {seconds / 2:.0f} min for 30")


if __name__ == "__main__":
    parts = {"hagrid": hagrid, "webcam": webcam, "stock": stock}
    for name in sys.argv[1:2] or parts:
        parts[name](*sys.argv[2:])
