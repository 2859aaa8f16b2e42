"""Reading one photo file into a catalog row."""

import os

from msgspec.structs import asdict

from gesturedata.errors import BadInput, Problem
from gesturedata.files import check_storable, digest_of, size_in
from gesturedata.media.fingerprint import examine
from gesturedata.media.header import plain_suffix
from gesturedata.workspace.rows import Row
from gesturedata.workspace.store import MediaStore

MAX_PHOTO_BYTES = 1000 << 20


def read_photo(store: MediaStore | None, path: str | None) -> Row | Problem | None:
    """With a `store`, the file is also copied into it. No `path` is a place to skip."""
    if path is None:
        return None
    try:
        stamp = check_storable(path)
        if size_in(stamp) > MAX_PHOTO_BYTES:
            raise BadInput(f"past the limit of {MAX_PHOTO_BYTES >> 20:,} MB for an image file")
        with open(path, "rb", buffering=0) as file:
            content = file.readall()
        header, looks = examine(content)
    except (BadInput, OSError) as error:
        return Problem.of(path, error)
    digest, stored = digest_of(content), None
    if store:  # Outside the `try`: a full disk is no fault of the photo's, and stops the command.
        store.write(stored := store.photo_name(digest, os.path.splitext(path)[1]), content)
    size, plain = (header.width, header.height), plain_suffix(header, content)
    return Row(digest[:16], path, stored, digest, *size, stamp, plain=plain, **asdict(looks))
