import json

import jsonschema
import pytest
import yaml

import gesturedata
from gesturedata.shipped import find, shipped
from tests.footage import changing_video


def validator(name):
    schema = json.loads(find("schema", name).read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("kind", ["pipeline", "bindings"])
def test_shipped_files_fit_their_schema(kind):
    assert shipped(kind)
    for path in shipped(kind).values():
        validator(kind).validate(yaml.safe_load(path.read_text()))


def test_the_pipeline_schema_knows_right_from_wrong():
    is_valid = validator("pipeline").is_valid
    assert is_valid({"$schema": "x", "augment": None, "train": {"settings": {"lr": 0.1}}})
    assert not is_valid({"train": {"epohcs": 1}})
    assert not is_valid({"ingest": [{"strictness": "harsh"}]})


def test_real_output_fits_the_schemas(project, cli, tmp_path):
    changing_video(project.folder / "videos/fist/anna_1.mp4", frames=2)
    project.keys |= {"ingest": [{"path": "videos"}], "augment": True}
    project.run()
    rows = [json.loads(line) for line in cli("list", "--json").stdout.splitlines()]
    assert {(bool(row["parent"]), row["frame"] is None) for row in rows} > {(True, True)}
    row_schema = validator("list")
    for row in rows:
        row_schema.validate(row)
    assert not row_schema.is_valid(rows[0] | {"status": "lost"})
    for layout in ("yolo", "coco", "voc", "labelimg"):
        gesturedata.export(tmp_path / layout, to=layout, workers=1)
        validator("manifest").validate(
            json.loads((tmp_path / layout / "manifest.json").read_text())
        )


def test_the_hagrid_class_list_is_hagrids(real_data):
    names = {path.stem for path in (real_data / "hagrid/annotations/val").iterdir()}
    assert set(find("class list", "hagrid").read_text().split()) == {*names, "no_gesture"}
