"""Synthetic pictures and clips of articulated hands, with exact boxes. All of it is seeded."""

from gesturedata.synthetic.camera import HAND_HELD, TRIPOD, Camera
from gesturedata.synthetic.poses import POSES
from gesturedata.synthetic.scenes import Frame, Scene, clip, still
from gesturedata.synthetic.video import write_video

__all__ = [
    "HAND_HELD",
    "POSES",
    "TRIPOD",
    "Camera",
    "Frame",
    "Scene",
    "clip",
    "still",
    "write_video",
]
