"""The keys of a pipeline file. A stage's keys are read off its function's signature."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from operator import or_
from os import PathLike
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta, Struct

import gesturedata
from gesturetrain.settings import Settings

PIPELINE_FORMAT = 1

PathText = Annotated[str, Meta(min_length=1)]
"""Relative to the pipeline file, or on the command line to the current folder."""
ClassNames = tuple[str, ...] | PathText

# The command line says where and how a stage runs; the pipeline, on what.
_NOT_KEYS = {"workspace", "workers", "ray", "undo", "dry_run"}


def _as_written(hint: Any) -> Any:
    """The type that a file can give for an argument of this type."""
    origin, members = get_origin(hint), get_args(hint)
    if origin in (Iterable, Sequence):
        return tuple[_as_written(members[0]), ...]  # type: ignore[misc]
    if origin is Mapping:
        return dict[members[0], members[1]]  # type: ignore[valid-type]
    if origin not in (Union, UnionType):
        return hint
    if PathLike[str] in members:
        return PathText | None
    return reduce(or_, map(_as_written, members))


def _keys(name: str, doc: str, fields: Iterable[tuple[str, Any, Any]]) -> Any:
    return msgspec.defstruct(
        name,
        fields,
        namespace={"__doc__": doc},
        kw_only=True,
        forbid_unknown_fields=True,
        omit_defaults=True,
    )


def _keys_of(function: Callable[..., object], without: str = "", **own: tuple[Any, Any]) -> Any:
    """A Struct of the function's optional arguments, and of `own` types and defaults."""
    hints, left_out = get_type_hints(function), {*_NOT_KEYS, *without.split(), *own}
    taken = [
        (name, _as_written(hints[name]), parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in left_out and parameter.default is not parameter.empty
    ]
    command = function.__name__.partition("_")[0]
    fields = [(name, *field) for name, field in own.items()]
    return _keys(command.title(), f"The options of `gesturedata {command}`.", fields + taken)


def _optional(hint: Any) -> Any:
    return hint if NoneType in get_args(hint) else hint | None


if TYPE_CHECKING:
    Ingest = Any
    Import = Any
    Dedupe = Any
    Label = Any
    Split = Any
    Augment = Any
    Train = Any
    Evaluate = Any
    Deploy = Any
else:
    _PATH = PathText | None, None
    _Changes = _keys(
        "Settings",
        "Changes to the recipe, as `train --set` takes them.",
        [(field.name, _optional(field.type), None) for field in msgspec.structs.fields(Settings)],
    )
    Ingest = _keys_of(gesturedata.ingest, path=_PATH)
    Import = _keys_of(gesturedata.import_annotations, path=_PATH)
    Dedupe = _keys_of(gesturedata.dedupe)
    Label = _keys_of(gesturedata.label, "replace")
    Split = _keys_of(gesturedata.split, stable=(bool | None, None))
    Augment = _keys_of(gesturedata.augment)
    Train = _keys_of(gesturedata.train, "data out resume", settings=(_Changes | None, None))
    Evaluate = _keys_of(gesturedata.evaluate, "save")
    Deploy = _keys_of(gesturedata.deploy, path=_PATH)


OWN_KEYS = {
    "Ingest": {"path": "A video, a photo or a folder. Left out, the command line gives it."},
    "Import": {"path": "Annotated data. Left out, the command line gives it."},
    "Split": {
        "stable": "Leave images in their earlier split. [default: if an earlier run is built on]"
    },
    "Deploy": {"path": "The folder to write. [default: model/ in the workspace]"},
}
"""Descriptions of the keys that are no option of their command."""


class Classes(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What `gesturedata classes` does, applied in this order."""

    rename: dict[str, str] = {}
    """Old names, each with its new one."""
    merge: dict[str, str] = {}
    """Classes, each with the one that it joins."""
    keep: ClassNames = ()
    """Drop all but these and the withheld: a list, a file, or a shipped class list's name."""
    drop: tuple[str, ...] = ()
    """Classes to hide."""
    order: ClassNames = ()
    """The classes that get the first ids, given as for `keep`."""
    mirror: dict[str, str | None] = {}
    """What a class becomes in a mirror; null for never mirror."""


class Pipeline(Struct, kw_only=True, forbid_unknown_fields=True):
    """From sources to an evaluated model. A stage takes its options, or true, or false."""

    format: Annotated[int, Meta(ge=1)] = PIPELINE_FORMAT
    """The version of the file's layout."""
    description: str = ""
    workspace: PathText | None = None
    """Like every path here, relative to this file. `-w` outranks it."""
    ingest: tuple[Ingest, ...] = ()
    imports: tuple[Import, ...] = msgspec.field(default=(), name="import")
    classes: Classes | None = None
    dedupe: Dedupe | bool = True
    label: Label | bool = False
    split: Split | None = None
    augment: Augment | bool = False
    train: Train | bool = False
    evaluate: Evaluate | bool = False
    deploy: Deploy | bool = False


def options_of(stage: object) -> dict[str, Any]:
    """The keys of a stage that differ from their defaults, as they are stored."""
    if not isinstance(stage, Struct):
        return {}
    defaults = msgspec.json.decode(msgspec.json.encode(msgspec.structs.asdict(type(stage)())))
    options = msgspec.json.decode(msgspec.json.encode(stage))
    return {key: value for key, value in options.items() if value not in (defaults.get(key), {})}
