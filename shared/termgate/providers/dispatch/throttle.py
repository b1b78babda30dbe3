"""One process's queue of requests to one model. `RateSchedule` decides when the first of them may start.

Providers limit the request rate, so start times are spaced. A concurrency cap would adapt only as fast as replies
arrive, and a reply can take a minute.
"""

import logging
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from termgate.providers.dispatch.rate_schedule import RateReservation, RateSchedule, RequestDemand
from termgate.providers.rate_limits import RateLimit, TokenCounts
from termgate.storage import Store

log = logging.getLogger(__name__)

MAX_IN_FLIGHT_REQUESTS = 512
MAX_STALLS = 12
MAX_BACKOFF_SECONDS = 30
MIN_START_INTERVAL_SECONDS = 0.015
"""The minimum time between request starts, so that the first throttling response arrives before all requests are sent.
"""
WAIT_INTERVAL_SECONDS = 0.2
"""The maximum duration of one blocking wait: Windows delivers Ctrl-C only between waits."""


def compute_backoff_seconds(failure_count: int) -> float:
    return min(MAX_BACKOFF_SECONDS, 0.25 * 2.0 ** min(failure_count, 10))


def get_idle_timeout() -> float:
    """Return the timeout of a wait that another thread will end. Only the main thread must wake to receive Ctrl-C."""
    return WAIT_INTERVAL_SECONDS if threading.current_thread() is threading.main_thread() else 5


class RequestTicket(NamedTuple):
    pause_count: int
    """The number of pauses before the request started."""
    reservation: RateReservation


@dataclass(eq=False)
class _QueueEntry:
    enqueued_at: float
    demand: RequestDemand
    condition: threading.Condition


class ModelThrottle:
    def __init__(self, store: Store, model: str, *, time_scale: float = 1) -> None:
        self._model, self._time_scale = model, time_scale
        self._schedule = RateSchedule(store, model, time_scale)
        self._lock = threading.Lock()
        self._queue: list[_QueueEntry] = []
        """Sorted by priority. Only the thread of the first entry is awake."""
        self._pause_count = 0
        self._in_flight: Counter[int] = Counter()
        """In-flight request counts, keyed by the pause count at their start."""
        self._next_start_time = self._next_reservation_time = 0.0
        self._stall_count = 0
        """The number of pauses since the last success during which the model was processing no request."""
        self._last_rate: RateLimit | None = None
        self.outage_count = 0
        """The number of requests abandoned since the last success."""

    def acquire_ticket(
        self, enqueued_at: float, demand: RequestDemand, should_stop: Callable[[], bool]
    ) -> RequestTicket | None:
        """Block until a request may start and return a ticket for `release_ticket`, or None once `should_stop` returns
        true. `demand` describes one dispatch.

        The lowest rank, then the lowest `enqueued_at`, has priority, so that the next stage has input early.
        """
        entry = _QueueEntry(enqueued_at, demand, threading.Condition(self._lock))
        with self._lock:
            self._queue.append(entry)
            self._queue.sort(key=lambda other: (other.demand.rank, other.enqueued_at))
            try:
                while not should_stop():
                    if self._queue[0] is not entry:
                        entry.condition.wait(get_idle_timeout())
                        continue
                    reply_tokens = sum(other.demand.queued_reply_tokens for other in self._queue)
                    total_demand = demand._replace(queued_reply_tokens=reply_tokens)
                    if isinstance(result := self.try_acquire_ticket(total_demand), RequestTicket):
                        return result
                    entry.condition.wait(min(result, WAIT_INTERVAL_SECONDS))
                return None
            finally:
                self._queue.remove(entry)
                if self._queue:
                    self._queue[0].condition.notify()

    def try_acquire_ticket(self, demand: RequestDemand) -> RequestTicket | float:
        """The non-blocking step of `acquire_ticket`: return a ticket, or the seconds to wait. Not thread-safe."""
        now = time.monotonic()
        if (delay := max(self._next_start_time, self._next_reservation_time) - now) > 0:
            return delay
        if self._in_flight.total() >= MAX_IN_FLIGHT_REQUESTS:
            return WAIT_INTERVAL_SECONDS
        if not isinstance(result := self._schedule.try_reserve(demand), RateReservation):
            self._next_reservation_time = now + result
            return result
        self._in_flight[self._pause_count] += 1
        self._next_start_time = now + MIN_START_INTERVAL_SECONDS * self._time_scale
        return RequestTicket(self._pause_count, result)

    def release_ticket(self, ticket: RequestTicket) -> None:
        with self._lock:
            self._in_flight[ticket.pause_count] -= 1
            if not self._in_flight[ticket.pause_count]:
                del self._in_flight[ticket.pause_count]

    def set_reported_rate(self, rate: RateLimit | None) -> None:
        """Apply the limit from a response's headers. If it has changed, the pending delay is recomputed."""
        with self._lock:
            self._schedule.set_reported_rate(rate)
            if rate != self._last_rate:
                self._last_rate, self._next_reservation_time = rate, 0

    def record_success(self, ticket: RequestTicket, consumed_tokens: TokenCounts | None) -> None:
        with self._lock:
            self._stall_count = self.outage_count = 0
            self._schedule.record_usage(ticket.reservation.tokens, consumed_tokens)

    def record_throttling(self, ticket: RequestTicket, retry_after: float | None) -> bool:
        """Pause all requests; call this before `release_ticket`. Return False once MAX_STALLS is reached.

        Requests started between the same two pauses count as one throttling event.
        """
        with self._lock:
            if ticket.pause_count == self._pause_count:
                self._pause_count += 1
                # An in-flight request that started before the last pause was accepted by the provider.
                self._stall_count += min(self._in_flight) == ticket.pause_count
                pause_seconds = (
                    max(retry_after or 0, compute_backoff_seconds(self._stall_count))
                    * self._time_scale
                    * random.uniform(1, 1.25)
                )
                if self._stall_count >= MAX_STALLS:
                    pause_seconds = 0  # Each queued request gets one more attempt.
                self._schedule.pause_requests(pause_seconds)
                log.info("%s is limiting requests, so all wait for %.1f s", self._model, pause_seconds)
            elif retry_after and self._stall_count < MAX_STALLS:
                self._next_start_time = max(self._next_start_time, time.monotonic() + retry_after * self._time_scale)
            return self._stall_count < MAX_STALLS
