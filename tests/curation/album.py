"""A small synthetic collection with one image of each kind that curation meets."""

from pathlib import Path

import cv2
import pillow_heif
from PIL import Image

import gesturedata
from gesturedata import Box, Sample
from gesturedata.formats.voc import voc_text
from gesturedata.synthetic import Scene, still

SIZE = (320, 240)
POSES = {
    **{"fist": "fist", "palm": "palm", "two": "two", "like": "like", "bare": "palm"},
    **{"blurry": "fist", "dark": "two", "heic": "palm", "cmyk": "like", "turned": "two"},
}


def photo(pose, number):
    centre = (0.35 + 0.03 * (number % 11), 0.6)
    scene = Scene(person=number, room=number, size=SIZE, hand_width=0.35, centre=centre)
    return still(pose, scene)


def label(image, boxes):
    sample = Sample(path=str(image), width=SIZE[0], height=SIZE[1], boxes=tuple(boxes))
    image.with_suffix(".xml").write_text(voc_text(sample, image.name))


def make_album(folder):
    pillow_heif.register_heif_opener()
    for number, (name, pose) in enumerate(POSES.items()):
        frame, path, options = photo(pose, number), folder / f"{name}.jpg", {}
        pixels = frame.pixels // 5 if name == "dark" else frame.pixels
        picture = Image.fromarray(
            cv2.GaussianBlur(pixels, (0, 0), 3) if name == "blurry" else pixels
        )
        if name == "heic":
            path = path.with_suffix(".heic")
        elif name == "cmyk":
            picture = picture.convert("CMYK")
        elif name == "turned":
            picture, options["exif"] = picture.transpose(Image.Transpose.ROTATE_90), Image.Exif()
            options["exif"][0x0112] = 6
        picture.save(path, quality=92, **options)
        if name != "bare":
            label(path, [Box(pose, frame.box)])
        if name == "like":
            picture.save(folder / "like-again.jpg", quality=70)
    return folder


def image(name, workspace=None):
    """The original image whose file has this stem, as `list` gives it."""
    listed = gesturedata.list_images(workspace=workspace)
    return next(it for it in listed if Path(it.source).stem == name and not it.parent)
