"""Small generated videos, photos and label files, and ways to look at a workspace."""

from fractions import Fraction
from functools import cache
from pathlib import Path
from xml.sax.saxutils import escape

import av
import cv2
import numpy as np
from PIL import Image

import gesturedata
from gesturedata import synthetic

SIZE = (320, 240)


@cache
def hand(pose="palm", room=0, person=0, size=SIZE, width=0.25, x=0.5):
    scene = synthetic.Scene(person=person, room=room, size=size, hand_width=width, centre=(x, 0.55))
    return synthetic.still(pose, scene)


def blobs(seed, size=(96, 72)):
    """A picture that is unlike that of any other seed."""
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def photo(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **{"quality": 92, **options})
    return path


def label(image, *boxes):
    """Write LabelImg's VOC file beside an image. A box is a name, or a name and its corners."""
    with Image.open(image) as opened:
        width, height = opened.size
    objects = ""
    for box in boxes:
        name, corners = (box, (0.25, 0.25, 0.75, 0.75)) if isinstance(box, str) else box
        pixels = np.multiply(corners, (width, height) * 2).round().astype(int)
        tags = zip(("xmin", "ymin", "xmax", "ymax"), pixels, strict=True)
        inner = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
        objects += f"<object><name>{escape(name)}</name><bndbox>{inner}</bndbox></object>"
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    Path(image).with_suffix(".xml").write_text(f"<annotation>{size}{objects}</annotation>", "utf-8")
    return image


def labelled_photos(folder, count, classes=("fist", "palm"), first=0):
    """Unrelated photos with camera names, the classes taking turns."""
    return [
        label(photo(folder / f"IMG_{n:04d}.jpg", blobs(n)), classes[n % len(classes)])
        for n in range(first, first + count)
    ]


def video(path, frames, *, fps=30, times=None, codec="libx264", prepare=None, muxing=None):
    """`frames` are RGB arrays, or PyAV frames in the format to store."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(codec, fps, {"crf": "16", "preset": "ultrafast", "g": "10"})
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        for number, frame in enumerate(frames):
            if isinstance(frame, np.ndarray):
                frame = av.VideoFrame.from_ndarray(frame, "rgb24").reformat(format="yuv420p")
            if number == 0:
                stream.width, stream.height = frame.width, frame.height
                stream.pix_fmt = frame.format.name
                if prepare:
                    prepare(stream)
            frame.pts = round(times[number] * 1000) if times else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def changing_video(path, seed=0, frames=12, **options):
    """A video in which every frame is a new picture."""
    return video(path, [blobs(1000 * (seed + 1) + n) for n in range(frames)], **options)


def listed(**options):
    return list(gesturedata.list_images(**options))


def by_name(**options):
    return {Path(image.source).name: image for image in listed(**options) if not image.parent}


def files_in(folder):
    """Every file below a folder, with its bytes."""
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}
