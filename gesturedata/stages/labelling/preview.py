"""A contact sheet of proposed boxes, for a first glance without the App."""

from pathlib import Path

from gesturedata.errors import Problem
from gesturedata.media.images import encode_jpeg
from gesturedata.media.sheets import TILE_SIDE, Tile, contact_sheet
from gesturedata.stages.labelling.pictures import read_picture
from gesturedata.workspace import KEPT, Row, Workspace

_SURE, _DOUBTFUL, _COLUMNS = 18, 6, 6


def preview_of(workspace: Workspace) -> bytes | None:
    """Sure images and then doubtful ones, taking the gestures in turn."""
    tiles = []
    for doubt, most in (("IS NULL", _SURE), ("NOT NULL", _DOUBTFUL)):
        where = f"{KEPT} AND proposed AND boxes NOT NULL AND doubt {doubt}"
        query = (
            "SELECT id FROM (SELECT id, gesture, row_number() OVER (PARTITION BY gesture ORDER BY"
            f" digest) AS turn FROM images WHERE {where}) ORDER BY turn, gesture LIMIT {most}"
        )
        for row in filter(None, (workspace.row(id) for (id,) in workspace.db.execute(query))):
            picture = read_picture(workspace.path_of(row), TILE_SIDE)
            if not isinstance(picture, Problem):
                tiles.append(Tile(picture, row.boxes or (), _caption(row)))
    return encode_jpeg(contact_sheet(tiles, _COLUMNS)) if tiles else None


def _caption(row: Row) -> str:
    place = "/".join(Path(row.source).parts[-2:]) + ("" if row.frame is None else f" #{row.frame}")
    return f"doubtful: {place}" if row.doubt else place
