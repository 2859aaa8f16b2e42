"""A deployed folder as a `Detector`."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, UsageError
from gesturedata.files import StrPath
from gesturedata.media.images import Pixels
from gesturedata.parallel import parallel_map, worker_count
from gesturedata.runtime.detector import Boxes, Detector, Size
from gesturedata.runtime.engines import TITLES, Engine, EngineName, PictureNetwork, one_by_one
from gesturedata.runtime.model_folder import (
    Cropping,
    Letterboxing,
    Record,
    is_deployed,
    read_networks,
    read_record,
)
from gesturedata.runtime.quick import QuickDetector
from gesturedata.runtime.yolo import Network, YoloDetector

_GFLOPS_FOR_A_CORE = 1.0


class DeployedModel:
    """A `Detector` that needs no torch. Several threads may use one."""

    def __init__(self, record: Record, networks: Sequence[bytes], engine: Engine) -> None:
        # Sharing a small network among cores costs more in waiting than it saves.
        threads = min(max(ceil(record.gflops / _GFLOPS_FOR_A_CORE), 1), engine.workers)
        self.record, self.engine = record, replace(engine, threads=threads)
        self.classes, self.threshold = record.classes, record.threshold
        self.sure_score = record.sure_score
        self._alone = self._abreast = _assembled(record, networks, self.engine)
        if threads > 1:
            self._abreast = _assembled(record, networks, replace(engine, threads=1))

    def guess(self, pictures: Sequence[Pixels], min_score: float) -> list[Boxes]:
        """Cores share a lone picture, and take one each of several."""
        if len(pictures) < 2:
            return self._alone.guess(pictures, min_score)

        def guess_one(picture: Pixels) -> Boxes:
            return self._abreast.guess([picture], min_score)[0]

        return list(parallel_map(guess_one, pictures, workers=self.engine.workers))

    def size(self) -> Size:
        return self.record.size

    def hardware(self) -> str:
        return str(self.engine)

    def __repr__(self) -> str:
        return f"<{self.record.model} for {', '.join(self.classes)}, on {self.engine}>"


def load_model(
    folder: StrPath, *, engine: EngineName | None = None, workers: int | None = None
) -> DeployedModel:
    """Open a folder that `deploy` wrote, for `detect` or `predict`. It never imports torch.

    `engine` replaces the one that the folder was deployed for. `workers` limits the cores.
    """
    if engine is not None and engine not in TITLES:
        raise UsageError(f"the engine must be one of {', '.join(TITLES)}, not {engine!r}")
    path = Path(folder).expanduser()
    if path.is_file():
        raise UsageError(f"{path} is a file; name the folder that `deploy` wrote")
    if not path.exists():
        raise GestureDataError(f"there is no folder {path}")
    if (path / "run.json").exists() and not is_deployed(path):
        raise UsageError(f"{path} is a training run: `deploy` it, or open it with `load_detector`")
    record = read_record(path)
    chosen = Engine.here(engine or record.engine, record.precision, worker_count(workers))
    return DeployedModel(record, read_networks(path, record), chosen)


def trained_network(steps: Letterboxing | Cropping, model: bytes, engine: Engine) -> Network:
    """The last of a folder's networks, which is the one that training made."""
    if isinstance(steps, Letterboxing):
        return PictureNetwork(model, engine)
    return partial(one_by_one, engine.open(model, count=1))


def _assembled(record: Record, networks: Sequence[bytes], engine: Engine) -> Detector:
    steps, classes, threshold = record.preprocessing, record.classes, record.threshold
    network = trained_network(steps, networks[-1], engine)
    if isinstance(steps, Letterboxing):
        return YoloDetector(network, classes, steps.imgsz, threshold)
    try:
        network(np.zeros((1, steps.crop, steps.crop, 3), np.uint8))
    except Exception as error:  # Each engine has errors of its own.
        raise GestureDataError(f"the classifier takes no crops of {steps.crop} pixels") from error
    # The hand network's boxes need more digits than bfloat16 has.
    hands = replace(engine, precision="float32").open(networks[0], batch_size=1)
    return QuickDetector(hands, network, classes, steps.crop, threshold)
