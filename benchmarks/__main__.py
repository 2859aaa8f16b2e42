"""Every benchmark in turn, each in a process of its own.

python -m benchmarks            all of them, which takes hours on two cores
python -m benchmarks NAME...    only these
"""

import subprocess
import sys
from pathlib import Path

PEERS = {"training_stock"}
"""Scripts that other benchmarks run."""


def runnable() -> list[str]:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [f.stem for f in files if f.stem not in PEERS and '"__main__"' in f.read_text()]


def main(names: list[str]) -> None:
    if unknown := set(names) - set(runnable()):
        sys.exit(f"there is no benchmark {min(unknown)}; choose from {', '.join(runnable())}")
    failed = []
    for name in names or runnable():
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
