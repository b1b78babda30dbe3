"""A lock that serializes nightly runs, so that Lambda concurrency does not grow with the number of glossaries.

A run holds the lock only while its batches are being processed, not while it waits for a provider's batch job.
"""

import time

from termgate.model import JsonRecord
from termgate.storage import Store
from termgate.storage.table import RecordTable

LOCK_RETRY_SECONDS = 60
LOCK_TIMEOUT_SECONDS = 3600
"""The time without a plan or prepare stage call after which the owning run is considered stopped."""
_LOCK_KEY = "turn"


class NightlyLock(JsonRecord):
    run: str = ""
    expires: float = 0


def acquire_lock(store: Store, run_id: str) -> bool:
    """Acquire or renew the lock for `run_id`. Return False if another run holds it."""

    def claim_if_available(lock: NightlyLock | None) -> NightlyLock:
        now = time.time()
        return (
            lock
            if lock and lock.run != run_id and lock.expires > now
            else NightlyLock(run_id, now + LOCK_TIMEOUT_SECONDS)
        )

    return RecordTable(store, "store", NightlyLock).update(_LOCK_KEY, claim_if_available).run == run_id


def release_lock(store: Store, run_id: str) -> None:
    RecordTable(store, "store", NightlyLock).update(
        _LOCK_KEY, lambda lock: lock if lock and lock.run != run_id else NightlyLock()
    )
