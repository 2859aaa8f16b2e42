"""Train with stock ultralytics, offline: the peer for our speed, and a source of checkpoints.

python -m benchmarks.training_stock FOLDER '{"model": "yolov8n.yaml", "data": "data.yaml"}'
"""

import json
import os
import shutil
import sys
from pathlib import Path

import matplotlib


def main(folder: Path, arguments: dict[str, object]) -> None:
    os.environ.update(
        YOLO_OFFLINE="true",
        YOLO_AUTOINSTALL="false",
        YOLO_CONFIG_DIR=str(folder),
        NO_ALBUMENTATIONS_UPDATE="1",
    )
    (folder / "Ultralytics").mkdir(parents=True)
    font = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    shutil.copy(font, folder / "Ultralytics/Arial.ttf")  # or it would download one
    from ultralytics import YOLO

    model = YOLO(arguments.pop("model"))
    if threads := arguments.pop("threads", None):
        import torch

        model.add_callback("on_train_start", lambda _: torch.set_num_threads(threads))
    model.train(project=folder, name="run", device="cpu", plots=False, **arguments)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), json.loads(sys.argv[2]))
