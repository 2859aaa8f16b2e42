"""`ingest`: videos and photo folders in."""

import math
import os
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import Problem, UsageError
from gesturedata.files import StrPath, one_or_many, walk
from gesturedata.media.header import is_image_name
from gesturedata.media.kinds import is_video_name
from gesturedata.media.strictness import Strictness, max_change
from gesturedata.parallel import worker_count
from gesturedata.progress import track
from gesturedata.stages.naming import Names, namer
from gesturedata.stages.photos import Photo, PhotoIntake
from gesturedata.stages.videos import FrameChoice, VideoIntake
from gesturedata.workspace import Workspace, open_workspace


class Named(Struct, frozen=True):
    """The files that were taken to show one gesture by one person."""

    gesture: str | None
    person: str | None
    videos: int
    photos: int


class IngestReport(Struct, frozen=True, kw_only=True):
    videos: int
    """Distinct videos among the paths, new or not."""
    repeated_videos: int
    """Files passed over because the same video lies elsewhere too."""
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
) -> IngestReport:
    """Take in videos and photos, from files or folders.

    Near-identical frames are skipped unless `keep_all`. Gesture and person come from the arguments
    of those names, else from `pattern`, else from the default rules. Photos are referenced where
    they lie unless `copy`. Running it again corrects names and adds what is missing.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"the frame rate must be above 0, not {fps}")
    if max_side is not None and max_side < 32:
        raise UsageError(f"the longest side must be at least 32 pixels, not {max_side}")
    choice = FrameChoice(fps, None if keep_all else max_change(strictness), max_side)
    name_of, workers = namer(pattern, gesture, person), worker_count(workers)
    problems: list[Problem] = []
    video_roots, photo_roots = _find(one_or_many(paths), problems)
    photo_names: Counter[Names] = Counter()
    photos_added = 0

    with open_workspace(workspace, write=True) as opened:
        videos = VideoIntake(opened, choice, workers)
        for video, moved in videos.recognise(list(video_roots)):
            names = name_of(video.path, video_roots[video.path])
            names = _correct_names(opened, "video = ?", video.digest, names, moved or bool(pattern))
            videos.plan(video, names)
        videos.decode()
        video_names = Counter(videos.names.values())

        photos = PhotoIntake(opened, copy=copy, workers=workers)
        found = (Photo(path, name_of(path, root)) for path, root in photo_roots.items())
        for admitted in track(photos.admit(found), "Reading photos", len(photo_roots)):
            names, row, how = admitted.photo.extra, admitted.row, admitted.how
            if how == "new":
                opened.add([replace(row, gesture=names.gesture, person=names.person)])
                photos_added += 1
            elif how == "copy":
                names = Names(row.gesture, row.person)
            elif names != Names(row.gesture, row.person):
                names = _correct_names(opened, "id = ?", row.id, names, bool(pattern))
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


def _find(paths: list[str], problems: list[Problem]) -> tuple[dict[str, str], dict[str, str]]:
    """The videos and the photos, each with the given path that it was found under."""
    videos: dict[str, str] = {}
    photos: dict[str, str] = {}
    for root in (os.path.abspath(os.path.expanduser(path)) for path in paths):
        # A file that the user names is tried whatever its suffix.
        files = _media_below(root, problems) if os.path.isdir(root) else [root]
        if not files:
            problems.append(Problem(root, "it holds no videos or photos"))
        for path in files:
            (photos if is_image_name(path) else videos).setdefault(path, root)
    return videos, photos


def _media_below(root: str, problems: list[Problem]) -> list[str]:
    return [
        os.path.join(folder, name)
        for folder, names in walk(root, problems)
        for name in names
        if is_image_name(name) or is_video_name(name)
    ]


def _correct_names(workspace: Workspace, where: str, key: str, names: Names, erase: bool) -> Names:
    """Apply new names. One that is now unknown keeps its old value, unless `erase`."""
    if not erase and (old := next(workspace.rows(where, key), None)):
        names = Names(names.gesture or old.gesture, names.person or old.person)
    workspace.update(where, [key], gesture=names.gesture, person=names.person)
    return names
