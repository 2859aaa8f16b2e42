"""What a release holds: the wheel, the generated files and the page on the Python API."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

import gesturedata
from gesturedata.cli.generated import generated_files
from gesturedata.shipped import shipped

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (path,) = WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"]
    )
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_the_wheel_holds_the_product_and_nothing_else(wheel):
    places = {
        "gesturedata": "gesturedata",
        "training/gesturetrain": "gesturetrain",
        "pipelines": "gesturedata/_shipped/pipelines",
        "schemas": "gesturedata/_shipped/schemas",
    }
    endings = (".py", ".pyi", ".typed", ".html", ".svg", ".yaml", ".yml", ".json", ".txt")
    expected = {
        f"{place}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, place in places.items()
        for path in (ROOT / folder).rglob("*")
        if path.suffix in endings
    }
    names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert names == expected
    assert names > {
        "gesturedata/py.typed",
        "gesturetrain/py.typed",
        "gesturedata/__init__.pyi",
        "gesturedata/pages/templates/base.html",
        "gesturedata/curation/plugins/gesturedata/fiftyone.yml",
        "gesturedata/_shipped/schemas/pipeline.schema.json",
    }
    assert sum(entry.file_size for entry in wheel.infolist()) < 3 << 20


def test_the_unpacked_wheel_finds_its_own_shipped_files(wheel, tmp_path):
    wheel.extractall(tmp_path)
    kinds = ["pipeline", "bindings", "class list", "schema"]
    script = (
        "import sys; from gesturedata.shipped import shipped\n"
        "for kind in sys.argv[1:]: print(*shipped(kind).values(), sep='\\n')"
    )
    found = subprocess.check_output([sys.executable, "-c", script, *kinds], cwd=tmp_path, text=True)
    inside = tmp_path / "gesturedata/_shipped"
    files = [path for kind in kinds for path in shipped(kind).values()]
    assert found.splitlines() == [str(inside / path.relative_to(ROOT)) for path in files]


def test_the_generated_files_are_current():
    stale = [name for name, text in generated_files().items() if (ROOT / name).read_text() != text]
    assert not stale, "run `make generated`"


def test_the_python_page_names_the_whole_api_and_nothing_else():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/python.md").read_text(), re.MULTILINE)
    assert {name for row in rows for name in re.findall(r"`(\w+)", row)} == {*gesturedata.__all__}
    assert all(hasattr(gesturedata, name) for name in gesturedata.__all__)
