"""Which files a source is made of, judged by their names alone."""

import os
from collections.abc import Iterable
from itertools import chain

from gesturedata.errors import BadInput, GestureDataError, Problem
from gesturedata.files import StrPath, walk
from gesturedata.formats.folder_names import (
    enclosing_folders,
    meaning_of,
    meanings_of,
    split_listed_in,
    subfolders,
)
from gesturedata.formats.manifest import MANIFEST_NAME
from gesturedata.formats.options import ReadOptions
from gesturedata.formats.yolo_config import is_class_list, is_config, read_config
from gesturedata.media.header import is_image_name
from gesturedata.records import SPLITS

Listing = dict[str, list[str]]
"""File names by folder."""

_LABEL_SUFFIXES = (".xml", ".txt", ".json")


def paths_in(listing: Listing) -> Iterable[str]:
    return (folder + os.sep + name for folder, names in listing.items() for name in names)


class Survey:
    def __init__(self, path: StrPath, options: ReadOptions, problems: list[Problem]) -> None:
        self.path = _existing(path)
        self.labels: Listing = {}
        """Files that may hold annotations, or list the images of a split."""
        self.lists: Listing = {}
        """Text files around the source that may list the images of a split."""
        self.images: Listing = {}
        self.descriptions: Listing = {}
        """Class lists, dataset configurations and our own manifests."""
        self.meanings: dict[str, frozenset[str]] = {}
        """What each folder's path says, within its dataset."""
        self.roots: list[str] = []
        self.nearby: set[str] = set()
        """Image folders that were come across, rather than named by the user."""
        self._problems = problems

        one_file = not os.path.isdir(self.path)
        folder = os.path.dirname(self.path) if one_file else self.path
        if one_file and is_config(self.path):
            folder, one_file = _dataset_of(self.path, options.encoding), False
            self._add(os.path.dirname(self.path), [os.path.basename(self.path)], False, False)
        elif one_file and not self.path.lower().endswith(_LABEL_SUFFIXES):
            kind = "an archive; unpack it first" if _is_archive(self.path) else "no annotation file"
            raise GestureDataError(f"{self.path} is {kind}")
        self._scan(folder, labels=not one_file, images=options.images is None)
        if one_file:
            self.labels = {folder: [os.path.basename(self.path)]}
            self.roots = [self.path]
        if options.images is not None:
            if not os.path.isdir(images := _existing(options.images)):
                raise GestureDataError(f"--images needs a folder, and {images} is a file")
            self._scan(images, labels=False, images=True)
        elif not self.images:
            self._scan_beside(folder)
        if one_file:
            self.nearby = set(self.images)

    def files(self) -> Iterable[str]:
        return chain(*map(paths_in, (self.descriptions, self.lists, self.labels, self.images)))

    def _scan(self, root: str, *, labels: bool, images: bool) -> None:
        *_, top = enclosing = enclosing_folders(root)
        self.roots.append(root)
        for folder, names in walk(root, self._problems):
            self.meanings[folder] = meanings_of(folder[len(top) :])
            self._add(folder, names, labels, images)
        for parent in enclosing[1:]:
            self.meanings.setdefault(parent, meanings_of(parent[len(top) :]))
            for folder in (parent, os.path.join(parent, "ImageSets", "Main")):
                self._add(*next(walk(folder, []), (folder, [])), False, False)

    def _add(self, folder: str, names: list[str], labels: bool, images: bool) -> None:
        is_masks = folder.endswith(("SegmentationClass", "SegmentationObject"))
        for name in names:
            if is_image_name(name):
                if images and not is_masks:
                    self.images.setdefault(folder, []).append(name)
            elif name == MANIFEST_NAME or is_class_list(name) or is_config(name):
                if name not in self.descriptions.setdefault(folder, []):
                    self.descriptions[folder].append(name)
            elif labels and name.lower().endswith(_LABEL_SUFFIXES):
                self.labels.setdefault(folder, []).append(name)
            elif split_listed_in(name) and name not in self.lists.setdefault(folder, []):
                self.lists[folder].append(name)

    def _scan_beside(self, folder: str) -> None:
        """Given `labels/` or `Annotations/`, look for the images where they usually lie."""
        enclosing = enclosing_folders(folder)
        for parent in enclosing[1:]:
            for name in subfolders(parent):
                usual = meaning_of(name) in ("", *SPLITS) or name.lower().startswith("hagrid")
                if usual and os.path.join(parent, name) not in enclosing and name[0] != ".":
                    self._scan(os.path.join(parent, name), labels=False, images=True)
            self._add(*next(walk(parent, []), (parent, [])), False, True)
            if self.images:
                self.nearby = set(self.images)
                return


def _existing(path: StrPath) -> str:
    if not os.path.exists(place := os.path.expanduser(path)):
        raise GestureDataError(f"{path} does not exist")
    return os.path.abspath(place)


def _is_archive(path: str) -> bool:
    return path.lower().endswith((".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"))


def _dataset_of(config_path: str, encoding: str) -> str:
    """The folder that holds what a configuration names."""
    try:
        found = [path for _, path in read_config(config_path, encoding).splits]
    except (BadInput, OSError) as error:
        raise GestureDataError(str(Problem.of(config_path, error))) from None
    if not found:
        return os.path.dirname(config_path)
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in found]
    return enclosing_folders(os.path.commonpath(folders))[-1]
