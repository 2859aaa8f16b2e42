"""The work on one image: read its header and its labels, and make a sample of them."""

import re

from msgspec import Struct

from gesturedata.errors import BadInput, Problem
from gesturedata.formats.annotation import Annotation, upright_boxes
from gesturedata.formats.label_files import Sidecar, read_sidecar
from gesturedata.formats.options import ReadOptions
from gesturedata.formats.pairing import stem_of
from gesturedata.formats.provenance import Exported, is_unedited, restored
from gesturedata.media.header import Header, read_header
from gesturedata.records import Box, Sample, Split, class_key

_ROBOFLOW_COPY = re.compile(r"(.+?)(?:_[A-Za-z]{3,4})?\.rf\.[0-9A-Za-z]{6,}")
_AGREEMENT_PIXELS = 1.5


class Job(Struct, frozen=True, gc=False):
    image: str
    split: Split | None
    sidecars: tuple[Sidecar, ...] = ()
    annotation: Annotation | None = None
    """The image's part of a file that labels many."""
    exported: Exported | None = None
    absent: bool = False
    """The image is not there, and only its labels are wanted."""


Outcome = tuple[Sample | Problem | None, list[str], bool]
"""What became of a job, notes on its repairs, and whether it was part of a collection."""


def run_job(options: ReadOptions, job: Job) -> Outcome:
    notes: list[str] = []
    at_fault = job.image
    try:
        annotations = [job.annotation] if job.annotation else []
        for file in _current(job):
            at_fault = file.path
            if annotation := read_sidecar(file, options.encoding):
                annotations.append(annotation)
        if job.absent and not annotations:
            return None, [], False
        at_fault = annotations[0].source if job.absent else job.image
        header = _stated_header(annotations[0]) if job.absent else read_header(job.image)
        boxes = None
        for annotation in annotations:
            at_fault = annotation.source
            if boxes is None:
                boxes = upright_boxes(annotation, header, options.exif, notes)
            elif not _agree(boxes, upright_boxes(annotation, header, options.exif, []), header):
                raise BadInput(
                    f"disagrees with {annotations[0].source}, which labels the same image; "
                    "remove one, or choose with --format"
                )
    except (BadInput, OSError) as error:
        return Problem.of(at_fault, error), [], False
    copy = _ROBOFLOW_COPY.match(stem_of(job.image)) if ".rf." in job.image else None
    sample = Sample(
        path=job.image,
        width=header.width,
        height=header.height,
        boxes=boxes,
        split=job.split,
        person=job.annotation.person if job.annotation else None,
        group=copy[1].encode(errors="replace").decode() if copy else None,
    )
    if entry := job.exported:
        saved_again = not all(is_unedited(file.path, entry) for file in _current(job))
        sample = restored(sample, entry, saved_again)
    return sample, notes, bool(job.annotation)


def _current(job: Job) -> tuple[Sidecar, ...]:
    """A file saved beside one of ours, in another format, supersedes it."""
    if not job.exported or len(job.sidecars) < 2:
        return job.sidecars
    theirs = tuple(file for file in job.sidecars if not is_unedited(file.path, job.exported))
    return theirs or job.sidecars


def _stated_header(annotation: Annotation) -> Header:
    if annotation.in_pixels and annotation.shapes and not annotation.size:
        raise BadInput("gives no image size, and its image was not found; name it with --images")
    width, height = annotation.size or (0, 0)
    return Header(round(width), round(height), 1, "", "")


def _agree(ones: tuple[Box, ...], others: tuple[Box, ...], header: Header) -> bool:
    scale = (header.width, header.height) * 2

    def same(one: Box, other: Box) -> bool:
        gaps = zip(one.xyxy, other.xyxy, scale, strict=True)
        return class_key(one.label) == class_key(other.label) and all(
            abs(a - b) * side <= _AGREEMENT_PIXELS for a, b, side in gaps
        )

    return len(ones) == len(others) and all(
        any(same(one, other) for other in these)
        for those, these in ((ones, others), (others, ones))
        for one in those
    )
