"""Deciding which annotations belong to which image, as one job per image."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from gesturedata.errors import BadInput, Problem
from gesturedata.formats.annotation import Annotation
from gesturedata.formats.descriptions import Descriptions
from gesturedata.formats.folder_names import split_among
from gesturedata.formats.jobs import Job
from gesturedata.formats.label_files import Sidecar, read_collection
from gesturedata.formats.manifest import MANIFEST_NAME, read_manifest
from gesturedata.formats.options import Format, ReadOptions
from gesturedata.formats.pairing import ImageIndex, Images, folder_of
from gesturedata.formats.provenance import Exports
from gesturedata.formats.selection import Selection
from gesturedata.formats.sidecars import Sidecars, ambiguity
from gesturedata.formats.survey import Survey, paths_in
from gesturedata.media.header import is_image_name
from gesturedata.records import SPLITS, Split

_MISSING_IMAGES = "annotations whose image is not there"


class Plan:
    def __init__(
        self,
        survey: Survey,
        options: ReadOptions,
        selection: Selection,
        problems: list[Problem],
        notes: Counter[str],
    ) -> None:
        self._survey, self._options, self._selection = survey, options, selection
        self._problems, self._notes = problems, notes
        self._index = ImageIndex(survey)
        self._descriptions = Descriptions(survey, self._index, options.encoding, problems)
        self._exports = Exports()
        self._claimed: dict[str, int] = {}
        """For each image that a collection labels, a hash of what it said."""
        self._damaged = False
        """Whether a collection could not be read, so that no image is known to be unlabelled."""
        self.mirrors: dict[str, str | None] = {}
        self._read_manifests()
        self._sidecars = Sidecars(survey, self._index, self._descriptions, options, problems)
        self.formats: Counter[Format] = Counter(self._sidecars.formats)
        self.matched = len(self._sidecars.by_image) + len(self._sidecars.spoiled)
        for ids in self._sidecars.class_ids or self._descriptions.class_lists():
            selection.declare(ids.names.values())

    @property
    def is_export(self) -> bool:
        return bool(self._exports.by_folder)

    def jobs(self, labels_only: bool) -> Iterator[Job]:
        """With `labels_only`, annotations without an image get a job too."""
        for path in self._sidecars.collections:
            yield from self._collection_jobs(path, labels_only)
        sidecars = self._sidecars
        unwanted = set(self._survey.nearby)
        if unwanted and os.path.isdir(self._survey.roots[0]):
            unwanted -= set(map(folder_of, [*self._claimed, *sidecars.by_image]))
        for image in paths_in(self._survey.images):
            if image in self._claimed or image in sidecars.spoiled:
                continue
            files = sidecars.by_image.get(image, ())
            if not files and folder_of(image) in unwanted:
                continue
            if not files and self._damaged:
                self._notes["images left out, as a damaged file may hold their labels"] += 1
                continue
            split = self._descriptions.split_of(image) or self._split_of_labels(files)
            yield Job(image, split, files, None, self._exports.entry_of(image))
        for file in sidecars.orphans:
            if labels_only:
                image = file.path.rpartition(".")[0] + ".jpg"
                yield Job(image, self._split_of_labels((file,)), (file,), absent=True)
            else:
                self._notes[_MISSING_IMAGES] += 1

    def _read_manifests(self) -> None:
        for folder, names in self._survey.descriptions.items():
            if MANIFEST_NAME in names and (manifest := read_manifest(Path(folder))):
                self._exports.add(folder, manifest)
                self._selection.declare(manifest.classes.names)
                self.mirrors |= manifest.classes.mirrors

    def _split_of_labels(self, files: tuple[Sidecar, ...]) -> Split | None:
        return split_among(self._survey.meanings[folder_of(files[0].path)]) if files else None

    def _collection_jobs(self, path: str, labels_only: bool) -> Iterator[Job]:
        try:
            kind, collection = read_collection(path, self._options.encoding, self._options.format)
        except (BadInput, OSError) as error:
            self._problems.append(Problem.of(path, error))
            self._damaged = True
            return
        if kind is None:
            return
        self.formats[kind] += len(collection.annotations)
        self._selection.declare(collection.classes)
        self._problems += (Problem.of(path, error) for error in collection.errors)
        self._damaged |= bool(collection.errors)
        folder = folder_of(path)
        split = self._sidecars.split_named_by(path)
        found = self._images_of([item.image for item in collection.annotations], folder, split)
        for annotation, images in zip(collection.annotations, found, strict=True):
            if images:
                self.matched += 1
                job = self._claim(annotation, images, split)
            elif labels_only:
                name = annotation.image.replace("\\", "/").rpartition("/")[2]
                image = folder + os.sep + (name if is_image_name(name) else f"{name}.jpg")
                job = Job(image, split, (), annotation, absent=True)
            else:
                self._notes[_MISSING_IMAGES] += 1
                continue
            # Chosen before any image is opened, so that a few of a million cost little.
            if job and (
                not self._selection.limits
                or self._selection.admits((shape.label for shape in annotation.shapes), job.split)
            ):
                yield job

    def _images_of(self, names: list[str], folder: str, split: Split | None) -> list[Images]:
        meanings = self._survey.meanings[folder]
        found = self._index.find_all(names, folder, meanings | {split} if split else meanings)
        if split and not any(found):
            # A validation set carved out on paper, its images still in the training folder.
            carved = self._index.find_all(names, folder, meanings.difference(SPLITS))
            if all(len(images) == 1 and images[0] not in self._claimed for images in carved):
                return carved
        return found

    def _claim(self, annotation: Annotation, images: Images, split: Split | None) -> Job | None:
        image = images[0]
        said = hash(frozenset((shape.label, shape.corners) for shape in annotation.shapes))
        if len(images) > 1:
            self._problems.append(Problem(annotation.source, ambiguity(images), annotation.image))
            self._claimed |= dict.fromkeys(images, said)
        elif image not in self._claimed:
            self._claimed[image] = said
            files = self._sidecars.by_image.get(image, ())
            split = split or self._descriptions.split_of(image)
            if image not in self._sidecars.spoiled:
                return Job(image, split, files, annotation, self._exports.entry_of(image))
        elif self._claimed[image] == said:
            self._notes["repeated annotations passed over"] += 1
        else:
            cause = f"{image} has other boxes in an earlier record, which were the ones read"
            self._problems.append(Problem(annotation.source, cause, annotation.image))
        return None
