"""The training loop of `quick`."""

import math
from collections import Counter
from itertools import count, islice
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from gesturedata.parallel import parallel_map
from gesturedata.records import Sample
from gesturedata.runtime.hands import HandNetwork
from gesturedata.runtime.quick import QuickDetector
from gesturetrain import checkpoints
from gesturetrain.hardware import torch_device
from gesturetrain.journal import Journal
from gesturetrain.optimizers import lay_out_like_parameters, optimizer_for
from gesturetrain.pace import Pace, diverged
from gesturetrain.quick.batches import Batch, Batches
from gesturetrain.quick.detector import TorchClassifier
from gesturetrain.quick.network import CropNetwork
from gesturetrain.quick.patches import at_most
from gesturetrain.quick.validation import validate
from gesturetrain.runs import WEIGHTS_NAME, Run

_WARMUP_STEPS = 15
_DECAY_SHARE = 0.7
_PAUSES = 5
"""For validating and saving, in a run of the usual length."""
_MOST_CROPS_BETWEEN_PAUSES = 20_000
_MOST_VALIDATED_MIDWAY, _MOST_VALIDATED = 100, 2000
_LABEL_SMOOTHING = 0.1
_BOX_GAIN = 5


class Loop:
    """The last epoch's weights are kept: a small validation split could not pick better."""

    def __init__(
        self,
        folder: Path,
        run: Run,
        network: CropNetwork,
        hands: HandNetwork,
        val: list[Sample],
        workers: int,
    ) -> None:
        self.folder, self.run, self.settings = folder, run, run.settings
        self.val, self.workers, self.device = val, workers, torch_device(run.device)
        self.network = network.to(self.device).to(memory_format=torch.channels_last)
        self.detector = QuickDetector(
            hands, TorchClassifier(network), run.classes, run.settings.crop, 0
        )
        self.frozen = nn.ModuleList(network.costly_to_train() if run.start.weights else [])
        self.frozen.requires_grad_(False)
        self.optimizer = optimizer_for(network, run.settings, hidden_suffix="")
        self.steps_in_epoch = math.ceil(run.dataset.train_images / run.settings.batch)
        self.pace = Pace(run.settings, run.dataset.train_images, 0)
        self.journal = Journal(folder, run, self.pace, leads=True)

    def train(self, batches: Batches) -> None:
        parts = {"model": self.network, "optimizer": self.optimizer}
        done = paused = self.journal.restore(parts)
        lay_out_like_parameters(self.optimizer)
        steps = count(done * self.steps_in_epoch)
        coming = parallel_map(batches.at, steps, workers=min(self.workers, 4))
        paused_at = self.pace.progress
        try:
            for epoch in count(done + 1):
                losses = self._epoch(epoch, islice(coming, self.steps_in_epoch))
                is_last = self.pace.progress >= 1
                unsaved = (epoch - paused) * self.run.dataset.train_images
                is_due = self.pace.progress - paused_at >= 0.999 / _PAUSES
                if not (is_last or is_due or unsaved >= _MOST_CROPS_BETWEEN_PAUSES):
                    self.journal.note_epoch(epoch, losses, None)
                    continue
                self._validate(epoch, losses, is_last)
                if is_last:
                    return self.journal.finish()
                self.journal.save_checkpoint(parts, 0)
                paused, paused_at = epoch, self.pace.progress
        finally:
            self.journal.close()

    def _epoch(self, epoch: int, batches: "islice[Batch]") -> dict[str, float]:
        """Its mean losses, and its last rate."""
        self.network.train()
        self.frozen.eval()
        torch.manual_seed(hash((self.run.request.seed, epoch)) % 2**32)
        totals: Counter[str] = Counter()
        for step, batch in enumerate(batches, 1):
            warmup = ((epoch - 1) * self.steps_in_epoch + step) / _WARMUP_STEPS
            decay = max((1 - self.pace.progress) / _DECAY_SHARE, self.settings.final_lr_share)
            rate = self.settings.lr * min(warmup, decay, 1)
            totals.update(self._step(batch, rate))
            self.pace.advance(epoch - 1 + step / self.steps_in_epoch)
            self.journal.note_step()
            if self.pace.progress >= 1:
                break
        if not math.isfinite(totals.total()):
            raise diverged(epoch, self.settings)
        return {f"train/{name}_loss": total / step for name, total in totals.items()} | {"lr": rate}

    def _step(self, batch: Batch, rate: float) -> dict[str, float]:
        crops, labels, corners = (torch.from_numpy(part).to(self.device) for part in batch)
        reading = self.network.read(crops)
        no_hand, is_placed = len(self.run.classes), corners[:, 0].isfinite()
        losses: dict[str, Tensor] = {
            "box": _BOX_GAIN * (reading.corners - corners)[is_placed].abs().mean(1).sum(),
            "hand": functional.binary_cross_entropy_with_logits(
                reading.hand_logits, (labels != no_hand).float(), reduction="sum"
            ),
            "class": functional.cross_entropy(
                reading.class_logits,
                labels,
                reduction="sum",
                ignore_index=no_hand,
                label_smoothing=_LABEL_SMOOTHING,
            ),
        }
        torch.stack(list(losses.values())).sum().div(len(labels)).backward()  # type: ignore[no-untyped-call]
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.network.note_features(reading.features, labels)
        return {name: loss.item() / len(labels) for name, loss in losses.items()}

    def _validate(self, epoch: int, losses: dict[str, float], is_last: bool) -> None:
        self.network.eval()
        most = _MOST_VALIDATED if is_last else _MOST_VALIDATED_MIDWAY
        self.journal.best = scores = validate(self.detector, at_most(self.val, most, 0), epoch)
        self.journal.note_epoch(epoch, losses, scores)
        content = {"model": self.network.state_dict(), "validation": msgspec.to_builtins(scores)}
        checkpoints.save(self.folder / WEIGHTS_NAME, content)
