"""YOLOv5's loss, with IYOLOv5's scale-aware form of it, and the choice of a design's loss."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.metrics import bbox_iou

from gesturetrain.autoanchor import WORST_FIT, fit_of
from gesturetrain.blocks.heads import STRIDES, AnchorDetect
from gesturetrain.designs import design_named
from gesturetrain.model import Detector
from gesturetrain.settings import Settings


def criterion_for(model: Detector, settings: Settings) -> "AnchorLoss | v8DetectionLoss":
    """Make it once the model is on its device."""
    if isinstance(model.head, AnchorDetect):
        return AnchorLoss(model.head, settings, design_named(model.design).loss != "ciou")
    vars(model)["args"] = SimpleNamespace(box=7.5, cls=0.5, dfl=1.5)
    return v8DetectionLoss(model)


def assign(boxes: Tensor, anchors: Tensor, grid: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One level's positives, as indices of boxes, indices of anchors, and cells (x, y).

    All sizes are in cells. A box matches each anchor within a factor of 4 of it, in the cell of
    its centre and in the nearer neighbour on each axis.
    """
    box, anchor = (fit_of(boxes[:, 2:], anchors) > WORST_FIT).nonzero(as_tuple=True)
    centre = boxes[box, :2]
    home = centre.floor().minimum(grid - 1)
    towards = (centre - home - 0.5).sign()
    cells = home + towards * towards.new_tensor([[[0, 0]], [[1, 0]], [[0, 1]]])  # 3, matches, 2
    exists = ((cells >= 0) & (cells < grid)).all(2)
    exists[1:] &= towards.T != 0
    choice, match = exists.nonzero(as_tuple=True)
    return box[match], anchor[match], cells[choice, match].long()


class AnchorLoss:
    """Box overlap, objectness and class terms, summed over the levels."""

    def __init__(self, head: AnchorDetect, settings: Settings, scale_aware: bool) -> None:
        self.head = head
        self.settings = settings
        self.scale_aware = scale_aware

    def __call__(self, preds: Any, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        maps = (preds[1] if isinstance(preds, tuple | list) else preds)["maps"]
        settings = self.settings
        terms = torch.stack([self._level(level, raw, batch) for level, raw in enumerate(maps)])
        positive = settings.positive_weights if self.scale_aware else (1.0, 1.0, 1.0)
        weights = terms.new_tensor([positive, settings.objectness_weights, positive]).T
        gains = [
            settings.box_gain,
            settings.objectness_gain * (settings.imgsz / 640) ** 2,
            settings.class_gain * self.head.nc / 80,
        ]
        losses = (terms * weights).sum(0) * terms.new_tensor(gains)
        items = dict(zip(("box_loss", "obj_loss", "cls_loss"), losses.detach(), strict=True))
        return losses * len(maps[0]), items

    def _level(self, level: int, raw: Tensor, batch: dict[str, Tensor]) -> Tensor:
        _, rows, columns, anchor_count, outputs = raw.shape
        grid = raw.new_tensor([columns, rows])
        anchors = self.head.anchor_sizes[level] / STRIDES[level]
        boxes = batch["bboxes"] * grid.repeat(2)
        box, anchor, cell = assign(boxes, anchors, grid)
        image = batch["batch_idx"].long()[box]
        index = ((image * rows + cell[:, 1]) * columns + cell[:, 0]) * anchor_count + anchor
        flat = raw.reshape(-1, outputs)
        wanted_objectness = flat.new_zeros(len(flat))
        box_loss = class_loss = flat.new_zeros(())
        if len(index):
            positives = flat[index]
            centre = 2 * positives[:, :2].sigmoid() - 0.5 + cell
            size = (2 * positives[:, 2:4].sigmoid()) ** 2 * anchors[anchor]
            found = torch.cat([centre, size], 1)
            overlap = bbox_iou(found, boxes[box], GIoU=self.scale_aware, CIoU=not self.scale_aware)
            box_loss = (1 - overlap).mean()
            # Where two boxes claim one prediction, the better overlap is its target.
            wanted_objectness.scatter_reduce_(0, index, overlap.detach().flatten(), "amax")
            if self.head.nc > 1:
                classes = F.one_hot(batch["cls"].long().flatten()[box], self.head.nc)
                class_loss = F.binary_cross_entropy_with_logits(positives[:, 5:], classes.to(raw))
        objectness_loss = F.binary_cross_entropy_with_logits(flat[:, 4], wanted_objectness)
        return torch.stack([box_loss, objectness_loss, class_loss])
