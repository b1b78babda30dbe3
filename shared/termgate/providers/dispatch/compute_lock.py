"""Serializes the CPU-bound work of a process's batches.

Every `regex` match and SQLite row releases the GIL. With several runnable threads, each release is a context switch.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ComputeLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._owner: int | None = None

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        self._acquire_lock()
        try:
            yield
        finally:
            self._release_lock()

    @contextmanager
    def suspend_lock(self) -> Iterator[None]:
        """Release the lock during network I/O, if this thread holds it."""
        if is_owner := self._owner == threading.get_ident():
            self._release_lock()
        try:
            yield
        finally:
            if is_owner:
                self._acquire_lock()

    def _acquire_lock(self) -> None:
        self._lock.acquire()
        self._owner = threading.get_ident()

    def _release_lock(self) -> None:
        self._owner = None
        self._lock.release()
