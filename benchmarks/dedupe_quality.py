"""What dedupe keeps and loses at its defaults, with labels hidden, beside a plain pHash.

    python -m benchmarks.dedupe_quality [LABELLED_FOLDER ...]

For each folder: merges across gestures, and planted copies caught. Then synthetic clips.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import gesturedata
from benchmarks.planted import CHANGES, plant
from gesturedata import synthetic
from gesturedata.formats.reading import read_annotations

_NO_NAMES = "{gesture}/matches-nothing"
_PLANTED = 500
_SHAPES = ("fist", "one", "two", "three", "four", "palm")

REAL = [Path("../shared/data", name) for name in ("webcam-voc", "hagrid", "roboflow-yolo")]


def real_photos(folder: str, scratch: Path) -> None:
    gestures = {
        s.path: sorted(box.label for box in s.boxes or ()) for s in read_annotations(folder)
    }
    gesturedata.ingest(list(gestures), workspace=scratch, pattern=_NO_NAMES)
    gesturedata.dedupe(workspace=scratch)
    images = {image.id: image for image in gesturedata.list_images(workspace=scratch)}
    ours = [(i.source, images[i.duplicate_of].source) for i in images.values() if i.duplicate_of]
    kept, plain = {}, []
    for image in images.values():
        phash = int(image.phash, 16)
        if match := next(
            (p for p, other in kept.items() if (phash ^ other).bit_count() <= 10), None
        ):
            plain.append((image.source, match))
        else:
            kept[image.source] = phash
    print(f"{folder}: {len(images):,} photos")
    for name, pairs in (("gesturedata", ours), ("pHash within 10", plain)):
        wrong = sum(gestures[dropped] != gestures[stays] for dropped, stays in pairs)
        print(f"  {name} drops {len(pairs):,}, {wrong} of them for another gesture")

    copies = {}
    for number, original in enumerate(
        np.random.default_rng(1).permutation(list(gestures))[:_PLANTED]
    ):
        change = list(CHANGES)[number % len(CHANGES)]
        plant(Path(original), change, path := scratch / "planted" / f"{number}.jpg")
        copies[str(path)] = str(original), change
    gesturedata.ingest(list(copies), workspace=scratch, pattern=_NO_NAMES)
    gesturedata.dedupe(workspace=scratch)
    kept_for = {
        i.source: i.duplicate_of or i.id for i in gesturedata.list_images(workspace=scratch)
    }
    missed = Counter(
        how for copy, (source, how) in copies.items() if kept_for[copy] != kept_for[source]
    )
    print(f"  caught {len(copies) - missed.total()} of {len(copies)} copies; missed {dict(missed)}")


def poses_kept(frames: list[synthetic.Frame], scratch: Path) -> list[str | None]:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        synthetic.write_video(f"{folder}/a.mp4", (frame.pixels for frame in frames))
        gesturedata.ingest(f"{folder}/a.mp4", workspace=folder)
        return [frames[image.frame].pose for image in gesturedata.list_images(workspace=folder)]


def synthetic_clips(scratch: Path) -> None:
    held, swaying, making, shapes = [], [], [], []
    for seed in range(100, 108):
        scene, camera = synthetic.Scene(person=seed, room=seed, hand_width=0.2), synthetic.HAND_HELD
        for counts, how in ((held, replace(camera, sway=0)), (swaying, camera)):
            frames = list(synthetic.clip([("two", 3)], scene, how, seed=seed))
            counts.append(len(poses_kept(frames, scratch)))
        script = [("fist", 0.3), ("palm", 2)]
        frames = list(synthetic.clip(script, scene, camera, enters=True, seed=seed))
        making.append(round(len(poses_kept(frames, scratch)) / len(frames), 2))
        script, tiny = [(pose, 0.5) for pose in _SHAPES], replace(scene, hand_width=1 / 20)
        frames = list(synthetic.clip(script, tiny, camera, seed=seed))
        shapes.append(len({*poses_kept(frames, scratch)} - {None}))
    print(f"frames kept of 90, pose held before a shaking camera: {held}")
    print(f"frames kept of 90, the hand swaying too: {swaying}")
    print(f"share kept, making and holding a gesture: {making}")
    print(f"shapes kept of {len(_SHAPES)}, hand a twentieth of the width: {shapes}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for number, labelled in enumerate(sys.argv[1:] or filter(Path.exists, REAL)):
            real_photos(labelled, Path(temporary, str(number)))
        synthetic_clips(Path(temporary))
