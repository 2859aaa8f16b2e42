"""What `deploy` found."""

from pathlib import Path

from msgspec import Struct

from gesturedata.errors import Problem
from gesturedata.runtime.engines import TITLES, EngineName, Precision
from gesturedata.wording import count
from gesturetrain.deploying.verification import Figures

_ACCURACIES = {
    "map50": "mAP50",
    "map50_95": "mAP50-95",
    "precision": "precision",
    "recall": "recall",
}


class DeployReport(Struct, frozen=True, kw_only=True):
    folder: Path
    model: str
    engine: EngineName
    precision: Precision
    threshold: float
    megabytes: float
    images: int
    images_kind: str
    """`validation`; with other data also `test` or `labelled`; with none, `synthetic`."""
    trained: Figures
    deployed: Figures
    agreement: float
    """The share of both models' detections that the other makes too, with a like score."""
    cores: int
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]

    @property
    def speedup(self) -> float:
        return self.trained.milliseconds / self.deployed.milliseconds

    def table(self) -> list[tuple[str, ...]]:
        """The heading and the rows, for the terminal and the model card."""
        rows = [("", "PyTorch", f"{TITLES[self.engine]}, {self.precision}", "change")]
        if self.trained.accuracy and self.deployed.accuracy:
            for name, title in _ACCURACIES.items():
                was, now = (getattr(f.accuracy, name) for f in (self.trained, self.deployed))
                rows.append((title, f"{was:.3f}", f"{now:.3f}", f"{now - was:+z.3f}"))
        times = (f"{figures.milliseconds:.1f}" for figures in (self.trained, self.deployed))
        return [*rows, ("ms a picture", *times, f"{self.speedup:.1f}x as fast")]

    def basis(self) -> str:
        return (
            f"On {count(self.images, f'{self.images_kind} image')}, at confidence"
            f" {self.threshold:.3f}, with up to {count(self.cores, 'CPU core')}."
            f" The two share {self.agreement:.1%} of their detections."
        )
