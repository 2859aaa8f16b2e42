"""Pairing the files that label one image each with their images."""

import os
from collections import Counter

from gesturedata.errors import BadInput, Problem
from gesturedata.formats.descriptions import Descriptions
from gesturedata.formats.folder_names import split_among, split_in_file_name
from gesturedata.formats.label_files import Sidecar, read_collection, read_sidecar
from gesturedata.formats.options import Format, ReadOptions
from gesturedata.formats.pairing import ImageIndex, Images, folder_of, stem_of
from gesturedata.formats.survey import Survey
from gesturedata.formats.text import read_text
from gesturedata.formats.yolo import ClassIds, looks_like_labels
from gesturedata.records import SPLITS, Split

_SMALL_JSON_BYTES = 1 << 16
_OTHER_COCO_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "labels_")


def ambiguity(images: Images) -> str:
    return f"ambiguous: it could belong to {' or '.join(images[:3])}; rename or move one of them"


class Sidecars:
    def __init__(
        self,
        survey: Survey,
        index: ImageIndex,
        descriptions: Descriptions,
        options: ReadOptions,
        problems: list[Problem],
    ) -> None:
        self._survey, self._index, self._options = survey, index, options
        self._problems = problems
        self.by_image: dict[str, tuple[Sidecar, ...]] = {}
        self.spoiled: set[str] = set()
        """Images whose labels cannot be read, which must not pass for unlabelled."""
        self.collections: list[str] = []
        """JSON files that may label many images; in the order of the splits they name."""
        self.formats: Counter[Format] = Counter()
        self.class_ids: list[ClassIds] = []
        self._has_near: set[str] = set()
        self._by_name: set[str] = set()
        """Label folders that found images near them, and those of them that did so by name."""

        files = self._sorted_out(descriptions)
        files = [file for file in files if not self._pair_near(file)]
        # Each step, less sure than the last, takes only images that none before it has taken.
        for pair in (self._pair_by_folder_name, self._pair_far, self._pair_by_content):
            taken = set(self.by_image) if files else set()
            files = [file for file in files if not pair(file, taken)]
        self.orphans = [
            file for file in files if file.format != "yolo" or (file.ids and file.ids.names)
        ]
        """Annotations whose image is not there."""
        self.formats.update(file.format for file in self.orphans)
        self.collections.sort(key=lambda path: (*SPLITS, None).index(self.split_named_by(path)))

    def split_named_by(self, collection: str) -> Split | None:
        meanings = self._survey.meanings[folder_of(collection)]
        return split_in_file_name(stem_of(collection)) or split_among(meanings)

    def _sorted_out(self, descriptions: Descriptions) -> list[Sidecar]:
        files: list[Sidecar] = []
        texts: dict[str, list[str]] = {}
        wanted = self._options.format
        for folder, names in self._survey.labels.items():
            has_instances = any(name.startswith("instances_") for name in names)
            for name in names:
                path, suffix = folder + os.sep + name, name[-4:].lower()
                if suffix == ".xml":
                    if wanted in (None, "voc"):
                        files.append(Sidecar(path, "voc"))
                elif suffix == ".txt":
                    if wanted in (None, "yolo") and self._is_yolo(path, descriptions):
                        texts.setdefault(folder, []).append(path)
                elif wanted in (None, "createml") and self._labels_one_image(path):
                    files.append(Sidecar(path, "createml"))
                elif wanted not in ("voc", "yolo") and not (
                    has_instances and name.startswith(_OTHER_COCO_TASKS)
                ):
                    self.collections.append(path)
        labelled = set(texts)
        for folder, paths in texts.items():
            ids = descriptions.ids_for(folder, paths, labelled)
            if isinstance(ids, ClassIds):
                self.class_ids.append(ids)
            elif ids not in self._problems:
                self._problems.append(ids)
            files += (Sidecar(p, "yolo", ids if isinstance(ids, ClassIds) else None) for p in paths)
        return files

    def _is_yolo(self, path: str, descriptions: Descriptions) -> bool:
        """Whether a text file holds labels, rather than a README or a list of images."""
        if path in descriptions.lists or f"{os.sep}ImageSets{os.sep}" in path:
            return False
        if self._index.knows(stem_of(path)):
            return True
        try:
            return looks_like_labels(read_text(path, self._options.encoding))
        except (BadInput, OSError):
            return False

    def _labels_one_image(self, path: str) -> bool:
        try:
            if os.path.getsize(path) > _SMALL_JSON_BYTES:
                return False
            kind, collection = read_collection(path, self._options.encoding)
        except (BadInput, OSError):
            return self._index.knows(stem_of(path))
        named_for_all = not self._index.knows(stem_of(path)) and self.split_named_by(path)
        return kind == "createml" and len(collection.annotations) == 1 and not named_for_all

    def _stem(self, file: Sidecar) -> str:
        return self._index.as_stem(stem_of(file.path))

    def _pair_near(self, file: Sidecar) -> bool:
        folder = folder_of(file.path)
        images = self._index.near(self._stem(file), folder, self._survey.meanings[folder])
        if images:
            self._attach_near(file, images)
        return bool(images)

    def _pair_by_folder_name(self, file: Sidecar, taken: set[str]) -> bool:
        folder = folder_of(file.path)
        images = self._index.named(f"{folder}/{self._stem(file)}", self._survey.meanings[folder])
        has_nearer = folder in self._has_near and folder not in self._by_name
        if has_nearer or len(images) != 1 or images[0] in taken:
            return False
        self._by_name.add(folder)
        self._attach_near(file, images)
        return True

    def _far(self, name: str, file: Sidecar, taken: set[str]) -> Images:
        folder = folder_of(file.path)
        meanings = self._survey.meanings[folder]
        images = self._index.named(name, meanings) or self._index.far(
            name, meanings, has_near=folder in self._has_near
        )
        return tuple(image for image in images if image not in taken)

    def _pair_far(self, file: Sidecar, taken: set[str]) -> bool:
        images = self._far(self._stem(file), file, taken)
        if len(images) == 1:
            self._attach(file, images)
        return len(images) == 1

    def _pair_by_content(self, file: Sidecar, taken: set[str]) -> bool:
        """Try the image name written inside the file. False leaves the file an orphan."""
        stated = ""
        if file.format != "yolo" and self._survey.images:
            try:
                annotation = read_sidecar(file, self._options.encoding)
            except (BadInput, OSError) as error:
                self._problems.append(Problem.of(file.path, error))
                self.spoiled.update(self._far(self._stem(file), file, taken))
                return True
            if annotation is None:
                return True
            stated = annotation.image.replace("\\", "/")
        parent, _, name = stated.rpartition("/")
        folder = folder_of(file.path)
        near = self._index.near(name, folder, self._survey.meanings[folder])
        images = (
            self._far(f"{parent}/{self._stem(file)}", file, taken)
            or tuple(image for image in near if image not in taken)
            or self._far(stated, file, taken)
        )
        if images:
            self._attach(file, images)
        return bool(images)

    def _attach_near(self, file: Sidecar, images: Images) -> None:
        self._has_near.add(folder_of(file.path))
        self._index.reserve(images[0])
        self._attach(file, images)

    def _attach(self, file: Sidecar, images: Images) -> None:
        self.formats[file.format] += 1
        if len(images) > 1:
            self._problems.append(Problem(file.path, ambiguity(images)))
            self.spoiled.update(images)
        elif file.format == "yolo" and not file.ids:
            self.spoiled.update(images)
        else:
            self.by_image[images[0]] = (*self.by_image.get(images[0], ()), file)
