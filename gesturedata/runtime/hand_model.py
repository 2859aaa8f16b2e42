"""Getting the hand detector of HaGRID's makers, and cutting its own post-processing off."""

import hashlib
import os
from pathlib import Path

from gesturedata.downloads import cache_folder, download
from gesturedata.errors import GestureDataError
from gesturedata.files import StrPath
from gesturedata.progress import say

COMMIT = "f073b2541ad53863ea2935498342cec0d3e1ce73"
URL = f"https://raw.githubusercontent.com/ai-forever/dynamic_gestures/{COMMIT}/models/hand_detector.onnx"
SHA256 = "a8ef73d466b61a8e8677be9c47008b217a11d1b265d95e36bf2521ff93329af6"
_BYTES = 1_219_959
_CORNERS, _SCORES = "/predictor/net/Concat_11_output_0", "/predictor/net/Softmax_output_0"


def find_hand_model(named: StrPath | None = None) -> Path:
    """The file that is named, or in `GESTUREDATA_HAND_MODEL`, or else the cached download."""
    if named := named or os.environ.get("GESTUREDATA_HAND_MODEL"):
        return _checked(Path(named).expanduser())
    path = cache_folder() / "weights" / f"hand_detector-{SHA256[:8]}.onnx"
    if path.exists() and _is_pinned(path):
        return path
    say(f"Downloading the hand detector (1.2 MB) from {URL} ...")
    try:
        return download(URL, path, _checked)
    except GestureDataError as error:
        raise GestureDataError(
            f"the hand detector could not be downloaded ({error}). Fetch it on another machine,"
            " and name the file with --hand-model or GESTUREDATA_HAND_MODEL"
        ) from error


def raw_network(path: Path) -> bytes:
    """The graph up to every anchor's corners and scores, as ONNX. It takes batches.

    The file itself ends by dropping all that scores below 0.7, which is one real hand in seven.
    """
    import onnx
    from onnx.helper import make_tensor_value_info

    model = onnx.load(path)
    model.graph.value_info.extend(
        make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch_size", "anchors", width])
        for name, width in ((_CORNERS, 4), (_SCORES, 2))
    )
    cut = onnx.utils.Extractor(model).extract_model(["input"], [_CORNERS, _SCORES])
    return bytes(cut.SerializeToString())


def _is_pinned(path: Path) -> bool:
    return path.stat().st_size == _BYTES and hashlib.sha256(path.read_bytes()).hexdigest() == SHA256


def _checked(path: Path) -> Path:
    if not path.is_file():
        raise GestureDataError(f"the hand detector {path} is not a file")
    if not _is_pinned(path):
        raise GestureDataError(f"{path} is not the hand detector, or is damaged. It is at {URL}")
    return path
