"""A run's YOLO network in PyTorch, as a `Detector`."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from gesturedata.media.images import Pixels
from gesturedata.records import Box
from gesturedata.runtime.yolo import Floats, Letterbox, YoloDetector
from gesturetrain.checkpoints import load_model
from gesturetrain.evaluation.loading import Size
from gesturetrain.hardware import choose_device, keep_freed_memory, thread_count
from gesturetrain.runs import WEIGHTS_NAME, Run
from gesturetrain.sizes import size_of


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
        torch.set_num_threads(thread_count(workers))
        keep_freed_memory()
        self._model = load_model(folder, choose_device(device)).requires_grad_(False)
        self._model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = next(self._model.parameters()).device

    def size(self) -> Size:
        parameters, gflops = size_of(self._design, len(self.classes), self.imgsz)
        megabytes = self._weights.stat().st_size / 1e6
        return Size(parameters=parameters, megabytes=megabytes, gflops=gflops, imgsz=self.imgsz)

    def hardware(self) -> str:
        if self._device.type == "cuda":
            return torch.cuda.get_device_name(self._device)
        threads = torch.get_num_threads()
        cpu = f"the CPU ({threads} {'core' if threads == 1 else 'cores'})"
        return cpu if self._device.type == "cpu" else "the Apple GPU"

    def heat_map(self, picture: Pixels, box: Box) -> Floats:
        """Grad-CAM on the three maps that the head reads, for the class's score at the box."""
        boxed = Letterbox.of(picture, self.imgsz)
        with torch.enable_grad():  # type: ignore[no-untyped-call]
            output, raw = self._model(self._input(boxed.pixels[None]).requires_grad_())
            corners = torch.from_numpy(boxed.corners_of(output[0].numpy(force=True)))
            centres, (start, end) = corners.view(-1, 2, 2).mean(1), torch.tensor(box.xyxy).chunk(2)
            inside = ((start <= centres) & (centres <= end)).all(1).to(self._device)
            score = output[0, 4 + self.classes.index(box.label), inside].sum()
            gradients = torch.autograd.grad(score, raw["feats"])
        levels = [
            (level.detach() * gradient.mean((2, 3), keepdim=True)).sum(1, keepdim=True).relu()
            for level, gradient in zip(raw["feats"], gradients, strict=True)
        ]
        size = boxed.pixels.shape[:2]
        spread = [functional.interpolate(level, size, mode="bilinear") for level in levels]
        heat = torch.cat(spread).sum((0, 1))
        heat = heat[boxed.top : boxed.top + boxed.height, boxed.left : boxed.left + boxed.width]
        return (heat / heat.max().clamp(min=1e-30)).numpy(force=True)

    def _input(self, batch: Pixels) -> Tensor:
        return torch.from_numpy(batch).to(self._device).permute(0, 3, 1, 2) / 255

    @torch.no_grad()
    def _forward(self, batch: Pixels) -> Floats:
        output: Tensor = self._model(self._input(batch))[0]
        return output.numpy(force=True)
