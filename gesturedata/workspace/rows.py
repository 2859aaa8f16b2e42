"""The catalog's rows as Python records."""

from msgspec import Struct

from gesturedata.records import Box, Split, Status

# Conditions for `Workspace.rows`.
ORIGINALS = "parent IS NULL"
COPIES = "parent IS NOT NULL"
IN_PLAY = "NOT rejected AND NOT superseded"
KEPT = f"{IN_PLAY} AND duplicate_of IS NULL"
UNDOUBTED = "doubt IS NULL"


class Row(Struct, frozen=True, gc=False):
    """One image. The fields are the columns of `images`, with classes by their current names."""

    id: str
    source: str
    stored: str | None
    digest: str
    width: int
    height: int
    stamp: str | None = None
    video: str | None = None
    frame: int | None = None
    time: float | None = None
    phash: str | None = None
    sharpness: float | None = None
    thumbnail: bytes | None = None
    gesture: str | None = None
    person: str | None = None
    family: str | None = None
    boxes: tuple[Box, ...] | None = None
    proposed: bool = False
    doubt: str | None = None
    edited: bool = False
    clash: bool = False
    rejected: bool = False
    superseded: bool = False
    pinned: bool = False
    duplicate_of: str | None = None
    disputes: str | None = None
    parent: str | None = None
    group: str | None = None
    split: Split | None = None
    plain: str | None = None

    @property
    def status(self) -> Status:
        if self.rejected or self.superseded:
            return "rejected"
        return "duplicate" if self.duplicate_of else "kept"

    @property
    def labels(self) -> frozenset[str]:
        return frozenset([box.label for box in self.boxes or ()])

    @property
    def trainable(self) -> bool:
        return self.boxes is not None and not self.doubt and self.status == "kept"

    @property
    def vouched_for(self) -> bool:
        """Whether a person has labelled it, and not a model alone."""
        return self.boxes == () or any(box.origin != "model" for box in self.boxes or ())

    def looks_like(self, other: "Row") -> bool:
        """Whether the pixels are the same, as they are after a change to a file's tags alone."""
        looks = [(row.width, row.height, row.thumbnail, row.sharpness) for row in (self, other)]
        return self.digest == other.digest or looks[0] == looks[1]


class VideoRow(Struct, frozen=True):
    """One video, known by its content. The fields are the columns of `videos`."""

    digest: str
    path: str
    stamp: str
    passes: tuple[str, ...] = ()
    shortfall: str | None = None
    rejected: bool = False
