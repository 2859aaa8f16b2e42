"""A `quick` run in PyTorch, as a `Detector`."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from gesturedata.media.images import Pixels
from gesturedata.records import Box
from gesturedata.runtime import hands
from gesturedata.runtime.detector import Size
from gesturedata.runtime.hand_model import find_hand_model, raw_network
from gesturedata.runtime.hands import Floats, hand_network
from gesturedata.runtime.quick import QuickDetector, cut, square_around
from gesturetrain.hardware import choose_device, hardware_name, thread_count, torch_device
from gesturetrain.quick.network import CropNetwork
from gesturetrain.quick.weights import HANDS_NAME, load_network
from gesturetrain.runs import WEIGHTS_NAME, Run

_HEAT_SIDE = 256
_HEAT_STAGE = 2


class TorchQuickDetector(QuickDetector):
    def __init__(
        self,
        folder: Path,
        run: Run,
        threshold: float,
        device: str | int | None,
        workers: int | None,
    ) -> None:
        torch.set_num_threads(threads := thread_count(workers))
        self._files = folder / WEIGHTS_NAME, folder / HANDS_NAME
        self.hand_model = raw_network(find_hand_model(folder / HANDS_NAME))
        self.network = load_network(folder, run.classes, run.settings.crop)
        self.network.to(torch_device(choose_device(device)))
        self.sure_score = run.validation and run.validation.sure_score
        classifier = TorchClassifier(self.network)
        proposer = hand_network(self.hand_model, threads)
        super().__init__(proposer, classifier, run.classes, run.settings.crop, threshold)

    def size(self) -> Size:
        parameters, gflops = quick_size_of(len(self.classes), self.crop)
        megabytes = sum(path.stat().st_size for path in self._files) / 1e6
        return Size(parameters=parameters, megabytes=megabytes, gflops=gflops, imgsz=hands.WIDTH)

    def hardware(self) -> str:
        return hardware_name(self.network.means.device)

    def heat_map(self, picture: Pixels, box: Box) -> Floats:
        """Element-wise Grad-CAM at stride 8 on the box's crop, which is all that decides."""
        size = np.array(picture.shape[1::-1])
        square = square_around(np.multiply(box.xyxy, np.tile(size, 2)))
        crops = torch.from_numpy(cut(picture, square, self.crop)[None]).to(self.network.means)
        stages: list[Tensor] = []
        stage = self.network.blocks[_HEAT_STAGE]
        with stage.register_forward_hook(lambda *io: stages.append(io[2])), torch.enable_grad():
            logits = self.network.read(crops.requires_grad_()).class_logits[0]
            score = logits[self.classes.index(box.label)] - logits.mean()
            (gradient,) = torch.autograd.grad(score, stages)
        heat = (stages[0] * gradient).relu().sum(1)[0].numpy(force=True)
        cell = (square[2] - square[0]) / len(heat)
        placed = np.column_stack([np.eye(2) * cell, square[:2] + cell / 2])
        placed *= _HEAT_SIDE / size[:, None]
        whole = cv2.warpAffine(heat, placed, (_HEAT_SIDE, _HEAT_SIDE))
        return np.asarray(whole / max(whole.max(), 1e-30), np.float32)


class TorchClassifier:
    def __init__(self, network: CropNetwork) -> None:
        self.network = network

    @torch.no_grad()
    def __call__(self, crops: Pixels) -> Floats:
        rows: Tensor = self.network(torch.from_numpy(crops).to(self.network.means.device))
        return rows.numpy(force=True)


def quick_size_of(classes: int, crop: int) -> tuple[int, float]:
    """Parameters of both networks, and GFLOPs for a picture with one hand."""
    network = CropNetwork(classes, 0, crop).eval()
    with FlopCounterMode(display=False) as counter:
        TorchClassifier(network)(np.zeros((1, crop, crop, 3), np.uint8))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return hands.PARAMETERS + parameters, hands.GFLOPS + counter.get_total_flops() / 1e9
