"""Putting a deployed folder in its place, whole or not at all, and over nobody's work."""

import os
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gesturedata.errors import GestureDataError
from gesturedata.files import digest_of, digest_of_file, readable_json
from gesturedata.formats.destination import files_in
from gesturedata.runtime.model_folder import (
    RECORD_NAME,
    Record,
    digest_of_fields,
    is_deployed,
    read_fields,
)


def check_replaceable(folder: Path) -> None:
    """The folder must be new, empty, or hold only what an earlier `deploy` wrote."""
    if not (names := sorted(name for name, _ in files_in(folder))):
        return
    try:
        fields = read_fields(folder)
    except GestureDataError as error:
        cause = error if is_deployed(folder) else f"{folder} holds something else"
        raise GestureDataError(f"{cause}. It was left as it is; name a new folder") from error
    written = fields["files"] if isinstance(fields.get("files"), dict) else {}

    def is_ours(name: str) -> bool:
        if name == RECORD_NAME:
            return fields.get("digest") == digest_of_fields(fields)
        path = folder / name
        return name in written and path.is_file() and digest_of_file(path) == written[name]

    if theirs := [name for name in names if not is_ours(name)]:
        raise GestureDataError(
            f"{folder} was changed after it was deployed ({', '.join(theirs[:3])}), so it was left"
            " as it is; name another folder, or move this one away"
        )


def write_folder(folder: Path, workshop: Path, record: Record, files: Mapping[str, bytes]) -> None:
    """`workshop` is from `workshop_beside`, which undoes a swap that stops half-way."""
    record = replace(record, files={name: digest_of(content) for name, content in files.items()})
    record = replace(record, digest=digest_of_fields(msgspec.to_builtins(record)))
    (new := workshop / "new").mkdir()
    for name, content in {**files, RECORD_NAME: readable_json(record)}.items():
        with open(new / name, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    check_replaceable(folder)
    if folder.exists():
        folder.rename(workshop / "earlier")
    new.rename(folder)
