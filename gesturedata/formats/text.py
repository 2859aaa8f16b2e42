"""Annotation files as text or JSON, within the limits on size and nesting."""

import os
import re
import stat
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from gesturedata.errors import BadInput
from gesturedata.media.header import READ_FLAGS

Value = TypeVar("Value")

MEGABYTE = 1 << 20
MAX_LABEL_BYTES = 4 * MEGABYTE
"""For the labels of one image, and for class lists."""
MAX_COLLECTION_BYTES = 1024 * MEGABYTE
"""For a file that covers many images."""

# Python's json module writes these, though JSON has no such numbers.
_NOT_FINITE = re.compile(r"(?<=[\[,:\s])-?(?:NaN|Infinity)(?=\s*[,\]}])")
_Top = dict[str, msgspec.Raw] | list[msgspec.Raw]
_decode_top = msgspec.json.Decoder(_Top).decode


def read_bytes(path: str, limit: int) -> bytes:
    """The content of a regular file. This takes half the time of `open` on a small one."""
    descriptor = os.open(path, READ_FLAGS)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise BadInput("not a regular file")
        if status.st_size > limit:
            raise BadInput(f"past the limit of {limit // MEGABYTE:,} MB for such a file")
        content = os.read(descriptor, status.st_size)
        while len(content) < status.st_size and (more := os.read(descriptor, status.st_size)):
            content += more
        return content
    finally:
        os.close(descriptor)


def read_text(path: str, encoding: str, limit: int = MAX_LABEL_BYTES) -> str:
    content = read_bytes(path, limit)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise BadInput(
            f"not {encoding} text; name its encoding with --encoding, such as cp1252 or utf-16"
        ) from None


def read_json(path: str, encoding: str) -> _Top | None:
    """The top level of a JSON file, its members left unparsed so that each can fail alone."""
    text = read_text(path, encoding, MAX_COLLECTION_BYTES)
    try:
        with suppress(msgspec.DecodeError):
            return _decode_top(text)
        return _decode_top(_NOT_FINITE.sub("null", text))
    except msgspec.ValidationError:
        return None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"damaged JSON ({error})" if text.strip() else "an empty file") from None
    except RecursionError:
        raise BadInput("past the limit on nesting") from None


def parse_member(raw: msgspec.Raw, kind: type[Value], place: str | None = None) -> Value:
    """Part of a JSON file as a `kind`. Numbers in quotes count as numbers."""
    try:
        return msgspec.json.decode(raw, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(str(error).replace("`", ""), place) from None


def fields_of(raw: msgspec.Raw) -> dict[str, Any]:
    """The members of a JSON object; nothing for any other value."""
    try:
        return parse_member(raw, dict[str, Any])
    except BadInput:
        return {}
