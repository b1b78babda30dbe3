"""The shared schedule, with a fake clock. Each `RateSchedule` stands for one process."""

from itertools import pairwise
from types import SimpleNamespace

import pytest

from termgate.providers.dispatch.rate_schedule import INITIAL_RATE, RateReservation, RateSchedule, RequestDemand
from termgate.providers.dispatch.request_sizing import RequestPartition
from termgate.providers.rate_limits import RateLimit, TokenCounts, parse_rate_limit_headers

RATE = RateLimit(requests=600, tokens=6_000)
TOKENS = TokenCounts(200)
"""Two seconds of `RATE`."""
DEMAND = RequestDemand(RequestPartition([[0]], 100, TOKENS), 1, 1_000)


@pytest.fixture
def clock(monkeypatch):
    fake_clock = SimpleNamespace(now=1e9)
    monkeypatch.setattr("termgate.providers.dispatch.rate_schedule.time", SimpleNamespace(time=lambda: fake_clock.now))
    return fake_clock


@pytest.fixture
def create_schedule(sqlite_store, clock):
    def create_with_rate(rate=None):
        schedule = RateSchedule(sqlite_store, "model")
        schedule.set_reported_rate(rate)
        return schedule

    return create_with_rate


def send_requests(clock, schedule, count, demand=DEMAND):
    """Return the start time of each request, relative to the call."""
    start_time, offsets = clock.now, []
    while len(offsets) < count:
        if isinstance(result := schedule.try_reserve(demand), RateReservation):
            offsets.append(clock.now - start_time)
        else:
            clock.now += result
    return offsets


def get_intervals(offsets):
    return [later - earlier for earlier, later in pairwise(offsets)]


def test_requests_are_spaced_by_the_reported_limit_without_a_throttling_response(clock, create_schedule):
    assert get_intervals(send_requests(clock, create_schedule(RATE), 100))[1:] == pytest.approx([2] * 98, rel=0.03)


def test_unknown_limit_ramps_up_to_the_initial_rate(clock, create_schedule):
    offsets = send_requests(clock, create_schedule(), 100)
    assert offsets.count(0) <= 4
    intervals = get_intervals(offsets)
    assert min(intervals[4:8]) > 0.3
    assert intervals[-1] == pytest.approx(60 / INITIAL_RATE.requests, rel=0.05)


def test_service_that_reports_no_limit_is_not_paced(clock, create_schedule):
    (schedule := create_schedule()).record_usage(TOKENS, None)
    assert set(send_requests(clock, schedule, 100)) == {0}


def test_new_process_starts_with_the_stored_limit_and_burst(clock, create_schedule):
    headers = {"x-ratelimit-limit-tokens": "6000", "x-ratelimit-remaining-tokens": "3000"}
    create_schedule(parse_rate_limit_headers(headers)).record_usage(TOKENS, TOKENS)
    clock.now += 86_400
    offsets = send_requests(clock, create_schedule(), 20)
    assert 10 <= offsets.count(0) <= 15
    assert offsets[-1] - offsets[-2] == pytest.approx(2, rel=0.03)


def test_throttling_pauses_other_processes_and_empties_the_burst(clock, create_schedule):
    create_schedule(RateLimit(tokens=6_000, burst_seconds=60)).pause_requests(10)
    offsets = send_requests(clock, create_schedule(), 5)
    assert 10 <= offsets[0] < 11
    assert min(get_intervals(offsets)) > 1


@pytest.mark.parametrize(("pause_count", "has_burst"), [(1, True), (2, False)])
def test_repeated_throttling_disables_the_burst(clock, create_schedule, pause_count, has_burst):
    schedule = create_schedule(RateLimit(tokens=6_000, burst_seconds=20))
    for _ in range(pause_count):
        schedule.pause_requests(1)
        clock.now += 25
    assert (send_requests(clock, schedule, 5)[-1] == 0) == has_burst


def test_burst_that_is_reported_late_is_not_used_twice(clock, create_schedule):
    send_requests(clock, schedule := create_schedule(), 20)
    schedule.set_reported_rate(RateLimit(tokens=6_000, burst_seconds=20))
    assert send_requests(clock, schedule, 5)[-1] > 6


def test_alternating_reported_limits_do_not_accumulate_delay(clock, create_schedule):
    send_requests(clock, schedule := create_schedule(), 1)
    for rate in [RateLimit(5_000, burst_seconds=58), RateLimit(500, burst_seconds=40)] * 10:
        schedule.set_reported_rate(rate)
        schedule.record_usage(TOKENS, None)
    assert send_requests(clock, schedule, 1)[0] < 2


def test_reported_usage_corrects_the_token_estimate(clock, create_schedule):
    schedule = create_schedule(RATE)
    for _ in range(50):
        schedule.record_usage(TOKENS, TokenCounts(100))
    assert get_intervals(send_requests(clock, create_schedule(), 5))[-1] == pytest.approx(1, rel=0.06)


@pytest.mark.parametrize(("rank", "is_served"), [(2, False), (0, True)])
def test_process_with_the_lowest_rank_sends_first(clock, create_schedule, rank, is_served):
    sender, other = create_schedule(RATE), create_schedule(RATE)
    send_requests(clock, sender, 2, DEMAND._replace(rank=1))
    results = []
    for _ in range(200):
        clock.now += 0.1
        results.append(other.try_reserve(DEMAND._replace(rank=rank)))
        sender.try_reserve(DEMAND._replace(rank=1))
    assert any(isinstance(result, RateReservation) for result in results) == is_served


def test_terminated_process_does_not_reduce_the_rate_of_others(clock, create_schedule):
    send_requests(clock, create_schedule(RATE), 1)
    assert send_requests(clock, create_schedule(RATE), 5, DEMAND._replace(rank=1))[-1] < 10


def test_requests_shrink_with_the_queue_of_all_processes(clock, create_schedule):
    rate = RateLimit(output_tokens=400_000)
    partition = RequestPartition(
        [[index] for index in range(8)], 4_000, TokenCounts(output=4_200), TokenCounts(output=200)
    )

    def get_part_count(queued_reply_tokens):
        clock.now += 5
        return schedule.try_reserve(RequestDemand(partition, 8, queued_reply_tokens)).part_count

    schedule = create_schedule(rate)
    assert 8 == get_part_count(1_000_000) > get_part_count(200_000) > get_part_count(4_000) == 1
    create_schedule(rate).try_reserve(RequestDemand(partition, 8, 1_000_000))
    assert get_part_count(4_000) == 8


def test_schedule_recovers_after_the_clock_is_set_back(clock, create_schedule):
    send_requests(clock, create_schedule(RATE), 3)
    clock.now -= 3_600
    assert send_requests(clock, create_schedule(RATE), 1)[0] < 2
