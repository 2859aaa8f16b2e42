"""The baselines' COCO weights: the only download that training makes."""

import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from gesturedata.errors import GestureDataError
from gesturedata.files import write_whole
from gesturedata.progress import say
from gesturetrain.checkpoints import read_weights
from gesturetrain.isolation import cache_folder

RELEASE_URL = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
# yolov5su is YOLOv5s under another head: its backbone and neck are what we take.
FILES = {"yolov5s": "yolov5su.pt", "yolov8n": "yolov8n.pt"}
PATIENCE_SECONDS = 5


def coco_weights(baseline: str) -> Path | None:
    """The cached file, downloaded in one try if need be; None where that fails."""
    path = cache_folder() / "weights" / FILES[baseline]
    if path.exists():
        return path
    url = f"{os.environ.get('GESTUREDATA_WEIGHTS_URL', RELEASE_URL).rstrip('/')}/{path.name}"
    say(f"Downloading COCO weights from {url} (`--weights none` skips this) ...")
    # Under its own name only once it loads: a proxy's error page must not be cached.
    arriving = path.with_suffix(f".{os.getpid()}.arriving")
    try:
        with urlopen(url, timeout=PATIENCE_SECONDS) as response:
            write_whole(arriving, response.read())
        read_weights(arriving)
        return arriving.replace(path)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
    except GestureDataError:
        cause = "what arrived is not a file of weights"
        arriving.unlink()
    say(f"The download failed ({cause}), so training starts from scratch.")
    say(f"To use those weights offline, put the file at {path}")
    return None
