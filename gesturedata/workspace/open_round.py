"""The note that `curate` keeps until its last edits are in the catalog, and its lock."""

import shlex
from pathlib import Path

from gesturedata.errors import GestureDataError
from gesturedata.workspace.opening import workspace_root

FOLDER = "curation"
NOTE, LOCK = Path(FOLDER, "open-round"), Path(FOLDER, ".lock")
RECOVER = ("curate", "--recover")


def open_round(root: Path) -> tuple[str, str]:
    """The name and address of a round that is running or was killed. Empty if there is none."""
    try:
        round, _, url = (root / NOTE).read_text().partition(" ")
    except FileNotFoundError:
        return "", ""
    return round, url


def was_cut_short(root: Path) -> bool:
    """Whether a `curate` died with its round open, so that the catalog may lack edits."""
    if not open_round(root)[0]:
        return False
    from filelock import FileLock, Timeout

    try:
        # Long enough to outwait another command that is asking the same.
        with FileLock(root / LOCK).acquire(timeout=0.05, poll_interval=0.01):
            return (root / NOTE).exists()
    except Timeout:
        return False
    except OSError:  # No `curate` runs in a folder that cannot be written.
        return True


def require_all_edits(root: Path) -> None:
    if was_cut_short(root):
        place = [] if root == workspace_root() else ["-w", str(root)]
        raise GestureDataError(
            "the last `curate` was cut short, so edits may still wait in the App's database."
            f" `{shlex.join(['gesturedata', *place, *RECOVER])}` saves them without opening the App"
        )
