"""A pipeline up to its split, beside the same commands by hand; then with nothing new.

python -m benchmarks.pipelines
"""

import tempfile
from pathlib import Path

import gesturedata
from benchmarks.hagrid_like import hagrid_like
from benchmarks.timing import INPUTS, race, run_cli


def compare(count: int, rounds: int) -> None:
    folder = hagrid_like(count)

    def by_hand(workspace: Path) -> None:
        for command in ["import", folder], ["dedupe"], ["split"]:
            run_cli("-w", workspace, *command)

    def by_command(workspace: Path) -> None:
        run_cli("-w", workspace, "run", "labelimg", folder, "--until", "split")

    def in_python(workspace: Path) -> None:
        gesturedata.run_pipeline("labelimg", folder, workspace=workspace, until="split")

    race("First run", {"import, dedupe, split": by_hand, "run": by_command}, count, rounds)
    with tempfile.TemporaryDirectory(dir=INPUTS) as scratch:
        done = Path(scratch)
        by_command(done)
        again = {
            "import, dedupe, split": lambda _: by_hand(done),
            "run": lambda _: by_command(done),
            "run_pipeline": lambda _: in_python(done),
        }
        race("Nothing new", again, count, rounds)


if __name__ == "__main__":
    for size in 200, 20_000:
        compare(size, rounds=3)
