"""Restoring what the manifest of one of our own exports knows about its images."""

import os

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import BadInput
from gesturedata.formats.manifest import Manifest, ManifestImage, short_digest
from gesturedata.formats.pairing import folder_of, stem_of
from gesturedata.formats.text import MAX_LABEL_BYTES, read_bytes
from gesturedata.formats.voc import pixel_corners
from gesturedata.records import Box, Sample, class_key

Exported = ManifestImage
_ROUNDING_PIXELS = 0.51


class Exports(Struct):
    """The images of each export by stem, which survives a move to another split's folder."""

    by_folder: dict[str, dict[str, Exported]] = {}

    def add(self, folder: str, manifest: Manifest) -> None:
        self.by_folder[folder] = {stem_of(os.path.normpath(i.file)): i for i in manifest.images}

    def entry_of(self, image: str) -> Exported | None:
        folder = folder_of(image) if self.by_folder else ""
        while folder and folder not in self.by_folder:
            folder = folder_of(folder)
        return self.by_folder[folder].get(stem_of(image)) if folder else None


def is_unedited(label_path: str, entry: Exported) -> bool:
    try:
        return short_digest(read_bytes(label_path, MAX_LABEL_BYTES)) == entry.label_digest
    except (BadInput, OSError):
        return False


def restored(sample: Sample, entry: Exported, saved_again: bool) -> Sample:
    """An image that was edited or replaced keeps its group, but is no longer the one exported."""
    try:
        same_image = os.path.getsize(sample.path) == entry.size
    except OSError:
        same_image = False
    boxes = sample.boxes
    if boxes and entry.boxes:
        written = list(entry.boxes)
        boxes = tuple(_as_written(box, written, sample) for box in boxes)
    return replace(
        sample,
        boxes=boxes,
        split=sample.split or entry.split,
        id=entry.id if same_image else None,
        person=entry.person,
        group=entry.group,
        parent=entry.parent,
        revised=saved_again and boxes != entry.boxes,
    )


def _as_written(box: Box, written: list[Box], sample: Sample) -> Box:
    """The box that we wrote, if only rounding has moved it since."""
    scale = (sample.width, sample.height) * 2
    for candidate in written:
        exact = [corner * side for corner, side in zip(candidate.xyxy, scale, strict=True)]
        # LabelImg saves a corner at 0 as 1.
        if class_key(candidate.label) == class_key(box.label) and any(
            all(
                abs(max(ours, 1) - max(theirs * side, 1)) <= _ROUNDING_PIXELS
                for ours, theirs, side in zip(corners, box.xyxy, scale, strict=True)
            )
            for corners in (exact, pixel_corners(candidate, sample.width, sample.height))
        ):
            written.remove(candidate)
            return candidate
    return box
