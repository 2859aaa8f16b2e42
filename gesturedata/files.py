"""Finding, identifying and safely writing files."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import msgspec
import xxhash

from gesturedata.errors import BadInput, Problem

StrPath = str | PathLike[str]

CATALOG_NAME = "catalog.sqlite"
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir"}


def one_or_many(given: StrPath | Iterable[StrPath]) -> list[str]:
    """An argument that takes one path or name, or several, as a list."""
    return [os.fspath(one) for one in ([given] if isinstance(given, str | PathLike) else given)]


def walk(root: StrPath, problems: list[Problem]) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder below `root` with its file names, sorted.

    Passes over hidden files, the system's own folders and workspaces. Links are followed, each
    folder once. A folder that cannot be listed is added to `problems`.
    """
    seen: set[str] = set()

    def note(error: OSError) -> None:
        problems.append(Problem.of(error.filename, error))

    for folder, folders, names in os.walk(os.path.abspath(root), onerror=note, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or (seen and CATALOG_NAME in names):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _SYSTEM_FOLDERS)
        yield folder, sorted(name for name in names if name[0] != ".")


def files_below(root: StrPath) -> Iterator[Path]:
    """Every file that `walk` finds."""
    return (Path(folder, name) for folder, names in walk(root, []) for name in names)


def digest_of(content: bytes) -> str:
    """A name for these bytes, as 32 hex digits."""
    return xxhash.xxh3_128_hexdigest(content)


def digest_of_file(path: StrPath) -> str:
    """`digest_of` the file's content, without holding it all in memory."""
    digest = xxhash.xxh3_128()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def stamp_of(path: StrPath) -> str:
    """Size and modification time: while they stand, the file need not be read again."""
    return _stamp(os.stat(path))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(":")[0])


def holds(path: StrPath, digest: str, stamp: str | None) -> bool:
    """Whether the file exists with the content that it had when `stamp` was taken."""
    try:
        return stamp_of(path) == stamp or digest_of_file(path) == digest
    except OSError:
        return False


def is_storable_name(name: str) -> bool:
    """False for bytes that are no UTF-8, which Python passes on as surrogates."""
    return name.isascii() or not re.search("[\ud800-\udfff]", name)


def check_storable(path: str) -> str:
    """The file's stamp. Refuses what is no ordinary file, or has a name that cannot be stored."""
    if not stat.S_ISREG((status := os.stat(path)).st_mode):
        raise BadInput("not a regular file")
    if not is_storable_name(path):
        raise BadInput("its name is not valid UTF-8; rename it")
    return _stamp(status)


def safe_stem(text: str) -> str:
    """The text as part of a file name that any system accepts and that names no other folder."""
    stem = re.sub(r"[^\w.+-]+", "_", text).lstrip(".-")
    return stem.encode()[:150].decode(errors="ignore") or "image"


def write_whole(path: Path, content: bytes | memoryview) -> None:
    """Write a file so that it never exists half-written under its own name.

    Several workers may write it at once, if all write the same content.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        # Not emptied first: it may be another worker's, about to get its name.
        with open(partial, "wb", opener=_open_without_emptying) as file:
            file.write(content)
            file.truncate()
        try:
            partial.replace(path)
        except FileNotFoundError:
            if not path.exists():
                raise
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def readable_json(value: object) -> bytes:
    """Indented, for a file that people may open. Paths become text."""
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=str)) + b"\n"


def write_json(path: Path, value: object) -> None:
    write_whole(path, readable_json(value))


def _open_without_emptying(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_TRUNC, 0o666)
