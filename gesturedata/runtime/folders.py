"""Finding the files to run a detector on, and the folder that their drawn copies go into."""

import os
from collections.abc import Iterable
from itertools import count, groupby
from pathlib import Path

from gesturedata.errors import BadInput, Problem, UsageError
from gesturedata.files import StrPath, safe_stem, walk
from gesturedata.media.header import is_image_name
from gesturedata.media.kinds import is_video_name
from gesturedata.runtime.drawing import save_shots
from gesturedata.runtime.shots import Shot

_MARKER = ".gesturedata-predictions"


def find_files(paths: Iterable[StrPath], problems: list[Problem]) -> dict[str, str]:
    """Each file, with the folder that it was named or found in. Earlier drawings are left out."""
    files: dict[str, str] = {}
    for root in (os.path.abspath(os.path.expanduser(path)) for path in paths):
        if not os.path.isdir(root):
            files.setdefault(root, os.path.dirname(root))
            continue
        below, drawings = [], []
        for folder, names in walk(root, problems):
            if folder != root and os.path.exists(os.path.join(folder, _MARKER)):
                drawings.append(folder + os.sep)
            if not (folder + os.sep).startswith(tuple(drawings)):
                below += [os.path.join(folder, name) for name in names if _is_media(name)]
        if not below:
            problems.append(Problem(root, "it holds no videos or photos"))
        for path in below:
            files.setdefault(path, root)
    return files


def _is_media(name: str) -> bool:
    return is_image_name(name) or is_video_name(name)


def checked_out(folder: Path, files: Iterable[str]) -> Path:
    if folder.exists() and not (folder / _MARKER).exists():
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
    (out / _MARKER).touch()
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
