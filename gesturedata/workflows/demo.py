"""`demo`: the whole job on synthetic clips, through the same functions as a user's own."""

from pathlib import Path

import numpy as np
from filelock import FileLock
from msgspec import Struct

import gesturedata
from gesturedata.errors import Problem, UsageError
from gesturedata.files import StrPath, write_whole
from gesturedata.formats.voc import voc_text
from gesturedata.media.images import encode_jpeg, read_rgb
from gesturedata.media.sheets import Tile, contact_sheet
from gesturedata.progress import say, track
from gesturedata.records import Box, Sample
from gesturedata.synthetic import Camera, Scene, clip, write_video
from gesturedata.workspace import KEPT, ORIGINALS, open_workspace, store
from gesturetrain.evaluation.results import Scores
from gesturetrain.runs import Validation, is_run
from gesturetrain.settings import seconds_of

GESTURES = ("fist", "like", "palm", "two")
PEOPLE = 30

_MARKER = ".gesturedata-demo"
_FPS, _SECONDS = 4, 2
_CAMERA = Camera(shake=0.01, turn=1, sway=0.14, noise=2, drift=0.05)
# The hands are large and whole, so small pictures without mosaics teach the most in a minute.
_TRAINING = {"imgsz": 96, "mosaic": 0}
_IMAGES_TO_SHOW = 6000

_Truth = dict[tuple[str, int | None], Box]
"""The hand's box, by clip and frame."""


class DemoReport(Struct, frozen=True, kw_only=True):
    folder: Path
    workspace: Path
    run: Path
    validation: Validation
    test: Scores
    """On people who are in neither training nor validation."""
    picture: Path
    """Detections on frames of those people."""
    page: Path | None
    """The full evaluation, as HTML."""
    problems: tuple[Problem, ...]


def demo(folder: StrPath = "gesture-demo", *, time: str | float = "200s") -> DemoReport:
    """Draw clips of synthetic hands and take them to a trained, tested detector, in `folder`.

    `time` bounds the training on a slow machine. Running it again finishes what is left.
    """
    seconds_of(time)
    folder = _claimed(Path(folder).expanduser().resolve())
    workspace, run, picture = folder / "workspace", folder / "run", folder / "detections.jpg"
    with FileLock(folder / ".lock"):
        training_images, problems = _prepare(folder, workspace)
        if is_run(run):
            trained = gesturedata.train(workspace=workspace, resume=run)
        else:
            settings = _TRAINING | {"epochs": max(round(_IMAGES_TO_SHOW / training_images), 1)}
            trained = gesturedata.train(
                "acbot", workspace=workspace, out=run, weights="none", settings=settings, time=time
            )
        tested = gesturedata.evaluate(run, workspace=workspace)
        _draw_detections(run, workspace, picture)
    return DemoReport(
        folder=folder,
        workspace=workspace,
        run=run,
        validation=trained.validation,
        test=tested.overall,
        picture=picture,
        page=tested.page,
        problems=(*problems, *trained.problems, *tested.problems),
    )


def _claimed(folder: Path) -> Path:
    """The folder, if it is new, empty or an earlier demo's."""
    taken = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    if taken and not (folder / _MARKER).is_file():
        raise UsageError(f"{folder} already holds something else; name a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    return folder


def _prepare(folder: Path, workspace: Path) -> tuple[int, list[Problem]]:
    """Everything before training. Returns the number of training images, and any problems."""
    videos, labels = folder / "videos", folder / "labels"
    say(f"Drawing {PEOPLE} synthetic people, each showing {', '.join(GESTURES)}, into {videos}")
    truth = _film(videos)
    ingested = gesturedata.ingest(videos, workspace=workspace)
    say(f"ingest: {ingested.videos} clips, {ingested.frames_added} new frames")
    _write_labels(workspace, truth, labels)
    imported = gesturedata.import_annotations(
        labels, images=workspace / store.FRAMES, workspace=workspace
    )
    say(f"import: {imported.boxes} boxes from LabelImg files")
    deduped = gesturedata.dedupe(workspace=workspace)
    say(f"dedupe: {deduped.kept} frames kept, {deduped.duplicates} marked as duplicates")
    split = gesturedata.split(workspace=workspace)
    say("split: " + ", ".join(f"{name} {s.groups} people" for name, s in split.splits.items()))
    augmented = gesturedata.augment(workspace=workspace)
    say(f"augment: {augmented.copies} copies of training frames")
    problems = [*ingested.problems, *imported.problems, *deduped.problems, *augmented.problems]
    return augmented.originals + augmented.copies, problems


def _film(videos: Path) -> _Truth:
    """Write each person's clip of each gesture, in a room of its own."""
    truth: _Truth = {}
    takes = [(person, gesture) for person in range(PEOPLE) for gesture in GESTURES]
    for take, (person, gesture) in enumerate(track(takes, "Drawing clips", len(takes))):
        random = np.random.default_rng(take)
        scene = Scene(
            person=person,
            room=take,
            size=(256, 192),
            hand_width=random.uniform(0.3, 0.42),
            centre=(random.uniform(0.32, 0.68), random.uniform(0.55, 0.68)),
            tilt=random.uniform(-10, 10),
        )
        frames = list(clip([(gesture, _SECONDS)], scene, _CAMERA, fps=_FPS, seed=take))
        path = videos / gesture / f"person{person + 1:02d}_1.mp4"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_name(f".{path.name}")
            write_video(unfinished, (frame.pixels for frame in frames), _FPS)
            unfinished.replace(path)
        truth |= {(str(path), n): Box(gesture, f.box) for n, f in enumerate(frames) if f.box}
    return truth


def _write_labels(workspace: Path, truth: _Truth, labels: Path) -> None:
    """Save each ingested frame's box as LabelImg would."""
    with open_workspace(workspace) as opened:
        for row in opened.rows(ORIGINALS):
            if box := truth.get((row.source, row.frame)):
                image = Path(opened.path_of(row))
                sample = Sample(path=str(image), width=row.width, height=row.height, boxes=(box,))
                write_whole(labels / f"{image.stem}.xml", voc_text(sample, image.name).encode())


def _draw_detections(run: Path, workspace: Path, picture: Path) -> None:
    """One frame from each test clip, with whatever the detector finds in it."""
    with open_workspace(workspace) as opened:
        one_a_clip = {row.source: row for row in opened.rows(f"{KEPT} AND split = 'test'")}
        rows = sorted(one_a_clip.values(), key=lambda row: (row.person, row.gesture))
        captions = {opened.path_of(row): f"{row.person} shows {row.gesture}" for row in rows}
    found = gesturedata.predict(run, list(captions), workspace=workspace).predictions
    tiles = [Tile(read_rgb(each.source), each.boxes, captions[each.source]) for each in found]
    write_whole(picture, encode_jpeg(contact_sheet(tiles, columns=len(GESTURES))))
