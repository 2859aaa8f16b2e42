"""The anchor loss against a loop over its definition, and autoanchor."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torchvision.ops import box_convert, complete_box_iou, generalized_box_iou

from gesturetrain.autoanchor import better_anchors, coverage_of
from gesturetrain.blocks.heads import DEFAULT_ANCHORS, AnchorDetect
from gesturetrain.losses import AnchorLoss
from gesturetrain.settings import Settings

HEIGHT, WIDTH = 64, 96
REFERENCE = Settings(imgsz=96, box_gain=0.05, objectness_gain=1.0, class_gain=0.5)
ANCHORS = torch.tensor(DEFAULT_ANCHORS).view(9, 2).float()


def literal_level(raw, stride, anchors, boxes, overlap_of):
    rows, columns = raw.shape[1:3]
    wanted, box_terms, class_terms = torch.zeros(raw.shape[:4]), [], []
    for image, label, *box in boxes:
        truth = torch.tensor(box) * torch.tensor([columns, rows] * 2)
        x, y, w, h = truth.tolist()
        cells = [(int(x), int(y))]
        cells += [(int(x) + (1 if x % 1 > 0.5 else -1), int(y))]
        cells += [(int(x), int(y) + (1 if y % 1 > 0.5 else -1))]
        for anchor, size in enumerate(torch.tensor(anchors) / stride):
            if max(w / size[0], size[0] / w, h / size[1], size[1] / h) >= 4:
                continue
            for column, row in cells:
                if 0 <= column < columns and 0 <= row < rows:
                    t = raw[image, row, column, anchor]
                    centre = 2 * t[:2].sigmoid() - 0.5 + torch.tensor([column, row])
                    found = torch.cat([centre, (2 * t[2:4].sigmoid()) ** 2 * size])
                    pair = (box_convert(b[None], "cxcywh", "xyxy") for b in (found, truth))
                    overlap = overlap_of(*pair).item()
                    box_terms.append(1 - overlap)
                    place = image, row, column, anchor
                    wanted[place] = max(wanted[place], overlap)
                    class_terms.append(cross_entropy(t[5:], torch.eye(len(t) - 5)[label]).item())
    means = [sum(terms) / max(len(terms), 1) for terms in (box_terms, class_terms)]
    return means[0], cross_entropy(raw[..., 4], wanted).item(), means[1]


places = st.integers(0, 96).map(lambda step: (step + 0.37) / 97)
sides = st.integers(2, 90).map(lambda step: step / 97)
box_lists = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 2), places, places, sides, sides), max_size=4
)


@settings(max_examples=25)
@given(box_lists, st.booleans(), st.sampled_from([1, 3]))
def test_the_loss_follows_its_definition(boxes, scale_aware, classes):
    boxes = [(image, label % classes, *box) for image, label, *box in boxes]
    torch.manual_seed(0)
    maps = [torch.randn(2, HEIGHT // s, WIDTH // s, 3, 5 + classes) for s in (8, 16, 32)]
    table = torch.tensor(boxes).view(-1, 6).float()
    batch = {"batch_idx": table[:, 0], "cls": table[:, 1:2], "bboxes": table[:, 2:]}
    criterion = AnchorLoss(AnchorDetect([1, 1, 1], classes), REFERENCE, scale_aware)
    total, items = criterion({"maps": maps}, batch)

    expected = torch.zeros(3)
    overlap_of = generalized_box_iou if scale_aware else complete_box_iou
    for level, raw in enumerate(maps):
        terms = literal_level(raw, 8 << level, DEFAULT_ANCHORS[level], boxes, overlap_of)
        positive = [1.5, 1.0, 0.5][level] if scale_aware else 1
        expected += torch.tensor(terms) * torch.tensor([positive, [4, 1, 0.4][level], positive])
    expected *= torch.tensor([0.05, (96 / 640) ** 2, 0.5 * classes / 80 * (classes > 1)])
    assert [item.item() for item in items.values()] == pytest.approx(expected.tolist(), rel=1e-3)
    assert total.tolist() == pytest.approx((2 * expected).tolist(), rel=1e-3)


def test_the_head_starts_out_expecting_few_objects():
    head = AnchorDetect([4096] * 3, 6)
    bias = head.m[1].bias.view(3, 11).mean(0).tolist()
    assert bias == pytest.approx([0] * 4 + [math.log(8 / 40**2)] + [math.log(0.12)] * 6, abs=0.02)


def test_anchors_that_cover_the_boxes_are_kept():
    assert better_anchors(torch.rand(100, 2) * 100 + 20, ANCHORS, seed=0) is None


@pytest.mark.parametrize("count, spread", [(200, 1.0), (200, 0.0), (3, 1.0)])
def test_thin_boxes_get_anchors_of_their_own(count, spread):
    torch.manual_seed(0)
    sizes = (1 + spread * torch.rand(count, 2)) * torch.tensor([2.5, 150])
    fitted = better_anchors(sizes, ANCHORS, seed=0)
    assert (coverage_of(sizes, ANCHORS), coverage_of(sizes, fitted)) == (0, 1)
    assert fitted.shape == (9, 2) and (fitted.prod(1).diff() >= 0).all()
    assert torch.equal(fitted, better_anchors(sizes, ANCHORS, seed=0))
