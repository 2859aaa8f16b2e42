"""`manifest.json`: what an exported dataset knows beyond its labels."""

from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from gesturedata.errors import BadInput, GestureDataError
from gesturedata.files import digest_of
from gesturedata.formats.text import MEGABYTE, read_bytes
from gesturedata.records import Box, ClassList, Origin, Split

MANIFEST_NAME = "manifest.json"
MANIFEST_FORMAT = 1
MANIFEST_OPENING = b'{"made_by":"gesturedata",'
DIGEST_LENGTH = 16
_MAX_MANIFEST_BYTES = 4096 * MEGABYTE

Pictures = Literal["copied", "linked", "none"]


class ManifestImage(Struct, frozen=True, omit_defaults=True, gc=False):
    file: str
    """Relative to the dataset's folder, with forward slashes."""
    id: str | None = None
    split: Split | None = None
    group: str | None = None
    person: str | None = None
    parent: str | None = None
    origins: tuple[Origin, ...] = ()
    """One for each box, in the order of the image's labels."""
    scores: tuple[float | None, ...] = ()
    """Likewise; left out when no box has a score."""
    boxes: tuple[Box, ...] = ()
    """The boxes before rounding, where it matters whether a person has moved them since."""
    size: int | None = None
    digest: str | None = None
    """The size and `short_digest` of the image file. A link has no digest."""
    label_digest: str | None = None
    """The `short_digest` of the image's own label file, if it has one."""


class Manifest(Struct, frozen=True, kw_only=True, tag_field="made_by", tag="gesturedata"):
    format: int = MANIFEST_FORMAT
    version: str
    """A digest of the images, labels, splits and classes: equal for equal datasets."""
    layout: str
    classes: ClassList
    notes: tuple[str, ...] = ()
    """What a score on this dataset measures, and what it does not."""
    images: list[ManifestImage]
    pictures: Pictures = "copied"
    files: dict[str, str] = {}
    """The `short_digest` of every other file that the export wrote."""


class ListedImage(Struct, frozen=True, gc=False):
    """What a `ManifestImage` says of files."""

    file: str
    split: Split | None = None
    size: int | None = None
    digest: str | None = None
    label_digest: str | None = None


class Inventory(Struct, frozen=True, kw_only=True):
    """A `Manifest` in a third of the memory, for telling whether its export is untouched."""

    version: str
    layout: str
    classes: ClassList
    notes: tuple[str, ...] = ()
    images: list[ListedImage]
    pictures: Pictures = "copied"
    files: dict[str, str] = {}


Form = TypeVar("Form", Manifest, Inventory)


def short_digest(content: bytes) -> str:
    return digest_of(content)[:DIGEST_LENGTH]


class Imprint(Struct):
    """Who wrote a JSON file and in which format, whatever else it holds."""

    made_by: object = None
    format: object = None


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if gesturedata did not write one there."""
    return _read(folder, Manifest)


def read_inventory(folder: Path) -> Inventory | None:
    return _read(folder, Inventory)


def _read(folder: Path, form: type[Form]) -> Form | None:
    path = folder / MANIFEST_NAME
    try:
        content = read_bytes(str(path), _MAX_MANIFEST_BYTES)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except BadInput as error:
        raise GestureDataError(f"{path}: {error}") from None
    ours = content.startswith(MANIFEST_OPENING)
    try:
        stamp = msgspec.json.decode(content, type=Imprint)
        if not (ours := stamp.made_by == "gesturedata"):
            return None
        if stamp.format != MANIFEST_FORMAT:
            raise GestureDataError(f"{path} was written by a newer gesturedata; upgrade to read it")
        return msgspec.json.decode(content, type=form)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        if ours:
            raise GestureDataError(f"{path} is damaged: {error}") from error
        return None
