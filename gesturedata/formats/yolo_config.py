"""The files that describe a YOLO dataset: `data.yaml`, Darknet's `.data` and class lists."""

import os
import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from gesturedata.errors import BadInput
from gesturedata.formats.annotation import checked_class_name
from gesturedata.formats.folder_names import SPLIT_WORDS, is_generic
from gesturedata.formats.text import read_text
from gesturedata.formats.yolo import ClassIds
from gesturedata.records import SPLITS, Split

_CLASS_LIST = re.compile(
    r"(_?classes|predefined_classes|class_?(names|list)|labels|labelmap)\.txt|.*\.(names|labels)",
    re.IGNORECASE,
)


class Config(Struct, frozen=True):
    ids: ClassIds | None
    splits: list[tuple[Split, str]]
    """Each split's folders and list files, as far as they exist."""


def is_class_list(name: str) -> bool:
    return _CLASS_LIST.fullmatch(name) is not None


def is_config(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml", ".data"))


def read_class_list(path: str, encoding: str) -> ClassIds:
    """A name for each line, blank lines included as empty names."""
    lines = read_text(path, encoding).rstrip().splitlines()
    if lines and lines[0].startswith("# label:"):  # CVAT's labelmap.txt
        lines = [line.rsplit(":", 3)[0] for line in lines[1:] if not line.startswith("background:")]
    names = (checked_class_name(line) if line.strip() else "" for line in lines)
    return ClassIds(path, dict(enumerate(names)))


def read_config(path: str, encoding: str) -> Config:
    text = read_text(path, encoding)
    if path.lower().endswith(".data"):
        pairs = (line.partition("#")[0].partition("=") for line in text.splitlines())
        fields: dict[str, Any] = {key.strip(): value.strip() for key, _, value in pairs}
    else:
        fields = _load_yaml(text)
    base = fields.get("path")
    splits = [
        (SPLIT_WORDS[key], found)
        for key, value in fields.items()
        if key in SPLIT_WORDS
        for entry in (value if isinstance(value, list) else [value])
        if isinstance(entry, str)
        and (found := _locate(entry, os.path.dirname(path), base if isinstance(base, str) else ""))
    ]
    listed = fields.get("names")
    if isinstance(listed, str) and (found := _locate(listed, os.path.dirname(path), "")):
        return Config(read_class_list(found, encoding), splits)
    names = _names(listed)
    return Config(ClassIds(path, names, "kpt_shape" in fields) if names else None, splits)


def _load_yaml(text: str) -> dict[str, Any]:
    """Every value as text, so that a class called `no` or `007` keeps its name."""
    from yaml.constructor import BaseConstructor, ConstructorError

    from gesturedata.config_files import compose_yaml

    root = compose_yaml(text)
    try:
        # An alias becomes one more reference to its value, and nothing below copies values.
        fields = root and BaseConstructor().construct_document(root)
    except ConstructorError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else None
        raise BadInput(f"damaged YAML ({error.problem})", line) from None
    return fields if isinstance(fields, dict) else {}


def _names(names: object) -> dict[int, str]:
    if isinstance(names, list):
        names = {str(class_id): name for class_id, name in enumerate(names)}
    if not isinstance(names, dict):
        return {}
    for class_id, name in names.items():
        if not (class_id.isdecimal() and len(class_id) < 10 and isinstance(name, str)):
            raise BadInput("needs a plain list of names, or a map from id to name", "names")
    return {int(key): checked_class_name(names[key]) for key in sorted(names, key=int)}


def _locate(entry: str, folder: str, base: str) -> str | None:
    """Find a path that may be another machine's, by its longest tail that exists in `folder`."""
    entry, base = entry.replace("\\", "/"), base.replace("\\", "/")
    parts = [part for part in entry.split("/") if part not in ("", ".", "..")]
    # A last `images` alone would match every split.
    shortest = 2 if len(parts) > 1 and is_generic(parts[-1]) else 1
    tails = [parts[start:] for start in range(max(0, len(parts) - 20), len(parts) - shortest + 1)]
    choices = [*(os.path.join(folder, *tail) for tail in tails), os.path.join(folder, base, entry)]
    return next((os.path.abspath(path) for path in choices if parts and os.path.exists(path)), None)


def data_yaml(names: Iterable[str], splits: Iterable[Split]) -> str:
    """With no `path` key, ultralytics looks beside the file, wherever that is."""
    quoted = [msgspec.json.encode(name).decode() for name in names]
    lines = [f"{split}: images/{split}" for split in SPLITS if split in splits]
    lines += [f"nc: {len(quoted)}", "names:" if quoted else "names: {}"]
    lines += [f"  {class_id}: {name}" for class_id, name in enumerate(quoted)]
    return "\n".join(lines) + "\n"
