"""The one parallel map, which runs all per-file work."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from gesturedata.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def worker_count(requested: int | None = None) -> int:
    """`requested`, or else the number of cores that this process may use."""
    if requested is not None:
        if requested < 1:
            raise UsageError(f"the number of workers must be at least 1, not {requested}")
        return requested
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    chunk: int = 1,
    processes: bool = False,
) -> Iterator[Result]:
    """Yield `function(item)` in the order of `items`, holding only a few chunks in memory.

    Threads suit work in OpenCV or FFmpeg. Ask for `processes` when the time goes to Python
    itself; `function`, the items and the results must then be picklable.
    """
    workers = worker_count(workers)
    remaining = iter(items)
    if workers == 1:
        yield from map(function, remaining)
        return
    abandoned = threading.Event()
    # Elsewhere a new process imports the caller's script again, and starts slowly.
    if processes and sys.platform == "linux":
        pool = _forked(workers)
    else:
        pool = ThreadPoolExecutor(
            workers, initializer=setattr, initargs=(_worker, "abandoned", abandoned)
        )
    running: deque[Future[list[Result]]] = deque()
    try:
        while batch := list(islice(remaining, chunk)):
            running.append(pool.submit(_apply, function, batch))
            if len(running) > 4 * workers:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()
    finally:
        abandoned.set()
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
