"""Each block against a slow, literal form of its equations."""

import itertools

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from benchmarks.blocks import literal_attention, literal_carafe, literal_snake
from gesturetrain.blocks.asff import Asff
from gesturetrain.blocks.bifpn import Fusion
from gesturetrain.blocks.bot import C3Bot
from gesturetrain.blocks.carafe import Carafe
from gesturetrain.blocks.cbam import Cbam
from gesturetrain.blocks.crvb import Crvb, SnakeRepVit
from gesturetrain.blocks.dense_ghost import DenseGhost
from gesturetrain.blocks.ema import MultiScaleAttention
from gesturetrain.blocks.heads import AnchorDetect
from gesturetrain.blocks.snake import Snake
from gesturetrain.blocks.sppf import SnakeSppf, Sppf

SIZES = [(5, 7), (2, 2), (1, 4)]


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).double()


@pytest.fixture
def make(lively):
    def build(block, channels=16):
        return lively(block.double(), noise(4, channels, 6, 6))

    return build


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    "kind, literal",
    [(Carafe, literal_carafe), (Snake, literal_snake), (MultiScaleAttention, literal_attention)],
)
def test_a_fast_form_has_the_literal_output_and_gradients(make, kind, literal, size, layout):
    block = make(kind(24), 24)
    x = noise(3, 24, *size).to(memory_format=layout).requires_grad_()
    fast, slow = block(x), literal(block, x)
    assert_close(fast, slow)
    inputs, weights = [x, *block.parameters()], noise(*fast.shape)
    assert_close(*(torch.autograd.grad(out, inputs, weights) for out in (fast, slow)))


def test_carafe_mixes_the_window_around_each_source_pixel(make):
    block, x = make(Carafe(16)), noise(2, 16, 3, 4)
    torch.nn.init.normal_(block.encode.weight, std=0.1)
    weights = F.pixel_shuffle(block.encode(block.compress(x)), 2).softmax(1)
    padded, out = F.pad(x, [2] * 4), block(x)
    for y, column in itertools.product(range(6), range(8)):
        window = padded[:, :, y // 2 : y // 2 + 5, column // 2 : column // 2 + 5].flatten(2)
        assert_close(out[:, :, y, column], (window * weights[:, None, :, y, column]).sum(2))


@pytest.mark.parametrize("level", range(3))
def test_asff_aligns_then_mixes(lively, level):
    maps = [noise(2, 8 << index, 8 >> index, 12 >> index) for index in range(3)]
    block = lively(Asff([8, 16, 32], level).double(), maps)
    aligned = []
    for source, x in enumerate(maps):
        if source > level:
            x = F.interpolate(block.align[source][0](x), size=maps[level].shape[2:])
        elif source < level:
            x = block.align[source][-1](F.max_pool2d(x, 3, 2, 1) if level - source == 2 else x)
        aligned.append(x)
    described = torch.cat([block.describe[i](x) for i, x in enumerate(aligned)], 1)
    weights = block.logits(described).softmax(1)
    mixed = sum(x * weights[:, i, None] for i, x in enumerate(aligned))
    assert_close(block(maps), block.out(mixed))


@pytest.mark.parametrize("height, width", [(20, 20), (3, 5)])
def test_c3bot_attends_to_content_and_position(make, height, width):
    block, x = make(C3Bot(16, 32)), noise(2, 16, height, width)
    inner = block.cv1(x)
    attention, y = block.m[0].attention, block.m[0].cv1(inner)
    rows = F.interpolate(attention.rows, height, mode="linear")[0]
    columns = F.interpolate(attention.columns, width, mode="linear")[0]
    r = torch.stack([rows[:, i] + columns[:, j] for i in range(height) for j in range(width)], 1)
    q, k, v = (part(y).flatten(2) for part in (attention.query, attention.key, attention.value))
    heads = []
    for head in (slice(start, start + 4) for start in range(0, 16, 4)):
        logits = (q[:, head].mT @ k[:, head] + q[:, head].mT @ r[head]) / 4**0.5
        heads.append(v[:, head] @ logits.softmax(2).mT)
    attended = inner + torch.cat(heads, 1).view_as(inner)
    assert_close(block(x), block.cv3(torch.cat([attended, block.cv2(x)], 1)))


def test_dense_ghost_steps_read_every_earlier_output(make):
    block, x = make(DenseGhost(16, 32, 2)), noise(2, 16, 5, 7)

    def ghost(module, x, activate):
        first = activate(module.cv1.bn(module.cv1.conv(x)))
        cheap = F.conv2d(first, module.cv2.conv.weight, padding=2, groups=first.shape[1])
        return torch.cat([first, activate(module.cv2.bn(cheap))], 1)

    def step(index, *earlier):
        narrow = ghost(block.steps[index][0], torch.cat(earlier, 1), F.silu)
        return ghost(block.steps[index][1], narrow, torch.clone) + earlier[-1]

    y0 = block.cv1(x)
    y1 = step(0, y0)
    assert_close(block(x), block.merge(torch.cat([y0, y1, step(1, y0, y1), block.cv2(x)], 1)))


def test_cbam_gates_channels_then_pixels(make):
    block, x = make(Cbam(64), 64), noise(2, 64, 5, 7)
    first, second = block.mlp[0], block.mlp[2]
    pooled = [pool(x, 1).flatten(1) for pool in (F.adaptive_avg_pool2d, F.adaptive_max_pool2d)]
    gated = x * sum(second(first(p).relu()) for p in pooled).sigmoid().view(2, 64, 1, 1)
    summary = torch.stack([gated.max(1).values, gated.mean(1)], 1)
    logits = block.spatial.bn(F.conv2d(summary, block.spatial.conv.weight, padding=3))
    assert_close(block(x), gated * logits.sigmoid())


def literal_repvit(block, x):
    t = literal_snake(block.snake, x) + block.point.bn(block.point.conv(x)) + x
    t = t * block.excite[2](block.excite[0](t.mean((2, 3))).relu()).sigmoid()[..., None, None]
    wide = F.gelu(block.widen.bn(block.widen.conv(t)))
    return t + block.narrow.bn(block.narrow.conv(wide))


def test_the_repvit_block_before_and_after_folding(make):
    assert not SnakeRepVit(16).narrow.bn.weight.any()
    block, x = make(SnakeRepVit(16)), noise(2, 16, 5, 7)
    expected = literal_repvit(block, x)
    assert_close(block(x), expected)
    block.fold()
    block.fold()
    assert block.point is None
    assert_close(block(x), expected)


def test_crvb_attends_to_one_half_and_chains_the_other(make):
    block, x = make(Crvb(16, 32, 2)), noise(2, 16, 5, 7)
    a, b = block.cv1(x).split(16, 1)
    once = literal_repvit(block.blocks[0], b)
    parts = [literal_attention(block.attend_half, a), b, once]
    merged = block.cv2(torch.cat([*parts, literal_repvit(block.blocks[1], once)], 1))
    assert_close(block(x), literal_attention(block.attend, merged))


def test_both_pyramids_equal_pools_of_5_9_and_13(make):
    def pyramid(x):
        return torch.cat([F.max_pool2d(x, size, 1, size // 2) for size in (1, 5, 9, 13)], 1)

    plain, snaked, x = make(Sppf(16, 16)), make(SnakeSppf(16, 16)), noise(2, 16, 15, 9)
    assert_close(plain(x), plain.cv2(pyramid(F.silu(plain.cv1.bn(plain.cv1.conv(x))))))
    pooled = pyramid(F.silu(literal_snake(snaked.snake, snaked.cv1(x))))
    assert_close(snaked(x), snaked.cv2(literal_attention(snaked.attend, pooled)))


def test_fusion_ignores_a_negative_share():
    block, maps = Fusion(3).double(), list(noise(3, 2, 4, 3, 3))
    block.shares.data = torch.tensor([2.0, -1.0, 0.5]).double()
    assert_close(block(maps), (2 * maps[0] + 0.5 * maps[2]) / 2.5001)


def test_the_anchor_head_decodes_each_cell():
    head = AnchorDetect([4, 4, 4], 2).double().eval()
    maps = [noise(1, 4, 4 >> level, 8 >> level) for level in range(3)]
    expected = []
    for level, stride in enumerate([8, 16, 32]):
        t = head.m[level](maps[level])[0].sigmoid().unflatten(0, (3, 7))
        for row, column, anchor in itertools.product(*map(range, t.shape[2:]), range(3)):
            x, y, w, h, objectness, *classes = t[anchor, :, row, column].tolist()
            width, height = head.anchor_sizes[level, anchor].tolist()
            centre = [(2 * x - 0.5 + column) * stride, (2 * y - 0.5 + row) * stride]
            size = [(2 * w) ** 2 * width, (2 * h) ** 2 * height]
            expected.append([*centre, *size, *(objectness * score for score in classes)])
    expected = torch.tensor(expected, dtype=torch.float64).T
    assert_close(head(maps)[0][0], expected)
    head.export = head.xyxy = True
    assert_close(head(maps)[0, 2:4], expected[:2] + expected[2:4] / 2)
