"""`ingest`: videos and photo folders in."""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import starmap
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from gesturedata.errors import Problem, UsageError
from gesturedata.files import StrPath, one_or_many
from gesturedata.formats.manifest import read_inventory
from gesturedata.media.finding import find_media
from gesturedata.media.header import is_image_name
from gesturedata.media.strictness import Strictness, max_change
from gesturedata.parallel import on_cluster, worker_count
from gesturedata.progress import track
from gesturedata.stages.naming import Namer, Names
from gesturedata.stages.photos import Photo, PhotoIntake
from gesturedata.stages.videos import FrameChoice, VideoIntake
from gesturedata.workspace import Row, open_workspace


class Named(Struct, frozen=True):
    """The files that were taken to show one gesture by one person."""

    gesture: str | None
    person: str | None
    videos: int
    photos: int


class IngestReport(Struct, frozen=True, kw_only=True):
    videos: int
    """Distinct videos among the paths, new or not."""
    repeated_videos: dict[str, str]
    """Files that were passed over, each with the place where the same video was taken from."""
    frames_decoded: int
    frames_added: int
    photos: int
    photos_added: int
    names: list[Named]
    problems: list[Problem]


def ingest(
    paths: StrPath | Iterable[StrPath],
    *,
    workspace: StrPath | None = None,
    fps: float | None = None,
    keep_all: bool = False,
    strictness: Strictness = "normal",
    max_side: int | None = None,
    pattern: str | None = None,
    gesture: str | None = None,
    person: str | None = None,
    copy: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> IngestReport:
    """Take in videos and photos, from files or folders.

    Near-identical frames are skipped unless `keep_all`. Gesture and person come from the arguments
    of those names, else from `pattern`, else from the default rules. Photos are referenced where
    they lie unless `copy`. Running it again corrects names and adds what is missing. `ray` is
    the address of a Ray cluster to do the decoding.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"the frame rate must be above 0, not {fps}")
    if max_side is not None and max_side < 32:
        raise UsageError(f"the longest side must be at least 32 pixels, not {max_side}")
    choice = FrameChoice(fps, None if keep_all else max_change(strictness), max_side)
    namer, workers = Namer(pattern, gesture, person), worker_count(workers)
    problems: list[Problem] = []
    # The pictures in our own exports are not new.
    roots = find_media(one_or_many(paths), problems, lambda folder: read_inventory(Path(folder)))
    photo_roots = {path: root for path, root in roots.items() if is_image_name(path)}
    video_roots = {path: root for path, root in roots.items() if path not in photo_roots}
    photo_names: Counter[Names] = Counter()
    photos_added = 0

    with (
        open_workspace(workspace, write=True) as opened,
        on_cluster(ray, roots.keys, opened.root if copy or video_roots else None),
    ):
        videos = VideoIntake(opened, choice, workers)
        for video, moved_from in videos.recognise(list(video_roots)):
            root = video_roots[video.path]
            if frame := next(opened.rows("video = ?", video.digest), None):
                names = namer.corrected(_names_of(frame), video.path, root, moved_from)
                opened.update("video = ?", [video.digest], **asdict(names))
            else:
                names = namer.names(video.path, root)
            videos.plan(video, names)
        videos.decode()
        video_names = Counter(videos.names.values())

        photos = PhotoIntake(opened, copy=copy, workers=workers)
        found = starmap(Photo, photo_roots.items())
        for admitted in track(photos.admit(found), "Reading photos", len(photo_roots)):
            path, root, row = admitted.photo.path, admitted.photo.extra, admitted.row
            names = _names_of(row)
            if admitted.how == "new":
                names = namer.names(path, root)
                opened.add([replace(row, **asdict(names))])
                photos_added += 1
            elif admitted.how != "copy":
                moved_from = row.source if admitted.how == "moved" else None
                if (names := namer.corrected(names, path, root, moved_from)) != _names_of(row):
                    opened.change(row.id, **asdict(names))
            photo_names[names] += 1

    return IngestReport(
        videos=video_names.total(),
        repeated_videos=videos.repeats,
        frames_decoded=videos.decoded,
        frames_added=videos.added,
        photos=photo_names.total(),
        photos_added=photos_added,
        names=[
            Named(names.gesture, names.person, video_names[names], photo_names[names])
            for names in sorted(
                video_names | photo_names, key=lambda n: (n.gesture or "", n.person or "")
            )
        ],
        problems=[*problems, *videos.problems, *photos.problems],
    )


def _names_of(row: Row) -> Names:
    return Names(row.gesture, row.person)
