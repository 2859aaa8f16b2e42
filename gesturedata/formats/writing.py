"""Writing samples as a dataset: whole or not at all, and the same bytes for the same content."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from operator import attrgetter
from pathlib import Path

import msgspec
import xxhash
from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath, digest_of_file
from gesturedata.formats import destination as target
from gesturedata.formats.annotation import checked_class_name
from gesturedata.formats.entries import write_image
from gesturedata.formats.layouts import SharedFiles
from gesturedata.formats.manifest import (
    DIGEST_LENGTH,
    MANIFEST_NAME,
    MANIFEST_OPENING,
    Inventory,
    Manifest,
    Pictures,
)
from gesturedata.formats.options import Layout, check_choice
from gesturedata.formats.pairing import folder_of
from gesturedata.formats.pictures import identity_of
from gesturedata.formats.spool import Spool
from gesturedata.formats.stems import with_stems
from gesturedata.parallel import parallel_map
from gesturedata.progress import track
from gesturedata.records import SPLITS, ClassList, Sample, Split

_WORTH_PROCESSES = 20_000


class Written(Struct, frozen=True, kw_only=True):
    path: str
    version: str
    images: int
    splits: dict[Split, int]
    """The images in each split that has any."""
    boxes: int
    unlabelled: int
    """Images that were left out because nobody has labelled them."""
    unchanged: bool
    """The folder already held this dataset, and was not written to."""
    problems: tuple[Problem, ...]


def write_dataset(
    samples: Iterable[Sample],
    classes: ClassList,
    destination: StrPath,
    *,
    layout: Layout = "yolo",
    link: bool = False,
    notes: Iterable[str] = (),
    workers: int | None = None,
    labels_only: bool = False,
) -> Written:
    """Write a dataset with its manifest, replacing an earlier export that nobody has worked in.

    Images with no split go to `train`. An image that cannot be read is left out as a problem.
    """
    check_choice("the layout", layout, Layout)
    if labels_only and (link or layout != "yolo"):
        raise UsageError("--labels-only writes YOLO labels, and no images to link")
    for name in classes.names:
        checked_class_name(name)
    folder = target.resolve_destination(destination)
    pictures: Pictures = "none" if labels_only else "linked" if link else "copied"
    head = Manifest(
        version="", layout=layout, classes=classes, notes=tuple(notes), images=[], pictures=pictures
    )
    try:
        with target.workshop_beside(folder) as workshop:
            earlier = target.earlier_export(folder)
            export = _Export(samples, head, layout, folder, workers)
            if earlier and export.is_in(earlier):
                return export.report(earlier.version, unchanged=True)
            with target.replacing(folder, earlier, workshop) as root:
                del earlier
                return export.report(export.build(root), unchanged=False)
    except OSError as error:
        raise GestureDataError(f"could not write {folder}: {error.strerror or error}") from error


class _Export:
    def __init__(
        self,
        samples: Iterable[Sample],
        head: Manifest,
        layout: Layout,
        folder: Path,
        workers: int | None,
    ) -> None:
        self._head, self._layout, self._folder, self._workers = head, layout, folder, workers
        self._ids = {name: class_id for class_id, name in enumerate(head.classes.names)}
        self.splits: Counter[Split | None] = Counter()
        self.boxes = self.unlabelled = 0
        self.problems: list[Problem] = []
        self._samples = Spool(self._admitted(samples))
        if not self._samples:
            raise GestureDataError(
                f"there is no {'labelled ' * bool(self.unlabelled)}image to write"
            )

    def report(self, version: str, *, unchanged: bool) -> Written:
        return Written(
            path=str(self._folder),
            version=version,
            images=self.splits.total(),
            splits={split: self.splits[split] for split in SPLITS if self.splits[split]},
            boxes=self.boxes,
            unlabelled=self.unlabelled,
            unchanged=unchanged,
            problems=tuple(self.problems),
        )

    def is_in(self, earlier: Inventory) -> bool:
        """Whether the earlier export is this one, and still whole."""
        settings = attrgetter("layout", "classes", "notes", "pictures")
        if settings(earlier) != settings(self._head) or len(earlier.images) != len(self._samples):
            return False
        version = _Version(self._head.classes)
        try:
            for stem, sample in with_stems(self._samples):
                identity = "" if self._head.pictures == "none" else identity_of(sample)
                version.add(stem, sample, identity)
        except OSError:
            return False
        return version.text() == earlier.version and target.check_untouched(
            self._folder, earlier, thorough=False
        )

    def build(self, root: Path) -> str:
        """Write everything under `root`, and return the version."""
        version = _Version(self._head.classes)
        write = partial(write_image, f"{root}/", self._layout, self._head.pictures, self._ids)
        workers = 1 if self._head.pictures == "none" else self._workers
        many = len(self._samples) > _WORTH_PROCESSES
        results = parallel_map(
            write,
            with_stems(self._samples),
            workers=workers,
            chunk=128 if many else 32,
            processes=many,
        )
        with (
            SharedFiles(root, self._layout, self._ids, set(self.splits)) as shared,
            (root / MANIFEST_NAME).open("wb") as manifest,
            closing(results),  # type: ignore[type-var]
        ):
            manifest.write(MANIFEST_OPENING + b'"images":[')
            separator = b"\n"
            for (stem, sample), entry, identity in track(results, "Writing", len(self._samples)):
                if isinstance(entry, Problem):
                    self.problems.append(entry)
                    self._count(sample, -1)
                    continue
                version.add(stem, sample, identity)
                shared.add(sample, stem, entry.file)
                manifest.write(separator + msgspec.json.encode(entry))
                separator = b",\n"
            if not self.splits.total():
                raise GestureDataError(f"no image could be read; the first: {self.problems[0]}")
            files = {name: digest_of_file(root / name)[:DIGEST_LENGTH] for name in shared.finish()}
            rest = msgspec.to_builtins(replace(self._head, version=version.text(), files=files))
            del rest["made_by"], rest["images"]
            manifest.write(b"\n],\n" + msgspec.json.encode(rest)[1:] + b"\n")
        return version.text()

    def _admitted(self, samples: Iterable[Sample]) -> Iterator[Sample]:
        for_drawing = self._layout == "labelimg"
        checked: set[str] = set()
        exists = self._folder.exists()
        for sample in samples:
            is_link = exists and os.path.islink(sample.path)
            if (home := sample.path if is_link else folder_of(sample.path)) not in checked:
                checked.add(home)
                if Path(os.path.realpath(home)).is_relative_to(self._folder):
                    raise UsageError(f"{self._folder} holds {sample.path}, a source; name another")
            if sample.boxes is None and not for_drawing:
                self.unlabelled += 1
                continue
            for box in sample.boxes or ():
                if box.label not in self._ids:
                    raise UsageError(f"{sample.path} shows {box.label!r}, which is not a class")
            if sample.split is None and not for_drawing:
                sample = replace(sample, split="train")
            self._count(sample, 1)
            yield sample

    def _count(self, sample: Sample, step: int) -> None:
        self.splits[sample.split] += step
        self.boxes += step * len(sample.boxes or ())


class _Version:
    def __init__(self, classes: ClassList) -> None:
        self._digest = xxhash.xxh3_64(msgspec.json.encode(classes, order="sorted"))

    def add(self, stem: str, sample: Sample, identity: str) -> None:
        facts = (sample.boxes, sample.split, sample.person, sample.group, sample.parent)
        self._digest.update(msgspec.json.encode((stem, identity, facts)))

    def text(self) -> str:
        return self._digest.hexdigest()
