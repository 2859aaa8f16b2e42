"""An image's upright size and orientation, read without decoding its pixels."""

import os
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from gesturedata.errors import BadInput

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
)
MAX_PIXELS = 250_000_000
_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "HEIF"]
# ultralytics rewrites a JPEG that ends otherwise, and through a link that would reach the source.
_PLAIN_FORMATS = {"JPEG": (".jpg", b"\xff\xd9"), "PNG": (".png", b"IEND\xaeB`\x82")}
_EXIF_ORIENTATION = 0x0112
_EXIF_PREFIX = b"Exif\0\0"
_SEGMENT, _FRAME = struct.Struct(">BBH"), struct.Struct(">BHHB")
_START_OF_FRAME, _START_OF_SCAN, _APP1 = (0xC0, 0xC1, 0xC2), 0xDA, 0xE1
_JPEG_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_MAX_JPEG_HEADER = 1 << 20
# Opening a pipe must not wait for a writer.
READ_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Header(Struct, frozen=True, gc=False):
    width: int
    height: int
    """The size of the upright picture."""
    orientation: int
    """The EXIF orientation of the stored pixels; 1 is upright."""
    format: str
    """What the bytes are, whatever the file is called: JPEG, PNG, ..."""
    mode: str
    """Pillow's name for the channels: RGB, L, CMYK, ..."""


def is_image_name(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def plain_suffix(header: Header, end: bytes) -> str | None:
    """The suffix for a file that ends so, if it is upright and any reader takes it as it is."""
    suffix, ending = _PLAIN_FORMATS.get(header.format, (None, b""))
    is_plain = header.orientation == 1 and header.mode in ("RGB", "L") and end.endswith(ending)
    return suffix if is_plain else None


def check_pixel_limit(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise BadInput(f"{width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels")


@contextmanager
def opened(file: str | IO[bytes]) -> Iterator["Image"]:
    """Open an image with Pillow; whatever is wrong with its bytes raises `BadInput`."""
    import pillow_heif
    from PIL import Image, UnidentifiedImageError

    pillow_heif.register_heif_opener()
    Image.MAX_IMAGE_PIXELS = None  # Our own limit applies, which admits the largest phone photos.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        with Image.open(file, formats=_FORMATS) as image:
            check_pixel_limit(*image.size)
            yield image
    # Once ultralytics is loaded, Pillow answers an unknown file by importing a missing plugin.
    except (UnidentifiedImageError, ModuleNotFoundError) as error:
        raise BadInput("empty, or not an image in a format that can be read") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise BadInput(f"damaged image ({error})") from error


def header_of(image: "Image") -> Header:
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    return _upright(*image.size, _orientation(image.info.get("exif") or b""), kind, image.mode)


def read_header(file: str | IO[bytes]) -> Header:
    """Ordinary JPEGs are read here, as loading and asking Pillow takes ten times as long."""
    if isinstance(file, str):
        descriptor = os.open(file, READ_FLAGS)
        try:
            header = _jpeg_header(os.read(descriptor, 2048), lambda: os.read(descriptor, 1 << 18))
        finally:
            os.close(descriptor)
    else:
        start = file.tell()
        header = _jpeg_header(file.read(2048), lambda: file.read(1 << 18))
        file.seek(start)
    if header:
        return header
    if isinstance(file, str) and not os.path.isfile(file):
        raise BadInput("not a regular file")
    with opened(file) as image:
        return header_of(image)


def _upright(width: int, height: int, orientation: int, kind: str, mode: str) -> Header:
    if orientation > 4:
        width, height = height, width
    return Header(width, height, orientation, kind, mode)


def _jpeg_header(data: bytes, read_more: Callable[[], bytes]) -> Header | None:
    """Walk the segments up to the first scan. None leaves anything unusual to Pillow."""
    if not data.startswith(b"\xff\xd8"):
        return None
    at, exif, frame = 2, b"", None
    try:
        while True:
            lead, marker, length = _SEGMENT.unpack_from(data, at)
            if lead != 0xFF or not 0xC0 <= marker < 0xFF or length < 2:
                return None
            if marker == _START_OF_SCAN:
                break
            body, at = at + 4, at + 2 + length
            if at + 4 > len(data) and len(data) < _MAX_JPEG_HEADER:
                data += read_more()
            if marker in _START_OF_FRAME:
                frame = _FRAME.unpack_from(data, body)
            elif marker == _APP1 and not exif and data.startswith(_EXIF_PREFIX, body):
                exif = data[body:at]
    except struct.error:
        return None
    bits, height, width, channels = frame or (0, 0, 0, 0)
    if bits != 8 or not (width and height) or channels not in _JPEG_MODES:
        return None
    check_pixel_limit(width, height)
    return _upright(width, height, _orientation(exif) if exif else 1, "JPEG", _JPEG_MODES[channels])


def _orientation(exif: bytes) -> int:
    """The orientation in an EXIF block's first directory; 1 if it is absent or damaged."""
    tiff = exif.removeprefix(_EXIF_PREFIX)
    order = "<" if tiff.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(f"{order}I", tiff, 4)
        (entries,) = struct.unpack_from(f"{order}H", tiff, start)
        for at in range(start + 2, start + 2 + 12 * entries, 12):
            tag, kind = struct.unpack_from(f"{order}HH", tiff, at)
            if tag == _EXIF_ORIENTATION:
                (value,) = struct.unpack_from(order + ("I" if kind == 4 else "H"), tiff, at + 8)
                return int(value) if 1 <= value <= 8 else 1
    except struct.error:
        pass
    return 1
