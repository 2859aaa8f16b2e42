"""Settings that people write by hand, in YAML or JSON, read into a Struct.

The Struct's types decide what a value means, never its look: a class called `no` or `007` stays
text, and `1e-3` is a number wherever one is wanted.
"""

import json
import math
import os
import re
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
import yaml
from msgspec import Struct
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from gesturedata.errors import BadInput, GestureDataError, Problem, UsageError
from gesturedata.files import StrPath
from gesturedata.wording import suggestion

Config = TypeVar("Config", bound=Struct)

MAX_BYTES = 256 << 10
MAX_DEPTH = 20
MAX_VALUES = 50_000
"""Counting a value again for each alias of it."""

_NULL = ("", "~", "null", "Null", "NULL")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_LISTS = (list, tuple, set, frozenset)


def read_config(path: StrPath, kind: type[Config]) -> Config:
    """Read a file as a `kind`, or raise a `UsageError` that names the line and the place.

    Fields may be Structs (tagged, in a union), dicts, lists, tuples, literals, scalars and unions
    of these, with `msgspec.Meta` limits. A `ValueError` from `__post_init__` gets its place too.
    """
    try:
        return _Reader().read(_root_of(path), kind, "")  # type: ignore[no-any-return]
    except (BadInput, OSError) as error:
        raise UsageError(str(Problem.of(path, error))) from None


def read_value(text: str, kind: Any, place: str) -> Any:
    """Read what was typed on a command line for `place`. A list may be written as `a,b`."""
    shapes = {get_origin(shape) or shape for shape, _ in choices_of(kind)}
    node: Any = ScalarNode("", text)
    try:
        if text.startswith(("[", "{")) and (str not in shapes or shapes & {*_LISTS}):
            node = compose_yaml(text)
        elif shapes & {*_LISTS} and text not in _NULL and ("," in text or str not in shapes):
            node = SequenceNode("", [ScalarNode("", part.strip()) for part in text.split(",")])
        return _Reader(numbered=False).read(node, kind, place)
    except BadInput as error:
        raise UsageError(f"{place}: {error}") from None


def compose_yaml(text: str) -> Node | None:
    """The document's nodes, within the limits on size and nesting."""
    if len(text) > MAX_BYTES:
        raise BadInput(f"past the limit of {MAX_BYTES // 1024} KB for YAML")
    # Typed on Windows, a path in double quotes holds backslashes that are meant as they stand.
    text = re.sub(r'"[A-Za-z]:\\[^"\n]*"', lambda path: re.sub(r"\\+", "/", path[0]), text)
    text = text.replace("\t", "  ")
    # Pasted from a web page, the spaces of the layout may be no-break ones.
    text = re.sub(r"(?m)^[ \xa0-]+|:\xa0", lambda gap: gap[0].replace("\xa0", " "), text)
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise BadInput(f"past the limit of {MAX_DEPTH} levels of nesting")
        return yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "it holds characters that YAML forbids"
        if mark and re.search(
            r"[:-] +(\{[^:]*\}|[*@%`])", "".join(text.splitlines()[mark.line :][:1])
        ):
            cause += "; text that starts with { or * needs quotes"
        raise BadInput(f"damaged YAML ({cause})", mark and f"line {mark.line + 1}") from None


def _root_of(path: StrPath) -> Node:
    if os.path.exists(path) and not os.path.isfile(path):
        raise BadInput("not a regular file")
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise BadInput(f"past the limit of {MAX_BYTES // 1024} KB for such a file")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise BadInput("not UTF-8 text; save it again as UTF-8") from None
    if (root := compose_yaml(text)) is None:
        raise BadInput("an empty file")
    return root


def choices_of(kind: Any) -> list[tuple[Any, Any]]:
    """Each member of a union, as its bare shape and as the full type with its limits."""
    bare = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    if get_origin(bare) in (Union, UnionType):
        return [choice for member in get_args(bare) for choice in choices_of(member)]
    return [(bare, kind)]


def _is_struct(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, Struct)


def _describe(shape: Any) -> str:
    origin = get_origin(shape) or shape
    if origin is Literal:
        return " or ".join(map(str, get_args(shape)))
    if origin in _LISTS:
        return "a list, such as [a, b]"
    return _WANTED.get(shape, "keys with values, such as `key: value`")


def _scalar(text: str, shape: Any) -> Any:
    """The text as this type, or a `ValueError`."""
    if get_origin(shape) is Literal:
        values = get_args(shape)
        return values[[str(value).lower() for value in values].index(text.lower())]
    if shape is str:
        return text
    if shape is bool and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    if shape in (int, float) and math.isfinite(number := float(text)):
        if shape is float:
            return number
        return int(number if number.is_integer() and not text.isdecimal() else text)
    raise ValueError(text)


class _Reader:
    def __init__(self, numbered: bool = True) -> None:
        self.numbered = numbered
        self.values = 0

    def fault(self, cause: str, node: Node, place: str) -> BadInput:
        line = f"line {node.start_mark.line + 1}" if self.numbered else ""
        return BadInput(cause, ", ".join(filter(None, (line, place))))

    def count(self, node: Node, place: str, depth: int) -> None:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            cause = f"past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels, with aliases"
            raise self.fault(cause, node, place)

    def read(self, node: Node, kind: Any, place: str, depth: int = 0) -> Any:
        self.count(node, place, depth)
        choices = choices_of(str | list[Any] | dict[str, Any] if kind is Any else kind)
        structs = [shape for shape, _ in choices if _is_struct(shape)]
        if isinstance(node, ScalarNode) and not node.style and node.value in _NULL:
            if structs and not node.value:  # A heading alone asks for its defaults.
                node = MappingNode("", [], node.start_mark)
            elif (NoneType, NoneType) in choices:
                return None
            elif not node.value:
                raise self.fault("needs a value", node, place)
        if isinstance(node, MappingNode) and structs:
            return self.struct(node, structs, place, depth)
        # Text comes last, as anything can be text; first, if it is in quotes.
        quoted = bool(getattr(node, "style", None))
        for shape, full in sorted(choices, key=lambda choice: (choice[0] is str) != quoted):
            try:
                return msgspec.convert(self.shaped(node, shape, place, depth), full)
            except msgspec.ValidationError as error:
                cause = str(error).replace("`", "").replace("Expected", "needs")
                shown = f", not {node.value[:60]}" if isinstance(node, ScalarNode) else ""
                raise self.fault(cause + shown, node, place) from None
            except ValueError:
                continue
        wanted = dict.fromkeys(_describe(shape) for shape, _ in choices if shape is not NoneType)
        shown = f", not {node.value[:60]!r}" if isinstance(node, ScalarNode) else ""
        raise self.fault(f"needs {' or '.join(wanted)}{shown}", node, place)

    def shaped(self, node: Node, shape: Any, place: str, depth: int) -> Any:
        """The node as this one type, or a `ValueError` if it has another shape."""
        origin, members = get_origin(shape), get_args(shape)
        if isinstance(node, ScalarNode):
            # JSON writes a character past U+FFFF as two escapes, which YAML leaves apart.
            return _scalar(node.value.encode("utf-16", "surrogatepass").decode("utf-16"), shape)
        if isinstance(node, MappingNode) and origin is dict:
            return {
                self.read(key, members[0], _within(place, name), depth + 1): self.read(
                    value, members[1], _within(place, name), depth + 1
                )
                for name, (key, value) in self.entries(node, place, depth).items()
            }
        if isinstance(node, SequenceNode) and origin in _LISTS:
            if origin is not tuple or members[-1] is ...:
                members = members[:1] * len(node.value)
            if len(members) != len(node.value):
                raise self.fault(f"needs a list of {len(members)} values", node, place)
            return [
                self.read(item, member, f"{place}[{index}]", depth + 1)
                for index, (item, member) in enumerate(zip(node.value, members, strict=True))
            ]
        raise ValueError(shape)

    def entries(self, node: Node, place: str, depth: int) -> dict[str, tuple[Node, Node]]:
        """A mapping's keys and values by name, with those that `<<` brings in."""
        if not isinstance(node, MappingNode):
            raise self.fault("<< needs an alias of keys with values", node, place)
        own: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            self.count(key, place, depth)
            if not isinstance(key, ScalarNode):
                raise self.fault("a key must be plain text", key, place)
            if key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise self.fault(f"already given on line {first}", key, _within(place, key.value))
            own[key.value] = key, value
        if "<<" in own:
            merged = own.pop("<<")[1]
            for other in merged.value if isinstance(merged, SequenceNode) else [merged]:
                own = self.entries(other, place, depth + 1) | own
        return own

    def struct(self, node: Node, kinds: list[type[Struct]], place: str, depth: int) -> Struct:
        entries = self.entries(node, place, depth)
        if not depth:
            entries.pop("$schema", None)  # For the editor.
        kind = kinds[0]
        if field := kind.__struct_config__.tag_field:
            tagged = {str(kind.__struct_config__.tag): kind for kind in kinds}
            if field in entries:
                tags = Literal[tuple(tagged)]  # type: ignore[valid-type]
                kind = tagged[self.read(entries.pop(field)[1], tags, _within(place, field))]
            elif len(kinds) > 1:
                raise self.fault(f"needs the key {field}: {' or '.join(tagged)}", node, place)
        fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
        # Before any key is called unknown, as a newer format may have new ones.
        has_format = not depth and "format" in entries and "format" in fields
        if has_format and self.read(entries["format"][1], int, "format") > fields["format"].default:
            raise BadInput("it is written for a newer gesturedata; upgrade to read it")
        values = {}
        for name, (key, value) in entries.items():
            inner = _within(place, name)
            if name not in fields:
                raise self.fault(f"no such key; {suggestion(name, fields)}", key, inner)
            values[fields[name].name] = self.read(value, fields[name].type, inner, depth + 1)
        if missing := [name for name in fields if fields[name].required and name not in entries]:
            raise self.fault(f"needs the key {missing[0]}", node, place)
        try:
            return kind(**values)
        except (ValueError, GestureDataError) as error:
            raise self.fault(str(error), node, place) from None


def _within(place: str, key: str) -> str:
    return f"{place}.{key[:60]}" if place else key[:60]
