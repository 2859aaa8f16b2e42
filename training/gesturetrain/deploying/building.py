"""From a run to the checked files of a deployed model."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem
from gesturedata.media.images import Pixels
from gesturedata.progress import say, track
from gesturedata.runtime.deployed import DeployedModel, trained_network
from gesturedata.runtime.engines import Engine
from gesturedata.runtime.model_folder import CARD_NAME, Record
from gesturedata.runtime.shots import read_photos
from gesturetrain.deploying.card import card_of
from gesturetrain.deploying.conversion import Conversion, convert
from gesturetrain.deploying.images import Images
from gesturetrain.deploying.quantizing import quantized
from gesturetrain.deploying.report import DeployReport
from gesturetrain.deploying.verification import Mismatch, Trial, check_outputs, check_results
from gesturetrain.evaluation.loading import Measurable, open_detector
from gesturetrain.runs import read_run


class Built(Struct, frozen=True):
    record: Record
    files: dict[str, bytes]
    report: DeployReport


class Builder:
    """Opens and exports the run when it is made, and scores it as it was trained."""

    def __init__(self, folder: Path, images: Images, workers: int) -> None:
        self._run, self._images = read_run(folder), images
        say(f"Exporting {self._run.model} ...")
        self._detector = open_detector(folder, "cpu", workers)
        self._conversion = convert(self._detector)
        say(f"Checking it on {len(images.checked):,} {images.kind} images ...")
        self._trained = Trial(self._detector, images.checked)
        if images.source and not self._trained.accuracy:
            classes = ", ".join(self._detector.classes)
            raise GestureDataError(f"the images show none of the model's classes, {classes}")
        self._network = self._conversion.network
        self._problems = [*images.problems, *self._trained.problems]
        self._notes = ["The run had not finished training."] * (not self._run.finished)

    def check_export(self, engine: Engine) -> None:
        exact = replace(engine, precision="float32")
        exported = trained_network(self._conversion.preprocessing, self._network, exact)
        check_outputs(self._conversion, exported, self._trained.pictures())

    def quantize(self, paths: list[str], engine: Engine, scratch: Path) -> None:
        say(f"Calibrating INT8 on {len(paths):,} training images ...")
        inputs = _inputs(self._conversion, paths, self._problems)
        self._network = quantized(self._network, inputs, engine.name, scratch)

    def build(self, engine: Engine, destination: Path, max_loss: float) -> Built:
        """Raises `Mismatch`. bfloat16 is only a short cut, so there float32 is tried next."""
        networks = *self._conversion.borrowed, self._network
        record = self._record(engine, sum(map(len, networks)) / 1e6)
        deployed = Trial(DeployedModel(record, networks, engine), self._images.checked)
        try:
            is_exact = engine.precision == "float32"
            agreement = check_results(self._trained, deployed, max_loss, is_exact=is_exact)
        except Mismatch as mismatch:
            if engine.precision != "bfloat16":
                raise
            self._notes.append(f"It runs in float32: in bfloat16, {mismatch}.")
            return self.build(replace(engine, precision="float32"), destination, max_loss)
        report = DeployReport(
            folder=destination,
            model=record.model,
            engine=engine.name,
            precision=engine.precision,
            threshold=record.threshold,
            megabytes=record.size.megabytes,
            images=len(deployed.found),
            images_kind=self._images.kind,
            trained=self._trained.figures(),
            deployed=deployed.figures(),
            agreement=agreement,
            cores=engine.workers,
            notes=(*self._images.notes, *self._notes),
            problems=tuple(self._problems),
        )
        files = dict(zip(record.preprocessing.networks, networks, strict=True))
        files[CARD_NAME] = card_of(record, self._run, report).encode()
        return Built(record, files, report)

    def _record(self, engine: Engine, megabytes: float) -> Record:
        assert isinstance(self._detector, Measurable) and self._run.validation
        return Record(
            model=self._run.model,
            classes=self._detector.classes,
            class_count=len(self._detector.classes),
            threshold=self._detector.threshold,
            sure_score=self._run.validation.sure_score,
            preprocessing=self._conversion.preprocessing,
            engine=engine.name,
            precision=engine.precision,
            size=replace(self._detector.size(), megabytes=megabytes),
            dataset_version=self._run.dataset.version,
            libraries={name: version(name) for name in ("gesturedata", "torch", engine.name)},
        )


def _inputs(conversion: Conversion, paths: list[str], problems: list[Problem]) -> Iterator[Pixels]:
    known = len(problems)
    for shot in track(read_photos(paths, problems), "Calibrating", len(paths)):
        yield conversion.input_for(shot.pixels)
    if len(problems) - known == len(paths):
        raise GestureDataError(f"no training image can be read. The first is {problems[known]}")
