"""A run's YOLO network in PyTorch, as a `Detector`."""

from contextlib import ExitStack
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from gesturedata.media.images import Pixels
from gesturedata.records import Box
from gesturedata.runtime.detector import Size
from gesturedata.runtime.yolo import Floats, Letterbox, YoloDetector
from gesturetrain.checkpoints import load_model
from gesturetrain.hardware import choose_device, hardware_name, keep_freed_memory, thread_count
from gesturetrain.runs import WEIGHTS_NAME, Run
from gesturetrain.sizes import size_of

_BACKBONE_STAGES = (2, 4, 6)
"""The layers that end strides 4, 8 and 16, in every design."""


class TorchDetector(YoloDetector):
    def __init__(
        self,
        folder: Path,
        run: Run,
        threshold: float,
        device: str | int | None,
        workers: int | None,
    ) -> None:
        super().__init__(self._forward, run.classes, run.settings.imgsz, threshold)
        self._design, self._weights = run.model, folder / WEIGHTS_NAME
        self.sure_score = run.validation and run.validation.sure_score
        torch.set_num_threads(thread_count(workers))
        keep_freed_memory()
        self.model = load_model(folder, choose_device(device)).requires_grad_(False)
        self.model.to(memory_format=torch.channels_last)
        self._device = next(self.model.parameters()).device

    def size(self) -> Size:
        parameters, gflops = size_of(self._design, len(self.classes), self.imgsz)
        megabytes = self._weights.stat().st_size / 1e6
        return Size(parameters=parameters, megabytes=megabytes, gflops=gflops, imgsz=self.imgsz)

    def hardware(self) -> str:
        return hardware_name(self._device)

    def heat_map(self, picture: Pixels, box: Box) -> Floats:
        """Element-wise Grad-CAM on the backbone, for the class's scores within the box.

        Plain Grad-CAM averages the gradient over the picture, which lights up things that had no
        part in this detection.
        """
        boxed = Letterbox.of(picture, self.imgsz)
        stages: list[Tensor] = []
        with ExitStack() as hooks, torch.enable_grad():
            for index in _BACKBONE_STAGES:
                layer = self.model.model[index]
                hooks.enter_context(layer.register_forward_hook(lambda *io: stages.append(io[2])))
            output = self.model(self._input(boxed.pixels[None]).requires_grad_())[0][0]
            centres = boxed.corners_of(output.numpy(force=True)).reshape(-1, 2, 2).mean(1)
            inside = ((box.xyxy[:2] <= centres) & (centres <= box.xyxy[2:])).all(1)
            score = output[4 + self.classes.index(box.label), inside.nonzero()[0]].sum()
            gradients = torch.autograd.grad(score, stages)
        heat = torch.zeros(boxed.pixels.shape[:2])
        for stage, gradient in zip(stages, gradients, strict=True):
            support = (stage.detach() * gradient).relu().sum(1, keepdim=True).cpu()
            heat += _to_one(functional.interpolate(support, heat.shape, mode="bilinear")[0, 0])
        heat = heat[boxed.top : boxed.top + boxed.height, boxed.left : boxed.left + boxed.width]
        return _to_one(heat).numpy()

    def _input(self, batch: Pixels) -> Tensor:
        return torch.from_numpy(batch).to(self._device).permute(0, 3, 1, 2) / 255

    @torch.no_grad()
    def _forward(self, batch: Pixels) -> Floats:
        output: Tensor = self.model(self._input(batch))[0]
        return output.numpy(force=True)


def _to_one(heat: Tensor) -> Tensor:
    return heat / heat.max().clamp(min=1e-30)
