"""The files that follow from the code: JSON Schemas and the command reference.

`python -m gesturedata.cli.generated` writes them into the checkout.
"""

import ast
import inspect
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import typer

from gesturedata.cli.commands import app
from gesturedata.files import write_whole
from gesturedata.formats.manifest import Manifest, ManifestImage
from gesturedata.records import Box, ClassList
from gesturedata.runtime.live.bindings import Bindings
from gesturedata.stages.overview import Image
from gesturedata.workflows.pipelines.keys import OWN_KEYS, Classes, Pipeline

_SCHEMAS = {"pipeline": Pipeline, "bindings": Bindings, "manifest": Manifest, "list": Image}
_DOCUMENTED = (Pipeline, Classes, Manifest, ManifestImage, ClassList, Box, Image)
_REFERENCE_OPENING = """\
# Commands

Generated from the command line by `make generated`; `gesturedata COMMAND --help` prints the same.

Progress and messages go to stderr, and `--json` reports to stdout. The exit status is 0 when done,
1 if some input failed, 2 for wrong usage and 130 after Ctrl-C.
"""


def generated_files() -> dict[str, str]:
    """Each file's text, by its path in the checkout."""
    files = {f"schemas/{name}.schema.json": _schema(kind) for name, kind in _SCHEMAS.items()}
    return files | {"docs/commands.md": "\n".join(_reference()) + "\n"}


def _schema(kind: type) -> str:
    schema = msgspec.json.schema(kind)
    definitions = schema["$defs"]
    for name, definition in definitions.items():
        descriptions = _descriptions(name)
        for key, field in definition["properties"].items():
            if description := descriptions.get(key):
                field.setdefault("description", description)
    if kind in (Pipeline, Bindings):
        definitions[kind.__name__]["properties"]["$schema"] = {"type": "string"}
        _allow_bare_headings(definitions[kind.__name__])
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
    return msgspec.json.format(msgspec.json.encode(whole)).decode() + "\n"


def _allow_bare_headings(definition: dict[str, Any]) -> None:
    """`augment:` with nothing after it asks for the defaults, and is null to other YAML readers."""
    for field in definition["properties"].values():
        choices = field.get("anyOf", [])
        if any("$ref" in choice for choice in choices) and {"type": "null"} not in choices:
            choices.append({"type": "null"})


def _descriptions(name: str) -> dict[str, str]:
    """Of a Struct's fields: their docstrings, or the help of the options that they stand for."""
    if kind := next((kind for kind in _DOCUMENTED if kind.__name__ == name), None):
        keys = {field.name: field.encode_name for field in msgspec.structs.fields(kind)}
        (tree,) = ast.parse(inspect.getsource(kind)).body
        return {
            keys[ast.unparse(field.target)]: " ".join(ast.literal_eval(text.value).split())
            for field, text in pairwise(ast.iter_child_nodes(tree))
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
        }
    command = _root().commands.get(name.lower())
    options = {parameter.name: parameter.help for parameter in command.params} if command else {}
    return options | OWN_KEYS.get(name, {})


def _root() -> Any:
    return typer.main.get_command(app)


def _reference() -> Iterator[str]:
    root = _root()
    context = root.context_class(root, info_name="gesturedata")
    yield _REFERENCE_OPENING
    yield "| Command | Job |\n|---|---|"
    for name in root.list_commands(context):
        yield f"| [`{name}`](#{name}) | {_cell(root.commands[name].help.splitlines()[0])} |"
    yield from _section(root, context, "Before any command", 2)


def _section(command: Any, context: Any, heading: str, level: int) -> Iterator[str]:
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    usage = re.sub(r"[\[{](\S+\.\.\.)[\]}]\.\.\.", r"\1", usage)  # Typer repeats a metavar's dots.
    yield f"\n{'#' * level} {heading}\n"
    if context.parent:
        yield f"{_cell(command.help)}\n"
    yield f"```text\n{usage}\n```"
    records = (parameter.get_help_record(context) for parameter in command.params)
    if rows := [f"| `{_bars(name)}` | {_cell(text)} |" for name, text in filter(None, records)]:
        yield "\n| Argument | Meaning |\n|---|---|"
        yield from rows
    for name in command.list_commands(context) if hasattr(command, "commands") else ():
        inner = command.commands[name]
        below = inner.context_class(inner, info_name=name, parent=context)
        title = below.command_path.partition(" ")[2]
        yield from _section(inner, below, title, 3 if context.parent else 2)


def _bars(text: str) -> str:
    return text.replace("|", r"\|")


def _cell(text: str) -> str:
    """Help text as Markdown that shows every character, on one line."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = (re.sub(r"[*<$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", part) for part in parts[::2])
    return _bars("`".join(parts))


if __name__ == "__main__":
    for path, content in generated_files().items():
        write_whole(Path(__file__).parents[2] / path, content.encode())
