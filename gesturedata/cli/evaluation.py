"""Commands that score, compare and run trained models."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gesturedata.cli.app import AsJson, Workers, app
from gesturedata.cli.output import count, finish, print_json, table
from gesturedata.cli.training import parse_settings
from gesturedata.progress import printable, say

if TYPE_CHECKING:
    from gesturedata.workflows.prediction import Prediction
    from gesturetrain.evaluation.comparing import CompareReport
    from gesturetrain.evaluation.results import EvaluateReport, Scores

Model = Annotated[
    Path, typer.Argument(help="A run's folder or its name in the workspace, or a deployed folder.")
]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="cpu, mps or a GPU (0). [default: best]")
]
Threshold = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="Least confidence. [default: as chosen on validation images]"),
]
_PEOPLE_SHOWN = 8


def _as_for_train(metavar: str, *names: str) -> object:
    return typer.Option(*names, metavar=metavar, help="As for `train`.")


@app.command()
def evaluate(
    context: typer.Context,
    run: Model,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="test, val, train or all. [default: test]")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Score on these annotations, not the run's dataset."),
    ] = None,
    threshold: Threshold = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the report. [default: the run's folder]")
    ] = None,
    device: Device = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on images that it has not seen, and write an HTML report."""
    from gesturedata.runtime.model_folder import is_deployed
    from gesturedata.workflows import evaluation

    report = evaluation.evaluate(
        run,
        split=split,
        data=data,
        threshold=threshold,
        out=out,
        workspace=context.obj,
        device=device,
        workers=workers,
    )
    finish(
        context,
        report,
        _evaluation_summary(report),
        as_json=as_json,
        problems=report.problems,
        next_command=(
            ["live", report.folder, "--preview"]
            if is_deployed(report.folder)
            else ["deploy", report.folder, "model"]
        ),
    )


def _evaluation_summary(report: "EvaluateReport") -> Iterator[str]:
    overall, latency = report.overall, report.latency
    made = ", against model-made boxes" if report.model_made_boxes else ""
    yield f"{report.model} on {count(overall.images, 'image')} ({report.split}){made}:"
    yield _score_table("class", list(report.by_class.items()))
    if people := sorted(report.by_person.items(), key=lambda item: item[1].f1.value):
        heading = "person" if len(people) <= _PEOPLE_SHOWN else f"hardest of {len(people):,} people"
        yield _score_table(heading, people[:_PEOPLE_SHOWN])
    yield f"mAP50 {overall.map50}, mAP50-95 {overall.map50_95}."
    yield (
        f"At confidence {report.threshold:.3f}: precision {overall.precision}, "
        f"recall {overall.recall}, F1 {overall.f1}."
    )
    if report.best_threshold is not None:
        yield f"On these images F1 is best near confidence {report.best_threshold:g}."
    if report.on_human_boxes:
        yield f"On the images with no model-made box: mAP50 {report.on_human_boxes.map50}."
    if withheld := report.withheld:
        yield (
            f"False-detection rate on {', '.join(withheld.classes)}: {withheld.at_threshold.rate}, "
            f"with recall {withheld.at_threshold.recall}."
        )
    if size := report.size:
        yield (
            f"{size.parameters:,} parameters, {size.megabytes:.1f} MB, "
            f"{size.gflops:.2f} GFLOPs at {size.imgsz} px."
        )
    yield (
        f"Latency: median {latency.median:.1f} ms, 95th percentile {latency.p95:.1f} ms, "
        f"maximum {latency.maximum:.1f} ms."
    )
    yield from report.notes
    yield f"Report: {report.page}"


def _score_table(heading: str, rows: list[tuple[str, "Scores"]]) -> str:
    cells = [
        (name[:40], s.boxes, *(f"{e.value:.3f}" for e in (s.precision, s.recall, s.f1)), s.map50)
        for name, s in rows
    ]
    return table((heading, "boxes", "precision", "recall", "F1", "mAP50"), cells)


@app.command()
def compare(
    context: typer.Context,
    entries: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL|RUN]...", help="Models to train, and existing runs."),
    ] = None,
    ablation: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add a paper's variants: acbot, cbam or rf.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Train each model this many times.")] = 1,
    against: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The row to compare with. [default: each's baseline]"),
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="val, test, train or all. [default: val]")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Use this dataset, not the workspace or the runs' own."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For the runs and the report. [default: in the workspace]"
        ),
    ] = None,
    epochs: Annotated[int | None, _as_for_train("N")] = None,
    imgsz: Annotated[int | None, _as_for_train("N")] = None,
    batch: Annotated[int | None, _as_for_train("N")] = None,
    time: Annotated[str | None, _as_for_train("SPAN")] = None,
    weights: Annotated[str | None, _as_for_train("FILE|RUN|none")] = None,
    withhold: Annotated[list[str] | None, _as_for_train("CLASS")] = None,
    recipe: Annotated[str | None, _as_for_train("NAME")] = None,
    changes: Annotated[list[str] | None, _as_for_train("NAME=VALUE", "--set")] = None,
    device: Device = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Train and score several models on one dataset, and tell real differences from noise."""
    from gesturedata.workflows import comparison

    try:
        report = comparison.compare(
            entries or (),
            ablation=ablation,
            seeds=seeds,
            against=against,
            split=split,
            data=data,
            out=out,
            workspace=context.obj,
            device=device,
            workers=workers,
            epochs=epochs,
            imgsz=imgsz,
            batch=batch,
            time=time,
            weights=weights,
            withhold=withhold or (),
            recipe=recipe,
            settings=parse_settings(changes),
        )
    except KeyboardInterrupt:
        say("Stopped. The same command again keeps the finished runs and continues.")
        raise
    best = max(report.rows, key=lambda row: row.scores["map50"].value)
    finish(
        context,
        report,
        _comparison_summary(report),
        as_json=as_json,
        problems=report.problems,
        next_command=["evaluate", best.runs[0]],
    )


def _comparison_summary(report: "CompareReport") -> Iterator[str]:
    titles = {"map50": "mAP50", "map50_95": "mAP50-95", "recall": "recall"}
    if "false_detection_rate" in report.rows[0].scores:
        titles["false_detection_rate"] = "false det."
    yield table(
        ("model", "runs", *titles.values(), "ms", "against", "change in mAP50", "verdict"),
        (
            (
                row.name,
                len(row.runs),
                *(f"{row.scores[metric].value:.3f}" for metric in titles),
                f"{row.latency.median:.1f}",
                row.against or "",
                row.differences.get("map50", ""),
                row.differences["map50"].verdict if row.against else "",
            )
            for row in report.rows
        ),
    )
    yield f"Scored on {count(report.images, 'image')} ({report.split})."
    yield from report.notes
    yield f"Report: {report.page}"


@app.command()
def predict(
    context: typer.Context,
    model: Model,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Images, videos, folders.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save copies with the boxes drawn here.")
    ] = None,
    threshold: Threshold = None,
    device: Device = None,
    workers: Workers = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object for each image or frame.")
    ] = False,
) -> None:
    """Detect gestures in images and videos."""
    from gesturedata.workflows import prediction

    report = prediction.predict(
        model,
        paths,
        workspace=context.obj,
        threshold=threshold,
        out=out,
        device=device,
        workers=workers,
        on_prediction=print_json if as_json else None if out else _print_prediction,
    )
    labels = Counter(box.label for found in report.predictions for box in found.boxes)
    listed = ", ".join(f"{label} {number:,}" for label, number in labels.most_common())
    summary = [
        f"Found {count(labels.total(), 'hand')} in {count(len(report.predictions), 'picture')} "
        f"at confidence {report.threshold:.3f}{': ' if listed else ''}{listed}.",
        f"Drawn in {report.out}" if out else "`--out DIR` saves copies with the boxes drawn.",
    ]
    finish(context, report, summary, problems=report.problems)


def _print_prediction(found: "Prediction") -> None:
    place = found.source if found.frame is None else f"{found.source} frame {found.frame}"
    boxes = ", ".join(f"{box.label} {box.score:.2f}" for box in found.boxes)
    print(printable(f"{place}: {boxes or 'nothing'}"))
