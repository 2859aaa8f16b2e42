from itertools import combinations, pairwise

import av
import cv2
import numpy as np
import pytest

from gesturedata.media.sheets import TILE_SIDE, Tile, contact_sheet
from gesturedata.records import Box
from gesturedata.synthetic import HAND_HELD, POSES, Camera, Scene, clip, still, write_video

SMALL = Scene(size=(160, 120), hand_width=0.35)


def empty_room(scene):
    return next(clip([("fist", 1)], scene, Camera(), enters=True)).pixels


def difference(one, other):
    return cv2.absdiff(one, other).max(axis=2)


@pytest.mark.parametrize("pose", ["fist", "one", "palm", "rock", "call"])
def test_the_box_fits_the_painted_hand(pose):
    scene = Scene(person=len(pose), room=3, hand_width=0.3)
    frame = still(pose, scene)
    left, top, right, bottom = np.multiply(frame.box, scene.size * 2)
    painted = difference(frame.pixels, empty_room(scene)) > 0
    above_the_wrist = painted[: int(bottom - 0.25 * (bottom - top))]
    x, y, width, _ = cv2.boundingRect(above_the_wrist.astype(np.uint8))
    assert (x, y, x + width) == pytest.approx((left, top, right), abs=2.5)


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_an_open_hand_has_the_width_asked_for(share):
    for person in range(5):
        left, _, right, _ = still("palm", Scene(person=person, hand_width=share)).box
        assert right - left == pytest.approx(share, rel=0.1)


def test_all_poses_look_different_even_on_a_small_hand():
    pictures = [still(pose, Scene(hand_width=0.05)).pixels for pose in POSES]
    for one, other in combinations(pictures, 2):
        assert (difference(one, other) > 30).sum() >= 20


def test_a_clip_follows_its_script_smoothly():
    frames = list(clip([("fist", 0.5), ("palm", 1)], SMALL, Camera(), fps=20, enters=True))
    held = ["fist"] * 10 + [None] * 8 + ["palm"] * 20
    assert [frame.pose for frame in frames] == [None] * 9 + held + [None] * 9
    assert frames[0].box is None
    assert frames[-1].box is None
    tops = [frame.box[1] for frame in frames[18:28]]
    assert all(abs(before - after) < (tops[0] - tops[-1]) / 2 for before, after in pairwise(tops))


def test_the_seed_fixes_every_pixel():
    def film(seed):
        return np.stack([f.pixels for f in clip([("two", 0.2)], SMALL, HAND_HELD, seed=seed)])

    assert np.array_equal(film(1), film(1))
    assert not np.array_equal(film(1), film(2))


def test_noise_has_the_sigma_asked_for_and_changes_every_frame():
    first, second = (
        f.pixels.astype(float) for f in clip([("two", 1)], SMALL, Camera(noise=4), fps=2)
    )
    assert (first - still("two", SMALL).pixels).std() == pytest.approx(4, rel=0.05)
    assert (first - second).std() == pytest.approx(4 * 2**0.5, rel=0.05)


def test_the_box_moves_with_a_shaking_camera():
    first, *_, last = clip([("palm", 1)], SMALL, Camera(shake=0.03), fps=4)
    moved = np.multiply(np.subtract(last.box, first.box)[:2], SMALL.size)
    greys = [cv2.cvtColor(f.pixels, cv2.COLOR_RGB2GRAY).astype(float) for f in (first, last)]
    assert np.abs(moved).max() > 2
    assert cv2.phaseCorrelate(*greys)[0] == pytest.approx(moved, abs=0.6)


def test_a_written_video_decodes_to_the_same_pictures(tmp_path):
    pictures = [frame.pixels for frame in clip([("one", 0.2), ("two", 0.2)], SMALL, Camera())]
    write_video(tmp_path / "clip.mp4", pictures)
    with av.open(tmp_path / "clip.mp4") as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(pictures)) / 30)
    for frame, picture in zip(frames, pictures, strict=True):
        assert cv2.absdiff(frame.to_ndarray(format="rgb24"), picture).mean() < 5


def test_a_sheet_draws_each_box_on_its_own_tile():
    black = np.zeros((100, 100, 3), np.uint8)
    tiles = [Tile(black), Tile(black), Tile(black, [Box("a", (0.25, 0.5, 0.75, 1))])]
    sheet = contact_sheet(tiles, columns=2)
    x, y, width, _ = cv2.boundingRect((sheet[..., 1] > 200).astype(np.uint8))
    assert (x, width) == pytest.approx((TILE_SIDE / 4, TILE_SIDE / 2), abs=8)
    assert TILE_SIDE * 1.4 < y < TILE_SIDE * 1.6


def test_captions_keep_their_letters_in_other_scripts():
    def sheet(caption):
        return contact_sheet([Tile(np.zeros((9, 16, 3), np.uint8), caption=caption)], 1).tobytes()

    captions = ["кулак", "палец", "?????", "γροθι", "拳头\n👍" * 500]
    assert len({sheet(caption) for caption in captions}) == len(captions)
