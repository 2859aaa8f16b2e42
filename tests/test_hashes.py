import imagehash
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import gesturedata
from gesturedata.media.near_hashes import RADIUS, near_pairs
from tests.footage import changing_video, hand, listed, photo


def distances_to_imagehash():
    return np.array(
        [
            imagehash.phash(ImageOps.exif_transpose(Image.open(image.path)))
            - imagehash.hex_to_hash(image.phash)
            for image in listed()
        ]
    )


def test_stored_hashes_match_imagehash_on_real_photos(real_data):
    folders = "webcam-voc/2_pic001*.jpg", "hagrid/images/*/*", "roboflow-yolo/test/images/*"
    gesturedata.ingest([path for pattern in folders for path in real_data.glob(pattern)])
    distances = distances_to_imagehash()
    assert len(distances) > 300 and distances.max() <= 4 and (distances <= 2).mean() >= 0.99


def test_stored_hashes_match_imagehash_on_frames_and_turned_photos(tmp_path):
    changing_video(tmp_path / "in/a.mp4")
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        photo(tmp_path / f"in/{orientation}.jpg", hand(size=(1280, 720)).pixels, exif=exif)
    gesturedata.ingest(tmp_path / "in")
    assert distances_to_imagehash().max() <= 4


def flipped(random, hashes, bits):
    places = random.permuted(np.tile(np.arange(64, dtype=np.uint64), (len(hashes), 1)), axis=1)
    return hashes ^ (np.uint64(1) << places[:, :bits]).sum(axis=1)


@given(st.integers(0, 2**32), st.integers(0, 150))
def test_a_small_set_is_searched_exactly(seed, count):
    random = np.random.default_rng(seed)
    hashes = np.unique(flipped(random, np.zeros(count, np.uint64), 6))
    expected = np.argwhere(np.triu(np.bitwise_count(hashes[:, None] ^ hashes) <= RADIUS, 1))
    assert near_pairs(hashes, workers=1).tolist() == expected.tolist()


@pytest.mark.parametrize("bits", [2, RADIUS])
def test_a_large_set_gives_nearly_all_pairs_and_each_once(bits):
    random = np.random.default_rng(bits)
    hashes = random.integers(0, 2**64, 30_000, np.uint64)
    hashes = np.append(hashes, flipped(random, hashes[:3000], bits))
    pairs = near_pairs(hashes)
    assert len(np.unique(pairs, axis=0)) == len(pairs) and (pairs[:, 0] < pairs[:, 1]).all()
    assert (np.bitwise_count(hashes[pairs[:, 0]] ^ hashes[pairs[:, 1]]) <= RADIUS).all()
    assert (pairs[:, 1] - pairs[:, 0] == 30_000).sum() >= 0.99 * 3000
