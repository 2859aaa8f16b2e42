"""Synthetic phone clips: a hand rises, holds a pose and leaves, with shake, sway and noise."""

from pathlib import Path

from benchmarks.timing import cached_input
from gesturedata import synthetic

SIZES = {"1080p": (1920, 1080), "480p": (640, 480)}
POSES = ("fist", "one", "two", "three", "palm", "like")


def _write(path: Path, size: tuple[int, int], number: int, poses: tuple[str, ...]) -> None:
    scene = synthetic.Scene(person=40 + number, room=40 + number, size=size, hand_width=0.15)
    script = [(pose, 4) for pose in poses]
    frames = synthetic.clip(script, scene, synthetic.HAND_HELD, enters=True, seed=number)
    # About 8 Mbit/s at 1080p, as phones record.
    synthetic.write_video(path, (frame.pixels for frame in frames), crf=19)


def many_clips(size: str) -> Path:
    def make(folder: Path) -> None:
        for number, pose in enumerate(POSES * (1 if size == "1080p" else 4)):
            _write(folder / f"{pose}_{number}.mp4", SIZES[size], number, (pose,))

    return cached_input(f"clips-{size}", make)


def long_clip(size: str) -> Path:
    poses = POSES * (1 if size == "1080p" else 4)
    return cached_input(f"long-{size}", lambda to: _write(to / "long.mp4", SIZES[size], 30, poses))
