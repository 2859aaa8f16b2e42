"""Finding the image that an annotation belongs to, among the images that were listed."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from gesturedata.formats.folder_names import meaning_of, meanings_of, name_key, split_among
from gesturedata.formats.survey import Survey
from gesturedata.media.header import is_image_name
from gesturedata.records import SPLITS

Images = tuple[str, ...]
"""The paths that a name may mean: none, one, or several if it is ambiguous."""

_NEVER_RECURS = re.compile(r"[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ANY_SUFFIX = ".*"
_ABSOLUTE = re.compile(r"/|[A-Za-z]:|\w+://")


def folder_of(path: str) -> str:
    return path.rpartition(os.sep)[0]


def stem_of(path: str) -> str:
    return path.rpartition(os.sep)[2].rpartition(".")[0]


class ImageIndex:
    """Names such as `001` recur from folder to folder, so a match depends on both places.

    A name is a stem, a file name or a path; `meanings` are those of the place that gives it.
    """

    def __init__(self, survey: Survey) -> None:
        self._meanings = survey.meanings
        self._plain: dict[str, str] = {}
        """The folder of each name that is just a key and `.jpg`, and alone with that key.
        These strings are the survey's own, which saves 300 MB on a million images."""
        self._by_key: dict[str, Images] = {}
        """All other images."""
        self._in_folder: dict[tuple[str, str], Images] = {}
        """Only for the keys that several images share."""
        self._by_meanings: dict[frozenset[str], list[str]] = {}
        self._by_word: dict[str, dict[str, None]] = {}
        self._reserved: set[str] = set()
        shared: dict[str, list[str]] = {}
        for folder, names in survey.images.items():
            self._by_meanings.setdefault(survey.meanings[folder], []).append(folder)
            for word in survey.meanings[folder] | meanings_of(os.path.basename(folder)):
                self._by_word.setdefault(word, {})[folder] = None
            for name in names:
                key = name_key(name[: name.rfind(".")])
                if found := self._with_key(key):
                    shared.setdefault(key, [found[0]]).append(folder + os.sep + name)
                elif name == key + ".jpg":
                    self._plain[name] = folder
                else:
                    self._by_key[key] = (folder + os.sep + name,)
        for key, paths in shared.items():
            self._plain.pop(key + ".jpg", None)
            self._by_key[key] = tuple(paths)
            for path in paths:
                place = (folder_of(path), key)
                self._in_folder[place] = (*self._in_folder.get(place, ()), path)

    def knows(self, stem: str) -> bool:
        return bool(self._with_key(name_key(_parts(self.as_stem(stem))[1])))

    def as_stem(self, text: str) -> str:
        """`a.jpg.xml` labels `a.jpg.jpg` if there is one, and otherwise `a.jpg`."""
        return text + _ANY_SUFFIX if self._with_key(name_key(text)) else text

    def near(self, name: str, folder: str, meanings: frozenset[str]) -> Images:
        """In `folder` itself or its counterpart, as `images/train` is to `labels/train`."""
        inner, stem, suffix = _parts(name)
        key = name_key(stem)
        found = self._with_key(key)
        if not found:
            return ()
        if inner and not _ABSOLUTE.match(inner):
            folder, meanings = os.path.normpath(f"{folder}/{inner}"), meanings | meanings_of(inner)
        if len(found) == 1:
            home = folder_of(found[0])
            is_near = home == folder or self._meanings[home] in (meanings, _unsplit(meanings))
            return found if is_near else ()
        found = (
            self._within(key, [folder])
            or self._within(key, self._by_meanings.get(meanings, ()))
            or self._within(key, self._by_meanings.get(_unsplit(meanings), ()))
        )
        return _closest_name(found, stem, suffix)

    def named(self, name: str, meanings: frozenset[str]) -> Images:
        """In a folder that is called as in `name`, wherever that lies."""
        inner, stem, _ = _parts(name)
        key = name_key(stem)
        found = self._with_key(key)
        if not (found and inner):
            return ()
        word = next(filter(None, map(meaning_of, reversed(inner.split("/")))), "")
        folders = self._by_word.get(word, {})
        if len(folders) < len(found) > 1:
            return self._best(self._within(key, folders), name, meanings)
        return self._best([path for path in found if folder_of(path) in folders], name, meanings)

    def far(self, name: str, meanings: frozenset[str], *, has_near: bool) -> Images:
        """Anywhere else, unless `has_near`: others from the same place found theirs nearer."""
        stem = _parts(name)[1]
        found = self._with_key(name_key(stem))
        if not found or (len(found) == 1 and _NEVER_RECURS.search(stem)):
            return found
        if has_near and not _NEVER_RECURS.search(stem):
            return ()
        free = [path for path in found if folder_of(path) not in self._reserved]
        return self._best(free, name, meanings)

    def find_all(self, names: Sequence[str], folder: str, meanings: frozenset[str]) -> list[Images]:
        """The images for all the names in one file."""
        near = [self.near(name, folder, meanings) or self.named(name, meanings) for name in names]
        has_near = any(near)
        return [
            found or self.far(name, meanings, has_near=has_near)
            for name, found in zip(names, near, strict=True)
        ]

    def reserve(self, image: str) -> None:
        """Keep far matches out of the folder of an image that has its annotation near it."""
        self._reserved.add(folder_of(image))

    def _with_key(self, key: str) -> Images:
        folder = self._plain.get(name := key + ".jpg")
        return self._by_key.get(key, ()) if folder is None else (folder + os.sep + name,)

    def _within(self, key: str, folders: Iterable[str]) -> Images:
        return tuple(path for folder in folders for path in self._in_folder.get((folder, key), ()))

    def _best(self, paths: Iterable[str], name: str, meanings: frozenset[str]) -> Images:
        """Those in no other split whose folders have most in common with the annotation's."""
        inner, stem, suffix = _parts(name)
        split, wanted = split_among(meanings), meanings | meanings_of(inner)
        in_common = {}
        for path in paths:
            theirs = self._meanings[folder_of(path)]
            if not split or split_among(theirs) in (None, split):
                in_common[path] = len(wanted & theirs)
        most = max(in_common.values(), default=0)
        return _closest_name(tuple(p for p in in_common if in_common[p] == most), stem, suffix)


@lru_cache(maxsize=4096)
def _unsplit(meanings: frozenset[str]) -> frozenset[str]:
    return meanings.difference(SPLITS)


def _parts(name: str) -> tuple[str, str, str]:
    """Folder, stem and image suffix. The folder only ever selects among listed images."""
    inner, _, base = name.replace("\\", "/").rpartition("/")
    if base.endswith(_ANY_SUFFIX):
        return inner, base.removesuffix(_ANY_SUFFIX), ""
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
