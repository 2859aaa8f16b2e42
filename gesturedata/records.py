"""The frozen types that every part shares."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, get_args

from msgspec import Struct

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
Origin = Literal["imported", "edited", "model"]
Status = Literal["kept", "duplicate", "rejected"]
Corners = tuple[float, float, float, float]

NO_GESTURE = "no_gesture"


def overlap(first: Corners, second: Corners) -> float:
    """Intersection over union."""
    (x1, y1, x2, y2), (u1, v1, u2, v2) = first, second
    shared = max(min(x2, u2) - max(x1, u1), 0) * max(min(y2, v2) - max(y1, v1), 0)
    return shared / ((x2 - x1) * (y2 - y1) + (u2 - u1) * (v2 - v1) - shared)


class Box(Struct, frozen=True, gc=False):
    """A labelled rectangle. `xyxy` runs from 0 to 1 on the upright image."""

    label: str
    xyxy: Corners
    origin: Origin = "imported"
    score: float | None = None

    def __post_init__(self) -> None:
        left, top, right, bottom = self.xyxy
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise ValueError(f"a box needs ordered corners from 0 to 1, not {self.xyxy}")

    def overlap(self, other: "Box") -> float:
        return overlap(self.xyxy, other.xyxy)


class Sample(Struct, frozen=True, kw_only=True, gc=False):
    """An image and its labels, as the formats read and write it."""

    path: str
    """The image file, absolute. Its pixels may be stored turned, with an EXIF orientation."""
    width: int
    height: int
    """The size of the upright picture."""
    boxes: tuple[Box, ...] | None = None
    """None: nobody has labelled the image. Empty: a confirmed background."""
    split: Split | None = None
    person: str | None = None
    group: str | None = None
    """Images with one value here share a split: a recording, or copies of one original."""
    id: str | None = None
    """The image's id in the workspace that it was exported from."""
    parent: str | None = None
    """For an augmented copy, the id of its original."""
    revised: bool = False
    """Its label file was changed after it was exported."""
    name: str | None = None
    """The stem to give the file in an export, where the stem of `path` would say nothing."""
    plain: tuple[str, int] | None = None
    """The suffix and size of a file that is known to be fit for an export as it is."""


def tidy_class_name(name: str) -> str:
    """The name with its accents composed and stray white space removed."""
    return " ".join(unicodedata.normalize("NFC", name).split())


@lru_cache(maxsize=4096)
def class_key(name: str) -> str:
    """What all spellings of one class share: `Fist`, `fist ` and `fist` have one key."""
    return tidy_class_name(name).casefold()


def is_gesture(name: str) -> bool:
    """False for the class of idle hands, however it is spelled."""
    return class_key(name) != NO_GESTURE


# A side is a word of its own: set off by punctuation, digits or camel case. `upright` has none.
_SIDE = re.compile(r"(?<![A-Za-z])(?:left|right|LEFT|RIGHT)(?![a-z])|(?:Left|Right)(?![a-z])")


def _other_side(side: re.Match[str]) -> str:
    return "right" if side[0].lower() == "left" else "left"


class ClassList(Struct, frozen=True):
    """Class names in id order, and what each becomes in a mirror."""

    names: tuple[str, ...]
    mirrors: dict[str, str | None]
    """Only the classes that a mirror changes: the partner's name, or None for never mirror."""

    @classmethod
    def of(
        cls, names: Iterable[str], declared: Mapping[str, str | None] | None = None
    ) -> "ClassList":
        """Pair names that differ only in left and right; `declared` rules take precedence."""
        by_key = {class_key(name): name for name in names}
        declared = declared or {}
        mirrors: dict[str, str | None] = {}
        for key, name in by_key.items():
            if name in declared:
                partner = declared[name]
            elif _SIDE.search(name):
                partner = by_key.get(class_key(_SIDE.sub(_other_side, name)))
                partner = None if partner in declared else partner
            else:
                # Run together, as in `swipeleft`, a side counts only if the partner exists.
                partner = by_key.get(re.sub("left|right", _other_side, key), name)
                partner = None if partner in declared else partner
            if partner != name:
                mirrors[name] = partner
        return cls(tuple(by_key.values()), mirrors)

    def mirrored(self, name: str) -> str | None:
        """The class of a mirrored `name`, or None if an image showing it must not be mirrored."""
        return self.mirrors.get(name, name)
