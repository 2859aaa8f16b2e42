"""How far a run has come, by steps or by the clock, and how long the rest will take."""

import math
import statistics
import time

from gesturedata.errors import GestureDataError
from gesturetrain.settings import Settings

_IMAGES_BETWEEN_PAUSES = 800
_VALIDATION_COST = 0.5
"""Of one validation image, in training images."""


def spoken(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def diverged(epoch: int, settings: Settings) -> GestureDataError:
    return GestureDataError(
        f"training diverged in epoch {epoch}. Start anew with a lower rate, "
        f"such as `--set lr={settings.lr / 4:g}`, or `--set precision=float32`"
    )


class Pace:
    def __init__(self, settings: Settings, train_images: int, val_images: int) -> None:
        self.epoch_limit = settings.epochs or math.inf
        self.time_limit = settings.seconds or math.inf
        # Validating and saving after each epoch of a small dataset would take most of the time.
        wanted = math.ceil(_IMAGES_BETWEEN_PAUSES / train_images)
        self.pause_every = int(max(1, min(wanted, self.epoch_limit / 5)))
        self.overhead = 1 + _VALIDATION_COST * val_images / train_images / self.pause_every
        self.start(0, 0.0)

    def start(self, epochs: float, seconds: float) -> None:
        """Go on from this much training."""
        self.epochs, self.seconds = epochs, seconds
        self._last_step = time.monotonic()
        self._epoch_seconds: list[float] = []

    def advance(self, epochs: float) -> None:
        now = time.monotonic()
        if epochs > self.epochs and len(self._epoch_seconds) < 10:
            self._epoch_seconds.append((now - self._last_step) / (epochs - self.epochs))
        self.seconds += now - self._last_step
        self.epochs, self._last_step = epochs, now

    @property
    def progress(self) -> float:
        """From 0 to 1, towards whichever limit is nearer."""
        return min(max(self.epochs / self.epoch_limit, self.seconds / self.time_limit), 1.0)

    def first_estimate(self) -> float | None:
        """Seconds to go, once a few steps have been timed. The first ones are slow."""
        if len(self._epoch_seconds) < 5:
            return None
        per_epoch = statistics.median_low(self._epoch_seconds[1:]) * self.overhead
        return min((self.epoch_limit - self.epochs) * per_epoch, self.time_limit - self.seconds)

    def seconds_left(self) -> float:
        return self.seconds * (1 / self.progress - 1)
