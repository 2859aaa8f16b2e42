"""The one builder: a design's layers as an ultralytics detection model."""

# mypy: allow-untyped-calls

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only
from ultralytics.nn.modules import C3, C2f, C3Ghost, Concat, Conv, GhostConv
from ultralytics.nn.tasks import DetectionModel

from gesturetrain.blocks.asff import Asff
from gesturetrain.blocks.bifpn import Fusion
from gesturetrain.blocks.bot import C3Bot
from gesturetrain.blocks.carafe import Carafe
from gesturetrain.blocks.cbam import Cbam
from gesturetrain.blocks.crvb import Crvb, SnakeRepVit
from gesturetrain.blocks.dense_ghost import DenseGhost
from gesturetrain.blocks.heads import AnchorDetect, AnchorFreeDetect
from gesturetrain.blocks.snake import Snake
from gesturetrain.blocks.sppf import SnakeSppf, Sppf
from gesturetrain.designs import design_named
from gesturetrain.designs.layers import Layer

NORM_MOMENTUM = 0.03

# Each takes the input channels, the output channels and the layer's own arguments.
_BLOCKS: dict[str, Callable[..., nn.Module]] = {
    "conv": Conv,
    "ghost": GhostConv,
    "c3": C3,
    "c3ghost": C3Ghost,
    "c3bot": C3Bot,
    "c2f": C2f,
    "dense_ghost": lambda inputs, outputs, depth, _shortcut: DenseGhost(inputs, outputs, depth),
    "crvb": lambda inputs, outputs, depth, _shortcut: Crvb(inputs, outputs, depth),
    "sppf": Sppf,
    "snake_sppf": SnakeSppf,
    "upsample": lambda *_: nn.Upsample(scale_factor=2),
    "carafe": lambda inputs, _: Carafe(inputs),
    "cbam": lambda inputs, _: Cbam(inputs),
    "concat": lambda *_: Concat(),
    "fusion": lambda inputs, _: Fusion(len(inputs)),
    "asff": lambda inputs, _, level: Asff(inputs, level),
    "anchor_head": lambda inputs, classes: AnchorDetect(inputs, classes),
    "anchor_free_head": lambda inputs, classes: AnchorFreeDetect(inputs, classes),
}


class Detector(DetectionModel):
    """A design, for these classes.

    In evaluation mode it takes RGB images from 0 to 1, with sides that are multiples of 32. The
    first item of its output is batch x (4 + classes) x predictions: centre-size boxes in pixels
    and class scores, before non-maximum suppression.
    """

    autocast_to: torch.dtype | None = None
    """The precision of training steps, if not float32. Losses always use float32."""

    def __init__(self, design: str, classes: Sequence[str]) -> None:
        nn.Module.__init__(self)
        plan = design_named(design)
        head = "anchor_free_head" if plan.loss == "task-aligned" else "anchor_head"
        layers = [*plan.layers, Layer(head, len(classes), source=plan.head_reads)]
        self.model = _build(layers)
        self.save = sorted({source for layer in layers for source in _sources(layer)} - {-1})
        self.stride = self.head.stride
        self.nc = len(classes)
        self.names = dict(enumerate(classes))
        self.design = design
        self.task = "detect"
        # With no layer list here, the stock trainer fails instead of building another model.
        self.yaml = {"design": design, "nc": self.nc, "channels": 3}
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eps, module.momentum = 1e-3, NORM_MOMENTUM

    @property
    def head(self) -> AnchorDetect | AnchorFreeDetect:
        head = self.model[-1]
        assert isinstance(head, AnchorDetect | AnchorFreeDetect)
        return head

    def keep_statistics_fresh(self, steps_done: int) -> None:
        """Average normalisation statistics over the last tenth of the steps, while that is short.

        At the usual momentum they trail the weights by 30 steps, and a short run detects nothing.
        """
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = max(1 / (1 + steps_done / 10), NORM_MOMENTUM)

    def loss(self, batch: dict[str, Tensor], preds: Any = None) -> Any:
        """Apply `criterion`, which `gesturetrain.losses.criterion_for` makes."""
        if preds is None:
            images = batch["img"]
            with torch.autocast(images.device.type, self.autocast_to, bool(self.autocast_to)):
                preds = self.predict(images)
            for key in preds.keys() - {"feats"}:
                preds[key] = tree_map_only(Tensor, Tensor.float, preds[key])
        return self.criterion(preds, batch)

    def fuse(self, verbose: bool = False, imgsz: Any = 640) -> "Detector":
        """Fold normalisations and parallel branches away, for inference only."""
        for module in list(self.modules()):
            if isinstance(module, SnakeRepVit | Snake):
                module.fold()
        super().fuse(verbose=False)
        return self


def _sources(layer: Layer) -> tuple[int, ...]:
    return (layer.source,) if isinstance(layer.source, int) else layer.source


def _build(layers: Sequence[Layer]) -> nn.Sequential:
    modules = nn.Sequential()
    widths: list[int] = []
    for index, layer in enumerate(layers):
        inputs = [widths[source] if widths else 3 for source in _sources(layer)]
        width = layer.width or (sum(inputs) if layer.block == "concat" else inputs[0])
        single = isinstance(layer.source, int)
        module = _BLOCKS[layer.block](inputs[0] if single else inputs, width, *layer.arguments)
        # What ultralytics' forward pass and summaries read from each layer.
        vars(module).update(
            i=index,
            f=layer.source if single else list(_sources(layer)),
            type=layer.block,
            np=sum(parameter.numel() for parameter in module.parameters()),
        )
        modules.append(module)
        widths.append(width)
    return modules
