"""What each family of models needs in order to be deployed."""

from collections.abc import Callable

import numpy as np
import torch
from msgspec import Struct

from gesturedata.media.images import Pixels
from gesturedata.runtime.detector import Detector
from gesturedata.runtime.model_folder import Cropping, Letterboxing
from gesturedata.runtime.quick import QuickDetector, cut, propose, square_around
from gesturedata.runtime.yolo import Floats, Letterbox
from gesturetrain.deploying.exporting import export_yolo, to_onnx
from gesturetrain.evaluation.torch_detector import TorchDetector


class Conversion(Struct, frozen=True, kw_only=True):
    preprocessing: Letterboxing | Cropping
    borrowed: tuple[bytes, ...] = ()
    """Networks that training left as they were."""
    network: bytes
    """The trained network, as ONNX in float32."""
    original: Callable[[Pixels], Floats]
    """The same in PyTorch."""
    input_for: Callable[[Pixels], Pixels]
    """What that network is shown of a picture."""


def convert(trained: Detector) -> Conversion:
    return _of_yolo(trained) if isinstance(trained, TorchDetector) else _of_quick(trained)


def _of_yolo(trained: TorchDetector) -> Conversion:
    return Conversion(
        preprocessing=Letterboxing(imgsz=trained.imgsz),
        network=export_yolo(trained.model),
        original=trained.network,
        input_for=lambda picture: Letterbox.of(picture, trained.imgsz).pixels[None],
    )


def _of_quick(trained: Detector) -> Conversion:
    from gesturetrain.quick.detector import TorchQuickDetector

    assert isinstance(trained, TorchQuickDetector)
    example = torch.zeros(2, trained.crop, trained.crop, 3, dtype=torch.uint8)
    axes = {"crops": {0: "count"}, "judgements": {0: "count"}}
    return Conversion(
        preprocessing=Cropping(crop=trained.crop),
        borrowed=(trained.hand_model,),
        network=to_onnx(trained.network, example, axes),
        original=trained.classifier,
        input_for=lambda picture: _crops(trained, picture),
    )


def _crops(detector: QuickDetector, picture: Pixels) -> Pixels:
    """Of the proposed hands or, with none, of the whole picture."""
    whole = np.array([0, 0, *picture.shape[1::-1]], np.float32)
    places = list(propose(detector.hands, picture)) or [whole]
    return np.stack([cut(picture, square_around(place), detector.crop) for place in places])
