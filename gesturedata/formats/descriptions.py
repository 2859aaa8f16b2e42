"""What a source says about itself: the names behind class ids, and each image's split."""

import os
import re
from collections.abc import Iterable

from gesturedata.errors import BadInput, Problem
from gesturedata.formats.folder_names import meaning_of, split_among
from gesturedata.formats.manifest import MANIFEST_NAME
from gesturedata.formats.pairing import ImageIndex, folder_of, stem_of
from gesturedata.formats.survey import Survey, paths_in
from gesturedata.formats.text import MAX_COLLECTION_BYTES, read_text
from gesturedata.formats.yolo import ClassIds, ids_used
from gesturedata.formats.yolo_config import is_config, read_class_list, read_config
from gesturedata.records import SPLITS, Split


class Descriptions:
    def __init__(
        self, survey: Survey, index: ImageIndex, encoding: str, problems: list[Problem]
    ) -> None:
        self._survey, self._index, self._encoding = survey, index, encoding
        self._problems = problems
        self._ids: dict[str, ClassIds | Problem] = {}
        self._split_of: dict[str, Split] = {}
        """By the path of an image, or of a folder that a configuration names."""
        self._folder_splits: dict[str, Split | None] = {}
        self.lists: dict[str, Split] = {}
        """The files that list the images of a split."""
        for path in sorted(paths_in(survey.descriptions), key=self._precedence):
            try:
                self._read(path)
            except (BadInput, OSError) as error:
                self._ids[path] = Problem.of(path, error)
        for folder, names in survey.labels.items():
            for name in names:
                self._note_list(folder, name)
        for path in sorted(self.lists, key=self._list_precedence):
            self._read_list(path, self.lists[path])

    def class_lists(self) -> Iterable[ClassIds]:
        return (ids for ids in self._ids.values() if isinstance(ids, ClassIds))

    def ids_for(self, folder: str, labels: list[str], labelled: set[str]) -> ClassIds | Problem:
        """The class list nearest above `folder`, else the only one that is no other folder's."""
        above = [
            path for path in self._ids if (folder + os.sep).startswith(folder_of(path) + os.sep)
        ]
        if above:
            # Beside the labels, LabelImg's list outranks a configuration: it wrote their ids.
            path = max(above, key=lambda p: (len(folder_of(p)), _is_beside(p, folder)))
        else:
            free = [path for path in self._ids if folder_of(path) not in labelled]
            if len(free) != 1 and self._survey.path not in free:
                return Problem(folder, "no class names for the YOLO labels here; add a classes.txt")
            path = free[0]
        ids = self._ids[path]
        if isinstance(ids, ClassIds) and "" in ids.names.values():
            return self._without_blanks(ids, labels)
        return ids

    def split_of(self, image: str) -> Split | None:
        if split := self._split_of.get(image):
            return split
        folder = folder_of(image)
        if folder not in self._folder_splits:
            above = folder
            while above and above not in self._split_of:
                above = folder_of(above)
            named = split_among(self._survey.meanings.get(folder, frozenset()))
            self._folder_splits[folder] = self._split_of.get(above, named)
        return self._folder_splits[folder]

    def _precedence(self, path: str) -> tuple[bool, bool, bool]:
        usual = os.path.basename(path).lower() in ("data.yaml", "classes.txt")
        return path != self._survey.path, not is_config(path), not usual

    def _list_precedence(self, path: str) -> tuple[bool, int]:
        """An image listed twice has been trained on, though `trainval` only fills the gaps."""
        return "trainval" in stem_of(path).lower().replace("_", ""), SPLITS.index(self.lists[path])

    def _read(self, path: str) -> None:
        if is_config(path):
            config = read_config(path, self._encoding)
            if config.ids:
                self._ids[path] = config.ids
            for split, place in sorted(config.splits, key=lambda pair: SPLITS.index(pair[0])):
                (self._split_of if os.path.isdir(place) else self.lists).setdefault(place, split)
        elif os.path.basename(path) != MANIFEST_NAME:
            names = read_class_list(path, self._encoding)
            self._ids[path] = ClassIds(path, dict(enumerate(names)))

    def _note_list(self, folder: str, name: str) -> None:
        if name.endswith(".txt") and re.search("train|val|test", name, re.IGNORECASE):
            split = split_among(frozenset([meaning_of(name[:-4])]))
            other_task = os.path.basename(folder) in ("Layout", "Segmentation", "Action")
            is_label = self._index.near(name[:-4], folder, self._survey.meanings[folder])
            if split and not other_task and not is_label:
                self.lists.setdefault(folder + os.sep + name, split)

    def _read_list(self, path: str, split: Split) -> None:
        try:
            lines = read_text(path, self._encoding, MAX_COLLECTION_BYTES).splitlines()
        except (BadInput, OSError) as error:
            self._problems.append(Problem.of(path, error))
            return
        folder = folder_of(path)
        meanings = self._survey.meanings.get(folder, frozenset())
        names = [name for line in lines if (name := line.strip().strip('"'))]
        for images in self._index.find_all(names, folder, meanings | {split}):
            if len(images) == 1:
                self._split_of.setdefault(images[0], split)

    def _without_blanks(self, ids: ClassIds, labels: list[str]) -> ClassIds | Problem:
        """LabelImg gives a blank line an id and people do not: the ids in use tell which it is."""
        used: set[int] = set()
        for path in labels:
            try:
                used |= ids_used(read_text(path, self._encoding))
            except (BadInput, OSError):
                continue  # Reported when the file's turn comes.
        counted = {class_id: name for class_id, name in ids.names.items() if name}
        skipped = dict(enumerate(counted.values()))
        if not used <= counted.keys():
            return ClassIds(ids.source, skipped)
        if used <= skipped.keys() and any(counted[i] != skipped[i] for i in used):
            cause = "a blank line leaves the ids after it unclear; delete it, or put a name on it"
            return Problem(ids.source, cause, f"line {min(ids.names.keys() - counted.keys()) + 1}")
        return ClassIds(ids.source, counted)


def _is_beside(path: str, folder: str) -> bool:
    return folder_of(path) == folder and os.path.basename(path).lower() == "classes.txt"
