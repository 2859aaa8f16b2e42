"""The network that judges a crop: where the hand is, whether it is one, and which gesture."""

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "mobilenetv3_large_100.ra_in1k"
_USUAL_CORNERS = (0.15, 0.15, 0.85, 0.85)
_SHIFT_UNIT = 0.1


class Reading(NamedTuple):
    corners: Tensor
    hand_logits: Tensor
    class_logits: Tensor
    features: Tensor


class CropNetwork(nn.Module):
    """Takes crops x side x side x RGB bytes, and gives what `runtime.quick.Classifier` says."""

    means: Tensor
    """The running mean of the features of each class, and last of all that is no hand."""
    is_gesture: Tensor
    usual_corners: Tensor

    def __init__(self, classes: int, no_gesture: int, crop: int) -> None:
        super().__init__()
        # Its last, wide layers only serve ImageNet's classes.
        backbone = timm.create_model(BACKBONE, num_classes=0)
        self.conv_stem, self.bn1 = backbone.conv_stem, backbone.bn1
        *stages, widen = backbone.blocks
        self.blocks = nn.Sequential(*stages, widen)
        narrow, wide = widen[0].conv.in_channels, widen[0].conv.out_channels
        self.place = nn.Linear(narrow * (crop // 32) ** 2, 4)
        self.hand = nn.Linear(wide, 1)
        self.gesture = nn.Linear(wide, classes)
        for layer in self.place, self.hand, self.gesture:
            nn.init.normal_(layer.weight, std=0.001)
            nn.init.zeros_(layer.bias)
        self.register_buffer("means", torch.zeros(classes + 1, wide))
        self.register_buffer("is_gesture", torch.arange(classes) != no_gesture, persistent=False)
        self.register_buffer("usual_corners", torch.tensor(_USUAL_CORNERS), persistent=False)

    def read(self, crops: Tensor) -> Reading:
        pixels = (crops.permute(0, 3, 1, 2).float() - 114) / 58
        narrow = self.blocks[:-1](self.bn1(self.conv_stem(pixels)))
        features = self.blocks[-1](narrow).mean((2, 3)).float()
        shift = self.place(narrow.flatten(1)).float() * _SHIFT_UNIT / narrow.shape[-1] ** 2
        dropped = functional.dropout(features, 0.2, self.training)
        hand_logits, class_logits = self.hand(dropped)[:, 0].float(), self.gesture(dropped).float()
        return Reading(self.usual_corners + shift, hand_logits, class_logits, features)

    def forward(self, crops: Tensor) -> Tensor:
        reading = self.read(crops)
        is_hand = reading.hand_logits.sigmoid()[:, None]
        scores = is_hand * reading.class_logits.softmax(1) * self.likeness(reading.features)
        return torch.cat([reading.corners, is_hand, scores], 1)

    def likeness(self, features: Tensor) -> Tensor:
        """From 0 to 1, to each gesture's usual features; `no_gesture` has no usual look.

        The softmax only says which class is nearest. This says whether the hand is near at all.
        """
        centre = self.means.mean(0)
        usual = functional.normalize(self.means[:-1] - centre)
        cosines = functional.normalize(features - centre) @ usual.T
        return torch.where(self.is_gesture, cosines.clamp(0, 1), 1.0)

    @torch.no_grad()
    def note_features(self, features: Tensor, rows: Tensor) -> None:
        """Move these rows of `means` towards the features, as far as about 100 examples weigh."""
        counts = torch.bincount(rows, minlength=len(self.means))[:, None]
        batch = torch.zeros_like(self.means).index_add_(0, rows, features) / counts.clamp(min=1)
        is_new = ~self.means.any(1, keepdim=True)
        self.means.lerp_(batch, torch.where(is_new, 1.0, 1 - 0.99**counts))
