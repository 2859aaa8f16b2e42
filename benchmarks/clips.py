"""Synthetic phone clips, of two kinds.

`held`: poses held before a shaking camera, with sensor noise and drifting exposure.
`lively`: the hand also rises into the frame, sways and leaves, so far more frames differ.
"""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchmarks.timing import cached_input
from gesturedata import synthetic

SIZES = {"1080p": (1920, 1080), "480p": (640, 480)}
CAMERAS = {"held": replace(synthetic.HAND_HELD, sway=0), "lively": synthetic.HAND_HELD}
_POSES = ("fist", "one", "two", "three", "palm", "like")


def _write(path: Path, size: str, kind: str, number: int, poses: tuple[str, ...]) -> None:
    scene = synthetic.Scene(person=40 + number, room=40 + number, size=SIZES[size], hand_width=0.15)
    script = [(pose, 4) for pose in poses]
    frames = synthetic.clip(script, scene, CAMERAS[kind], enters=kind == "lively", seed=number)
    # About 8 Mbit/s at 1080p, as phones record.
    synthetic.write_video(path, (frame.pixels for frame in frames), crf=19)


def _make(size: str, kind: str, long: bool, folder: Path) -> None:
    poses = _POSES * (2 if size == "1080p" else 4)
    if long:
        _write(folder / "long.mp4", size, kind, 30, poses)
        return
    for number, start in enumerate(range(0, len(poses), 2)):
        _write(folder / f"clip_{number}.mp4", size, kind, number, poses[start : start + 2])


def clips(size: str, kind: str, *, long: bool) -> Path:
    """A folder of clips of eight seconds, or of one clip as long as they are together."""
    name = f"{'long' if long else 'clips'}-{size}-{kind}"
    return cached_input(name, partial(_make, size, kind, long))
