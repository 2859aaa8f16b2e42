"""A Ray cluster with shared storage, as the workers of `parallel_map`."""

import logging
import math
import os
import pickle
import re
import socket
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import psutil

from gesturedata.errors import GestureDataError, UsageError
from gesturedata.progress import say

# Ray reads these as it loads.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "1")
try:
    import ray
except ImportError:
    raise GestureDataError("--ray needs Ray, which is not installed: pip install ray") from None
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

Item = TypeVar("Item")
Result = TypeVar("Result")

_ANSWER_SECONDS, _PATIENCE_SECONDS = 3, 10
_RETRIES = 5
_RELEASE = version("gesturedata")
_MOST_PROBES = 200
_MARK = ".cluster"
_GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

_Mark = tuple[Path, str]
"""A file and its new text, by which a node knows that it sees this very folder."""


class Cluster:
    def __init__(self, sizes: dict[str, int], mark: _Mark | None) -> None:
        worker = _worker(_RELEASE, sizes, mark)
        self._task: Any = ray.remote(num_cpus=1, max_retries=_RETRIES)(worker)
        self._running: set[Any] = set()
        self._cores, self._counted = 0, -math.inf

    def cores(self) -> int:
        """Counted anew now and then, as nodes come and go."""
        if time.monotonic() - self._counted > _PATIENCE_SECONDS:
            self._cores = max(int(ray.cluster_resources().get("CPU", 0)), 1)
            self._counted = time.monotonic()
        return self._cores

    def check_nodes(self) -> None:
        """Find an unfit node before any work is done. One that joins later checks itself."""
        checks = [
            self._task.options(
                num_cpus=0,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
            ).remote(None, b"")
            for node in ray.nodes()  # type: ignore[no-untyped-call]
            if node["Alive"] and node["Resources"].get("CPU")
        ]
        for check in checks:
            with suppress(RayError):  # The node has just left.
                _accepted(ray.get(check))

    def runner(
        self, function: Callable[[Item], Result]
    ) -> Callable[[list[Item]], Callable[[], list[Result]]]:
        """Gives a function that starts a batch, and itself gives one that waits for the results."""
        sent = ray.put(pickle.dumps(function))  # Once, as it may hold a model.

        def submit(batch: list[Item]) -> Callable[[], list[Result]]:
            self._running.add(task := self._task.remote(sent, pickle.dumps(batch)))
            return partial(self._results, task)

        return submit

    def _results(self, task: Any) -> list[Any]:
        done, _ = ray.wait([task], timeout=_PATIENCE_SECONDS)
        if not done and not ray.cluster_resources().get("CPU"):
            say("Waiting for the Ray cluster to have a node with cores ...")
        try:
            answer = ray.get(task)
        except RayTaskError as error:
            raise error.cause from error
        except RayError as error:
            raise GestureDataError(
                f"the Ray cluster kept losing the work ({_gist(error)}). What was done is saved;"
                " run the command again to finish"
            ) from error
        self._running.discard(task)
        return _accepted(answer)

    def cancel(self) -> None:
        for task in self._running:
            ray.cancel(task, force=True)


@contextmanager
def connected(address: str, reads: Iterable[str], writes: Path | None) -> Iterator[Cluster]:
    """A connection that the calling program has made already is used, and left open."""
    with ExitStack() as undo:
        if not ray.is_initialized():
            undo.enter_context(redirect_stdout(sys.stderr))  # Ray prints when a worker dies.
            _connect(address)
            undo.callback(ray.shutdown)
        mark = None
        if writes:
            mark = writes / _MARK, uuid.uuid4().hex
            mark[0].write_text(mark[1])
            undo.callback(mark[0].unlink, missing_ok=True)
        cluster = Cluster(_probes(reads), mark)
        undo.callback(cluster.cancel)
        cluster.check_nodes()
        yield cluster


def _connect(address: str) -> None:
    """Ray itself would try for minutes where nothing answers, or no node is at hand."""
    if address != "auto":
        _greet(address)
    if not any(process.info["name"] == "raylet" for process in psutil.process_iter(["name"])):
        head = "HOST:PORT" if address == "auto" else address
        raise GestureDataError(
            f"this machine is no node of a Ray cluster; join one with `ray start --address {head}`"
        )
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except (RayError, OSError, RuntimeError, ValueError) as error:
        raise GestureDataError(
            f"cannot join the Ray cluster at {address}: {_gist(error)}"
        ) from error


def _greet(address: str) -> None:
    if not (parts := re.fullmatch(r"\[?([\w.:-]+)\]?:(\d{1,5})", address)) or int(parts[2]) >> 16:
        raise UsageError(
            f"--ray takes the HOST:PORT that `ray start --head` prints, or auto, not {address!r}"
        )
    try:
        with socket.create_connection((parts[1], int(parts[2])), _ANSWER_SECONDS) as line:
            line.settimeout(_PATIENCE_SECONDS)
            line.sendall(_GRPC_GREETING)
            # Unless it is encrypted, the answer opens with a frame of settings.
            if line.recv(4)[3:] != b"\x04" and "RAY_USE_TLS" not in os.environ:
                raise OSError("another kind of server does; Ray's usual port is 6379")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise GestureDataError(f"no Ray cluster answers at {address}: {cause}") from None


def _probes(paths: Iterable[str]) -> dict[str, int]:
    """The sizes of a few files from all over: enough to notice a missing mount."""
    chosen = list({os.path.dirname(path): path for path in paths}.values())
    sizes = {}
    for path in chosen[:: len(chosen) // _MOST_PROBES + 1]:
        with suppress(OSError):
            sizes[path] = os.path.getsize(path)
    return sizes


def _worker(
    release: str, sizes: dict[str, int], mark: _Mark | None
) -> Callable[[bytes | None, bytes], list[Any] | str]:
    """The function that nodes run. It gives results, or what makes its node unfit.

    It is nested so that Ray sends its code, which can then run where gesturedata is missing.
    """
    checked = False

    def fault() -> str | None:
        try:
            if (installed := version("gesturedata")) != release:
                return f"has gesturedata {installed}, and this machine {release}; install the same"
        except ImportError:
            return f"has no gesturedata; install {release} where its Ray runs"
        advice = "every node needs the same storage under the same path"
        for path, size in sizes.items():
            if not os.access(path, os.R_OK) or os.path.getsize(path) != size:
                return f"does not have {path}; {advice}"
        if mark:
            file, text = mark
            if not os.access(file, os.R_OK) or file.read_text() != text:
                return f"does not share the workspace {file.parent}; {advice}"
            if not os.access(file.parent, os.W_OK):
                return f"may not write in the workspace {file.parent}"
        return None

    def gesturedata_work(function: bytes | None, batch: bytes) -> list[Any] | str:
        nonlocal checked
        if not checked and (cause := fault()):
            return f"the Ray node on {socket.gethostname()} {cause}"
        checked = True
        if function is None:
            return []
        from gesturedata.media.tuning import tuned_for_pictures

        with tuned_for_pictures():
            return list(map(pickle.loads(function), pickle.loads(batch)))

    return gesturedata_work


def _accepted(answer: list[Result] | str) -> list[Result]:
    if isinstance(answer, str):
        raise GestureDataError(answer)
    return answer


def _gist(error: Exception) -> str:
    return " ".join(str(error).split())[:600]
