import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from gesturedata import Box, Sample
from gesturetrain.evaluation import metrics
from gesturetrain.evaluation.bootstrap import estimate, ratio, resample
from gesturetrain.evaluation.matching import outcome_of
from gesturetrain.evaluation.metrics import Tally
from gesturetrain.evaluation.mistakes import confusion_of, pairs_of
from gesturetrain.evaluation.noise import difference

CLASSES = ("a", "b", "c", "never labelled")


def random_images(seed, count=24):
    """Crowded labels, with near, doubled, wrong and stray guesses."""
    random = np.random.default_rng(seed)

    def anywhere():
        corner = random.uniform(0.1, 0.4, 2)
        return np.concatenate([corner, corner + random.uniform(0.3, 0.45, 2)])

    def guess(label, corners):
        label = label if random.random() < 0.75 else str(random.choice(CLASSES))
        moved = corners + random.uniform(-1, 1, 4) * random.choice([0.005, 0.03, 0.09])
        return Box(label, tuple(moved.tolist()), "model", random.uniform(0.01, 1))

    images = []
    for number in range(count):
        labels = random.choice(CLASSES[:3], random.integers(number == 0, 4)).tolist()
        hands = [(label, anywhere()) for label in labels]
        guesses = [guess(*hand) for hand in hands for _ in range(random.integers(4))]
        guesses += [guess("a", anywhere()) for _ in range(random.integers(3))]
        truth = tuple(Box(label, tuple(corners.tolist())) for label, corners in hands)
        sample = Sample(path=str(number), width=640, height=480, boxes=truth, group=f"{number % 6}")
        images.append((sample, tuple(sorted(guesses, key=lambda box: -box.score))))
    return images


def tally_of(images, threshold=0.3):
    outcomes = [outcome_of(sample, guesses, CLASSES, threshold) for sample, guesses in images]
    return Tally(outcomes, CLASSES, {sample.path: sample.group for sample, _ in images})


def coco_precision(images):
    """pycocotools' table of precision by IoU, recall and class."""

    def dataset(boxes_by_image):
        rows = []
        for number, boxes in enumerate(boxes_by_image):
            for box in boxes:
                left, top, right, bottom = np.multiply(box.xyxy, (640, 480) * 2)
                place = {"bbox": [left, top, right - left, bottom - top], "area": 1, "iscrowd": 0}
                ids = {"id": len(rows) + 1, "image_id": number}
                rows.append(
                    {**ids, **place, "category_id": CLASSES.index(box.label), "score": box.score}
                )
        coco = COCO()
        coco.dataset = {
            "images": [{"id": number} for number in range(len(images))],
            "categories": [{"id": number} for number in range(len(CLASSES))],
            "annotations": rows,
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        truth, found = dataset([s.boxes for s, _ in images]), dataset([g for _, g in images])
        judge = COCOeval(truth, found, "bbox")
        judge.params.areaRng, judge.params.maxDets = [[0, 1e10]], [100]
        judge.evaluate()
        judge.accumulate()
    return np.ma.masked_less(judge.eval["precision"][..., 0, 0], 0)


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.integers(1, 24))
def test_map_agrees_with_pycocotools(seed, count):
    images = random_images(seed, count)
    tally, expected = tally_of(images), coco_precision(images)
    scores = tally.scores(0.3)
    assert scores.map50.value == pytest.approx(expected[0].mean(), abs=1e-9)
    assert scores.map50_95.value == pytest.approx(expected.mean(), abs=1e-9)
    for name in tally.shown:
        of_class = expected[..., CLASSES.index(name)]
        assert tally.scores(0.3, name).map50_95.value == pytest.approx(of_class.mean(), abs=1e-9)
        assert [p for _, p in tally.precision_curve(name)] == pytest.approx(of_class[0].tolist())


@pytest.mark.parametrize("draw", [1, 2, 700])
def test_a_resample_scores_as_the_repeated_groups_would(draw, monkeypatch):
    monkeypatch.setattr(metrics, "_MAX_CELLS", 2000)
    images = random_images(5)
    numbers, weights = resample([sample.group for sample, _ in images])
    repeated = [
        (replace(sample, path=f"{sample.path}-{copy}"), guesses)
        for (sample, guesses), number in zip(images, numbers, strict=True)
        for copy in range(int(weights[number, draw]))
    ]
    tally = tally_of(images)
    average = tally.average_precision(CLASSES)
    assert average[:, draw].mean() == pytest.approx(coco_precision(repeated).mean(), abs=1e-9)
    literal = [rate[0] for rate in tally_of(repeated).rates(0.3, CLASSES)]
    assert [rate[draw] for rate in tally.rates(0.3, CLASSES)] == pytest.approx(literal)


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_the_confusion_matrix_counts_what_precision_and_recall_count(seed):
    tally = tally_of(random_images(seed))
    pairs = [pair for outcome in tally.outcomes for pair in pairs_of(outcome, 0.3)]
    counts = np.array(confusion_of(pairs, CLASSES).counts)
    precision, recall, _ = tally.rates(0.3, CLASSES)
    assert recall[0] == pytest.approx(counts.trace() / counts[:-1].sum())
    assert precision[0] == pytest.approx(counts.trace() / counts[:, :-1].sum())


def test_intervals_hold_the_truth_when_frames_of_a_group_are_alike():
    random, groups, frames = np.random.default_rng(0), 10, 50
    _, weights = resample(list(map(str, range(groups))))
    held = []
    for _ in range(400):
        right = random.binomial(frames, random.beta(2, 2, groups))
        recall = estimate(ratio(right @ weights, np.full(groups, frames) @ weights), groups)
        held.append(recall.low <= 0.5 <= recall.high)
    assert 0.92 <= np.mean(held) <= 0.98


def simulated_runs(random, gain, hardness, seeds):
    _, weights = resample(list(map(str, range(len(hardness)))))
    by_group = hardness + gain + random.normal(0, 0.02, len(hardness))
    runs = by_group + random.normal(0, 0.02, (seeds, 1))
    return runs @ weights / len(hardness)


@pytest.mark.parametrize(("gain", "least", "most"), [(0, 0, 0.08), (0.1, 0.9, 1)])
def test_equal_models_are_seldom_told_apart_and_a_clear_gain_is_found(gain, least, most):
    random, told_apart = np.random.default_rng(1), []
    for _ in range(200):
        hardness = random.uniform(0.3, 0.8, 12)
        ours, theirs = (simulated_runs(random, g, hardness, 3) for g in (gain, 0))
        told_apart.append(difference(ours, theirs, 12, lower_is_better=False).verdict)
    assert least <= np.mean(np.array(told_apart) != "within noise") <= most


def test_a_difference_is_never_confirmed_from_one_seed_or_one_group():
    random, hardness = np.random.default_rng(2), np.full(12, 0.3)
    ours, theirs = (simulated_runs(random, gain, hardness, 3) for gain in (0.5, 0))
    assert difference(ours, theirs, 12, lower_is_better=False).verdict == "better"
    assert difference(ours, theirs, 12, lower_is_better=True).verdict == "worse"
    assert difference(ours[:1], theirs[:1], 12, lower_is_better=False).verdict == "unconfirmed"
    assert difference(ours[:, :1], theirs[:, :1], 1, lower_is_better=False).verdict == "unconfirmed"
    assert difference(ours[:1, :1], theirs[:1, :1], 1, lower_is_better=False).low is None
