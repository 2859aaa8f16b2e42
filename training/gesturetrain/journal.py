"""What a run writes and says as it goes: checkpoints, best weights, its record and its curves."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from gesturedata.progress import progress_bar, say
from gesturetrain import checkpoints
from gesturetrain.curves import History, draw_curves, write_table
from gesturetrain.model import Detector
from gesturetrain.pace import Pace, spoken
from gesturetrain.runs import CHECKPOINT_NAME, WEIGHTS_NAME, Run, Validation, write_run

_SCORES = ("map50", "map50_95", "precision", "recall")


class Journal:
    """Every file is replaced whole, in an order that a kill at any moment can resume from."""

    def __init__(self, folder: Path, run: Run, pace: Pace, *, leads: bool) -> None:
        self.folder, self.run, self.pace = folder, run, pace
        self.leads = leads
        """With several GPUs, only one process writes."""
        self.history: History = []
        self.best: Validation | None = None
        self.updates = 0
        self._estimate_is_due = leads
        self._bar = ExitStack()
        self._advance: Callable[[float], None] | None = None
        self._shown = 0.0

    def restore(self, parts: Mapping[str, Any]) -> int:
        """Load the checkpoint, if there is one, into `parts`. Return the epochs done."""
        seconds = 0.0
        if (self.folder / CHECKPOINT_NAME).exists():
            saved = checkpoints.load(self.folder / CHECKPOINT_NAME)
            for name, part in parts.items():
                if saved[name]:  # a scaler that was not in use saves nothing
                    part.load_state_dict(saved[name])
            self.history, self.updates = saved["history"], saved["updates"]
            seconds = self.history[-1]["seconds"]
            if (self.folder / WEIGHTS_NAME).exists():
                scores = checkpoints.load(self.folder / WEIGHTS_NAME)["validation"]
                self.best = msgspec.convert(scores, Validation)
            if self.leads:
                say(f"Resuming after epoch {len(self.history)}.")
        self.pace.start(len(self.history), seconds)
        return len(self.history)

    def note_batch(self, batch: int) -> None:
        """Ultralytics halves a batch that does not fit the GPU."""
        if batch != self.run.settings.batch:
            say(f"Out of memory, so the batch is now {batch}.")
            self.run = replace(self.run, settings=replace(self.run.settings, batch=batch))

    def note_step(self) -> None:
        if self._estimate_is_due and (left := self.pace.first_estimate()) is not None:
            say(f"This will take about {spoken(left)}. If it is stopped, `--resume` continues it.")
            self._estimate_is_due = False
        if self.leads:
            self._advance = self._advance or self._bar.enter_context(progress_bar("Training", 1))
            self._advance(self.pace.progress - self._shown)
            self._shown = self.pace.progress

    def note_epoch(self, epoch: int, values: dict[str, float], scores: Validation | None) -> None:
        self.pace.advance(self.pace.epochs)
        row = {"epoch": epoch, "seconds": self.pace.seconds, **values}
        self.history.append(row)
        if scores:
            row.update({name: getattr(scores, name) for name in _SCORES})
            total = f"/{self.run.settings.epochs}" if self.run.settings.epochs else ""
            loss = sum(value for name, value in values.items() if name.startswith("train/"))
            say(
                f"Epoch {epoch}{total}: loss {loss:.4f}, validation mAP50 {scores.map50:.3f}, "
                f"mAP50-95 {scores.map50_95:.3f}, {spoken(self.pace.seconds_left())} left"
            )

    def keep_if_best(self, model: Detector, scores: Validation) -> None:
        if self.best is None or scores.map50_95 >= self.best.map50_95:
            self.best = scores
            path = self.folder / WEIGHTS_NAME
            checkpoints.save_weights(path, model, self.run.settings.imgsz, scores)

    def save_checkpoint(self, parts: Mapping[str, Any], updates: int) -> None:
        state = {name: part.state_dict() for name, part in parts.items()}
        state.update(history=self.history, updates=updates)
        checkpoints.save(self.folder / CHECKPOINT_NAME, state)
        self._write_record(finished=False)

    def finish(self) -> None:
        if self.leads:
            draw_curves(self.folder, self.history)
            self._write_record(finished=True)
            (self.folder / CHECKPOINT_NAME).unlink(missing_ok=True)

    def close(self) -> None:
        self._bar.close()

    def _write_record(self, *, finished: bool) -> None:
        write_table(self.folder, self.history)
        done = {"epochs_done": len(self.history), "seconds": round(self.pace.seconds, 1)}
        write_run(self.folder, replace(self.run, **done, finished=finished, validation=self.best))
