"""Request start times within one model's rate limit, shared through the store by every process that calls the model.

Each request advances `scheduled_until` by the seconds of the limit that it consumes, and may start only while that
timestamp is within the burst allowance of the present (the generic cell rate algorithm).
"""

import os
import time
from typing import NamedTuple

from termgate.model import JsonRecord
from termgate.providers.dispatch.request_sizing import RequestPartition, count_parts_to_merge
from termgate.providers.rate_limits import RateLimit, TokenCounts, compute_rate_interval
from termgate.storage import Store
from termgate.storage.table import RecordTable
from termgate.termbase.index import compute_digest

MAX_PAUSE_SECONDS = 120
INITIAL_RATE = RateLimit(requests=600, burst_seconds=0.3)
"""Assumed for a chat model until its first response."""
_RAMP_FACTORS = (1, 1, 1, *(6 * 0.9**index for index in range(17)))
"""Interval multipliers for the first requests at `INITIAL_RATE`. A low limit rejects one request while the intervals
are long, and that response reports the limit before the next request starts.
"""
_MIN_BURST_SECONDS = 1
"""Requests that start late, because the process is busy, may make up this much of the delay."""
_BURST_FRACTION, _RATE_FRACTION = 0.8, 0.98
"""The parts of the reported burst and rate that are used. The rest absorbs network jitter and estimation errors."""
_THROTTLE_TTL_SECONDS = 60
"""Provider rate limits are per minute."""
_RATE_LIMIT_TTL_SECONDS = 7 * 86_400
_BACKLOG_TTL_SECONDS = 30
_POLL_INTERVAL_SECONDS = 1
_PENALTY_GROWTH, _PENALTY_DECAY, _MAX_PENALTY = 1.1, 0.998, 4
_GAP_GROWTH, _GAP_DECAY = 1.5, 0.97


class ProcessBacklog(JsonRecord, array_like=True):
    reply_tokens: int
    """The expected reply tokens of the process's queued requests."""
    expires: float
    rank: int = 0


class ThrottleState(JsonRecord):
    until: float
    """The end of the pause after the last throttling response."""
    gap: float
    """The interval between requests after throttling, if the provider reports no limit."""
    rate: RateLimit | None = None
    scheduled_until: float = 0
    usage_ratio: float = 1
    """The consumption that responses report, divided by its estimate."""
    penalty: float = 1
    """An interval multiplier that grows if requests within `rate` are throttled, as when another client shares it."""
    backlogs: dict[str, ProcessBacklog] = {}
    """By process id."""


class RequestDemand(NamedTuple):
    """The next request of a process, and the size of its queue."""

    partition: RequestPartition
    part_count: int
    """The number of parts of `partition` that remain to be sent."""
    queued_reply_tokens: int
    rank: int = 0
    """The process whose next request has the lowest rank has priority."""


class RateReservation(NamedTuple):
    part_count: int = 1
    """The number of parts to send as one request."""
    tokens: TokenCounts = TokenCounts()


def _get_burst_seconds(state: ThrottleState) -> float:
    """Repeated throttling shows that the reported burst is not available."""
    reported_seconds = state.rate.burst_seconds if state.rate and state.penalty == 1 else 0
    return max(_MIN_BURST_SECONDS, _BURST_FRACTION * reported_seconds)


def _build_unpaced_reservation(demand: RequestDemand) -> RateReservation:
    return RateReservation(
        count_parts_to_merge(demand.partition, demand.part_count, None, demand.queued_reply_tokens, 0)
    )


class RateSchedule:
    """One process's access to the shared schedule. Not thread-safe."""

    def __init__(self, store: Store, model: str, time_scale: float = 1) -> None:
        self._table, self._key = RecordTable(store, "store", ThrottleState), f"pace/{compute_digest(model)}"
        self._time_scale, self._process_id = time_scale, os.urandom(4).hex()
        self._state, self._next_poll_time = ThrottleState(0, 0), 0.0
        self._reported_rate: RateLimit | None = None
        self._request_count, self._has_response = 0, False
        self._estimated_seconds = self._consumed_seconds = 0.0

    def try_reserve(self, demand: RequestDemand) -> RateReservation | float:
        """Reserve the rate limit for the next request, or return the seconds to wait before calling again."""
        now = time.time()
        if now < self._next_poll_time and not (self._get_rate(self._state, demand) or self._is_throttled(self._state)):
            return _build_unpaced_reservation(demand)
        result: RateReservation | float = 0

        def reserve_interval(_: str, stored: ThrottleState | None) -> ThrottleState | None:
            nonlocal result
            self._state = state = self._refresh_state(stored)
            if not (self._get_rate(state, demand) or self._is_throttled(state)):
                result = _build_unpaced_reservation(demand)
                return None
            self._publish_backlog(state, demand.queued_reply_tokens, demand.rank)
            result = self._reserve_interval(state, demand)
            return state

        self._table.update_many([self._key], reserve_interval)
        self._next_poll_time = now + _POLL_INTERVAL_SECONDS
        self._request_count += isinstance(result, RateReservation)
        return result

    def _refresh_state(self, stored: ThrottleState | None) -> ThrottleState:
        """Return `stored` without its expired values, and with the limit that this process's responses reported."""
        state, now = stored or ThrottleState(0, 0), time.time()
        if max(state.until, state.scheduled_until) > now + 3 * MAX_PAUSE_SECONDS:  # The clock was set back.
            state.until = state.scheduled_until = now
        idle_seconds = now - max(state.until, state.scheduled_until)
        if idle_seconds > _THROTTLE_TTL_SECONDS:
            state.penalty = 1
        if idle_seconds > _RATE_LIMIT_TTL_SECONDS:
            state.rate, state.usage_ratio = None, 1
        if self._reported_rate:
            previous_burst = _get_burst_seconds(state)
            state.rate = self._reported_rate.merge_burst(state.rate)
            if idle_seconds < 0:  # Requests that started before the burst was known may have used it.
                state.scheduled_until += (_get_burst_seconds(state) - previous_burst) * self._time_scale
        elif self._has_response:
            state.rate = None
        return state

    def _get_rate(self, state: ThrottleState, demand: RequestDemand) -> RateLimit | None:
        is_limit_expected = demand.partition.reply_tokens and not self._has_response
        return self._reported_rate or state.rate or (INITIAL_RATE if is_limit_expected else None)

    def _is_throttled(self, state: ThrottleState) -> bool:
        return time.time() < state.until + _THROTTLE_TTL_SECONDS * self._time_scale

    def _publish_backlog(self, state: ThrottleState, reply_tokens: int, rank: int) -> None:
        """Update `state.backlogs`. A small change is skipped, so that a waiting process rarely writes."""
        now = time.time()
        state.backlogs = {key: backlog for key, backlog in state.backlogs.items() if backlog.expires > now}
        published = state.backlogs.get(self._process_id)
        if (
            published is None
            or published.rank != rank
            or abs(published.reply_tokens - reply_tokens) > reply_tokens / 4
            or published.expires < now + _BACKLOG_TTL_SECONDS / 2
        ):
            state.backlogs[self._process_id] = ProcessBacklog(reply_tokens, now + _BACKLOG_TTL_SECONDS, rank)

    def _reserve_interval(self, state: ThrottleState, demand: RequestDemand) -> RateReservation | float:
        now, rate, is_throttled = time.time(), self._get_rate(state, demand), self._is_throttled(state)
        burst_seconds = INITIAL_RATE.burst_seconds if rate is INITIAL_RATE else _get_burst_seconds(state)
        # A smaller allowance yields to the other process, and loses no capacity if that process has terminated.
        other_backlogs = [backlog for key, backlog in state.backlogs.items() if key != self._process_id]
        if any(backlog.reply_tokens and backlog.rank < demand.rank for backlog in other_backlogs):
            burst_seconds -= min(_MIN_BURST_SECONDS, burst_seconds) / 2
        start_time = max(now, state.scheduled_until)
        credit_seconds = now + burst_seconds * self._time_scale - start_time
        if (delay := max(state.until - now, -credit_seconds)) > 1e-3:
            return delay

        other_tokens = sum(backlog.reply_tokens for backlog in other_backlogs)
        part_count = count_parts_to_merge(
            demand.partition, demand.part_count, rate, demand.queued_reply_tokens + other_tokens, credit_seconds
        )
        if rate is INITIAL_RATE and not self._request_count:
            part_count = 1  # The shortest reply reports the limit soonest.
        tokens = demand.partition.estimate_tokens(part_count)
        limit_seconds = max(
            compute_rate_interval(rate, tokens) * state.usage_ratio, compute_rate_interval(rate, TokenCounts())
        )
        if rate is INITIAL_RATE and self._request_count < len(_RAMP_FACTORS):
            limit_seconds *= _RAMP_FACTORS[self._request_count]
        interval = max(
            limit_seconds * state.penalty / _RATE_FRACTION * self._time_scale,
            state.gap if is_throttled and not state.rate else 0,
        )
        state.scheduled_until = start_time + interval
        state.gap, state.penalty = state.gap * _GAP_DECAY, 1 + (state.penalty - 1) * _PENALTY_DECAY
        remaining_tokens = demand.queued_reply_tokens - demand.partition.estimate_reply_tokens(part_count)
        state.backlogs[self._process_id].reply_tokens = max(0, remaining_tokens)
        return RateReservation(part_count, tokens)

    def set_reported_rate(self, rate: RateLimit | None) -> None:
        self._reported_rate = rate or self._reported_rate

    def record_usage(self, estimated_tokens: TokenCounts, consumed_tokens: TokenCounts | None) -> None:
        """Record a successful response, and store the limit or the usage ratio if either has changed."""
        self._has_response = True
        if not (rate := self._reported_rate):
            self._state.rate = None
            return
        if not self._estimated_seconds:  # The stored ratio limits the influence of the first, small responses.
            self._estimated_seconds, self._consumed_seconds = 0.5, 0.5 * self._state.usage_ratio
        if consumed_tokens and any(estimated_tokens):
            self._estimated_seconds = 0.99 * self._estimated_seconds + compute_rate_interval(rate, estimated_tokens)
            self._consumed_seconds = 0.99 * self._consumed_seconds + compute_rate_interval(rate, consumed_tokens)
        usage_ratio, known_rate = self._consumed_seconds / self._estimated_seconds, self._state.rate

        def store_measurements(stored: ThrottleState | None) -> ThrottleState:
            state = self._refresh_state(stored)
            state.usage_ratio, state.scheduled_until = usage_ratio, max(state.scheduled_until, time.time())
            return state

        if (
            known_rate != rate
            or (known_rate and rate.burst_seconds > 1.1 * known_rate.burst_seconds)
            or abs(usage_ratio / self._state.usage_ratio - 1) > 0.02
        ):
            self._state = self._table.update(self._key, store_measurements)

    def pause_requests(self, seconds: float) -> None:
        """Stop every process for `seconds`, then resume with no burst."""

        def store_pause(stored: ThrottleState | None) -> ThrottleState:
            state, now = self._refresh_state(stored), time.time()
            if state.until <= now:  # Otherwise another process has recorded the same event.
                is_repeated = self._is_throttled(state)
                state.penalty = min(_MAX_PENALTY, state.penalty * (_PENALTY_GROWTH if is_repeated else 1))
                state.gap = min(seconds, max(_GAP_GROWTH * state.gap * is_repeated, seconds / 32))
            state.until = max(state.until, now + seconds)
            state.scheduled_until = state.until + _get_burst_seconds(state) * self._time_scale
            return state

        self._state = self._table.update(self._key, store_pause)
