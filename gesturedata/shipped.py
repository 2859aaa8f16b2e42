"""The pipelines, bindings, class lists and schemas that come with the package, by name."""

import os
from pathlib import Path
from typing import Literal

from gesturedata.errors import UsageError
from gesturedata.files import StrPath

Kind = Literal["pipeline", "bindings", "class list", "schema"]

_PLACES: dict[Kind, tuple[str, str]] = {
    "pipeline": ("pipelines", ".yaml"),
    "bindings": ("pipelines/bindings", ".yaml"),
    "class list": ("schemas/classes", ".txt"),
    "schema": ("schemas", ".schema.json"),
}
# A wheel holds the folders inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent


def shipped(kind: Kind) -> dict[str, Path]:
    """Each shipped file of this kind by its name, sorted."""
    folder, ending = _PLACES[kind]
    files = (_ROOT / folder).glob(f"*{ending}")
    return dict(sorted((file.name.removesuffix(ending), file) for file in files))


def find(kind: Kind, given: StrPath) -> Path:
    """The user's own file at this path, or else the shipped one of this name."""
    if os.path.isfile(own := os.path.expanduser(given)):
        return Path(own)
    files = shipped(kind)
    if found := files.get(os.fspath(given)):
        return found
    raise UsageError(
        f"there is no {kind} file {os.fspath(given)}; the shipped ones are {', '.join(files)}"
    )
