"""Finding the videos and photos at the paths that a user gives, without loading a decoder."""

import os
import re
from collections.abc import Callable, Iterable, Iterator

from gesturedata.errors import Problem
from gesturedata.files import StrPath, walk
from gesturedata.media.header import is_image_name

DRAWINGS_MARKER = ".gesturedata-predictions"

_VIDEO_NAME = re.compile(
    r"\.(3g2|3gp|avi|flv|gif|m2ts|m4v|mkv|mov|mp4|mpe?g|mts|ogv|qt|ts|webm|wmv)$", re.IGNORECASE
)


def find_media(
    paths: Iterable[StrPath],
    problems: list[Problem],
    pass_over: Callable[[str], object] = lambda folder: False,
) -> dict[str, str]:
    """Each file, with the given path that it was found under. Both are absolute.

    Within a folder, those that `predict` drew into are left out, and any that `pass_over` names.
    A file that the user names is taken whatever its suffix.
    """
    found: dict[str, str] = {}
    for root in (os.path.abspath(os.path.expanduser(path)) for path in paths):
        files = list(_media_below(root, problems, pass_over)) if os.path.isdir(root) else [root]
        if not files:
            problems.append(Problem(root, "it holds no videos or photos"))
        for path in files:
            found.setdefault(path, root)
    return found


def _media_below(
    root: str, problems: list[Problem], pass_over: Callable[[str], object]
) -> Iterator[str]:
    left_out: tuple[str, ...] = ()
    for folder, names in walk(root, problems):
        inside = os.path.join(folder, "")
        if folder != root and (os.path.exists(inside + DRAWINGS_MARKER) or pass_over(folder)):
            left_out += (inside,)
        if not inside.startswith(left_out):
            yield from (inside + n for n in names if is_image_name(n) or _VIDEO_NAME.search(n))
