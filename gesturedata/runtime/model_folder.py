"""A deployed model's folder and its record, `model.json`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from gesturedata.errors import GestureDataError
from gesturedata.files import StrPath, digest_of
from gesturedata.records import NO_GESTURE, class_key
from gesturedata.runtime.detector import Size
from gesturedata.runtime.engines import EngineName, Precision

MODEL_FORMAT = 1
RECORD_NAME = "model.json"
CARD_NAME = "README.md"
_MAX_RECORD_BYTES = 10_000_000
_MEND = "Copy the whole folder again, or deploy the run again"

Score = Annotated[float, Meta(ge=0, le=1)]


class Letterboxing(Struct, frozen=True, kw_only=True, tag_field="kind", tag="letterbox"):
    """The input of `model.onnx`. The fields that allow one value are there for other programs."""

    imgsz: Annotated[int, Meta(ge=32, le=4096, multiple_of=32)]
    """The longer side is scaled to this, and the shorter one padded on both ends."""
    pad_to_multiple_of: Literal[32] = 32
    pad_value: Literal[114] = 114
    pixels: Literal["uint8 RGB, 1 x height x width x 3"] = "uint8 RGB, 1 x height x width x 3"

    @property
    def networks(self) -> tuple[str, ...]:
        return ("model.onnx",)


class Cropping(Struct, frozen=True, kw_only=True, tag_field="kind", tag="hand crops"):
    """`hands.onnx` proposes hands, and `classifier.onnx` judges a square crop of each."""

    crop: Annotated[int, Meta(ge=1, le=4096)]
    """The side that a crop is scaled to."""
    pixels: Literal["uint8 RGB, crops x crop x crop x 3"] = "uint8 RGB, crops x crop x crop x 3"

    @property
    def networks(self) -> tuple[str, ...]:
        return "hands.onnx", "classifier.onnx"


class Record(
    Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    tag_field="made_by",
    tag="gesturedata deploy",
):
    format: int = MODEL_FORMAT
    model: str
    """The design's name."""
    classes: Annotated[tuple[str, ...], Meta(min_length=1)]
    """The network's outputs, in order."""
    class_count: int
    """People may rename a class here, but the network's outputs stay as many."""
    threshold: Score
    sure_score: Score | None = None
    """As in the run, for `live`."""
    preprocessing: Letterboxing | Cropping
    engine: EngineName
    precision: Precision
    size: Size
    dataset_version: str
    libraries: dict[str, str]
    files: dict[str, str] = {}
    """The digest of each other file that `deploy` wrote."""
    digest: str = ""
    """Of the rest of this record as it was written, which tells whether someone has edited it."""

    def __post_init__(self) -> None:
        if (listed := len(set(self.classes))) != len(self.classes):
            raise ValueError("it lists a class twice")
        if listed != self.class_count:
            raise ValueError(f"it lists {listed} classes, and the network has {self.class_count}")
        if isinstance(self.preprocessing, Cropping) and NO_GESTURE not in map(
            class_key, self.classes
        ):
            raise ValueError(f"the class {NO_GESTURE} must keep its name")

    @property
    def gflops(self) -> float:
        """For a picture: with several crops to judge, or at a size that may have been edited."""
        steps, size = self.preprocessing, self.size
        return size.gflops * (4 if isinstance(steps, Cropping) else (steps.imgsz / size.imgsz) ** 2)


def is_deployed(folder: StrPath) -> bool:
    return Path(folder, RECORD_NAME).is_file()


def read_record(folder: Path) -> Record:
    try:
        return msgspec.convert(read_fields(folder), Record)
    except msgspec.ValidationError as error:
        raise GestureDataError(f"{folder / RECORD_NAME} is damaged: {error}") from error


def read_fields(folder: Path) -> dict[str, Any]:
    """The record as plain data, in a format that this release knows."""
    path = folder / RECORD_NAME
    if not is_deployed(folder):
        raise GestureDataError(f"{folder} is not a deployed model: it has no {RECORD_NAME}")
    try:
        # People edit the threshold, and this reads any encoding that their editor saves.
        fields = json.loads(path.read_bytes()) if path.stat().st_size < _MAX_RECORD_BYTES else None
    except (ValueError, RecursionError) as error:
        raise GestureDataError(f"{path} is damaged: {error}. {_MEND}") from error
    if not isinstance(fields, dict) or fields.get("made_by") != Record.__struct_config__.tag:
        raise GestureDataError(f"{path} was not written by `gesturedata deploy`")
    if isinstance(number := fields.get("format"), int) and number > MODEL_FORMAT:
        raise GestureDataError(f"{path} was written by a newer gesturedata; upgrade to read it")
    return fields


def digest_of_fields(fields: dict[str, Any]) -> str:
    return digest_of(json.dumps(fields | {"digest": ""}, sort_keys=True).encode())


def read_networks(folder: Path, record: Record) -> list[bytes]:
    """Damaged weights would still run, and so would another model's: hence the digests."""
    networks = []
    for name in record.preprocessing.networks:
        if not (folder / name).is_file():
            raise GestureDataError(f"{folder} is incomplete: it has no {name}. {_MEND}")
        networks.append((folder / name).read_bytes())
        if digest_of(networks[-1]) != record.files.get(name):
            raise GestureDataError(f"{folder / name} is damaged, or is another model's. {_MEND}")
    return networks
