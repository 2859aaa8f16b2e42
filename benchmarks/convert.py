"""VOC to YOLO as a whole command, beside globox: `python -m benchmarks.convert [FILES...]`.

globox writes labels only and never opens an image, so `--labels-only` is the like-for-like run.
It still reads every image's header, to check its size and orientation.
"""

import random
import sys
from functools import partial
from io import BytesIO
from pathlib import Path

from PIL import Image

import gesturedata
from benchmarks.timing import INPUTS, cached_input, race, run, run_cli
from gesturedata.formats.voc import voc_text

CLASSES = ["fist", "like", "ok", "palm", "peace", "stop"]
WIDTH, HEIGHT = 800, 600


def make_voc_folder(files: int, folder: Path) -> None:
    """Synthetic: JPEGs of about 35 KB, an eighth of them with a second box."""
    chance = random.Random(0)
    blotches = Image.frombytes("RGB", (28, 21), chance.randbytes(28 * 21 * 3))
    jpeg = BytesIO()
    blotches.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC).save(jpeg, "JPEG", quality=50)
    for number in range(files):
        corners = [(chance.uniform(0, 0.6), chance.uniform(0, 0.6)) for _ in range(2)]
        boxes = tuple(
            gesturedata.Box(chance.choice(CLASSES), (x, y, x + 0.3, y + 0.35))
            for x, y in corners[: 1 + (number % 8 == 0)]
        )
        image = folder / f"photo_{number:06}.jpg"
        image.write_bytes(jpeg.getvalue())
        sample = gesturedata.Sample(path=str(image), width=WIDTH, height=HEIGHT, boxes=boxes)
        image.with_suffix(".xml").write_text(voc_text(sample, image.name))


def compare(files: int) -> None:
    source = cached_input(f"voc-{files}", partial(make_voc_folder, files))
    names = INPUTS / "voc-classes.names"
    names.write_text("\n".join(CLASSES))
    globox = [Path(sys.executable).with_name("globox"), "--quiet", "convert", "-f", "pascalvoc"]
    seconds = race(
        "VOC to YOLO, labels only",
        {
            "globox": lambda out: run(*globox, source, out / "set", "-F", "yolov5", "-R", names),
            "convert": lambda out: run_cli("convert", source, out / "set", "--labels-only"),
            "Python API": lambda out: gesturedata.convert(source, out / "set", labels_only=True),
        },
        files,
        rounds=7 if files < 10_000 else 3,
    )
    print(f"  convert is {seconds['globox'] / seconds['convert']:.2f}x globox")
    race(
        "VOC to YOLO, with the images",
        {
            "convert": lambda out: run_cli("convert", source, out / "set"),
            "convert --link": lambda out: run_cli("convert", source, out / "set", "--link"),
        },
        files,
    )


def again(files: int) -> None:
    source = cached_input(f"voc-{files}", partial(make_voc_folder, files))
    done = INPUTS / f"yolo-{files}"
    run_cli("convert", source, done)
    race("Again with nothing new", {"convert": lambda _: run_cli("convert", source, done)}, files)


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or ["1557", "50000"]):
        compare(size)
    if not sys.argv[1:]:
        again(10_000)
