"""A white patch on black stands for the hand; Pillow's own turning is the reference."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from gesturedata import convert
from gesturedata.errors import BadInput
from gesturedata.media.header import header_of, opened, read_header
from tests.formats.made import HAND, HAND_ROW, HAND_XYXY, Read, createml, encoded, image, put, voc


def patch_of(picture):
    return Image.fromarray(np.asarray(picture.convert("L")) > 127).getbbox()


@given(
    orientation=st.integers(1, 8),
    corner=st.tuples(st.integers(0, 40), st.integers(0, 20)),
    sides=st.tuples(st.integers(4, 24), st.integers(4, 12)),
    drawn_on=st.sampled_from(["stored", "upright"]),
    kind=st.sampled_from(["JPEG", "PNG", "WEBP"]),
)
def test_a_box_follows_its_pixels(tmp_path_factory, orientation, corner, sides, drawn_on, kind):
    root = tmp_path_factory.mktemp("turned")
    stored = Image.new("RGB", (64, 32))
    stored.paste("white", (*corner, corner[0] + sides[0], corner[1] + sides[1]))
    photo = put(root / "in/a.jpg", encoded(stored, kind, orientation, quality=95))
    upright = ImageOps.exif_transpose(Image.open(BytesIO(photo.read_bytes())))
    shown = stored if drawn_on == "stored" else upright
    put(root / "in/a.xml", voc(("fist", patch_of(shown)), size=shown.size))

    # The XML's size tells for a quarter turn, whatever the option says.
    misleading = "upright" if drawn_on == "stored" else "stored"
    convert(root / "in", root / "out", exif=misleading if orientation > 4 else drawn_on)

    (sample,) = Read(root / "out").samples.values()
    with Image.open(sample.path) as exported:
        assert exported.getexif().get(0x0112, 1) == 1
        assert patch_of(exported) == patch_of(upright)
        in_pixels = np.multiply(sample.boxes[0].xyxy, exported.size * 2)
    assert tuple(in_pixels.round()) == patch_of(upright)


def test_where_nothing_tells_the_picture_is_upright_and_the_option_is_named(tmp_path):
    image(tmp_path / "a.jpg", orientation=6)
    put(tmp_path / "a.txt", f"0 {HAND_ROW}")
    put(tmp_path / "classes.txt", "fist")
    read = Read(tmp_path)
    assert read.boxes["a.jpg"] == [("fist", HAND_XYXY)]
    assert "--exif" in next(iter(read.notes))
    assert Read(tmp_path, exif="stored").boxes["a.jpg"] == [("fist", (0.4, 0.1, 0.9, 0.5))]


def test_a_box_that_fits_only_the_stored_picture_tells(tmp_path):
    image(tmp_path / "a.jpg", (100, 70), orientation=6)
    put(tmp_path / "a.json", [createml("a.jpg")])
    assert Read(tmp_path).boxes["a.jpg"] == [("fist", (0.1429, 0.2, 0.8571, 1))]


def test_a_photo_turned_after_labelling_is_refused(tmp_path):
    image(tmp_path / "a.jpg", (100, 200))
    put(tmp_path / "a.xml", voc(("fist", HAND)))
    assert "turned since" in Read(tmp_path).problems[0]


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(
    "options",
    [{}, {"progressive": True}, {"icc_profile": bytes(300_000)}, {"icc_profile": bytes(2_000_000)}],
)
@pytest.mark.parametrize("orientation", [0, 1, 3, 8, 9])
def test_the_quick_jpeg_header_equals_pillows(tmp_path, mode, options, orientation):
    content = encoded(Image.new(mode, (30, 20)), "JPEG", orientation, **options)
    header = read_header(str(put(tmp_path / "a.jpg", content)))
    with opened(BytesIO(content)) as picture:
        assert header == header_of(picture) == read_header(BytesIO(content))
        assert (header.width, header.height) == ImageOps.exif_transpose(picture).size


@given(cut=st.integers(0, 700), at=st.integers(0, 699), value=st.integers(0, 255))
def test_a_damaged_header_is_read_or_refused(cut, at, value):
    content = bytearray(encoded(Image.new("RGB", (90, 60)), "JPEG", 6))
    content[at] = value
    try:
        header = read_header(BytesIO(content[:cut]))
    except BadInput:
        return
    assert header.width > 0 and header.height > 0 and 1 <= header.orientation <= 8
