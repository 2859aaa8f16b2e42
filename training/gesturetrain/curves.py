"""A run's history, as `results.csv` and `curves.png`."""

import csv
import io
from pathlib import Path

from gesturedata.files import write_whole

History = list[dict[str, float]]


def write_table(folder: Path, history: History) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(name for row in history for name in row))
    writer.writeheader()
    writer.writerows({name: f"{value:.6g}" for name, value in row.items()} for row in history)
    write_whole(folder / "results.csv", text.getvalue().encode())


def draw_curves(folder: Path, history: History) -> None:
    from matplotlib.figure import Figure

    losses = [name.removeprefix("train/") for name in history[-1] if name.startswith("train/")]
    panels = [[f"train/{name}", f"val/{name}"] for name in losses]
    panels += [["map50", "map50_95"], ["precision", "recall"], ["lr"]]
    figure = Figure(figsize=(12, 6.5))
    figure.subplots_adjust(0.06, 0.08, 0.98, 0.97, 0.25, 0.25)
    for axes, names in zip(figure.subplots(2, 3).flat, panels, strict=True):
        for name in names:
            points = [(row["epoch"], row[name]) for row in history if name in row]
            if points:
                axes.plot(*zip(*points, strict=True), marker=".", label=name)
        axes.set_xlabel("epoch")
        axes.legend(loc="best")
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    write_whole(folder / "curves.png", picture.getbuffer())
