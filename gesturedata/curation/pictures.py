"""Pictures as a browser needs them: upright, and in a format and colours that it knows."""

import os
import threading
from pathlib import Path

from gesturedata.files import digest_of, stamp_of, write_whole
from gesturedata.media.header import read_header

_SHOWN_AS_IS = {"JPEG", "PNG", "WEBP", "BMP"}
_LONGEST_SIDE = 2560
_QUALITY = 90
# A page asks for dozens at once, and a phone photo takes 150 MB while it is converted.
_turns = [threading.Lock() for _ in range(4)]


def for_browsers(path: str, folder: Path) -> tuple[str, str]:
    """A file that shows the picture as training sees it, and its media type.

    Most pictures are their own; the others are converted into `folder` when first asked for.
    """
    header = read_header(path)
    if header.format in _SHOWN_AS_IS and header.mode in ("RGB", "L") and header.orientation == 1:
        return path, f"image/{header.format.lower()}"
    from gesturedata.media.images import encode_jpeg, read_rgb, scaled_down

    name = digest_of(os.fsencode(f"{path}:{stamp_of(path)}"))
    converted = folder / "pictures" / f"{name}.jpg"
    with _turns[hash(name) % len(_turns)]:
        if not converted.exists():
            write_whole(
                converted, encode_jpeg(scaled_down(read_rgb(path), _LONGEST_SIDE), _QUALITY)
            )
    return str(converted), "image/jpeg"
