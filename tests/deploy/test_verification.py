"""Which differences count as a mismatch, with detectors whose every answer is known."""

from dataclasses import dataclass

import pytest
from msgspec.structs import replace

from gesturedata.formats.reading import read_annotations
from gesturetrain.deploying.verification import Mismatch, Trial, check_results
from tests.evaluation.blocks import BlockDetector, block_dataset, image


@dataclass
class Doubting(BlockDetector):
    by: float = 0

    def guess(self, pictures, min_score):
        found = super().guess(pictures, min_score)
        return [tuple(replace(box, score=box.score - self.by) for box in f) for f in found]


@pytest.fixture
def check(tmp_path):
    images = [image(("fist", "fist", 0.55))] * 19 + [image(("palm", "palm", 0.9))]
    samples = list(read_annotations(block_dataset(tmp_path, images)))
    trained = Trial(BlockDetector(), samples)

    def against(other, max_loss=1):
        return check_results(trained, Trial(other, samples), max_loss, is_exact=False)

    return against


def test_scores_may_slip_a_little_across_the_threshold(check):
    assert check(Doubting(by=0.1)) == 1


def test_scores_that_all_fall_fail_though_map_is_the_same(check):
    with pytest.raises(Mismatch, match="only 0% of their detections"):
        check(Doubting(by=0.3))


def test_a_lost_rare_class_fails_unless_that_loss_is_allowed(check):
    with pytest.raises(Mismatch, match=r"from 1\.000 to 0\.500"):
        check(BlockDetector(blind_to=("palm",)))
    assert check(BlockDetector(blind_to=("palm",)), max_loss=50) == 38 / 39
