"""Hashing photos, beside imagededup; and finding near hashes, beside faiss.

python -m benchmarks.hashing [photos] [search]
"""

import sys
import time

import numpy as np

import gesturedata
from benchmarks.photos import photos
from benchmarks.timing import race, run, run_cli
from gesturedata.media.near_hashes import RADIUS, near_pairs

IMAGEDEDUP = "import sys; from imagededup.methods import PHash; PHash().encode_images(sys.argv[1])"
_FAISS_QUERIES = 30_000


def hash_photos(count: int) -> None:
    from imagededup.methods import PHash

    folder = photos(count, (800, 600)) / "images"
    seconds = race(
        "Hashing 800x600 photos; ours also digests, measures and catalogs them",
        {
            "gesturedata ingest": lambda out: run_cli("-w", out, "ingest", folder),
            "imagededup, whole command": lambda out: run(sys.executable, "-c", IMAGEDEDUP, folder),
            "gesturedata.ingest()": lambda out: gesturedata.ingest(folder, workspace=out),
            "imagededup, in Python": lambda out: PHash(verbose=False).encode_images(folder),
        },
        count,
    )
    ours, theirs, our_call, their_call = seconds.values()
    print(f"  {theirs / ours:.1f}x as commands, {their_call / our_call:.1f}x in Python")


def clustered_hashes(count: int) -> np.ndarray:
    """Like pHashes, each has 32 bits set; they come in clusters of ten, 2 to 12 bits apart."""
    random = np.random.default_rng(count)
    bits = np.uint64(1) << np.arange(64, dtype=np.uint64)
    centres = random.permuted(np.tile(bits, (count // 10, 1)), axis=1).repeat(10, axis=0)
    hashes, rows = centres[:, :32].sum(axis=1), np.arange(count)
    for part in range(3):
        ones, zeros = (random.integers(10, size=count) + start + 10 * part for start in (0, 32))
        hashes ^= (centres[rows, ones] | centres[rows, zeros]) * (random.random(count) < 0.8)
    return random.permutation(np.unique(hashes))


def search(count: int) -> None:
    """faiss's time is linear in the queries, so a large set is timed on a sample of them."""
    import faiss

    hashes = clustered_hashes(count)
    codes, queries = hashes.view(np.uint8).reshape(-1, 8), min(_FAISS_QUERIES, len(hashes))
    start = time.perf_counter()
    pairs = near_pairs(hashes)
    ours, start = time.perf_counter() - start, time.perf_counter()
    index = faiss.IndexBinaryFlat(64)
    index.add(codes)
    limits, _, found = index.range_search(codes[:queries], RADIUS + 1)
    theirs = (time.perf_counter() - start) * len(hashes) / queries
    asked = np.repeat(np.arange(queries), np.diff(limits).astype(int))
    expected = (asked * len(hashes) + found)[asked < found]
    recall = np.isin(expected, pairs[:, 0] * len(hashes) + pairs[:, 1]).mean()
    print(
        f"{len(hashes):,} hashes, {len(pairs):,} pairs: {ours:.2f} s; faiss flat {theirs:.2f} s"
        f" from {queries:,} queries ({theirs / ours:.1f}x); found {recall:.2%} of its pairs"
    )


if __name__ == "__main__":
    jobs = sys.argv[1:] or ["photos", "search"]
    for size in (300, 3000) if "photos" in jobs else ():
        hash_photos(size)
    for size in (8_000, 100_000, 1_000_000) if "search" in jobs else ():
        search(size)
