"""Carrying another model's weights into a design, wherever the layers match."""

# mypy: allow-untyped-calls

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from gesturedata.records import class_key
from gesturetrain.blocks.heads import AnchorDetect
from gesturetrain.checkpoints import Weights
from gesturetrain.model import Detector


@torch.no_grad()
def transfer(weights: Weights, model: Detector) -> float:
    """Copy what fits by name and shape, and return the share of parameters that was copied."""
    own = model.state_dict()
    head = f"model.{len(model.model) - 1}."
    theirs = _with_head_at(weights.tensors, head)
    # A convolution and its normalisation go together: neither means anything without the other.
    units: dict[str, list[str]] = defaultdict(list)
    for name in own:
        units[name.rpartition(".")[0].removesuffix(".bn").removesuffix(".conv")].append(name)

    copied: dict[str, int] = {}
    for unit, names in units.items():
        if not all(name in theirs for name in names):
            continue
        if unit.startswith(head) and _scores_classes(unit.removeprefix(head)):
            for name in names:
                copied[name] = _copy_rows(theirs[name], own[name], weights.classes, model)
        elif all(own[name].shape == theirs[name].shape for name in names):
            for name in names:
                copied[name] = own[name].copy_(theirs[name]).numel()
    parameters = dict(model.named_parameters())
    total = sum(parameter.numel() for parameter in parameters.values())
    return sum(copied.get(name, 0) for name in parameters) / total


def _with_head_at(tensors: dict[str, Tensor], head: str) -> dict[str, Tensor]:
    """The head is the last layer of any design, whatever its number there."""
    layers = [name.split(".")[1] for name in tensors if name.startswith("model.")]
    last = f"model.{max((int(layer) for layer in layers if layer.isdecimal()), default=0)}."
    return {
        head + name.removeprefix(last) if name.startswith(last) else name: value
        for name, value in tensors.items()
        if name.startswith(last) or not name.startswith(head)
    }


def _scores_classes(part: str) -> bool:
    return part.startswith("m.") or (part.startswith("cv3.") and part.endswith(".2"))


def _copy_rows(source: Tensor, target: Tensor, classes: Sequence[str], model: Detector) -> int:
    """Of an output layer, copy the rows for boxes and for classes of the same name."""
    anchors, box_rows = (3, 5) if isinstance(model.head, AnchorDetect) else (1, 0)
    if source.shape[1:] != target.shape[1:] or len(source) != anchors * (box_rows + len(classes)):
        return 0
    their_row = {class_key(name): box_rows + index for index, name in enumerate(classes)}
    rows = {row: row for row in range(box_rows)} | {
        box_rows + index: their_row[class_key(name)]
        for index, name in model.names.items()
        if class_key(name) in their_row
    }
    taken: Tensor = source.unflatten(0, (anchors, -1))[:, list(rows.values())]
    target.unflatten(0, (anchors, -1))[:, list(rows)] = taken.to(target.dtype)
    return taken.numel()
