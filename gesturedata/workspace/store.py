"""The media store: where in a workspace each kind of picture lies."""

import os
from collections.abc import Container
from pathlib import Path

from gesturedata.files import write_whole

MEDIA = "media"
FRAMES, PHOTOS, COPIES = f"{MEDIA}/frames", f"{MEDIA}/photos", f"{MEDIA}/copies"


class MediaStore:
    """Names here are relative to the workspace, so that it can be moved."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @staticmethod
    def frame_folder(video_digest: str) -> str:
        return f"{FRAMES}/{video_digest[:12]}"

    def frame_names(self, video_digest: str, index: int) -> tuple[str, str]:
        """A frame's id, and the name of its file."""
        id = f"{video_digest[:12]}-{index:06d}"
        return id, f"{self.frame_folder(video_digest)}/{id}.jpg"

    @staticmethod
    def photo_name(digest: str, suffix: str) -> str:
        return f"{PHOTOS}/{digest[:2]}/{digest}{suffix.lower()}"

    @staticmethod
    def copy_name(id: str) -> str:
        return f"{COPIES}/{id}.jpg"

    def write(self, name: str, content: bytes | memoryview) -> None:
        write_whole(self._root / name, content)

    def names_in(self, folder: str) -> set[str]:
        path = self._root / folder
        return {f"{folder}/{name}" for name in os.listdir(path)} if path.is_dir() else set()

    def remove_copies_except(self, wanted: Container[str]) -> None:
        """Delete the files of augmented copies that have left the catalog."""
        for name in self.names_in(COPIES):
            if name not in wanted and name.endswith((".jpg", ".partial")):
                (self._root / name).unlink()
