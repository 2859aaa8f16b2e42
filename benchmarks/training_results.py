"""The three designs and their baselines, from scratch on the webcam photos' fixed split.

python -m benchmarks.training_results          train, or go on training; validation scores
python -m benchmarks.training_results --test   also score the test recordings: once, at the end
"""

import sys

import gesturedata
from benchmarks.timing import INPUTS
from benchmarks.training_data import fixed_split

# A second seed shows how far two runs differ by chance.
RUNS = [
    ("acbot", 0),
    ("yolov5s", 0),
    ("yolov8n", 0),
    ("cbam", 0),
    ("rf", 0),
    ("yolov5s", 1),
    ("yolov8n", 1),
    ("rf", 1),
]


def main(with_test: bool) -> None:
    print("| Model | Seed | Validation mAP50 | mAP50-95 |", "Test mAP50 | mAP50-95 |" * with_test)
    for model, seed in RUNS:
        folder = INPUTS / "results" / f"{model}-{seed}"
        options = {"imgsz": 224, "epochs": 12, "weights": "none", "seed": seed}
        best = gesturedata.train(model, data=fixed_split(), out=folder, **options).validation
        cells = [model, seed, f"{best.map50:.3f}", f"{best.map50_95:.3f}"]
        if with_test:
            scores = gesturedata.evaluate(folder, split="test").overall
            cells += [f"{scores.map50.value:.3f}", f"{scores.map50_95.value:.3f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main("--test" in sys.argv)
