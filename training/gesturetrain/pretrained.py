"""The baselines' COCO weights, downloaded once."""

import os
from pathlib import Path

from gesturedata.downloads import cache_folder, download
from gesturedata.errors import GestureDataError
from gesturedata.progress import say
from gesturetrain.checkpoints import read_weights

RELEASE_URL = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
# yolov5su is YOLOv5s under another head: its backbone and neck are what we take.
FILES = {"yolov5s": "yolov5su.pt", "yolov8n": "yolov8n.pt"}


def coco_weights(baseline: str) -> Path | None:
    """The cached file, downloaded in one try if need be; None where that fails."""
    path = cache_folder() / "weights" / FILES[baseline]
    if path.exists():
        return path
    url = f"{os.environ.get('GESTUREDATA_WEIGHTS_URL', RELEASE_URL).rstrip('/')}/{path.name}"
    say(f"Downloading COCO weights from {url} (`--weights none` skips this) ...")
    try:
        return download(url, path, read_weights)
    except GestureDataError as error:
        say(f"The download failed ({error}), so training starts from scratch.")
    say(f"To use those weights offline, put the file at {path}")
    return None
