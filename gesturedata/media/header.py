"""An image's upright size and orientation, read without decoding its pixels."""

import warnings
from collections.abc import Iterator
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
_EXIF_ORIENTATION = 0x0112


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
    except UnidentifiedImageError as error:
        raise BadInput("empty, or not an image in a format that can be read") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise BadInput(f"damaged image ({error})") from error


def header_of(image: "Image") -> Header:
    orientation = image.getexif().get(_EXIF_ORIENTATION) if "exif" in image.info else 1
    if orientation not in range(1, 9):
        orientation = 1
    width, height = image.size[::-1] if orientation > 4 else image.size
    kind = "JPEG" if image.format == "MPO" else str(image.format)
    return Header(width, height, int(orientation), kind, image.mode)


def read_header(file: str | IO[bytes]) -> Header:
    with opened(file) as image:
        return header_of(image)
