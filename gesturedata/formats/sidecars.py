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
        self.orphans: list[Sidecar] = []
        """Annotations whose image is not there."""
        self.spoiled: set[str] = set()
        """Images whose labels cannot be read, which must not pass for unlabelled."""
        self.collections: list[str] = []
        """JSON files that may label many images; those that name a split come first."""
        self.formats: Counter[Format] = Counter()
        self.class_ids: list[ClassIds] = []
        self._has_near: set[str] = set()

        files = self._sorted_out(descriptions)
        far = [file for file in files if not self._pair_near(file)]
        taken = set(self.by_image)
        unpaired = [file for file in far if not self._pair_far(file, taken)]
        taken = set(self.by_image)
        for file in unpaired:
            self._pair_by_content(file, taken)
        self.collections.sort(key=self._names_no_split)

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
        for folder, paths in texts.items():
            ids = descriptions.ids_for(folder, paths, set(texts))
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
        named_for_all = not self._index.knows(stem_of(path)) and not self._names_no_split(path)
        return kind == "createml" and len(collection.annotations) == 1 and not named_for_all

    def _names_no_split(self, path: str) -> bool:
        meanings = self._survey.meanings[folder_of(path)]
        return not (split_in_file_name(stem_of(path)) or split_among(meanings))

    def _pair_near(self, file: Sidecar) -> bool:
        folder, _, name = file.path.rpartition(os.sep)
        images = self._index.near(name[: name.rfind(".")], folder, self._survey.meanings[folder])
        if images:
            self._has_near.add(folder)
            self._index.reserve(images)
            self._attach(file, images)
        return bool(images)

    def _far(self, name: str, file: Sidecar, taken: set[str]) -> Images:
        folder = folder_of(file.path)
        meanings = self._survey.meanings[folder]
        images = self._index.far(name, meanings, has_near=folder in self._has_near)
        return tuple(image for image in images if image not in taken)

    def _pair_far(self, file: Sidecar, taken: set[str]) -> bool:
        images = self._far(stem_of(file.path), file, taken)
        if len(images) == 1:
            self._attach(file, images)
        return len(images) == 1

    def _pair_by_content(self, file: Sidecar, taken: set[str]) -> None:
        """Where the file's own name finds no single image, try the name written inside it."""
        stated = ""
        if file.format != "yolo" and self._survey.images:
            try:
                annotation = read_sidecar(file, self._options.encoding)
            except (BadInput, OSError) as error:
                self._problems.append(Problem.of(file.path, error))
                self.spoiled.update(self._far(stem_of(file.path), file, taken))
                return
            if annotation is None:
                return
            stated = annotation.image.replace("\\", "/")
        parent, _, name = stated.rpartition("/")
        folder = folder_of(file.path)
        near = self._index.near(name, folder, self._survey.meanings[folder])
        images = (
            self._far(f"{parent}/{stem_of(file.path)}", file, taken)
            or tuple(image for image in near if image not in taken)
            or self._far(stated, file, taken)
        )
        if images:
            self._attach(file, images)
        elif file.ids or file.format != "yolo":
            self.formats[file.format] += 1
            self.orphans.append(file)

    def _attach(self, file: Sidecar, images: Images) -> None:
        self.formats[file.format] += 1
        if len(images) > 1:
            self._problems.append(Problem(file.path, ambiguity(images)))
            self.spoiled.update(images)
        elif file.format == "yolo" and not file.ids:
            self.spoiled.update(images)
        else:
            self.by_image[images[0]] = (*self.by_image.get(images[0], ()), file)
