"""The stages from a dataset version to a run, its scores and a deployed model."""

import os
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

import gesturedata
from gesturedata.errors import GestureDataError, UsageError
from gesturedata.files import digest_of_file, files_below
from gesturedata.runtime.engines import Engine
from gesturedata.workflows.deployment import checked_destination
from gesturedata.workflows.pipelines.data_stages import Export
from gesturedata.workflows.pipelines.record import digest
from gesturedata.workflows.pipelines.stage import (
    Context,
    Outcome,
    Stage,
    check_arguments,
    content_of,
)
from gesturedata.workflows.training import DEFAULT_MODEL
from gesturetrain.evaluation.exam import check_split
from gesturetrain.evaluation.results import EvaluateReport
from gesturetrain.runs import WEIGHTS_NAME, is_run, read_run
from gesturetrain.settings import NOT_FOR_QUICK, QUICK


class Train(Stage):
    name = "train"

    def __init__(self, context: Context, export: Export) -> None:
        super().__init__(context, context.pipeline.train)
        self._export = export
        self.options.setdefault("model", DEFAULT_MODEL)

    def shaping(self) -> dict[str, Any]:
        options = super().shaping()
        if (weights := self.options.get("weights", "none")).lower() != "none":
            options["weights"] = self.weights_of(weights)
        return options

    @property
    def folder(self) -> Path:
        """Named after all that shapes it, so that the same run is found again, whole or stopped."""
        key = digest([self._export.version, msgspec.json.encode(self.shaping(), order="sorted")])
        first = self.context.root / "runs" / f"{self.options['model']}-{key[:8]}"
        folders = (first.with_name(f"{first.name}-{n}") if n > 1 else first for n in count(1))
        return next(folder for folder in folders if not _is_broken(folder))

    @property
    def trained(self) -> str:
        """A digest of the finished run's weights; empty until there is one."""
        folder = self.folder
        is_finished = is_run(folder) and read_run(folder).finished
        return digest_of_file(folder / WEIGHTS_NAME) if is_finished else ""

    def state(self) -> dict[str, str]:
        return {"dataset": self._export.version, "run": self.trained}

    def reason(self) -> str | None:
        reason = super().reason()
        return f"{reason}; {self.folder.name} fits" if reason and self.trained else reason

    def check(self) -> None:
        super().check()
        check_arguments(gesturedata.train, at="out", workspace=self.context.root, **self.options)

    def check_needs(self) -> None:
        super().check_needs()
        if self.options["model"] == QUICK:
            if unused := NOT_FOR_QUICK & {*self.options, *self.options.get("settings", ())}:
                raise UsageError(f"{min(unused)} is for the YOLO designs, not for quick")
            self.need_hand_model()

    def run(self) -> Outcome:
        folder, reused = self.folder, bool(self.trained)
        arguments = self.context.arguments(gesturedata.train)
        if is_run(folder):
            arguments |= {key: self.options.get(key) for key in ("device", "hand_model")}
            report = gesturedata.train(resume=folder, **arguments)
        else:
            data = self._export.folder
            report = gesturedata.train(data=data, out=folder, **self.options, **arguments)
        summary = (
            f"{folder.name}{', trained earlier' * reused}: epochs {report.epochs:,},"
            f" validation mAP50 {report.validation.map50:.3f}"
        )
        return Outcome(summary, problems=report.problems)


def _is_broken(folder: Path) -> bool:
    """Whether part of a run was deleted or damaged. What is left of it stays as it is."""
    if not is_run(folder):
        return any(name[0] != "." for name in os.listdir(folder)) if folder.is_dir() else False
    try:
        return read_run(folder).finished and not (folder / WEIGHTS_NAME).is_file()
    except GestureDataError:
        return True


class _OnRun(Stage):
    def __init__(self, context: Context, train: Train) -> None:
        super().__init__(context, getattr(context.pipeline, self.name))
        self.train = train

    def check(self) -> None:
        super().check()
        if not self.context.pipeline.train:
            raise UsageError("it needs a `train` stage; `--until split` stops before training")

    def state(self) -> dict[str, str]:
        return {"model": self.train.folder.name + self.train.trained}


class Evaluate(_OnRun):
    name = "evaluate"

    @property
    def page(self) -> Path:
        return Path(
            self.options.get("out", self.train.folder), self.done.result if self.done else ""
        )

    def report(self) -> EvaluateReport:
        stored = self.page.with_suffix(".json").read_bytes()
        report = msgspec.json.decode(stored, type=EvaluateReport, dec_hook=lambda _, at: Path(at))
        return msgspec.structs.replace(report, folder=self.train.folder, page=self.page)

    def shaping(self) -> dict[str, Any]:
        return {key: value for key, value in super().shaping().items() if key != "out"}

    def state(self) -> dict[str, str]:
        scores = content_of(self.page.with_suffix(".json")) if self.page.is_file() else ""
        return super().state() | {"output": scores}

    def check(self) -> None:
        super().check()
        check_split(self.options.get("split"))
        if not 0 <= (threshold := self.options.get("threshold", 0)) <= 1:
            raise UsageError(f"the threshold must be from 0 to 1, not {threshold}")
        if os.path.isfile(out := self.options.get("out", "")):
            raise UsageError(f"{out} is a file, not a folder")

    def run(self) -> Outcome:
        arguments = self.context.arguments(gesturedata.evaluate)
        report = gesturedata.evaluate(self.train.folder, **self.options, **arguments)
        overall = report.overall
        summary = (
            f"mAP50 {overall.map50}, precision {overall.precision.value:.3f}, recall"
            f" {overall.recall.value:.3f} on {overall.images:,} images ({report.split})"
        )
        if withheld := report.withheld:
            rate = withheld.at_threshold.rate
            summary += f"; false-detection rate on {', '.join(withheld.classes)} {rate}"
        return Outcome(summary, report.notes, report.problems, Path(report.page or "").name)


class Deploy(_OnRun):
    name = "deploy"

    def __init__(self, context: Context, train: Train) -> None:
        super().__init__(context, train)
        self.folder = Path(self.options.pop("path", context.root / "model"))

    def state(self) -> dict[str, str]:
        return super().state() | {"output": digest(map(content_of, files_below(self.folder)))}

    def check(self) -> None:
        super().check()
        check_arguments(gesturedata.deploy, "run", self.folder, **self.options)

    def check_needs(self) -> None:
        checked_destination(self.folder)
        if self.options.get("openvino"):
            Engine.here("openvino", "float32", 1)

    def run(self) -> Outcome:
        arguments = self.context.arguments(gesturedata.deploy)
        report = gesturedata.deploy(self.train.folder, self.folder, **self.options, **arguments)
        summary = f"{report.megabytes:.1f} MB, {report.deployed.milliseconds:.1f} ms a picture"
        return Outcome(summary, report.notes, report.problems)
