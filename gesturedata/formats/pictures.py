"""Putting an image into an export: upright, and in a file that any reader takes as it is."""

import os
from io import BytesIO

from msgspec import Struct

from gesturedata.errors import BadInput
from gesturedata.files import digest_of, digest_of_file
from gesturedata.formats.manifest import DIGEST_LENGTH, short_digest
from gesturedata.media.header import Header, plain_suffix, read_header
from gesturedata.records import Sample

_WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class Picture(Struct, frozen=True, gc=False):
    suffix: str
    identity: str
    """What stands for the pixels in the dataset's version."""
    size: int | None = None
    digest: str | None = None
    content: bytes | None = None
    """None where a link to the source will do."""


def identity_of(sample: Sample) -> str:
    return sample.id or digest_of_file(sample.path)


def load_picture(sample: Sample, link: bool) -> Picture:
    """Everything that can be wrong with the source is found here, before any write."""
    if link and sample.plain:
        suffix, size = sample.plain
        return Picture(suffix, identity_of(sample), size)
    if link:
        header = _checked(read_header(sample.path), sample)
        with open(sample.path, "rb", buffering=0) as file:
            size = file.seek(-8, os.SEEK_END) + 8
            if plain := plain_suffix(header, file.read(8)):
                return Picture(plain, identity_of(sample), size)
    with open(sample.path, "rb", buffering=0) as file:
        content = file.readall()
    header = _checked(read_header(BytesIO(content)), sample)
    digest = digest_of(content)
    if plain := plain_suffix(header, content):
        return Picture(plain, sample.id or digest, len(content), digest[:DIGEST_LENGTH], content)
    from gesturedata.media.images import encode_jpeg, read_rgb

    content = encode_jpeg(read_rgb(BytesIO(content)))
    return Picture(".jpg", sample.id or digest, len(content), short_digest(content), content)


def place_picture(picture: Picture, source: str, target: str) -> None:
    """A hard link survives a move of either end, so a symbolic one is only the second choice."""
    if picture.content is not None:
        write_new(target, picture.content)
        return
    source = os.path.realpath(source) if os.path.islink(source) else source
    try:
        os.link(source, target)
    except OSError:
        try:
            os.symlink(source, target)
        except OSError:
            with open(source, "rb") as file:
                write_new(target, file.read())


def write_new(path: str, content: bytes) -> None:
    """Create a file, never writing through one that exists."""
    descriptor = os.open(path, _WRITE_FLAGS, 0o666)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    finally:
        os.close(descriptor)


def _checked(header: Header, sample: Sample) -> Header:
    if (header.width, header.height) != (sample.width, sample.height):
        raise BadInput(
            f"the image is now {header.width}x{header.height}, "
            f"and was {sample.width}x{sample.height} when it was labelled"
        )
    return header
