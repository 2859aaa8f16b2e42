"""Ultralytics' training loop, fed with our model, pictures, optimiser and schedule."""

# mypy: allow-untyped-calls

import sys
from pathlib import Path
from typing import Any

import psutil
import torch
from torch import distributed
from ultralytics.data.build import build_dataloader
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils import DEFAULT_CFG, RANK
from ultralytics.utils.torch_utils import init_seeds, unwrap_model

from gesturetrain.dataset import Dataset, read_dataset
from gesturetrain.hardware import autocast_type, keep_freed_memory, thread_count
from gesturetrain.isolation import Isolated
from gesturetrain.journal import Journal
from gesturetrain.loading import TrainingPictures, ValidationPictures
from gesturetrain.losses import criterion_for
from gesturetrain.model import Detector
from gesturetrain.optimizers import lay_out_like_parameters, optimizer_for
from gesturetrain.pace import Pace, diverged
from gesturetrain.runs import find_dataset, read_run
from gesturetrain.validation import Validator

WARMUP_STEPS = 20


class Loop(Isolated, DetectionTrainer):
    """Set `model`, then call `train`.

    For several GPUs ultralytics builds one of these in each process, from the arguments alone.
    So all else is read from the run's folder, which the argument `project` names.
    """

    # The base class starts these as None, and fills them in before it calls any method below.
    model: Any
    ema: Any
    optimizer: Any
    scheduler: Any
    lf: Any
    validator: Any
    metrics: Any
    tloss: Any

    def __init__(
        self,
        cfg: Any = DEFAULT_CFG,
        overrides: Any = None,
        _callbacks: Any = None,
        dataset: Dataset | None = None,
    ) -> None:
        folder = Path(overrides["project"])
        self.run = read_run(folder)
        self.settings = self.run.settings
        self.dataset = dataset or read_dataset(find_dataset(folder), self.run.withheld)
        self.pace = Pace(self.settings, len(self.dataset.train), len(self.dataset.val))
        self.journal = Journal(folder, self.run, self.pace, leads=RANK <= 0)
        super().__init__(cfg, overrides, _callbacks)
        torch.set_num_threads(thread_count(overrides["workers"] or None))
        keep_freed_memory()

    @classmethod
    def arguments(cls, folder: Path, scratch: Path, device: str, workers: int) -> dict[str, Any]:
        run = read_run(folder)
        return {
            **cls.isolating_arguments(scratch),
            "project": str(folder),
            "model": run.model,
            "device": device,
            "workers": workers,
            "seed": run.request.seed,
            "deterministic": False,  # it is on a CPU anyway, and asking costs time
            "epochs": run.settings.epochs or sys.maxsize,
            "imgsz": run.settings.imgsz,
            "batch": run.settings.batch,
            "nbs": run.settings.accumulate_to,
            "momentum": run.settings.momentum,
            "warmup_bias_lr": 0.1 if run.settings.optimizer == "sgd" else 0.0,
            "close_mosaic": 0,
            "patience": 0,
        }

    @property
    def detector(self) -> Detector:
        model = unwrap_model(self.model)
        assert isinstance(model, Detector)
        return model

    # Setting up

    def get_dataset(self) -> dict[str, Any]:
        names = dict(enumerate(self.run.classes))
        return {"train": "train", "val": "val", "names": names, "nc": len(names), "channels": 3}

    def get_dataloader(
        self, dataset_path: str, batch_size: int = 16, rank: int = 0, mode: str = "train"
    ) -> Any:
        data, training = self.dataset, mode == "train"
        memory = psutil.virtual_memory().available // 3 // max(self.world_size, 1)
        pictures = (
            TrainingPictures(data.train, data.classes, self.settings, memory)
            if training
            else ValidationPictures(data.val, data.classes, self.settings.imgsz, memory)
        )
        workers = min(self.args.workers, 8)
        return build_dataloader(
            pictures, batch_size, workers, training, rank, drop_last=training, device=self.device
        )

    def _build_train_pipeline(self) -> None:
        if self.device.type == "cpu":
            self.detector.to(memory_format=torch.channels_last)
        BaseTrainer._build_train_pipeline(self)

    def build_optimizer(self, *_: Any, **__: Any) -> torch.optim.Optimizer:
        return optimizer_for(self.detector, self.settings)

    def get_validator(self) -> Validator:
        return Validator(self.test_loader, self.save_dir, vars(self.args))

    def resume_training(self, ckpt: object) -> None:
        model = self.detector
        model.autocast_to = autocast_type(self.settings.precision, self.device)
        halved = model.autocast_to == torch.float16
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=halved)
        for copy in model, self.ema.ema:
            copy.criterion = criterion_for(copy, self.settings)
        self.start_epoch = self.journal.restore(self._resumable())
        self.ema.updates = self.journal.updates
        lay_out_like_parameters(self.optimizer)

    def _resumable(self) -> dict[str, Any]:
        return {
            "model": self.detector,
            "average": self.ema.ema,
            "optimizer": self.optimizer,
            "scaler": self.scaler,
        }

    # The schedule follows the run's progress step by step, so it also ends on time.

    def _setup_scheduler(self) -> None:
        self.lf = lambda _: 1 - self.pace.progress * (1 - self.settings.final_lr_share)
        self.scheduler = torch.optim.lr_scheduler.LambdaLR(self.optimizer, self.lf)

    def _get_warmup_iterations(self, num_batches: int) -> int:
        if self.settings.warmup_epochs is None:
            return min(WARMUP_STEPS, num_batches * self.epochs // 4)
        return round(min(self.settings.warmup_epochs, self.epochs - 1) * num_batches)

    def on_train_epoch_start(self) -> None:
        self.steps_done = 0
        self.journal.note_batch(self.batch_size)
        # Seeded by the epoch, a resumed run draws what an unbroken one would have.
        seed = hash((self.run.request.seed, self.epoch, RANK)) % 2**32
        init_seeds(seed)
        if not self.train_loader.num_workers:
            self.train_loader.generator.manual_seed(seed)
            self.train_loader.reset()
        self._open_or_close_mosaic()

    def on_train_batch_start(self) -> None:
        self.detector.keep_statistics_fresh(self.ema.updates)
        for group in self.optimizer.param_groups:
            group["lr"] = group["initial_lr"] * self.lf(None)

    def preprocess_batch(self, batch: dict[str, Any]) -> dict[str, Any]:
        if self.device.type != "mps":
            batch["img"] = batch["img"].contiguous(memory_format=torch.channels_last)
        return super().preprocess_batch(batch)

    def on_train_batch_end(self) -> None:
        self.steps_done += 1
        self.pace.advance(self.epoch + self.steps_done / len(self.train_loader))
        if self.world_size > 1 and self.settings.seconds:
            clock = [self.pace.seconds]
            distributed.broadcast_object_list(clock)
            self.pace.seconds = clock[0]
        self.stop = self.pace.progress >= 1
        self._open_or_close_mosaic()
        self.journal.note_step()

    def _open_or_close_mosaic(self) -> None:
        is_on = self.pace.progress < self.settings.mosaic_until
        self.train_loader.dataset.mosaic_is_on.fill_(is_on)

    # The end of an epoch

    def on_train_epoch_end(self) -> None:
        self.args.val = self.args.save = self.stop or (self.epoch + 1) % self.pace.pause_every == 0
        if not self.args.val:
            self.metrics, self.fitness = {}, None

    def _handle_nan_recovery(self, epoch: int) -> bool:
        if not all(loss.isfinite() for loss in self.tloss.values()):
            raise diverged(epoch + 1, self.settings)
        return False

    def save_metrics(self, metrics: dict[str, float]) -> None:
        losses = {name: value for name, value in metrics.items() if name.endswith("_loss")}
        scores = self.validator.scores(self.epoch + 1) if self.args.val else None
        self.journal.note_epoch(self.epoch + 1, {**losses, "lr": metrics["lr/pg0"]}, scores)
        if scores:
            self.journal.keep_if_best(self.ema.ema, scores)

    def save_model(self) -> bool:
        if not self.stop:
            self.journal.save_checkpoint(self._resumable(), self.ema.updates)
        return True

    def final_eval(self) -> None:
        self.journal.finish()

    def teardown(self) -> None:
        self.journal.close()
