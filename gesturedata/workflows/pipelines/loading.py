"""From a pipeline's file or name, and the command line, to a `Pipeline` with absolute paths."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
from msgspec import Struct
from msgspec.structs import fields, replace

from gesturedata.config_files import choices_of, read_config, read_value
from gesturedata.errors import BadInput, Problem, UsageError
from gesturedata.files import StrPath, write_whole
from gesturedata.formats.yolo_config import read_class_list
from gesturedata.shipped import find, shipped
from gesturedata.wording import suggestion
from gesturedata.workflows.pipelines.keys import Classes, PathText, Pipeline


def shipped_pipelines() -> dict[str, str]:
    """The name and description of each pipeline that comes with gesturedata."""
    files = shipped("pipeline").items()
    return {name: read_config(path, Pipeline).description for name, path in files}


def copy_pipeline(name: StrPath, destination: StrPath) -> Path:
    """Write a pipeline, comments and all, to a new file or into a folder, to be edited."""
    source, target = find("pipeline", name), Path(destination).expanduser()
    if target.is_dir():
        target /= source.name
    if os.path.lexists(target):
        raise UsageError(f"{target} exists already; name a new file")
    write_whole(target, source.read_bytes())
    return target


def load_pipeline(file: Path, data: Sequence[str], changes: Mapping[str, object]) -> Pipeline:
    """The file's pipeline, with `data` for its sources that have no path, and `changes` made."""
    pipeline: Pipeline = _anchored(read_config(file, Pipeline), file.absolute().parent)
    for place, value in changes.items():
        text = os.fspath(value) if isinstance(value, str | os.PathLike) else _as_json(value)
        keys = re.findall(r"[^.\[\]]+", place) or [place]
        pipeline = _changed(pipeline, Pipeline, keys, text, place)
    pipeline = _with_data(_anchored(pipeline, Path.cwd()), data, file)
    rules = pipeline.classes or Classes()
    return replace(
        pipeline, classes=replace(rules, keep=_listed(rules.keep), order=_listed(rules.order))
    )


def _as_json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=os.fspath).decode()


def _changed(value: Any, kind: Any, keys: Sequence[str], text: str, place: str) -> Any:
    """`value` with the text at `keys`. With no index, a change is to every entry of a list."""
    if not keys:
        return read_value(text, kind, place)
    key, *deeper = keys
    for shape, _ in choices_of(kind):
        origin, members = get_origin(shape), get_args(shape)
        if origin is dict:
            return {**value, ".".join(keys): read_value(text, members[1], place)}
        if origin is tuple and members[0] is not str and isinstance(value, tuple):
            if key.isdecimal() and int(key) > len(value):
                raise UsageError(f"{place}: the entries are numbered from 0 to {len(value) - 1}")
            chosen = [int(key)] if key.isdecimal() else range(len(value) or 1)
            entries = [*value, *[None] * (len(value) in chosen)]
            for index in chosen:
                rest = deeper if key.isdecimal() else keys
                entries[index] = _changed(entries[index], members[0], rest, text, place)
            return tuple(entries)
        if not origin and issubclass(shape, Struct):
            known = {field.encode_name: field for field in fields(shape)}
            if key not in known:
                raise UsageError(f"{place}: no key {key}; {suggestion(key, known)}")
            field, value = known[key], value if isinstance(value, Struct) else shape()
            inner = _changed(getattr(value, field.name), field.type, deeper, text, place)
            return replace(value, **{field.name: inner})
    raise UsageError(f"{place}: there are no keys below {place.rpartition('.')[0]}")


def _anchored(value: Any, folder: Path) -> Any:
    """The same keys with each path absolute."""
    if isinstance(value, tuple):
        return tuple(_anchored(entry, folder) for entry in value)
    if not isinstance(value, Struct):
        return value
    changes = {}
    for field in fields(value):
        inner = getattr(value, field.name)
        if not (isinstance(inner, str) and PathText in get_args(field.type)):
            changes[field.name] = _anchored(inner, folder)
        elif not _is_name(field.name, inner, folder):
            changes[field.name] = _absolute(inner, folder)
    return replace(value, **changes)


def _is_name(key: str, text: str, folder: Path) -> bool:
    """Whether the text is no path, but `none`, or the name of a run or of a shipped class list."""
    if key not in ("weights", "model", "keep", "order") or not re.fullmatch(r"[\w-]+", text):
        return False
    is_there = os.path.isfile if key in ("keep", "order") else os.path.exists
    return not is_there(folder / text)


def _absolute(path: str, folder: Path) -> str:
    if "\0" in path:
        raise UsageError(f"{path!r} is not a path")
    if not os.path.exists(folder / path):  # Typed on Windows, perhaps.
        path = path.replace("\\", "/")
    return os.path.abspath(folder / os.path.expanduser(path))


def _with_data(pipeline: Pipeline, data: Sequence[str], file: Path) -> Pipeline:
    """Deal the paths to the sources that have none. The last takes all that are left."""
    waiting = sum(not source.path for source in (*pipeline.ingest, *pipeline.imports))
    paths = [_absolute(path, Path.cwd()) for path in data]
    if paths and not waiting:
        raise UsageError(
            f"{file} names its own sources, so it has no place for {data[0]}."
            " Add it to the file, or replace a source with `--set 'ingest[0].path=PATH'`"
        )
    shares = iter([*([path] for path in paths[: waiting - 1]), paths[waiting - 1 :]])

    def filled(sources: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(
            replace(source, path=path)
            for source in sources
            for path in ([source.path] if source.path else next(shares, ()))
        )

    pipeline = replace(pipeline, ingest=filled(pipeline.ingest), imports=filled(pipeline.imports))
    if not pipeline.ingest and not pipeline.imports:
        raise UsageError(
            f"{file.stem} needs your data: add its path to the command"
            if waiting
            else f"{file} has no sources; list some under `ingest` or `import`"
        )
    return pipeline


def _listed(names: tuple[str, ...] | str) -> tuple[str, ...]:
    if not isinstance(names, str):
        return names
    try:
        path = find("class list", names)
        listed = tuple(filter(None, read_class_list(str(path), "utf-8").names.values()))
    except UsageError as error:
        raise UsageError(f"classes: {error}. Write names of classes as a list: [a, b]") from None
    except BadInput as error:
        raise UsageError(str(Problem.of(path, error))) from None
    if not listed:
        raise UsageError(f"{path} lists no class")
    return listed
