"""Finding the files to run a detector on, and the folder that their drawn copies go into."""

import os
from collections.abc import Iterable
from itertools import count, groupby
from pathlib import Path

from gesturedata.errors import BadInput, Problem, UsageError
from gesturedata.files import StrPath, safe_stem
from gesturedata.media.finding import DRAWINGS_MARKER, find_media
from gesturedata.media.header import is_image_name
from gesturedata.runtime.drawing import save_shots
from gesturedata.runtime.shots import Shot


def find_files(paths: Iterable[StrPath], problems: list[Problem]) -> dict[str, str]:
    """Each file, with the folder that it was named or found in."""
    found = find_media(paths, problems).items()
    return {path: os.path.dirname(path) if path == root else root for path, root in found}


def checked_out(folder: Path, files: Iterable[str]) -> Path:
    if folder.exists() and not (folder / DRAWINGS_MARKER).exists():
        if not folder.is_dir() or any(folder.iterdir()):
            raise UsageError(f"{folder} already holds something else; choose an empty folder")
    elif any(Path(os.path.realpath(path)).is_relative_to(folder) for path in files):
        raise UsageError(f"{folder} holds files to be read; choose another folder to draw into")
    return folder


def save_all(
    shots: Iterable[Shot], files: dict[str, str], out: Path, problems: list[Problem]
) -> None:
    """A file for each source, placed as it was below the folder that `files` gives for it."""
    out.mkdir(parents=True, exist_ok=True)
    (out / DRAWINGS_MARKER).touch()
    taken: set[str] = set()
    for source, of_source in groupby(shots, lambda shot: shot.source):
        try:
            save_shots(_free_name(out, Path(source).relative_to(files[source]), taken), of_source)
        except BadInput as error:
            problems.append(Problem(source, f"not drawn: {error}"))


def _free_name(out: Path, source: Path, taken: set[str]) -> Path:
    stem, suffix = safe_stem(source.stem), ".jpg" if is_image_name(source.name) else ".mp4"
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    paths = (out / source.parent / name for name in names)
    path = next(path for path in paths if str(path).casefold() not in taken)
    taken.add(str(path).casefold())
    return path
