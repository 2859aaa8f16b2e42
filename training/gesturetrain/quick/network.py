"""The network that judges a crop: where the hand is, whether it is one, and which gesture."""

from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "mobilenetv3_large_100.ra_in1k"
_USUAL_CORNERS = (0.15, 0.15, 0.85, 0.85)
_FINE_STAGES = 5
"""Up to stride 16, where the corners are read."""
_PLACE_WIDTH, _SHIFT_UNIT = 32, 0.03
_NO_GESTURE_HANDICAP = 1.5
"""Training shows it several times as often as any gesture, which would win it close calls."""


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
        backbone: Any = timm.create_model(BACKBONE, num_classes=0)
        self.conv_stem, self.bn1, self.blocks = backbone.conv_stem, backbone.bn1, backbone.blocks
        fine, wide = self.blocks[_FINE_STAGES - 1][-1].conv_pwl.out_channels, backbone.num_features
        self.place = nn.Sequential(
            nn.Conv2d(fine, _PLACE_WIDTH, 1, bias=False),
            nn.BatchNorm2d(_PLACE_WIDTH),
            nn.ReLU(),
            nn.Flatten(),
            shift := nn.Linear(_PLACE_WIDTH * (crop // 16) ** 2, 4),
        )
        self.hand = nn.Linear(wide, 1)
        self.gesture = nn.Linear(wide, classes)
        for layer in shift, self.hand, self.gesture:
            nn.init.normal_(layer.weight, std=0.001)
            nn.init.zeros_(layer.bias)
        self.register_buffer("means", torch.zeros(classes + 1, wide))
        self.register_buffer("is_gesture", torch.arange(classes) != no_gesture, persistent=False)
        self.register_buffer("usual_corners", torch.tensor(_USUAL_CORNERS), persistent=False)

    def costly_to_train(self) -> list[nn.Module]:
        """The first stages and the 5 x 5 filters: nearly half of a step, for edges and textures."""
        convolutions = (
            layer for layer in self.blocks[2:].modules() if isinstance(layer, nn.Conv2d)
        )
        wide = [layer for layer in convolutions if layer.kernel_size == (5, 5)]
        return [self.conv_stem, self.bn1, self.blocks[0], self.blocks[1], *wide]

    def read(self, crops: Tensor) -> Reading:
        pixels = (crops.permute(0, 3, 1, 2).float() - 114) / 58
        fine = self.blocks[:_FINE_STAGES](self.bn1(self.conv_stem(pixels)))
        features = self.blocks[_FINE_STAGES:](fine).mean((2, 3))
        corners = self.usual_corners + self.place(fine) * _SHIFT_UNIT
        dropped = functional.dropout(features, 0.2, self.training)
        return Reading(corners, self.hand(dropped)[:, 0], self.gesture(dropped), features)

    def forward(self, crops: Tensor) -> Tensor:
        reading = self.read(crops)
        is_hand = reading.hand_logits.sigmoid()[:, None]
        logits = reading.class_logits - _NO_GESTURE_HANDICAP * ~self.is_gesture
        scores = is_hand * logits.softmax(1) * self.likeness(reading.features)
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
