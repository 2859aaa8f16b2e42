"""What a source says about itself: the names behind class ids, and each image's split."""

import os
from collections.abc import Iterator

from gesturedata.errors import BadInput, Problem
from gesturedata.formats.folder_names import split_among, split_listed_in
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
        self._ids: dict[str, dict[str, ClassIds | Problem]] = {}
        """By folder and file."""
        self._in_use: set[str] = set()
        """The configurations whose splits are in this source."""
        self._split_of: dict[str, Split] = {}
        """By the path of an image, or of a folder that a configuration names."""
        self._folder_splits: dict[str, Split | None] = {}
        self.lists: dict[str, Split] = {}
        """The files that list the images of a split."""
        for path in sorted(paths_in(survey.descriptions), key=lambda path: path != survey.path):
            try:
                ids: ClassIds | Problem | None = self._read(path)
            except (BadInput, OSError) as error:
                ids = Problem.of(path, error)
            if ids:
                self._ids.setdefault(folder_of(path), {})[path] = ids
        for folder, names in (*survey.labels.items(), *survey.lists.items()):
            for name in names:
                self._note_list(folder, name)
        for path in sorted(self.lists, key=self._list_precedence):
            self._read_list(path, self.lists[path])

    def class_lists(self) -> Iterator[ClassIds]:
        """The lists that give an order to classes which label files call by name."""
        for lists in self._ids.values():
            for path, ids in lists.items():
                if isinstance(ids, ClassIds) and stem_of(path).lower() in ("classes", "labelmap"):
                    yield ids

    def ids_for(self, folder: str, labels: list[str], labelled: set[str]) -> ClassIds | Problem:
        """What the ids in `labels` stand for. `labelled` are all the folders with such files."""
        ids = self._nearest_ids(folder, labelled)
        if isinstance(ids, Problem):
            only_backgrounds = not any(text.strip() for text in self._texts(labels))
            return ClassIds(folder, {}) if only_backgrounds else ids
        return self._without_blanks(ids, labels) if "" in ids.names.values() else ids

    def split_of(self, image: str) -> Split | None:
        if split := self._split_of.get(image):
            return split
        folder = folder_of(image)
        if folder not in self._folder_splits:
            above = folder
            while above and above not in self._split_of:
                above = folder_of(above)
            named = split_among(self._meanings_of(folder))
            self._folder_splits[folder] = self._split_of.get(above, named)
        return self._folder_splits[folder]

    def _nearest_ids(self, folder: str, labelled: set[str]) -> ClassIds | Problem:
        """The class list nearest above `folder`, else one that belongs to no other labels."""
        above = folder
        while above and above not in self._ids:
            above = folder_of(above)
        homes = [above] if above else [home for home in self._ids if home not in labelled]
        lists = {path: ids for home in homes for path, ids in self._ids[home].items()}
        if not lists:
            return Problem(folder, "no class names for the YOLO labels here; add a classes.txt")
        ranks = {path: self._rank(path, folder) for path in lists}
        first, *others = (lists[path] for path in lists if ranks[path] == max(ranks.values()))
        for other in others:
            if isinstance(other, Problem):
                return other
            if isinstance(first, ClassIds) and other.names != first.names:
                cause = f"{first.source} and {other.source} name different classes"
                return Problem(folder, f"{cause}; copy the right list here as classes.txt")
        return first

    def _rank(self, path: str, folder: str) -> tuple[bool, ...]:
        """Beside the labels, LabelImg's list outranks a configuration: it wrote their ids."""
        name = os.path.basename(path).lower()
        return (
            name == "classes.txt" and folder_of(path) == folder,
            path == self._survey.path,
            name == "data.yaml",
            path in self._in_use,
            name in ("classes.txt", "obj.names"),
        )

    def _texts(self, labels: list[str]) -> Iterator[str]:
        for path in labels:
            try:
                yield read_text(path, self._encoding)
            except (BadInput, OSError):
                yield "unreadable"  # Reported when the file's turn comes.

    def _list_precedence(self, path: str) -> tuple[bool, int]:
        """An image listed twice has been trained on, though `trainval` only fills the gaps."""
        return "trainval" in stem_of(path).lower().replace("_", ""), SPLITS.index(self.lists[path])

    def _read(self, path: str) -> ClassIds | None:
        if os.path.basename(path) == MANIFEST_NAME:
            return None
        if not is_config(path):
            return read_class_list(path, self._encoding)
        config = read_config(path, self._encoding)
        for split, place in sorted(config.splits, key=lambda pair: SPLITS.index(pair[0])):
            (self._split_of if os.path.isdir(place) else self.lists).setdefault(place, split)
            self._in_use.add(path)
        return config.ids

    def _note_list(self, folder: str, name: str) -> None:
        if split := split_listed_in(name):
            other_task = os.path.basename(folder) in ("Layout", "Segmentation", "Action")
            is_label = self._index.near(name[:-4], folder, self._meanings_of(folder))
            if not other_task and not is_label:
                self.lists.setdefault(folder + os.sep + name, split)

    def _meanings_of(self, folder: str) -> frozenset[str]:
        return self._survey.meanings.get(folder, frozenset())

    def _read_list(self, path: str, split: Split) -> None:
        try:
            lines = read_text(path, self._encoding, MAX_COLLECTION_BYTES).splitlines()
        except (BadInput, OSError) as error:
            self._problems.append(Problem.of(path, error))
            return
        folder = folder_of(path)
        names = [self._index.as_stem(name) for line in lines if (name := line.strip().strip('"'))]
        for images in self._index.find_all(names, folder, self._meanings_of(folder) | {split}):
            if len(images) == 1:
                self._split_of.setdefault(images[0], split)

    def _without_blanks(self, ids: ClassIds, labels: list[str]) -> ClassIds | Problem:
        """LabelImg gives a blank line an id and people do not: the ids in use tell which it is."""
        used = {class_id for text in self._texts(labels) for class_id in ids_used(text)}
        counted = {class_id: name for class_id, name in ids.names.items() if name}
        skipped = dict(enumerate(counted.values()))
        if not used <= counted.keys():
            return ClassIds(ids.source, skipped)
        if used <= skipped.keys() and any(counted[i] != skipped[i] for i in used):
            cause = "a blank line leaves the ids after it unclear; delete it, or put a name on it"
            return Problem(ids.source, cause, f"line {min(ids.names.keys() - counted.keys()) + 1}")
        return ClassIds(ids.source, counted)
