"""Decoding one video into the media store."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

import cv2
from msgspec import Struct
from msgspec.structs import asdict

from gesturedata.errors import BadInput, Problem
from gesturedata.files import digest_of
from gesturedata.formats.spool import Spool
from gesturedata.media.fingerprint import fingerprint
from gesturedata.media.images import encode_jpeg
from gesturedata.media.selection import distinct_frames, sample_by_time
from gesturedata.media.sketch import shrink
from gesturedata.media.video import Frame, open_video
from gesturedata.parallel import Share, parallel_map, read_ahead, stop_if_abandoned
from gesturedata.stages.videos import FrameChoice, VideoJob
from gesturedata.workspace import Row
from gesturedata.workspace.store import MediaStore

_FRAMES_AHEAD = 4
_ROWS_IN_MEMORY = 500


class Extraction(Struct):
    """What decoding one video gave. The rows wait on disk, so a long video needs no more memory."""

    job: VideoJob
    rows: Spool[Row]
    decoded: int = 0
    shortfall: str | None = None
    failure: Problem | None = None


def extract_frames(
    choice: FrameChoice, store: MediaStore, threads: int, task: tuple[VideoJob, Share]
) -> Extraction:
    """Store the chosen frames that the job still lacks."""
    job, on_bytes = task
    result = Extraction(job, Spool((), _ROWS_IN_MEMORY))

    def watched(frames: Iterator[Frame]) -> Iterator[Frame]:
        for frame in frames:
            stop_if_abandoned()
            result.decoded += 1
            if frame.index in job.lost:
                result.rows.append(keep(frame))
            yield frame

    def keep(frame: Frame) -> Row:
        rgb = frame.rgb(choice.max_side)
        content, (id, name) = encode_jpeg(rgb), store.frame_names(job.video.digest, frame.index)
        store.write(name, content)
        return Row(
            id,
            job.video.path,
            name,
            digest_of(content),
            width=rgb.shape[1],
            height=rgb.shape[0],
            video=job.video.digest,
            frame=frame.index,
            time=frame.time,
            gesture=job.names.gesture,
            person=job.names.person,
            rejected=job.video.rejected,
            **asdict(fingerprint(cv2.cvtColor(shrink(rgb), cv2.COLOR_RGB2GRAY))),
        )

    # Decoder threads often wait for each other, so it takes more of them to fill the cores.
    decoder_threads = min(2 * threads, 16) if threads > 1 else 1
    try:
        with open_video(job.video.path, decoder_threads) as video, ExitStack() as stack:
            frames = video.frames(on_bytes)
            if threads > 1:  # Closed before the file is, which its thread is reading.
                frames = stack.enter_context(closing(read_ahead(frames, _FRAMES_AHEAD)))
            frames = watched(frames)
            if choice.fps:
                frames = sample_by_time(frames, choice.fps)
            if choice.max_change is not None:
                frames = distinct_frames(frames, choice.max_change)
            missing = (frame for frame in frames if frame.index not in job.stored)
            for row in parallel_map(keep, missing, workers=threads):
                result.rows.append(row)
            result.shortfall = video.shortfall
    except BadInput as error:
        result.failure = Problem.of(job.video.path, error)
    return result
