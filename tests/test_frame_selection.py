"""Which frames `ingest` keeps."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

import gesturedata
from gesturedata import synthetic
from tests.footage import hand, listed, video

SHAPES = ("fist", "one", "two", "three", "four", "palm")


def kept_frames(tmp_path, pictures, **options):
    gesturedata.ingest(video(tmp_path / "a.mp4", pictures), **options)
    return [image.frame for image in listed()]


@pytest.mark.parametrize("seed", [20, 21, 22])
def test_a_swaying_hand_before_a_hand_held_phone_leaves_at_most_a_ninth(tmp_path, seed):
    scene = synthetic.Scene(person=seed, room=seed, hand_width=0.2)
    frames = synthetic.clip([("two", 3)], scene, synthetic.HAND_HELD, seed=seed)
    assert len(kept_frames(tmp_path, (frame.pixels for frame in frames))) <= 10


def test_a_pose_held_before_a_hand_held_phone_leaves_one_or_two_frames(tmp_path):
    camera = replace(synthetic.HAND_HELD, sway=0)
    frames = synthetic.clip([("two", 3)], synthetic.Scene(room=23), camera, seed=23)
    assert len(kept_frames(tmp_path, (frame.pixels for frame in frames))) <= 2


def test_making_and_holding_a_gesture_keeps_at_most_a_third(tmp_path):
    scene = synthetic.Scene(person=24, room=24, size=(480, 854), hand_width=0.35)
    script = [("fist", 0.3), ("like", 2)]
    frames = list(synthetic.clip(script, scene, synthetic.HAND_HELD, enters=True, seed=24))
    kept = kept_frames(tmp_path, [frame.pixels for frame in frames])
    assert len(kept) <= len(frames) / 3
    assert {frames[index].pose for index in kept} >= {"fist", "like"}


@pytest.mark.parametrize("seed", [25, 26, 27])
@pytest.mark.parametrize(("seconds", "transition"), [(0.5, 0.3), (0.14, 0)])
def test_every_shape_of_a_tiny_hand_survives(tmp_path, seed, seconds, transition):
    scene = synthetic.Scene(person=seed, room=seed, hand_width=1 / 20)
    script = [(pose, seconds) for pose in SHAPES]
    frames = list(synthetic.clip(script, scene, synthetic.HAND_HELD, transition=transition))
    kept = kept_frames(tmp_path, [frame.pixels for frame in frames])
    assert {frames[index].pose for index in kept} >= set(SHAPES)


def test_a_shape_shown_for_one_frame_survives(tmp_path):
    poses = ["fist"] * 7 + ["palm"] + ["fist"] * 7 + ["two", "palm", "one"]
    kept = kept_frames(tmp_path, [hand(pose).pixels for pose in poses])
    assert [poses[index] for index in kept] == ["fist", "palm", "fist", "two", "palm", "one"]


@pytest.mark.parametrize("sharp", [0, 1, 7, 8, 9, 19])
def test_of_a_held_pose_the_sharpest_frame_is_kept(tmp_path, sharp):
    picture = hand(size=(640, 480)).pixels
    pictures = [
        picture if n == sharp else cv2.GaussianBlur(picture, (0, 0), 1.2) for n in range(20)
    ]
    assert kept_frames(tmp_path, pictures) == [sharp]


def test_a_drifting_hand_does_not_chain(tmp_path):
    pictures = [hand(size=(640, 480), x=(250 + n) / 640).pixels for n in range(60)]
    kept = np.array(kept_frames(tmp_path, pictures))
    assert max(np.abs(kept - index).min() for index in range(60)) <= 8
    assert len(kept) <= 20


def test_keep_all_keeps_all(tmp_path):
    assert kept_frames(tmp_path, [hand().pixels] * 9, keep_all=True) == list(range(9))
