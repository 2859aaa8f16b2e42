"""The model that a run starts from: carried weights, and anchors that suit the boxes."""

from pathlib import Path

import torch

from gesturedata.errors import GestureDataError
from gesturedata.progress import say
from gesturetrain.autoanchor import better_anchors, coverage_of
from gesturetrain.blocks.heads import AnchorDetect
from gesturetrain.checkpoints import read_weights
from gesturetrain.dataset import Dataset
from gesturetrain.designs import DESIGNS
from gesturetrain.loading import shrunk_size
from gesturetrain.model import Detector
from gesturetrain.pretrained import coco_weights
from gesturetrain.runs import WEIGHTS_NAME, Start
from gesturetrain.settings import Request
from gesturetrain.transfer import transfer


def starting_model(request: Request, dataset: Dataset, imgsz: int) -> tuple[Detector, Start]:
    torch.manual_seed(request.seed)
    model = Detector(request.model, dataset.classes.names)
    start = Start()
    if path := _weights_file(request):
        start = Start(str(path), transfer(read_weights(path), model))
        if not start.carried_share:
            raise GestureDataError(f"no layer of {path} fits {request.model}")
        say(f"Starting from {path}, which gives {start.carried_share:.0%} of the parameters.")
    if isinstance(model.head, AnchorDetect):
        _fit_anchors(model.head, dataset, imgsz, request.seed)
    return model, start


def _weights_file(request: Request) -> Path | None:
    if request.weights is None:
        return coco_weights(DESIGNS[request.model].baseline)
    if request.weights == "none":
        return None
    path = Path(request.weights)
    return path / WEIGHTS_NAME if path.is_dir() else path


def _fit_anchors(head: AnchorDetect, dataset: Dataset, imgsz: int, seed: int) -> None:
    boxes = [(box, sample) for sample in dataset.train for box in sample.boxes or ()]
    corners = torch.tensor([box.xyxy for box, _ in boxes])
    pixels = torch.tensor([shrunk_size(sample, imgsz) for _, sample in boxes])
    sizes = (corners[:, 2:] - corners[:, :2]) * pixels
    anchors = head.anchor_sizes.view(-1, 2)
    if (fitted := better_anchors(sizes, anchors, seed)) is not None:
        before, after = coverage_of(sizes, anchors), coverage_of(sizes, fitted)
        say(f"Fitted new anchors: they cover {after:.0%} of the boxes, up from {before:.0%}.")
        anchors.copy_(fitted)
