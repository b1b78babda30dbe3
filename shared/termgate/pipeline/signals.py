"""Graceful shutdown of a run on SIGINT or SIGTERM."""

import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager

from termgate.providers.dispatch.throttle import WAIT_INTERVAL_SECONDS


def run_interruptibly[T](task: Callable[[], T], cancelled: threading.Event) -> T:
    """Run `task`. On Ctrl-C or SIGTERM, set `cancelled` and continue to wait for the result.

    `task` runs on a worker thread, because KeyboardInterrupt could interrupt the main thread at any line.
    """
    pool, future = ThreadPoolExecutor(1), None
    try:
        with treat_sigterm_as_interrupt():
            future = pool.submit(task)
            return _wait_for_result(future)
    except KeyboardInterrupt:
        cancelled.set()
        if future is None:
            raise
        return _wait_for_result(future)
    finally:
        pool.shutdown(wait=False)


def _wait_for_result[T](future: Future[T]) -> T:
    while wait([future], WAIT_INTERVAL_SECONDS).not_done:
        pass
    return future.result()


@contextmanager
def treat_sigterm_as_interrupt() -> Iterator[None]:
    """Make SIGTERM raise `KeyboardInterrupt` within the context, unless the program has its own SIGTERM handler."""
    install_handler = (
        threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    )
    if install_handler:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        if install_handler:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
