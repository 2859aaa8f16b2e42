"""The choices that a reader or writer of annotations takes."""

from typing import Literal, get_args

from msgspec import Struct

from gesturedata.errors import UsageError
from gesturedata.files import StrPath

Format = Literal["voc", "yolo", "createml", "coco", "hagrid"]
Layout = Literal["yolo", "coco", "voc", "labelimg"]
Exif = Literal["upright", "stored"]


def check_choice(what: str, value: str, choices: object) -> None:
    """Refuse a value that the Literal type `choices` does not list."""
    if value not in get_args(choices):
        raise UsageError(f"{what} must be one of {', '.join(get_args(choices))}, not {value!r}")


class ReadOptions(Struct, frozen=True, kw_only=True):
    images: StrPath | None = None
    """The folder of the images, if they are not with the annotations."""
    format: Format | None = None
    """Read only files of this format. None: every format found."""
    encoding: str = "utf-8"
    exif: Exif = "upright"
    """What boxes on a turned photo were drawn on, where the annotation does not tell."""
    classes: tuple[str, ...] = ()
    """Keep only images of these classes. Empty: all."""
    per_class: int | None = None
    """Keep at most this many images of a class in each split."""
    drop_no_gesture: bool = False
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("the format", self.format, Format)
        check_choice("exif", self.exif, Exif)
        if self.per_class is not None and self.per_class < 1:
            raise UsageError(f"the cap per class must be at least 1, not {self.per_class}")
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise UsageError(f"{self.encoding!r} is not a text encoding") from None
