"""A parallel `map` for processor-bound work on large read-only data."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

_MAX_WORKERS = 8
"""Each worker loads its own dictionaries, about 100 MB."""
_worker_function: Callable[[Any], Any]


def map_in_processes[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield `function` of each item, in order. Its side effects may be lost.

    Workers are forked, so they share the caller's data, and a program needs no `__main__` guard. Forking is unsafe on
    macOS and in a process with other threads, where the items are mapped serially.
    """
    worker_count = min(len(items), os.process_cpu_count() or 1, _MAX_WORKERS)
    can_fork = sys.platform == "linux" and threading.active_count() == 1 and not multiprocessing.parent_process()
    if worker_count < 2 or not can_fork:
        yield from map(function, items)
        return
    executor = ProcessPoolExecutor(worker_count, multiprocessing.get_context("fork"), _initialize_worker, (function,))
    try:
        yield from executor.map(_call_worker_function, items)
    except BaseException:
        executor.kill_workers()
        raise
    executor.shutdown()


def _initialize_worker(function: Callable[[Any], Any]) -> None:
    global _worker_function
    _worker_function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports the interrupt.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call_worker_function(item: Any) -> Any:
    return _worker_function(item)
