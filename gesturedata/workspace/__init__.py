"""The workspace: a SQLite catalog, which is the only truth, and a media store."""

from gesturedata.workspace.catalog import Workspace
from gesturedata.workspace.opening import open_workspace, workspace_root
from gesturedata.workspace.rows import COPIES, IN_PLAY, KEPT, ORIGINALS, UNDOUBTED, Row, VideoRow

__all__ = [
    "COPIES",
    "IN_PLAY",
    "KEPT",
    "ORIGINALS",
    "UNDOUBTED",
    "Row",
    "VideoRow",
    "Workspace",
    "open_workspace",
    "workspace_root",
]
