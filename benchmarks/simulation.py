"""Simulates the providers in a separate process, with latency, rate limits and per-request usage."""

import math
import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from multiprocessing.connection import Connection
from typing import NamedTuple

from benchmarks.simulation_workload import build_provider_behavior
from termgate.pipeline.local_runner import raise_open_file_limit
from tests.fakes import FakeHttpRequest, FakeHttpResponse, FakeVendors, VendorCallRecord

TOKENIZER = "FacebookAI/xlm-roberta-base"
REASONING_TOKENS = 200
CHAT_BASE_LATENCY, CHAT_PER_TOKEN, NON_CHAT_LATENCY = 2.0, 1 / 60, 0.5
"""In seconds."""
REQUESTS_PER_MINUTE, TOKENS_PER_MINUTE = 4_000, 2_000_000
TOKEN_LIMITS = {"tokens": TOKENS_PER_MINUTE, "input-tokens": TOKENS_PER_MINUTE, "output-tokens": 400_000}
"""A minute. Anthropic limits input and output separately; the other vendors have one limit."""
BURST_SECONDS = 6
"""Providers enforce per-minute limits over shorter windows. This is the token bucket's capacity in seconds."""
CHAT_TASKS = ("generate", "back_translate", "judge")


@dataclass(frozen=True)
class SimulationConfig:
    chat_requests_per_minute: int = REQUESTS_PER_MINUTE
    timed: bool = True
    """If False, there are no latencies and no rate limits, which is sufficient for measuring cost."""
    reasoning_tokens: int = REASONING_TOKENS
    tokenizer: str = TOKENIZER
    """A Hugging Face name, or '' for four bytes per token."""

    def get_request_limit(self, task: str) -> int:
        return self.chat_requests_per_minute if task in CHAT_TASKS else REQUESTS_PER_MINUTE


class BilledRequest(NamedTuple):
    """The usage of one successful request."""

    model: str
    task: str
    input_tokens: int
    output_tokens: int
    characters: int
    batched: bool = False
    arrival_time: float = 0
    """By `time.monotonic`."""
    limited_tokens: Mapping[str, int] = {}
    """What the vendor counts against each of `TOKEN_LIMITS`."""

    @property
    def latency(self) -> float:
        return CHAT_BASE_LATENCY + self.output_tokens * CHAT_PER_TOKEN if self.task in CHAT_TASKS else NON_CHAT_LATENCY


class TokenBucketLimiter:
    """For each model, a token bucket for requests and one for each token limit. They start full."""

    def __init__(self, config: SimulationConfig) -> None:
        self.config = config
        self._full_at: dict[tuple[str, str], float] = {}

    def try_acquire(self, request: BilledRequest, now: float) -> float:
        """Admit `request` and return 0, or return the seconds until it would be admitted."""
        refills = {name: 60 * count / TOKEN_LIMITS[name] for name, count in request.limited_tokens.items()}
        refills["requests"] = 60 / self.config.get_request_limit(request.task)
        full_at = {
            (request.model, bucket): max(now, self._full_at.get((request.model, bucket), now)) + seconds
            for bucket, seconds in refills.items()
        }
        if (wait := max(full_at.values()) - now - BURST_SECONDS) > 1e-6:
            return wait
        self._full_at |= full_at
        return 0

    def get_remaining_seconds(self, model: str, now: float) -> float:
        """Return the content of the emptiest bucket of `model`, in seconds of its limit."""
        full_at = max((time for (name, _), time in self._full_at.items() if name == model), default=now)
        return BURST_SECONDS - max(0, full_at - now)

    def schedule_request(self, request: BilledRequest, now: float) -> float:
        """Admit `request` at the earliest time from `now` that the limits allow, and return that time."""
        while wait := self.try_acquire(request, now):
            now += wait
        return now


def to_billed_request(call: VendorCallRecord, arrival_time: float = 0) -> BilledRequest:
    return BilledRequest(
        call.model,
        call.task,
        call.input_tokens,
        call.output_tokens,
        call.characters,
        call.batched,
        arrival_time,
        call.count_limited_tokens(),
    )


def _load_token_counter(name: str) -> Callable[[str], int]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(name).compile()
    return lru_cache(1024)(lambda text: len(tokenizer.encode(text, add_special_tokens=False).ids))


class SimulatedVendors(FakeVendors):
    def __init__(self, config: SimulationConfig) -> None:
        super().__init__(build_provider_behavior())
        self.reasoning_tokens, self.polls = config.reasoning_tokens, 1
        self.arrivals: dict[int, float] = {}
        self._limiter, self._limiter_lock, self._arrival = (
            TokenBucketLimiter(config),
            threading.Lock(),
            threading.local(),
        )
        if config.tokenizer:
            self.count_tokens = _load_token_counter(config.tokenizer)
        if config.timed:
            self.gate = self._apply_latency
            self.remaining_fraction = lambda call: self._arrival.remaining_seconds / 60
            self.token_rate_limit = lambda call: {name: TOKEN_LIMITS[name] for name in call.count_limited_tokens()}
            self.request_rate_limit = lambda call: (
                limit := config.get_request_limit(call.task),
                int(limit * self.remaining_fraction(call)),
            )

    def handle_request(self, request: FakeHttpRequest) -> FakeHttpResponse:
        self._arrival.time = time.monotonic()
        return super().handle_request(request)

    def _apply_latency(self, call: VendorCallRecord) -> float | None:
        request, self.arrivals[id(call)] = to_billed_request(call), self._arrival.time
        with self._limiter_lock:
            wait = self._limiter.try_acquire(request, time.monotonic())
            self._arrival.remaining_seconds = self._limiter.get_remaining_seconds(call.model, time.monotonic())
        if wait:
            return math.ceil(wait)
        # The time spent building the response counts toward the latency.
        time.sleep(max(0, self._arrival.time + request.latency - time.monotonic()))
        return None


@dataclass
class SimulationServer:
    environment: dict[str, str]
    """Environment variables that direct the SDKs to the server."""
    requests: list[BilledRequest] = field(default_factory=list)
    throttled_count: int = 0
    """This and `requests` are set when the server stops."""


def _run_server_process(config: SimulationConfig, pipe: Connection) -> None:
    raise_open_file_limit()
    with (simulated := SimulatedVendors(config)).start_server() as vendors:
        pipe.send(vendors.environment)
        pipe.recv()
    calls = (call for call in vendors.log if call.status == 200 and call.task != "batch")
    requests = [to_billed_request(call, simulated.arrivals.get(id(call), 0)) for call in calls]
    pipe.send((requests, sum(call.status != 200 for call in vendors.log)))


@contextmanager
def serve_simulation(config: SimulationConfig) -> Iterator[SimulationServer]:
    parent_pipe, child_pipe = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(
        target=_run_server_process, args=(config, child_pipe), daemon=True
    )
    process.start()
    child_pipe.close()
    try:
        yield (server := SimulationServer(parent_pipe.recv()))
        parent_pipe.send(None)
        server.requests, server.throttled_count = parent_pipe.recv()
    finally:
        process.terminate()
        process.join()
