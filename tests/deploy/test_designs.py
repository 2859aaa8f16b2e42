"""Every design exports, and its one file is right at any size."""

from copy import deepcopy

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from gesturedata.runtime.engines import Engine, PictureNetwork
from gesturetrain.blocks.ema import MultiScaleAttention
from gesturetrain.blocks.snake import Snake
from gesturetrain.deploying.exporting import export_yolo
from gesturetrain.deploying.lean_blocks import make_lean
from gesturetrain.designs import DESIGNS
from gesturetrain.model import Detector


def noise(count, height, width):
    """At several scales, so that deep layers too see pictures that differ."""
    random = np.random.default_rng(0)
    layers = (
        random.integers(0, 86, (count, height // s, width // s, 3)).repeat(s, 1).repeat(s, 2)
        for s in (1, 8, 32)
    )
    return sum(layers).astype(np.uint8)


@torch.no_grad()
def assert_same(network, model, batch):
    pictures = torch.from_numpy(batch).permute(0, 3, 1, 2) / 255
    expected, output = model(pictures)[0].numpy(), network(batch)
    assert abs(model(pictures.flip(3))[0].numpy() - expected)[:, 4:].max() > 0.005
    np.testing.assert_allclose(output[:, :4], expected[:, :4], atol=0.1)
    np.testing.assert_allclose(output[:, 4:], expected[:, 4:], atol=5e-4)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_matches_at_other_sizes(name, lively):
    torch.manual_seed(2)
    model = Detector(name, "abc")
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.eps = 0.02  # Else random weights can blow up rounding errors.
    lively(model, torch.from_numpy(noise(6, 128, 128)).movedim(3, 1) / 255)
    exported = export_yolo(model)
    assert {node.domain for node in onnx.load_from_string(exported).graph.node} == {""}
    assert b"/gesturetrain/" not in exported and b"site-packages" not in exported
    general = Engine("onnxruntime", "float32", 1).open(exported)
    for shape in (128, 128), (160, 96), (32, 224):
        assert_same(lambda batch: general(batch)[0], model, noise(1, *shape))
    if name in ("acbot", "cbam", "rf"):  # Between them, they have every block of our own.
        for engine in "onnxruntime", "openvino":
            network = PictureNetwork(exported, Engine(engine, "float32", 2, 2))
            assert_same(network, model, noise(3, 96, 160))


@pytest.mark.parametrize("block", [Snake, MultiScaleAttention])
@settings(max_examples=20)
@given(channels=st.sampled_from([8, 16, 24]), height=st.integers(1, 7), width=st.integers(2, 7))
@torch.no_grad()
def test_a_lean_block_equals_its_block(block, lively, channels, height, width):
    holder = torch.nn.Sequential(lively(block(channels), torch.ones(2, channels, 4, 4).cumsum(3)))
    x = torch.randn(1, channels, height, width)
    lean = deepcopy(holder)
    if block is Snake:
        lean[0].fold()
    make_lean(lean)
    assert not isinstance(lean[0], block)
    assert_close(lean(x), holder(x), atol=1e-4, rtol=1e-4)
