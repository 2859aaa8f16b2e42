"""The App's process: `python -m ... FOLDER PORT`. `curation.app` speaks to it."""

import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

import msgspec

from gesturedata.curation.app import Layout
from gesturedata.curation.database import server_on


def _listen(lines: "SimpleQueue[bytes]", folder: Path) -> None:
    with open(os.dup(0), "rb") as pipe:
        for line in pipe:
            lines.put(line.strip())
    # `curate` was killed, or it would have stopped us first.
    try:
        if database := server_on(folder):
            database.terminate()
    finally:
        os._exit(1)


def main(folder: Path, port: int) -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # Whatever FiftyOne prints goes to the log.
    lines: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(lines, folder), daemon=True).start()

    from gesturedata.curation.server.layout import lay_out
    from gesturedata.curation.server.web import serve

    def serve_until_failure() -> None:
        try:
            serve(folder, port)
        except Exception as error:
            print(error, flush=True)
        os._exit(1)

    while True:
        if line := lines.get():
            lay_out(msgspec.json.decode(line, type=Layout))
            os.write(answers, b"done\n")
        else:
            threading.Thread(target=serve_until_failure, daemon=True).start()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
