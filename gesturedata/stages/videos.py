"""Taking video files into the catalog: which are new, which were moved, and what each lacks."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import BadInput, Problem
from gesturedata.files import check_storable, digest_of_file, holds, size_in
from gesturedata.parallel import Share, has_cluster, parallel_map, worker_count
from gesturedata.progress import progress_bar
from gesturedata.stages.naming import Names
from gesturedata.workspace import VideoRow, Workspace


class FrameChoice(Struct, frozen=True):
    fps: float | None
    max_change: float | None
    """None keeps every frame."""
    max_side: int | None

    @property
    def key(self) -> str:
        """Equal for choices that select the same frames."""
        return f"fps {float(self.fps or 0)}, change {self.max_change}"


class VideoJob(Struct, frozen=True):
    video: VideoRow
    names: Names
    stored: frozenset[int]
    """The frames that have a row."""
    lost: frozenset[int]
    """Those of them whose file has been deleted."""


class VideoIntake:
    def __init__(self, workspace: Workspace, choice: FrameChoice, workers: int | None) -> None:
        self._workspace, self._choice, self._workers = workspace, choice, worker_count(workers)
        self._jobs: dict[str, VideoJob] = {}
        self.problems: list[Problem] = []
        self.names: dict[str, Names] = {}
        """Of each video that could be read, by its digest."""
        self.repeats: dict[str, str] = {}
        self.decoded = self.added = 0

    def recognise(self, paths: Sequence[str]) -> Iterator[tuple[VideoRow, str | None]]:
        """Each distinct video among the files, and the path that it has moved from, if any."""
        workspace = self._workspace
        digests: dict[str, dict[str, str]] = {path: {} for path in paths}
        for video in workspace.videos():
            digests.get(video.path, {})[video.stamp] = video.digest
        seen: dict[str, str] = {}
        for found in parallel_map(_identify, digests.items(), workers=self._workers, portable=True):
            if isinstance(found, Problem):
                self.problems.append(found)
                continue
            (known,) = workspace.videos("digest = ?", found.digest) or [found]
            moved = known.path != found.path
            if found.digest in seen or (moved and holds(known.path, known.digest, known.stamp)):
                self.repeats[found.path] = seen.get(found.digest, known.path)
                continue
            seen[found.digest] = found.path
            video = replace(known, path=found.path, stamp=found.stamp)
            if video != known:
                workspace.save_video(video)
                workspace.update("video = ?", [video.digest], source=video.path)
            yield video, known.path if moved else None

    def plan(self, video: VideoRow, names: Names) -> None:
        """Queue the video for `decode`, unless it already has every frame asked for."""
        self.names[video.digest] = names
        self._workspace.update("video = ? AND superseded", [video.digest], superseded=False)
        media = self._workspace.media
        files = media.names_in(media.frame_folder(video.digest))
        query = "SELECT frame, stored FROM images WHERE video = ?"
        frames = self._workspace.db.execute(query, [video.digest]).fetchall()
        lost = frozenset(index for index, name in frames if name not in files)
        if lost or self._choice.key not in video.passes:
            self._jobs[video.digest] = VideoJob(video, names, frozenset(dict(frames)), lost)
        else:
            self._note_shortfall(video)

    def decode(self) -> None:
        if not self._jobs:
            return
        from gesturedata.media.tuning import tuned_for_pictures
        from gesturedata.stages.frames import extract_frames

        workspace, jobs = self._workspace, list(self._jobs.values())
        workspace.commit()
        at_once = min(len(jobs), self._workers)
        threads = 1 if has_cluster() else -(-self._workers // at_once)
        sizes = [size_in(job.video.stamp) for job in jobs]
        extract = partial(extract_frames, self._choice, workspace.media, threads)
        with tuned_for_pictures(), progress_bar("Decoding", sum(sizes)) as advance:
            shares = [Share(advance, size) for size in sizes]
            results = parallel_map(
                extract, zip(jobs, shares, strict=True), workers=at_once, portable=True
            )
            for result, share in zip(results, shares, strict=True):
                share.finish()
                self.decoded += result.decoded
                for row in result.rows:
                    if row.frame in result.job.lost:
                        workspace.change(
                            row.id, width=row.width, height=row.height, digest=row.digest
                        )
                    else:
                        workspace.add([row])
                        self.added += 1
                if result.failure:
                    self.problems.append(result.failure)
                    del self.names[result.job.video.digest]
                    continue
                video = result.job.video
                passes = tuple(sorted({*video.passes, self._choice.key}))
                video = replace(video, passes=passes, shortfall=result.shortfall)
                workspace.save_video(video)
                workspace.commit()
                self._note_shortfall(video)

    def _note_shortfall(self, video: VideoRow) -> None:
        if video.shortfall:
            self.problems.append(Problem(video.path, f"{video.shortfall}; its good frames are in"))


def _identify(file: tuple[str, dict[str, str]]) -> VideoRow | Problem:
    """Of a path, with the digests that it is known to have had under each stamp."""
    path, digests = file
    try:
        stamp = check_storable(path)
        if not size_in(stamp):
            raise BadInput("the file is empty")
        return VideoRow(digests.get(stamp) or digest_of_file(path), path, stamp)
    except (BadInput, OSError) as error:
        return Problem.of(path, error)
