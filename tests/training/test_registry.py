"""What must hold for every design."""

import json
import subprocess
import sys
from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close

from gesturetrain.checkpoints import load_model
from gesturetrain.designs import ABLATIONS, DESIGNS
from gesturetrain.losses import criterion_for
from gesturetrain.model import Detector
from gesturetrain.runs import read_run
from gesturetrain.settings import Settings
from gesturetrain.sizes import size_of

# Parameters and GFLOPs as specified: for 14 classes over YOLOv5s, and for 6 over YOLOv8n.
SIZES = {
    "yolov5s": (7_057_387, 16.1),
    "yolov5s-af": (12_496_836, 24.5),
    "yolov5s-ca": (7_197_491, 16.3),
    "yolov5s-bot": (6_740_203, 16.1),
    "yolov5s-ca-bot": (6_880_307, 16.4),
    "yolov5s-ca-af": (12_636_940, 24.8),
    "yolov5s-bot-af": (12_179_652, 24.6),
    "acbot": (12_319_756, 24.8),
    "ghost": (2_549_571, 6.2),
    "ghost-fpn": (2_939_731, 7.9),
    "iyolov5": (4_185_523, 9.5),
    "cbam": (4_229_783, 9.6),
    "ghost-c3": (3_719_603, 8.3),
    "yolov8n": (3_012_018, 8.2),
    "rf-a": (2_372_274, 7.18),
    "rf-b": (2_419_002, 7.45),
    "rf": (1_658_094, 6.65),
}


def pictures(*shape):
    return torch.rand(shape, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module", params=DESIGNS)
def model(request, lively):
    return lively(Detector(request.param, "abc"), pictures(4, 3, 96, 96))


def step(model, autocast_to=None):
    """One backward pass, with a box for each level."""
    model = deepcopy(model).train()
    model.criterion, model.autocast_to = criterion_for(model, Settings(imgsz=128)), autocast_to
    sizes = torch.tensor([[0.12, 0.12], [0.4, 0.4], [0.98, 0.98]])
    batch = {
        "img": pictures(3, 3, 128, 128),
        "batch_idx": torch.arange(3.0),
        "cls": torch.arange(3.0)[:, None],
        "bboxes": torch.cat([torch.full((3, 2), 0.495), sizes], 1),
    }
    for branch in model.head.cv2:  # short distances, so that coarse cells win the large box
        branch[-1].bias.data -= torch.arange(16.0).repeat(4) / 2
    loss = model(batch)[0].sum()
    loss.backward()
    return model, loss.item()


@pytest.mark.parametrize("name", DESIGNS)
def test_sizes_are_as_specified(name):
    parameters, gflops = size_of(name, 14 if DESIGNS[name].baseline == "yolov5s" else 6)
    assert (parameters, gflops) == (SIZES[name][0], pytest.approx(SIZES[name][1], rel=0.02))


def test_every_parameter_gets_a_gradient(model):
    trained, _ = step(model)
    learned = [(name, p.grad) for name, p in trained.named_parameters() if p.requires_grad]
    assert [name for name, grad in learned if grad is None or not grad.any()] == []
    assert all(grad.isfinite().all() for _, grad in learned)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", ["acbot", "cbam", "rf"])
def test_mixed_precision_gives_nearly_the_same_loss(name, dtype, lively):
    model = lively(Detector(name, "abc"), pictures(4, 3, 96, 96))
    trained, loss = step(model, dtype)
    assert loss == pytest.approx(step(model)[1], rel=0.03)
    assert all(p.grad.isfinite().all() for p in trained.parameters() if p.requires_grad)


@pytest.mark.parametrize("height, width", [(96, 160), (32, 32), (224, 32)])
@torch.no_grad()
def test_odd_and_rectangular_grids(model, height, width):
    per_cell = 3 if DESIGNS[model.design].baseline == "yolov5s" else 1
    out = model(pictures(1, 3, height, width))[0]
    assert out.shape == (1, 7, per_cell * 21 * height * width // 32**2)
    assert out.isfinite().all()


@torch.no_grad()
def test_batch_items_do_not_affect_each_other(model):
    images, model = pictures(3, 3, 64, 96).double(), deepcopy(model).double()
    together = model(images)[0]
    assert_close(together[1:2], model(images[1:2])[0])
    assert not torch.allclose(together[0], together[1], rtol=1e-2, atol=1e-2)


@torch.no_grad()
def test_folding_keeps_the_output(model):
    images, model = pictures(1, 3, 64, 96).double(), deepcopy(model).double()
    folded = deepcopy(model).fuse().fuse()
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.modules())
    assert_close(folded(images)[0], model(images)[0])


def test_every_design_resumes_in_a_fresh_process(tmp_path, draw_dataset, quick, interrupted):
    options = {**quick, "data": draw_dataset(tmp_path, 4, 3), "epochs": 2}
    options["settings"] = {"precision": "float32", "optimizer": "sgd"}
    for name in DESIGNS:
        interrupted(name, **options, out=tmp_path / name)
    script = (
        "import sys, gesturedata\nfor f in sys.argv[1:]: gesturedata.train(resume=f, workers=1)"
    )
    child = subprocess.run(
        [sys.executable, "-c", script, *DESIGNS], cwd=tmp_path, capture_output=True, text=True
    )
    assert child.returncode == 0, child.stderr
    assert child.stderr.count("Resuming after epoch 1.") == len(DESIGNS)
    for name in DESIGNS:
        run = read_run(tmp_path / name)
        assert (run.finished, run.epochs_done) == (True, 2)
        # Loading is strict, so a block that was dropped or replaced fails here.
        blocks = [layer.type for layer in load_model(tmp_path / name, fold=False).model]
        assert blocks[:-1] == [layer.block for layer in DESIGNS[name].layers]


def test_ablations_start_with_their_baseline_and_cover_the_registry():
    for paper, names in ABLATIONS.items():
        assert names[0] == DESIGNS[paper].baseline and paper in names
    assert {name for names in ABLATIONS.values() for name in names} == set(DESIGNS)


def test_models_lists_sizes_as_json(cli):
    listed = {m["name"]: m for m in json.loads(cli("models", "--json", "--classes", 6).stdout)}
    assert list(listed) == ["quick", *DESIGNS]
    assert listed["rf"]["parameters"] == SIZES["rf"][0]
    assert listed["rf"]["gflops"] == pytest.approx(SIZES["rf"][1], rel=0.02)
