"""Planning a pipeline's stages, refusing what cannot work, and running those that must."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout
from msgspec import Struct
from msgspec.structs import replace

from gesturedata.errors import GestureDataError, Problem, UsageError
from gesturedata.files import StrPath, one_or_many
from gesturedata.parallel import worker_count
from gesturedata.progress import say
from gesturedata.shipped import find
from gesturedata.wording import suggestion
from gesturedata.workflows.pipelines.class_rules import ClassRules
from gesturedata.workflows.pipelines.data_stages import Augment, Dedupe, Export, Label, Split
from gesturedata.workflows.pipelines.loading import load_pipeline
from gesturedata.workflows.pipelines.model_stages import Deploy, Evaluate, Train
from gesturedata.workflows.pipelines.record import Done, Record, Snapshot, look_at, snapshot_of
from gesturedata.workflows.pipelines.selection import Select
from gesturedata.workflows.pipelines.sources import ImportSource, IngestSource, Source
from gesturedata.workflows.pipelines.stage import Context, Stage
from gesturedata.workspace import open_workspace, workspace_root
from gesturedata.workspace.open_round import require_all_edits
from gesturetrain.evaluation.results import EvaluateReport

_ORDER = (
    *(IngestSource, ImportSource, Select, ClassRules, Dedupe, Label),
    *(Split, Augment, Export, Train, Evaluate, Deploy),
)
# New boxes can make a class or free a duplicate, which then needs boxes in turn.
_INTERTWINED = (ClassRules, Dedupe, Label)
_MOST_ROUNDS = 5
_STOPPED, _HAD_PROBLEMS = "it did not finish", "it had problems"


class StageReport(Struct, frozen=True, kw_only=True):
    stage: str
    source: str | None = None
    """For `ingest` and `import`, the path."""
    status: Literal["ran", "up to date", "will run", "may run"]
    """The last two are a dry run's. `may run` depends on what an earlier stage changes."""
    reason: str | None = None
    summary: str | None = None
    """Of this run, or of the last one if the stage is up to date."""
    notes: tuple[str, ...] = ()
    seconds: float = 0.0


class PipelineReport(Struct, frozen=True, kw_only=True):
    pipeline: Path
    workspace: Path
    stages: list[StageReport]
    dataset: Path | None = None
    run: Path | None = None
    evaluation: EvaluateReport | None = None
    deployed: Path | None = None
    problems: tuple[Problem, ...] = ()


def run_pipeline(
    pipeline: StrPath,
    data: StrPath | Iterable[StrPath] = (),
    *,
    workspace: StrPath | None = None,
    settings: Mapping[str, object] | None = None,
    until: str | None = None,
    dry_run: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> PipelineReport:
    """Run a pipeline file, or a shipped one by name, redoing only the stages that are outdated.

    `data` goes to the sources that have no path. `settings` replace the file's, as in
    `{"train.epochs": 3}`. `until` names the last stage to run. `dry_run` only tells the plan.
    """
    file = find("pipeline", pipeline)
    loaded = load_pipeline(file, one_or_many(data), settings or {})
    worker_count(workers)
    context = Context(
        pipeline=loaded,
        file=file,
        root=workspace_root(workspace or loaded.workspace),
        record=Record(),
        snapshot=Snapshot(),
        workers=workers,
        ray=ray,
        dry_run=dry_run,
    )
    if context.root.is_file():
        raise GestureDataError(f"{context.root} is a file, so it cannot be the workspace")
    lock = FileLock(context.root / ".pipeline.lock")
    with ExitStack() as held:
        if context.root.is_dir() and not dry_run:
            held.enter_context(_acquired(lock))
        context.record, context.snapshot = look_at(context.root)
        stages = _until(_stages_of(context), until)
        plan = _checked_plan(context, stages)
        report = PipelineReport(pipeline=file.absolute(), workspace=context.root, stages=plan)
        if dry_run:
            return report
        if any(step.reason for step in plan):
            held.enter_context(_acquired(lock))
            report = _run(context, stages, report)
        return _with_results(report, stages)


def _with_results(report: PipelineReport, stages: Sequence[Stage]) -> PipelineReport:
    for stage in stages:
        if isinstance(stage, Export):
            report = replace(report, dataset=stage.folder)
        elif isinstance(stage, Train):
            report = replace(report, run=stage.folder)
        elif isinstance(stage, Evaluate):
            report = replace(report, evaluation=stage.report())
        elif isinstance(stage, Deploy):
            report = replace(report, deployed=stage.folder)
    return report


def _stages_of(context: Context) -> list[Stage]:
    pipeline, seen = context.pipeline, Counter[object]()
    sources: list[Source] = []
    for kind, entries in (IngestSource, pipeline.ingest), (ImportSource, pipeline.imports):
        for entry in entries:
            sources.append(kind(context, entry, seen[kind, entry.path]))
            seen[kind, entry.path] += 1
    label, augment, export = Label(context), Augment(context), Export(context)
    train = Train(context, export)
    optional: list[tuple[Stage, object]] = [
        (label, pipeline.label or label.done),
        (Split(context), True),
        (augment, pipeline.augment or augment.done),
        (export, pipeline.train),
        (train, pipeline.train),
        (Evaluate(context, train), pipeline.evaluate),
        (Deploy(context, train), pipeline.deploy),
    ]
    always = Select(context, sources), ClassRules(context), Dedupe(context)
    return [*sources, *always, *(stage for stage, wanted in optional if wanted)]


def _until(stages: list[Stage], last: str | None) -> list[Stage]:
    names = [kind.name for kind in _ORDER]
    if last is not None and last not in names:
        raise UsageError(f"there is no stage {last}; {suggestion(last, names)}")
    return [stage for stage in stages if not last or names.index(stage.name) <= names.index(last)]


@contextmanager
def _blaming(stage: Stage) -> Iterator[None]:
    try:
        yield
    except GestureDataError as error:
        kind = UsageError if isinstance(error, UsageError) else GestureDataError
        raise kind(f"{stage.context.file.name}: {stage.name}: {error}") from error


def _checked_plan(context: Context, stages: Sequence[Stage]) -> list[StageReport]:
    require_all_edits(context.root)
    for stage in stages:
        with _blaming(stage):
            stage.check()
    plan, upstream = [], None
    for stage in stages:
        step = _as_it_stands(stage)
        if reason := _reason(stage):
            step = StageReport(
                stage=stage.name, source=step.source, status="will run", reason=reason
            )
            upstream = upstream if isinstance(stage, Evaluate) else stage.name
        elif upstream and (not isinstance(stage, Source) or stage.reads_workspace):
            step = replace(step, status="may run", reason=f"if {upstream} changes its input")
        plan.append(step)
    _check_pending([s for s, step in zip(stages, plan, strict=True) if step.reason])
    return plan


def _check_pending(pending: Sequence[Stage]) -> None:
    """The checks that are slow, or span stages, for the stages that may run."""
    names: set[str] | None = set()
    for stage in pending:
        with _blaming(stage):
            stage.check_needs()
            if isinstance(stage, Source):
                found = stage.class_names()
                names = None if names is None or found is None else names | found
            elif isinstance(stage, ClassRules) and names is not None:
                stage.check_names(sorted(names))


def _reason(stage: Stage) -> str | None:
    trouble = stage.done.trouble if stage.done else None
    return _STOPPED if trouble == _STOPPED else stage.reason() or trouble


def _as_it_stands(stage: Stage) -> StageReport:
    done = stage.done
    return StageReport(
        stage=stage.name,
        source=stage.path if isinstance(stage, Source) else None,
        status="up to date",
        summary=done.summary if done else None,
        notes=done.notes if done else (),
    )


def _acquired(lock: BaseFileLock) -> AbstractContextManager[object]:
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        folder = Path(lock.lock_file).parent
        raise GestureDataError(f"another pipeline is running in {folder}") from None


def _run(context: Context, stages: Sequence[Stage], report: PipelineReport) -> PipelineReport:
    ran: dict[Stage, StageReport] = {}
    problems: dict[Problem, None] = {}

    def bring_up_to_date(stage: Stage) -> bool:
        if not (reason := stage.reason() if stage in ran else _reason(stage)):
            return False
        say(f"== {stage.title}: {reason}")
        step, found = _run_stage(context, stage, reason)
        if first := ran.get(stage):
            step = replace(step, reason=first.reason, seconds=first.seconds + step.seconds)
        ran[stage] = step
        problems.update(dict.fromkeys(found))
        return True

    intertwined = [stage for stage in stages if isinstance(stage, _INTERTWINED)]
    for stage in stages:
        bring_up_to_date(stage)
        for _ in range(_MOST_ROUNDS if stage in intertwined[-1:] else 0):
            if not sum(map(bring_up_to_date, intertwined)):
                break
    steps = [ran.get(stage) or _as_it_stands(stage) for stage in stages]
    return replace(report, stages=steps, problems=tuple(problems))


def _run_stage(
    context: Context, stage: Stage, reason: str
) -> tuple[StageReport, Sequence[Problem]]:
    record, start = context.record, time.monotonic()
    record.home = str(context.root)
    with open_workspace(context.root, write=True) as opened:
        record.stages[stage.key] = replace(stage.done or Done({}, {}, ""), trouble=_STOPPED)
        if isinstance(stage, Source) and (select := record.stages.get(Select.name)):
            record.stages[Select.name] = replace(select, state={})
        record.save(opened)
    with _blaming(stage):
        outcome = stage.run()
    with open_workspace(context.root, write=True) as opened:
        # What a person edits while a model trains must still count as news.
        if not isinstance(stage, Train | Evaluate | Deploy):
            context.snapshot = snapshot_of(opened)
        done = Done(stage.shaping(), {}, outcome.summary, tuple(outcome.notes), outcome.result)
        record.stages[stage.key] = done
        trouble = _HAD_PROBLEMS if outcome.problems else None
        record.stages[stage.key] = replace(done, state=stage.state(), trouble=trouble)
        step = _as_it_stands(stage)
        if stage.is_leaving:
            del record.stages[stage.key]
        record.save(opened)
    seconds = round(time.monotonic() - start, 3)
    return replace(step, status="ran", reason=reason, seconds=seconds), outcome.problems
