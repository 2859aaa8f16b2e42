"""The labelled images that models are scored on, and what a score on them means."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import digest_of_file
from gesturedata.formats.manifest import Manifest, ManifestImage, read_manifest
from gesturedata.formats.reading import read_annotations
from gesturedata.records import SPLITS, Sample
from gesturetrain.evaluation.bootstrap import interval_notes
from gesturetrain.runs import find_dataset, forebears, is_run

CHOICES = (*SPLITS, "all")
UNCHECKED_SPLIT = (
    "The split is the dataset's own, and may leak: `gesturedata check` tells, and `import` with"
    " `split` mends it."
)
_FRAME_ID = re.compile(r"(?P<clip>[0-9a-f]+)-\d{6,}")
_SPLIT_NOTES = {
    "val": "These are the validation images, which chose the epoch and the threshold, so the"
    " scores are a little high.",
    "train": "These are the training images: the scores say nothing about new ones.",
    "all": "The training images are among these: the scores say little about new ones.",
}


class Exam(Struct, frozen=True, kw_only=True):
    folder: Path
    version: str | None
    split: str
    samples: list[Sample]
    groups: dict[str, str]
    """By image path: what is resampled whole."""
    resampled: str
    notes: tuple[str, ...]
    problems: tuple[Problem, ...]


def exam_for(models: Sequence[Path], data: Path | None, split: str | None) -> Exam:
    """A split of `data`, or of the first run's own dataset. Unasked: test, else val, else all."""
    check_split(split)
    runs = [folder for folder in models if is_run(folder)]
    source = data or _own_dataset(runs)
    reading = read_annotations(source)
    labelled = [sample for sample in reading if sample.boxes is not None]
    folder = source if source.is_dir() else source.parent
    manifest = read_manifest(folder)
    chosen = split or next((s for s in ("test", "val") if _has_boxes(labelled, s)), "all")
    if not _has_boxes(labelled, chosen):
        there = ", ".join(name for name in CHOICES if _has_boxes(labelled, name))
        raise GestureDataError(
            f"{source} has no {chosen} image with a box; choose --split from {there}"
            if there
            else f"{source} has no image with a box to score against"
        )
    samples = [sample for sample in labelled if chosen in (sample.split, "all")]
    notes = list(manifest.notes if manifest else ())
    if data is None:
        notes += ["The dataset has no test images."] * (split is None and chosen != "test")
        notes += [_SPLIT_NOTES[chosen]] if chosen in _SPLIT_NOTES else []
        known = {s.person for s in labelled if s.split == "train" and chosen in ("val", "test")}
        if chosen in ("val", "test") and not any(sample.id for sample in samples):
            samples = _held_out(samples, labelled, notes)
        if chosen in ("val", "test"):
            samples = _new_to_forebears(samples, labelled, runs, notes)
    else:
        notes += [f"{number:,} {phrase}." for phrase, number in (+reading.notes).items()]
        samples, known = _unseen(samples, [*runs, *forebears(runs)], chosen, notes)
    groups, resampled = _groups(samples, known, notes)
    return Exam(
        folder=folder,
        version=manifest.version if manifest else None,
        split=chosen,
        samples=samples,
        groups=groups,
        resampled=resampled,
        notes=(*notes, *interval_notes(len(set(groups.values())), resampled), *_origins(samples)),
        problems=(*reading.problems, *_lost(folder, manifest, chosen, reading.problems)),
    )


def check_split(split: str | None) -> None:
    if split is not None and split not in CHOICES:
        raise UsageError(f"the split must be one of {', '.join(CHOICES)}, not {split!r}")


def check_has_split(dataset: Path, split: str | None) -> None:
    """For refusing before any training, from an export's manifest alone."""
    manifest = read_manifest(dataset)
    if manifest and split in SPLITS and all(image.split != split for image in manifest.images):
        raise GestureDataError(f"the dataset has no {split} images; choose another --split")


def recording_of(sample: Sample) -> str:
    """A known person's group may hold all their clips, which a frame's id tells apart."""
    frame = _FRAME_ID.fullmatch(sample.id or "") if sample.person else None
    return frame["clip"] if frame else sample.group or sample.person or sample.path


def model_made(sample: Sample) -> int:
    return sum(box.origin == "model" for box in sample.boxes or ())


def _own_dataset(runs: Sequence[Path]) -> Path:
    if not runs:
        raise UsageError("name the labelled images to score on with --data")
    try:
        return find_dataset(runs[0])
    except GestureDataError as error:
        raise GestureDataError(f"{error}. Name labelled images with --data") from error


def _has_boxes(samples: Sequence[Sample], split: str) -> bool:
    return any(sample.boxes for sample in samples if split in (sample.split, "all"))


def _lost(
    folder: Path, manifest: Manifest | None, split: str, told: Sequence[Problem]
) -> list[Problem]:
    """An export's images that are gone, such as links to a folder that has moved."""
    images = manifest.images if manifest else ()
    paths = [os.path.join(folder, image.file) for image in images if split in (image.split, "all")]
    gone = {path for path in paths if not os.path.exists(path)} - {p.path for p in told}
    return [Problem(path, "the dataset's image is gone") for path in sorted(gone)]


def _unseen(
    samples: list[Sample], runs: Sequence[Path], split: str, notes: list[str]
) -> tuple[list[Sample], set[str | None]]:
    """The samples less copies of training images, and the people whom the runs have seen."""
    trained: dict[int | None, set[Path]] = {}
    validated: dict[int | None, set[Path]] = {}
    people: set[str | None] = set()
    for run in runs:
        try:
            folder = find_dataset(run)
        except GestureDataError:
            notes.append(f"The dataset of {run.name} is gone: it may have trained on these images.")
            continue
        for image in manifest.images if (manifest := read_manifest(folder)) else ():
            if image.split != "test":
                by_size = trained if image.split == "train" else validated
                by_size.setdefault(image.size, set()).add(folder / image.file)
                people |= {image.person} if image.split == "train" else set()
    unseen = [sample for sample in samples if not _is_among(sample.path, trained)]
    if split == "train" and len(unseen) < len(samples):
        notes.append(_SPLIT_NOTES["train"])
        return samples, set()
    if not _has_boxes(unseen, "all"):
        raise GestureDataError("all of these images were used in training; name other --data")
    if len(unseen) < len(samples):
        notes.append(f"Left out {len(samples) - len(unseen):,} images that were used in training.")
    if chose := sum(_is_among(sample.path, validated) for sample in unseen):
        notes.append(f"{chose:,} of the images also chose the epoch and the threshold.")
    if both := {sample.person for sample in unseen} & people - {None}:
        notes.append(f"The training images name {len(both):,} of these people too.")
    return unseen, people


def _held_out(samples: list[Sample], labelled: list[Sample], notes: list[str]) -> list[Sample]:
    """A split that no workspace made may leak. Leave out what is plainly a training image."""
    notes.append(UNCHECKED_SPLIT)
    trained: dict[int | None, set[Path]] = {}
    for path in (Path(sample.path) for sample in labelled if sample.split == "train"):
        trained.setdefault(path.stat().st_size, set()).add(path)
    unseen = [sample for sample in samples if not _is_among(sample.path, trained)]
    if not _has_boxes(unseen, "all"):
        notes.append(_SPLIT_NOTES["train"])
        return samples
    if len(unseen) < len(samples):
        notes.append(f"Left out {len(samples) - len(unseen):,} copies of training images.")
    return unseen


def _new_to_forebears(
    samples: list[Sample], labelled: list[Sample], runs: Sequence[Path], notes: list[str]
) -> list[Sample]:
    """A run that gave the starting weights may have trained on another split of the same images."""
    if not (earlier := forebears(runs)):
        return samples
    own = {source for s in labelled if s.split == "train" for source in _sources_of(s)}
    seen: set[str] = set()
    for run in earlier:
        try:
            manifest = read_manifest(find_dataset(run))
        except GestureDataError:
            notes.append(f"The dataset of {run.name} is gone: it may have trained on these images.")
            continue
        trained = (image for image in manifest.images if image.split == "train") if manifest else ()
        seen.update(source for image in trained for source in _sources_of(image))
    seen -= own
    unseen = [sample for sample in samples if not seen & _sources_of(sample)]
    cause = "the run that gave the starting weights trained on their people or recordings"
    if not _has_boxes(unseen, "all"):
        notes.append(f"The scores say nothing about new images, as {cause}.")
        return samples
    if len(unseen) < len(samples):
        notes.append(f"Left out {len(samples) - len(unseen):,} images, as {cause}.")
    return unseen


def _sources_of(image: Sample | ManifestImage) -> set[str]:
    """What stays the same from split to split: its id, its clip, its person and its group."""
    frame = _FRAME_ID.fullmatch(image.id or "")
    named = {"id": image.id, "clip": frame and frame["clip"], "person": image.person}
    return {f"{kind} {name}" for kind, name in {**named, "group": image.group}.items() if name}


def _is_among(path: str, by_size: dict[int | None, set[Path]]) -> bool:
    others = by_size.get(os.path.getsize(path), ())
    return any(o.exists() and digest_of_file(o) == digest_of_file(path) for o in others)


def _groups(
    samples: Sequence[Sample], known: set[str | None], notes: list[str]
) -> tuple[dict[str, str], str]:
    """People, if they are new to the model and more than one; else recordings; else images."""
    people = {sample.person for sample in samples}
    if len(people) > 1 and not people & known - {None}:
        kind = "people and recordings" if None in people else "people"
        return {s.path: s.person or recording_of(s) for s in samples}, kind
    if len(people) == 1 and None not in people:
        notes.append("Only one person is scored: the scores do not tell how others would fare.")
    kind = "recordings" if any(sample.group or sample.person for sample in samples) else "images"
    return {sample.path: recording_of(sample) for sample in samples}, kind


def _origins(samples: Sequence[Sample]) -> list[str]:
    made, boxes = sum(map(model_made, samples)), sum(len(s.boxes or ()) for s in samples)
    if not made:
        return []
    return [
        f"{made:,} of the {boxes:,} boxes scored against are model-made, and nobody has checked"
        " them: that far, the scores measure agreement with the labelling model."
    ]
