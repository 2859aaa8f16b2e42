import cv2
import numpy as np
import pytest

from gesturedata.formats.writing import write_dataset
from gesturedata.records import Box, ClassList, Sample

COLOURS = {"fist": (40, 40, 230), "palm": (40, 220, 40), "rock": (230, 60, 40)}


def _draw_dataset(folder, train=24, val=9, colours=COLOURS):
    """Synthetic 96x64 pictures of one coloured square each; returns the data.yaml."""
    random = np.random.default_rng(0)
    (folder / "drawn").mkdir(parents=True)
    samples = []
    for index in range(train + val):
        name = list(colours)[index % len(colours)]
        image = random.integers(60, 140, (64, 96, 3), np.uint8)
        side, x, y = (int(random.integers(*span)) for span in [(24, 36), (0, 60), (0, 28)])
        image[y : y + side, x : x + side] = colours[name]
        path = str(folder / "drawn" / f"{index}.jpg")
        cv2.imwrite(path, image)
        box = Box(name, (x / 96, y / 64, (x + side) / 96, (y + side) / 64))
        split = "train" if index < train else "val"
        samples.append(Sample(path=path, width=96, height=64, boxes=(box,), split=split))
    write_dataset(samples, ClassList.of(colours), folder / "export")
    return folder / "export" / "data.yaml"


@pytest.fixture(scope="session")
def draw_dataset():
    return _draw_dataset


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return _draw_dataset(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def quick(data):
    """Arguments for the shortest real run."""
    return {"data": data, "imgsz": 64, "batch": 8, "epochs": 1, "weights": "none", "workers": 1}


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def lively():
    """Give a module random weights and statistics, through which signals neither die nor blow up.

    An untrained network damps its input so much that it would hide a mistake.
    """
    import torch

    @torch.no_grad()
    def enliven(module, example):
        torch.manual_seed(0)
        norms = [m for m in module.modules() if isinstance(m, torch.nn.BatchNorm2d)]
        for name, parameter in module.named_parameters():
            if parameter.ndim == 1:
                parameter.uniform_(*((-0.3, 0.3) if name.endswith("bias") else (0.4, 0.8)))
        for norm in norms:
            norm.momentum = 1.0
        module.train()(example)
        return module.eval()

    return enliven


@pytest.fixture
def interrupted(monkeypatch):
    """Call `train`, and press Ctrl-C just after its first checkpoint."""
    from gesturedata import train
    from gesturetrain.journal import Journal

    save = Journal.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    def run(*arguments, **options):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Journal, "save_checkpoint", save_and_stop)
            train(*arguments, **options)

    return run
