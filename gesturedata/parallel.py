"""The one parallel map, which runs all per-file work."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gesturedata.errors import UsageError
from gesturedata.sequences import batched

if TYPE_CHECKING:
    from gesturedata.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCHES_PER_CORE = 4

_worker = threading.local()
_cluster: ContextVar["Cluster | None"] = ContextVar("cluster", default=None)


def worker_count(requested: int | None = None) -> int:
    """`requested`, or else the number of cores that this process may use."""
    if requested is not None:
        if requested < 1:
            raise UsageError(f"the number of workers must be at least 1, not {requested}")
        return requested
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def on_cluster(
    address: str | None, reads: Callable[[], Iterable[str]], writes: Path | None = None
) -> Iterator[None]:
    """Within the block, portable work goes to the Ray cluster at `address`, if there is one.

    Each node must see the files that `reads` lists, and be able to write in the folder `writes`.
    """
    if address is None:
        yield
        return
    from gesturedata.cluster import connected

    with connected(address, reads(), writes) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def has_cluster() -> bool:
    return _cluster.get() is not None


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    chunk: int = 1,
    processes: bool = False,
    portable: bool = False,
) -> Iterator[Result]:
    """Yield `function(item)` in the order of `items`, holding only a few chunks in memory.

    Threads suit work in OpenCV or FFmpeg. Ask for `processes` when the time goes to Python itself.
    Such work is `portable`: `function`, the items and the results can be pickled, and running an
    item twice does no harm. Within `on_cluster`, portable work runs there.
    """
    workers = worker_count(workers)
    batches = batched(items, chunk)
    if (processes or portable) and (cluster := _cluster.get()):
        yield from _in_order(cluster.runner(function), batches, cluster.cores)
        return
    if workers == 1:
        yield from map(function, items)
        return
    abandoned = threading.Event()
    # Elsewhere a new process imports the caller's script again, and starts slowly.
    if processes and sys.platform == "linux":
        pool = _forked(workers)
    else:
        pool = ThreadPoolExecutor(
            workers, initializer=setattr, initargs=(_worker, "abandoned", abandoned)
        )
    try:
        yield from _in_order(
            lambda batch: pool.submit(_apply, function, batch).result, batches, lambda: workers
        )
    finally:
        abandoned.set()
        _shut_down(pool)


def _in_order(
    submit: Callable[[list[Item]], Callable[[], list[Result]]],
    batches: Iterator[list[Item]],
    cores: Callable[[], int],
) -> Iterator[Result]:
    """`submit` starts a batch, and gives a function that waits for its results."""
    running: deque[Callable[[], list[Result]]] = deque()
    for batch in batches:
        running.append(submit(batch))
        while len(running) > _BATCHES_PER_CORE * cores():
            yield from running.popleft()()
    while running:
        yield from running.popleft()()


class Share:
    """One job's share of a progress bar. Sent to another machine, it moves only on `finish`."""

    def __init__(self, advance: Callable[[float], None] | None = None, steps: float = 0) -> None:
        self._advance, self._left = advance, steps

    def __call__(self, steps: float) -> None:
        if self._advance:
            self._left -= steps
            self._advance(steps)

    def finish(self) -> None:
        self(self._left)

    def __reduce__(self) -> tuple[type["Share"], tuple[()]]:
        return Share, ()


@contextmanager
def meanwhile(work: Callable[[], Result], workers: int | None) -> Iterator[Callable[[], Result]]:
    """Start picklable work in another process, and give a function that waits for its result.

    Where no process can be spared or forked, that function does the work itself.
    """
    if worker_count(workers) == 1 or has_cluster() or sys.platform != "linux":
        yield work
        return
    pool = _forked(1)
    try:
        yield pool.submit(work).result
    finally:
        _shut_down(pool)


def read_ahead(items: Iterator[Item], chunk: int) -> Generator[Item, None, None]:
    """Yield the items, while another thread already makes the next two chunks of them."""
    pool = ThreadPoolExecutor(1)

    def order() -> Future[list[Item]]:
        return pool.submit(list, islice(items, chunk))

    coming = deque([order(), order()])
    try:
        while made := coming.popleft().result():
            coming.append(order())
            yield from made
    finally:
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """Long work calls this now and then, so that Ctrl-C or an error need not wait for it."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


def _apply(function: Callable[[Item], Result], batch: list[Item]) -> list[Result]:
    return [function(item) for item in batch]


def _shut_down(pool: Executor) -> None:
    """Ctrl-C can leave a pool with workers but without the thread that ends them."""
    children = list(getattr(pool, "_processes", {}).values())
    try:
        pool.shutdown(cancel_futures=True)
    finally:
        for child in children:
            child.kill()


def _forked(workers: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    return ProcessPoolExecutor(workers, get_context("fork"), initializer=_end_with_parent)


def _end_with_parent() -> None:
    """Leave Ctrl-C to the parent, and never outlive it: an orphan would hold its locks."""
    import multiprocessing
    import signal

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
