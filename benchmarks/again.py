"""Each command on 10,000 images, and then again with nothing new; and 10,000 equal hashes.

python -m benchmarks.again
"""

import tempfile
import time
from pathlib import Path

from benchmarks.photos import photos
from benchmarks.timing import INPUTS, run_cli

COUNT = 10_000


def seconds_for(*arguments: object) -> float:
    start = time.perf_counter()
    run_cli(*arguments)
    return time.perf_counter() - start


def every_command(folder: Path, scratch: Path) -> None:
    commands = [
        ["import", folder],
        ["ingest", folder],
        ["dedupe"],
        ["split"],
        ["export", scratch / "out"],
        ["status"],
        ["list", "--json"],
        ["--help"],
    ]
    print(f"{COUNT:,} photos       first    again")
    for command in commands:
        first, *again = (seconds_for("-w", scratch / "workspace", *command) for _ in range(4))
        print(f"  {command[0]:<12}{first:8.2f} s{sorted(again)[1]:7.2f} s", flush=True)


def equal_hashes(folder: Path, scratch: Path) -> None:
    """Files that differ in a trailing byte or two, so that each must be looked at."""
    content = next(folder.glob("images/*")).read_bytes()
    (scratch / "equal").mkdir()
    for number in range(COUNT):
        (scratch / "equal" / f"{number}.jpg").write_bytes(content + number.to_bytes(2))
    run_cli("-w", scratch / "other", "ingest", scratch / "equal")
    print(
        f"dedupe of {COUNT:,} equal hashes: {seconds_for('-w', scratch / 'other', 'dedupe'):.2f} s"
    )


if __name__ == "__main__":
    small_photos = photos(COUNT, (320, 240))
    with tempfile.TemporaryDirectory(dir=INPUTS) as temporary:
        every_command(small_photos, Path(temporary))
        equal_hashes(small_photos, Path(temporary))
