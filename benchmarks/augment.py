"""`augment` beside a plain albumentations loop with the same transforms and JPEG quality.

Run as `python -m benchmarks.augment [JOB...]`, where a job is one of the keys of `JOBS`.
"""

import shutil
import sys
from pathlib import Path

import gesturedata
from benchmarks.timing import cached_input, race, run, run_cli
from gesturedata.files import CATALOG_NAME
from gesturedata.formats.voc import voc_text
from gesturedata.media.images import JPEG_QUALITY, encode_jpeg
from gesturedata.records import Box, Sample
from gesturedata.synthetic import HAND_HELD, POSES, Scene, clip

# Name: (width, height), images.
JOBS = {
    "small": ((800, 600), 100),
    "photos": ((800, 600), 1000),
    "1080p": ((1920, 1080), 300),
    "many": ((224, 224), 10_000),
}

# Each of our four changes is in 8 of the 15 mixes. Rotation fills with grey; noise is grey.
PLAIN_LOOP = f"""
import sys
from pathlib import Path
from xml.etree import ElementTree
if sys.argv[3] == "without torch":
    sys.modules["torch"] = None
import albumentations as A
import cv2

p, sigma = 8 / 15, 6 / 255
transform = A.Compose(
    [
        A.HorizontalFlip(p=p),
        A.RandomBrightnessContrast(0.25, 0.2, p=p),
        A.Rotate(10, border_mode=cv2.BORDER_CONSTANT, fill=114, p=p),
        A.GaussNoise((sigma, sigma), per_channel=False, p=p),
    ],
    bbox_params=A.BboxParams("pascal_voc", label_fields=["labels"]),
    seed=0,
)
for path in sorted(Path(sys.argv[1]).rglob("*.jpg")):
    objects = ElementTree.parse(path.with_suffix(".xml")).findall("object")
    copy = transform(
        image=cv2.imread(path),
        bboxes=[[float(side.text) for side in item.find("bndbox")] for item in objects],
        labels=[item.findtext("name") for item in objects],
    )
    target = Path(sys.argv[2], path.name)
    cv2.imwrite(target, copy["image"], [cv2.IMWRITE_JPEG_QUALITY, {JPEG_QUALITY}])
    target.with_suffix(".txt").write_text(str([copy["labels"], copy["bboxes"]]))
"""


def make_workspace(folder: Path, size: tuple[int, int], images: int) -> None:
    """Labelled synthetic photos, ten to a room, all of them imported as training images."""
    (folder / "photos").mkdir()
    for room in range(images // 10):
        scene = Scene(person=room, room=room, size=size)
        script = [(pose, 1) for pose in list(POSES)[:10]]
        for frame in clip(script, scene, HAND_HELD, fps=1, seed=room):
            path = folder / "photos" / f"person{room}_{frame.pose}.jpg"
            path.write_bytes(encode_jpeg(frame.pixels))
            boxes = (Box(frame.pose, frame.box),)
            sample = Sample(path=str(path), width=size[0], height=size[1], boxes=boxes)
            path.with_suffix(".xml").write_text(voc_text(sample, path.name))
    workspace = folder / "workspace"
    gesturedata.import_annotations(folder / "photos", workspace=workspace, pattern="{person}_*")
    gesturedata.split(workspace=workspace, ratios="1:0:0")


def measure(job: str) -> None:
    size, images = JOBS[job]
    folder = cached_input(f"augment-{job}", lambda into: make_workspace(into, size, images))
    gesturedata.split(workspace=folder / "workspace")  # Follows the photos to their final folder.

    def fresh(scratch: Path) -> Path:
        shutil.copy(folder / "workspace" / CATALOG_NAME, scratch)
        return scratch

    def plain(scratch: Path, torch: str) -> None:
        run(sys.executable, "-c", PLAIN_LOOP, folder / "photos", scratch, torch)

    contenders = {
        "plain loop": lambda scratch: plain(scratch, "with torch"),
        "plain loop, torch not installed": lambda scratch: plain(scratch, "without torch"),
        "gesturedata augment": lambda scratch: run_cli("-w", fresh(scratch), "augment"),
        "gesturedata.augment()": lambda scratch: gesturedata.augment(workspace=fresh(scratch)),
    }
    rounds = 3 if job == "small" else 1  # The others take long enough to be steady.
    race(f"One copy of each {size[0]}x{size[1]} photo", contenders, images, rounds)

    done = folder / "augmented"
    shutil.rmtree(done, ignore_errors=True)
    done.mkdir()
    assert gesturedata.augment(workspace=fresh(done)).added == images
    race("Again", {"gesturedata augment": lambda _: run_cli("-w", done, "augment")}, images)
    shutil.rmtree(done)


if __name__ == "__main__":
    for name in sys.argv[1:] or JOBS:
        measure(name)
