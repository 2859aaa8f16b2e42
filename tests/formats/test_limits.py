import json
import os
import resource
import struct

from tests.formats.made import HAND_ROW, image, put, voc, voc_pair

ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(12)
)


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (600 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def test_input_past_a_limit_is_refused_within_600_mb_and_10_s(tmp_path, cli):
    root = tmp_path / "in"
    voc_pair(root / "good", "fist")
    secret = put(tmp_path / "secret.txt", "do-not-read")
    labels = {
        "bomb.xml": f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]>' + voc("&e12;"),
        "outside.xml": f'<!DOCTYPE a [<!ENTITY e SYSTEM "file://{secret}">]>' + voc("&e;"),
        "deep.xml": "<annotation>" + "<object>" * 400_000,
        "name.xml": voc("x" * 10_000),
        "nested.json": "[" * 1_000_000,
        "large.xml": "",
        "huge.json": "",
    }
    for name, content in labels.items():
        image(put(root / name, content).with_suffix(".jpg"))
    os.truncate(root / "large.xml", 5 << 20)
    os.truncate(root / "huge.json", 3 << 30)
    configs = {"aliases": ALIASES + "names: *a12", "levels": "names: " + "[" * 100_000}
    for folder, config in (configs | {"long": "a: b\n" * 100_000}).items():
        image(put(root / folder / "1.txt", f"0 {HAND_ROW}").with_suffix(".jpg"))
        put(root / folder / "data.yaml", config)
    wide = voc_pair(root / "wide", "fist").with_suffix(".jpg")
    put(wide, wide.read_bytes().replace(struct.pack(">HH", 100, 200), b"\xff" * 4, 1))

    result = cli("convert", root, "out", "--json", "--workers", 1, status=1, preexec_fn=capped)

    report = json.loads(result.stdout)
    causes = {os.path.relpath(p["path"], root): p["cause"] for p in report["problems"]}
    expected = {
        "bomb.xml": "entities",
        "outside.xml": "entities",
        "deep.xml": "damaged XML",
        "name.xml": "limit of 200 characters",
        "nested.json": "limit on nesting",
        "large.xml": "limit of 4 MB",
        "huge.json": "limit of 1,024 MB",
        "aliases/data.yaml": "plain list of names",
        "levels/data.yaml": "limit of 20 levels",
        "long/data.yaml": "limit of 256 KB",
        "wide.jpg": "limit of 250 megapixels",
    }
    assert {name: cause for name, cause in causes.items() if expected[name] not in cause} == {}
    assert (causes.keys(), report["images"]) == (expected.keys(), 1)
    assert "do-not-read" not in result.stderr
