"""The stages from the catalog's images to a dataset version."""

import os
from pathlib import Path
from typing import Any

import gesturedata
from gesturedata.errors import UsageError
from gesturedata.formats.manifest import MANIFEST_NAME
from gesturedata.stages.split import shares_of
from gesturedata.workflows.pipelines.claims import claims_of
from gesturedata.workflows.pipelines.keys import options_of
from gesturedata.workflows.pipelines.stage import Context, Outcome, Stage, check_arguments
from gesturedata.workflows.prediction import find_model
from gesturedata.workflows.prepare import prepare_dataset
from gesturedata.workspace import ORIGINALS, Workspace, open_workspace
from gesturetrain.runs import is_run

_RATIOS = "8:1:1"


class Dedupe(Stage):
    name = "dedupe"
    watches = ("images", "classes", "duplicates")

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.pipeline.dedupe)
        self.options = {"strictness": "normal"} | self.options if self.keys else {"undo": True}

    def shaping(self) -> dict[str, Any]:
        return {"strictness": self.options.get("strictness", "off")}

    def run(self) -> Outcome:
        report = gesturedata.dedupe(**self.options, **self.context.arguments(gesturedata.dedupe))
        summary = f"{report.kept:,} images kept, {report.duplicates:,} duplicates"
        disputed = f"{report.disputed:,} near-duplicates disagree on labels; see `list --flagged`."
        return Outcome(summary, [disputed] * bool(report.disputed), report.problems)


class _Undoable(Stage):
    """A stage whose work is taken back when it leaves the pipeline."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, getattr(context.pipeline, self.name))
        self.is_leaving = not self.keys

    def reason(self) -> str | None:
        if self.is_leaving:
            return "it was taken out of the pipeline" if self.done else None
        return super().reason()

    def check(self) -> None:
        if not self.is_leaving:
            super().check()
            check_arguments(getattr(gesturedata, self.name), **self.options)


class Label(_Undoable):
    name = "label"
    watches = ("images", "classes", "duplicates")

    def shaping(self) -> dict[str, Any]:
        model = self.options.get("model")
        return super().shaping() | ({"model": self.weights_of(model)} if model else {})

    def check_needs(self) -> None:
        super().check_needs()
        if model := self.options.get("model"):
            find_model(model, self.context.root)
        elif not self.is_leaving:
            self.need_hand_model()

    def run(self) -> Outcome:
        arguments = self.context.arguments(gesturedata.label)
        if self.is_leaving:
            gesturedata.label(undo=True, **arguments)
            return Outcome("the model's boxes were taken back")
        report = gesturedata.label(replace=True, **self.options, **arguments)
        summary = (
            f"model-labelled: {report.sure:,} sure, {report.doubtful:,} doubtful;"
            f" {report.unlabelled:,} unlabelled"
        )
        notes = []
        if report.doubtful:
            notes.append("Doubtful images do not train until you accept them in `curate`.")
        if report.lacking:
            notes.append(f"Nothing to train on for {', '.join(report.lacking)}; see `curate`.")
        return Outcome(summary, notes, report.problems)


class Split(Stage):
    name = "split"
    watches = ("images", "classes", "duplicates", "splits")

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.pipeline.split)
        self._deal = {key: self.options[key] for key in self.options.keys() - {"stable", "new"}}
        if "stable" not in self.options and self._builds_on_a_run():
            self.options["stable"] = True

    def _builds_on_a_run(self) -> bool:
        """A new deal would put images that such a run has trained on into the test."""
        pipeline, runs = self.context.pipeline, self.context.root / "runs"
        named = options_of(pipeline.train).get("weights"), options_of(pipeline.label).get("model")
        paths = [runs / name for name in named if name]
        return any(map(is_run, (*paths, *(path.parent.parent for path in paths))))

    def check(self) -> None:
        check_arguments(gesturedata.split, **self._deal)
        _, val, test = shares_of(self.options.get("ratios", _RATIOS))
        if self.context.pipeline.train and not val:
            raise UsageError("the ratios leave no validation images, which `train` needs")
        if options_of(self.context.pipeline.evaluate).get("split") == "test" and not test:
            raise UsageError("the ratios leave no test images, which `evaluate` is to score")

    def run(self) -> Outcome:
        before = self.done.options if self.done else {}
        options: dict[str, Any] = {"ratios": _RATIOS, "seed": 0} | self._deal
        afresh = bool(self._deal or self.options.get("new"))
        if self.options.get("stable"):  # Only a change of these options deals again.
            options = {key: options[key] for key in options.keys() & {*before, *self._deal}}
            afresh = "new" in self.options.keys() - before.keys()
        elif not afresh:
            with open_workspace(self.context.root, write=True) as opened:
                opened.save_setting("split", None)
                afresh = not _restore_given_splits(opened)
        arguments = self.context.arguments(gesturedata.split)
        report = gesturedata.split(new=afresh, **options, **arguments)
        shares = ", ".join(f"{name} {share.images:,}" for name, share in report.splits.items())
        missing = [
            f"Missing from {name}: {', '.join(share.missing)}."
            for (name, share), ratio in zip(report.splits.items(), report.ratios, strict=True)
            if share.missing and ratio
        ]
        return Outcome(f"{shares}, by {report.by}", [*missing, *report.notes], report.problems)


def _restore_given_splits(workspace: Workspace) -> bool:
    """Put the images back in the splits that they came with. False if there is none to keep."""
    claims = claims_of(workspace).images
    placed = dict(workspace.db.execute(f"SELECT id, split FROM images WHERE {ORIGINALS}"))
    if not any(claims[id].split if id in claims else split for id, split in placed.items()):
        return False
    workspace.db.executemany(
        "UPDATE images SET split = ? WHERE id = ?",
        ((claim.split, id) for id, claim in claims.items() if placed.get(id) != claim.split),
    )
    return True


class Augment(_Undoable):
    name = "augment"
    watches = ("images", "classes", "duplicates", "splits", "copies")

    def check_needs(self) -> None:
        if not self.is_leaving:
            _need_boxes(self.context)

    def run(self) -> Outcome:
        options: dict[str, Any] = {"undo": True} if self.is_leaving else self.options
        report = gesturedata.augment(**options, **self.context.arguments(gesturedata.augment))
        summary = f"{report.copies:,} copies ({report.added:,} added, {report.removed:,} removed)"
        return Outcome(summary, problems=report.problems)


class Export(Stage):
    name = "export"
    watches = Augment.watches

    @property
    def version(self) -> str:
        return self.done.result if self.done else ""

    @property
    def folder(self) -> Path:
        return self.context.root / "datasets" / self.version

    def state(self) -> dict[str, str]:
        return super().state() | {"output": str(os.path.exists(self.folder / MANIFEST_NAME))}

    def check_needs(self) -> None:
        _need_boxes(self.context)

    def run(self) -> Outcome:
        prepared = prepare_dataset(self.context.root)
        with open_workspace(self.context.root) as opened:
            by_hand = opened.setting("augment", object) and not self.context.pipeline.augment
        note = "It holds the copies of an earlier `augment`; `augment --undo` removes them."
        return Outcome(
            f"dataset {prepared.version}",
            [note] * bool(by_hand),
            prepared.problems,
            prepared.version,
        )


def _need_boxes(context: Context) -> None:
    if not (context.pipeline.imports or context.pipeline.label or context.snapshot.has_boxes):
        raise UsageError(
            "nothing gives it boxes. Add a `label` stage or an `import`; or run with"
            " `--until dedupe`, draw them in `gesturedata curate`, and run again"
        )
