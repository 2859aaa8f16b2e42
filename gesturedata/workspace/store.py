"""The media store: where in a workspace each kind of picture lies."""

import os
from collections.abc import Container
from pathlib import Path

from gesturedata.errors import BadInput
from gesturedata.files import holds, write_whole
from gesturedata.workspace.rows import Row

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

    def path_of(self, row: Row) -> str:
        """Where the image's file is."""
        return os.path.join(self._root, row.stored) if row.stored else row.source

    def checked_path(self, row: Row) -> str:
        """`path_of`, but a file that is gone, or is not the one taken in, raises `BadInput`."""
        path = self.path_of(row)
        again = "run `ingest` or `import` on it again"
        if not os.path.exists(path):
            where = f"it came from {row.source}" if row.stored else "if it was moved"
            raise BadInput(f"the file is gone; {where}, {again}")
        if not row.stored and not holds(path, row.digest, row.stamp):
            from gesturedata.workspace.photo_reading import read_photo

            if not (isinstance(now := read_photo(None, path), Row) and now.looks_like(row)):
                raise BadInput(f"the file has changed since it was taken in; {again}")
        return path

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
