"""Finding the image that an annotation belongs to, among the images that were listed."""

import os
import re
from collections.abc import Sequence

from gesturedata.formats.folder_names import meaning_of, meanings_of, name_key, split_among
from gesturedata.formats.survey import Survey
from gesturedata.media.header import is_image_name

Images = tuple[str, ...]
"""The paths that a name may mean: none, one, or several if it is ambiguous."""

_NEVER_RECURS = re.compile(r"[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:|\w+://")


def folder_of(path: str) -> str:
    return path.rpartition(os.sep)[0]


def stem_of(path: str) -> str:
    return path.rpartition(os.sep)[2].rpartition(".")[0]


class ImageIndex:
    """Names such as `001` recur from folder to folder, so a match depends on both places.

    A near match lies in the annotation's folder or its counterpart, as `images/train` is to
    `labels/train`. A far match is taken only where nothing speaks against it.
    """

    def __init__(self, survey: Survey) -> None:
        self._meanings = survey.meanings
        self._by_key: dict[str, Images] = {}
        self._in_folder: dict[tuple[str, str], Images] = {}
        self._by_meanings: dict[frozenset[str], list[str]] = {}
        self._spoken_for: set[str] = set()
        shared: dict[str, list[str]] = {}
        for folder, names in survey.images.items():
            self._by_meanings.setdefault(survey.meanings[folder], []).append(folder)
            for name in names:
                key, path = name_key(name[: name.rfind(".")]), folder + os.sep + name
                first = self._by_key.setdefault(key, (path,))[0]
                if first is not path:
                    shared.setdefault(key, [first]).append(path)
        for key, paths in shared.items():
            self._by_key[key] = tuple(paths)
            for path in paths:
                place = (folder_of(path), key)
                self._in_folder[place] = (*self._in_folder.get(place, ()), path)

    def knows(self, name: str) -> bool:
        return name_key(_parts(name)[1]) in self._by_key

    def near(self, name: str, folder: str, meanings: frozenset[str]) -> Images:
        """`name` is a stem, a file name or a relative path, as written in `folder`."""
        inner, stem, suffix = _parts(name)
        key = name_key(stem)
        found = self._by_key.get(key, ())
        if not found:
            return ()
        if inner and not _ABSOLUTE.match(inner):
            folder, meanings = os.path.normpath(f"{folder}/{inner}"), meanings | meanings_of(inner)
        if len(found) == 1:
            home = folder_of(found[0])
            return found if home == folder or self._meanings[home] == meanings else ()
        found = self._in_folder.get((folder, key)) or tuple(
            path
            for home in self._by_meanings.get(meanings, ())
            for path in self._in_folder.get((home, key), ())
        )
        return _closest_name(found, stem, suffix)

    def far(self, name: str, meanings: frozenset[str], *, has_near: bool) -> Images:
        """`has_near`: other annotations from the same place found their images near them."""
        inner, stem, suffix = _parts(name)
        found = self._by_key.get(name_key(stem), ())
        if not found or (len(found) == 1 and _NEVER_RECURS.search(stem)):
            return found
        split = split_among(meanings)
        found = tuple(p for p in found if not split or split_among(self._of(p)) in (None, split))
        parent = meaning_of(inner.rpartition("/")[2])
        named = tuple(p for p in found if parent and meaning_of(_parent_name(p)) == parent)
        if named or has_near:
            found = named
        else:
            found = tuple(path for path in found if folder_of(path) not in self._spoken_for)
        wanted = meanings | meanings_of(inner)
        best = max((len(wanted & self._of(path)) for path in found), default=0)
        found = tuple(path for path in found if len(wanted & self._of(path)) == best)
        return _closest_name(found, stem, suffix)

    def find_all(self, names: Sequence[str], folder: str, meanings: frozenset[str]) -> list[Images]:
        """The images for all the names in one file."""
        near = [self.near(name, folder, meanings) for name in names]
        has_near = any(near)
        return [
            found or self.far(name, meanings, has_near=has_near)
            for name, found in zip(names, near, strict=True)
        ]

    def reserve(self, images: Images) -> None:
        """Keep far matches out of the folders of images that have annotations near them."""
        self._spoken_for.update(map(folder_of, images))

    def _of(self, path: str) -> frozenset[str]:
        return self._meanings[folder_of(path)]


def _parent_name(path: str) -> str:
    return os.path.basename(folder_of(path))


def _parts(name: str) -> tuple[str, str, str]:
    """Folder, stem and image suffix. The folder only ever selects among listed images."""
    inner, _, base = name.replace("\\", "/").rpartition("/")
    if is_image_name(base):
        stem, dot, suffix = base.rpartition(".")
        return inner, stem, dot + suffix
    return inner, base, ""


def _closest_name(found: Images, stem: str, suffix: str) -> Images:
    if len(found) > 1 and suffix:
        found = tuple(path for path in found if path.lower().endswith(suffix.lower())) or found
    if len(found) > 1:
        found = tuple(path for path in found if stem_of(path) == stem) or found
    return found
