"""Reading annotated data, in whichever formats it comes, as a stream of samples."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial

import xxhash
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem
from gesturedata.files import StrPath
from gesturedata.formats.jobs import run_job
from gesturedata.formats.options import ReadOptions
from gesturedata.formats.plan import Plan
from gesturedata.formats.selection import Selection
from gesturedata.formats.survey import Survey
from gesturedata.parallel import parallel_map
from gesturedata.records import Sample

__all__ = ["NoImages", "ReadOptions", "Reading", "read_annotations"]

_WORTH_PROCESSES = 2000


class NoImages(GestureDataError):
    """There are annotations, but none of their images."""


class Reading:
    """Iterate once for the samples. Until then only the names of the files have been read.

    `format`, `classes`, `mirrors`, `problems` and `notes` are complete after the iteration.
    """

    def __init__(self, path: StrPath, options: ReadOptions, labels_only: bool) -> None:
        self.problems: list[Problem] = []
        self.notes: Counter[str] = Counter()
        """Repairs and expected gaps, as phrases to follow their number."""
        self._options, self._labels_only = options, labels_only
        self._survey = Survey(path, options, self.problems)
        self._selection = Selection(options, self.notes)
        self.total: int | None = sum(map(len, self._survey.images.values())) or None
        """About how many samples there will be."""

    @property
    def format(self) -> str:
        """The format found, or several joined by `+`, the commonest first."""
        return "+".join(name for name, _ in self._plan.formats.most_common()) or "images"

    @property
    def classes(self) -> tuple[str, ...]:
        """In the order that the source declares them, else sorted."""
        return self._selection.classes

    @property
    def mirrors(self) -> dict[str, str | None]:
        """The mirror rules, if the source is one of our own exports."""
        kept = self.classes
        rules = self._plan.mirrors.items()
        return {name: other if other in kept else None for name, other in rules if name in kept}

    @property
    def roots(self) -> list[str]:
        """The folders that are read."""
        return self._survey.roots

    @property
    def inputs(self) -> list[str]:
        """Every file whose change could change the result."""
        return list(self._survey.files())

    def stamp(self) -> str:
        """Equal for two readings whose options and files' names, sizes and times are equal."""
        digest = xxhash.xxh3_128(ascii(replace(self._options, workers=None, images=None)).encode())
        for path in self._survey.files():
            try:
                status = os.stat(path)
                state = f"{path}\0{status.st_size}\0{status.st_mtime_ns}\0{status.st_ino}\0"
            except OSError:
                state = f"{path}\0"
            digest.update(os.fsencode(state))
        return digest.hexdigest()

    @cached_property
    def _plan(self) -> Plan:
        return Plan(self._survey, self._options, self._selection, self.problems, self.notes)

    def __iter__(self) -> Iterator[Sample]:
        many = max(self.total or 0, sum(map(len, self._survey.labels.values()))) > _WORTH_PROCESSES
        outcomes = parallel_map(
            partial(run_job, self._options),
            self._plan.jobs(self._labels_only),
            workers=self._options.workers if many else 1,
            chunk=500,
            processes=many,
        )
        selection = self._selection
        for sample, notes, chosen in outcomes:
            if isinstance(sample, Problem):
                self.problems.append(sample)
            elif sample is None:
                continue
            elif not sample.boxes:
                self._check_source()
                yield sample
            elif (
                chosen
                or not selection.limits
                or selection.admits((box.label for box in sample.boxes), sample.split)
            ):
                if notes:
                    self.notes.update(notes)
                boxes = selection.spelled(sample.boxes)
                yield sample if boxes == sample.boxes else replace(sample, boxes=boxes)
        self._check_source()
        self.problems.sort(key=lambda problem: problem.path)
        if message := selection.unknown_classes():
            self.problems.append(Problem(self._survey.path, message))

    def _check_source(self) -> None:
        """Refuse a source in which no annotation has an image, before any sample is given."""
        plan, path = self._plan, self._survey.path
        if plan.matched or self.problems or (plan.is_export and self.total):
            return
        if not plan.formats:
            kind = f"{self._options.format} annotations" if self._options.format else "annotations"
            advice = "; for images without labels, use `gesturedata ingest`" if self.total else ""
            raise GestureDataError(f"found no {kind} in {path}{advice}")
        if not self._labels_only:
            raise NoImages(
                f"found no image for the {plan.formats.total():,} annotations in {path}; "
                "name the folder of their images with --images"
            )


def read_annotations(
    path: StrPath, options: ReadOptions | None = None, *, labels_only: bool = False
) -> Reading:
    """Open a folder or file of annotations.

    With `labels_only`, an annotation whose image is absent gives a sample too, with a path that
    does not exist and the size that the annotation states, or 0x0.
    """
    return Reading(path, options or ReadOptions(), labels_only)
