"""Reading a picture no larger than `label` needs it."""

from gesturedata.errors import BadInput, Problem
from gesturedata.media.header import header_of, opened
from gesturedata.media.images import Pixels, as_rgb, scaled_down, turn_upright


def read_picture(path: str, side: int) -> Pixels | Problem:
    """Upright, and no longer than `side`. A large JPEG is decoded small, which is much quicker."""
    try:
        with opened(path) as image:
            orientation, shrink = header_of(image).orientation, side / max(image.size)
            if image.format in ("JPEG", "MPO"):
                image.draft(None, (int(image.width * shrink) or 1, int(image.height * shrink) or 1))
            return turn_upright(scaled_down(as_rgb(image), side), orientation)
    except (BadInput, OSError) as error:
        return Problem.of(path, error)
