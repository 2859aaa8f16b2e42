import json
import os
from typing import Annotated, Literal

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta, Struct

from gesturedata.config_files import read_config
from gesturedata.errors import UsageError


class Step(Struct):
    rate: Annotated[float, Meta(gt=0)] = 1
    epochs: int = 1
    flip: bool = False
    kind: Literal["fast", "slow"] = "fast"


class Config(Struct):
    format: int = 1
    names: tuple[str, ...] = ()
    rename: dict[str, str | None] = {}
    steps: tuple[Step, ...] = ()
    last: Step | None = None


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "my.yaml"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_config(path, Config)

    return read


def test_types_decide_what_a_value_means(read):
    config = read(
        "names: [no, yes, on, 1, 007, 1e3, null, 8:1:1]\n"
        "rename: {no: off, 1: ~, 2: '~'}\n"
        "steps: [{rate: 1e-3, epochs: 1e2, flip: Yes, kind: Slow}, {epochs: 010}]\n"
        "last:\n"
    )
    assert config.names == ("no", "yes", "on", "1", "007", "1e3", "null", "8:1:1")
    assert config.rename == {"no": "off", "1": None, "2": "~"}
    assert config.steps == (Step(0.001, 100, True, "slow"), Step(epochs=10))
    assert config.last == Step()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_as_editors_save_it(read, encoding):
    text = '---\r\nnames:\r\n\xa0 -\xa0fäust  # pasted\r\n\t- "C:\\new\\tables"\r\n'
    assert read(text.encode(encoding)).names == ("fäust", "C:/new/tables")


def test_aliases_and_merges(read):
    config = read("steps:\n- &base {rate: 2, epochs: 3}\n- {<<: *base, epochs: 4}\nlast: *base")
    assert (*config.steps, config.last) == (Step(2, 3), Step(2, 4), Step(2, 3))


_TEXT = st.text(st.characters(exclude_categories=("Cs", "Cc")), max_size=8).filter(
    lambda text: text not in ("<<", "") and ":\\" not in text
)


@given(st.lists(_TEXT, max_size=4), st.dictionaries(_TEXT, _TEXT | st.none(), max_size=3))
def test_what_other_programs_write_reads_back(read, names, rename):
    keys = {"names": names, "rename": rename}
    for text in yaml.safe_dump(keys), json.dumps(keys), json.dumps(keys, indent="\t"):
        assert read(text) == msgspec.convert(keys, Config)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("steps:\n- {}\n- epohcs: 2", "line 3, steps[1].epohcs: no such key; did you mean epochs?"),
        ("zzz: 1", "line 1, zzz: no such key; choose from format, names,"),
        ("\nlast: {rate: '0,5'}", "line 2, last.rate: needs a number, not '0,5'"),
        ("last: {rate: 0}", "last.rate: needs float > 0.0, not 0"),
        ("last: {rate: inf}", "needs a number"),
        ("last: {epochs: 1.5}", "needs a whole number"),
        ("last:\n  epochs:", "last.epochs: needs a value"),
        ("last: {kind: quick}", "needs fast or slow"),
        ("names: a, b", "names: needs a list"),
        ("names: []\nlast:\nnames: []", "line 3, names: already given on line 1"),
        ('{"rename": {"a": "b", "a": "c"}}', "rename.a: already given"),
        ("future: 1\nformat: 2", "a newer gesturedata"),
        ("names: [a\nlast: 1", "line 2: damaged YAML"),
        ("rename:\n  a: {person}_*", "needs quotes"),
        ("names: []\n---\nnames: []", "damaged YAML"),
        ("# nothing", "an empty file"),
        ("names: [fäust]".encode("cp1252"), "save it again as UTF-8"),
        ("names: " + "[" * 5000, "levels of nesting"),
        ("#" * 300_000, "past the limit of 256 KB"),
        ("last: &a {<<: *a}", "past the limit"),
        ("last: {<<: [&a {rate: 1}, &b {<<: [A]}, &c {<<: [B]}, C]}", "past the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    for name in "ABC" if "[A]" in str(content) else "":
        content = content.replace(name, ", ".join([f"*{name.lower()}"] * 100))
    with pytest.raises(UsageError, match=r"my\.yaml: ") as raised:
        read(content)
    assert message in str(raised.value)


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UsageError, match="not a regular file"):
        read_config(tmp_path / "pipe", Config)
