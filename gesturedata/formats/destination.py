"""The folder that an export goes to: what is in it, and replacing it in one step."""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash

from gesturedata.errors import BadInput, GestureDataError, UsageError
from gesturedata.files import StrPath, digest_of_file
from gesturedata.formats.layouts import label_file
from gesturedata.formats.manifest import (
    DIGEST_LENGTH,
    MANIFEST_NAME,
    Inventory,
    ListedImage,
    Manifest,
    ManifestImage,
    read_inventory,
    short_digest,
)
from gesturedata.formats.text import MAX_LABEL_BYTES, read_bytes
from gesturedata.wording import listed

_LITTER = re.compile(
    r"(.*/)?(\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)|.*\.cache|images/.*\.npy"
)
_LOCK_WAIT_SECONDS = 2

_Written = ListedImage | ManifestImage | str
"""An image, or the digest of any other file."""


def resolve_destination(destination: StrPath) -> Path:
    folder = Path(os.path.realpath(os.path.expanduser(destination)))
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{destination} is a file, and a dataset needs a folder")
    if os.path.ismount(folder) or Path.cwd().is_relative_to(folder):
        raise UsageError(
            f"{destination} cannot be replaced, being a mount point or holding the current "
            "folder; name a new folder inside it"
        )
    return folder


def earlier_export(folder: Path) -> Inventory | None:
    """The export that the folder holds. A folder with anything else in it is refused."""
    manifest = read_inventory(folder)
    if manifest is None and next(files_in(folder), None):
        raise GestureDataError(
            f"{folder} is not empty and gesturedata did not make it; name a new or empty folder"
        )
    return manifest


def check_untouched(folder: Path, manifest: Inventory | Manifest, *, thorough: bool) -> bool:
    """Refuse an export in which someone added or edited files; return whether none is missing.

    Images are compared by size, and if `thorough` by content as well.
    """
    expected: dict[str, _Written] = dict(manifest.files)
    for image in manifest.images:
        if image.size is not None:
            expected[image.file] = image
        if image.label_digest:
            stem = image.file.rpartition("/")[2].rpartition(".")[0]
            expected[label_file(manifest.layout, image.split, stem)] = image.label_digest
    theirs = sorted(
        name
        for name, entry in files_in(folder)
        if name != MANIFEST_NAME and not _is_ours(entry, expected.pop(name, None), thorough)
    )
    if theirs:
        raise GestureDataError(
            f"{folder} holds files added or edited since it was exported "
            f"({listed(theirs, 3)}), so it was left as it is; "
            "name another folder, or move this one away"
        )
    return not expected


def state_of(folder: Path) -> int:
    """Changes when a file in the folder is added, removed or saved."""
    state = 0
    for name, entry in files_in(folder):
        status = entry.stat(follow_symlinks=False)
        state ^= xxhash.xxh3_64_intdigest(
            os.fsencode(f"{name} {status.st_size} {status.st_mtime_ns}")
        )
    return state


@contextmanager
def workshop_beside(folder: Path) -> Iterator[Path]:
    """A hidden folder to build in, one writer's at a time, cleared of any earlier attempt."""
    workshop = folder.with_name(f".{folder.name}.gesturedata-partial")
    workshop.mkdir(parents=True, exist_ok=True)
    with _locked(workshop, folder):
        try:
            _put_back(workshop, folder)
            if (workshop / "earlier").exists():
                (workshop / "earlier").rename(workshop / "discarded")
            for leftover in workshop.iterdir():
                shutil.rmtree(leftover)
            yield workshop
        finally:
            _put_back(workshop, folder)
            shutil.rmtree(workshop, ignore_errors=True)


@contextmanager
def replacing(folder: Path, earlier: Inventory | None, workshop: Path) -> Iterator[Path]:
    """Give an empty folder that takes the place of `folder`, unless someone's work is in that."""
    state = state_of(folder) if earlier else 0
    if earlier:
        check_untouched(folder, earlier, thorough=True)
    del earlier  # It can take hundreds of megabytes.
    (workshop / "new").mkdir()
    yield workshop / "new"
    if state_of(folder) != state:
        raise GestureDataError(f"{folder} was written to meanwhile, so it was left as it is")
    if folder.exists():
        folder.rename(workshop / "earlier")
    (workshop / "new").rename(folder)
    with suppress(FileNotFoundError):
        (workshop / "earlier").rename(workshop / "discarded")


def _put_back(workshop: Path, folder: Path) -> None:
    """Undo a swap that stopped half-way."""
    if (workshop / "earlier").exists() and not folder.exists():
        (workshop / "earlier").rename(folder)


@contextmanager
def _locked(workshop: Path, folder: Path) -> Iterator[None]:
    """Lock the workshop itself, so that no lock file is left among the user's own."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(workshop, os.O_RDONLY)
    try:
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise GestureDataError(f"another command is writing {folder}") from None
                time.sleep(0.02)
                continue
            except OSError:
                break  # A network drive that has no locks.
            workshop.mkdir(exist_ok=True)
            if os.path.samestat(os.fstat(descriptor), workshop.stat()):
                break
            # The writer that we waited for has removed the workshop that we locked.
            stale, descriptor = descriptor, os.open(workshop, os.O_RDONLY)
            os.close(stale)
        yield
    finally:
        os.close(descriptor)


def files_in(folder: StrPath, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Every file and link that is somebody's work, hidden ones too, by relative name."""
    if not os.path.isdir(folder):
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                yield from files_in(entry.path, name + "/")
            elif not _LITTER.fullmatch(name):
                yield name, entry


def _is_ours(entry: os.DirEntry[str], written: _Written | None, thorough: bool) -> bool:
    if written is None:
        return False
    if isinstance(written, str):
        try:
            return short_digest(read_bytes(entry.path, MAX_LABEL_BYTES)) == written
        except BadInput:
            return entry.is_file() and digest_of_file(entry.path)[:DIGEST_LENGTH] == written
    status = entry.stat(follow_symlinks=False)
    if written.digest is None:
        # Removing a link loses nothing, whatever has become of its source.
        return entry.is_symlink() or status.st_nlink > 1 or status.st_size == written.size
    return status.st_size == written.size and (
        not thorough or digest_of_file(entry.path)[:DIGEST_LENGTH] == written.digest
    )
