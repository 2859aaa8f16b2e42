"""`evaluate`: a model's scores on labelled images, and its report."""

from pathlib import Path

from msgspec.structs import replace

from gesturedata.files import StrPath, safe_stem, write_json
from gesturedata.workflows.prediction import find_model
from gesturedata.workflows.prepare import named_data
from gesturedata.workspace.opening import workspace_root
from gesturetrain.evaluation.exam import exam_for
from gesturetrain.evaluation.loading import open_detector
from gesturetrain.evaluation.page import write_evaluation_page
from gesturetrain.evaluation.results import EvaluateReport
from gesturetrain.evaluation.scoring import Scoring
from gesturetrain.runs import is_run


def evaluate(
    run: StrPath,
    *,
    split: str | None = None,
    data: StrPath | None = None,
    threshold: float | None = None,
    out: StrPath | None = None,
    save: bool = True,
    workspace: StrPath | None = None,
    device: str | int | None = None,
    workers: int | None = None,
) -> EvaluateReport:
    """Score a run on its dataset's test images, or on another `split` or other `data`.

    `data` is annotations in any format that `import` reads. Unless `save` is off, the report is
    written as HTML and JSON into the folder `out`, else the run's folder, else (for a deployed
    model) the workspace's `evaluations`.
    """
    folder = find_model(run, workspace)
    source = None if data is None else named_data(data)
    exam = exam_for([folder], source, split)
    scoring = Scoring(folder, open_detector(folder, device, workers), exam, threshold)
    report = scoring.report()
    if not save:
        return report
    # A deployed folder is for sharing, and the report holds the dataset's pictures.
    out = out or (None if is_run(folder) else workspace_root(workspace) / "evaluations")
    parts = ["evaluation", out and folder.name, source and exam.folder.name, exam.split]
    parts.append(None if threshold is None else f"at-{threshold:g}")
    name = safe_stem("-".join(str(part) for part in parts if part))
    page = Path(out or folder).expanduser().resolve() / f"{name}.html"
    report = replace(report, page=page)
    write_evaluation_page(page, scoring, report)
    write_json(page.with_suffix(".json"), report)
    return report
