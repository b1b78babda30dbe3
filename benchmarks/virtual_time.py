"""A large run on a stack, in virtual time: `python -m benchmarks.virtual_time [CONCEPTS]`.

The plan stage, the grouping, request sizing, the throttles and their shared schedule are the real code. Every batch has
the requests of one sample batch, the providers have the limits and latencies of `benchmarks.simulation`, and the other
work of each stage takes the constant times below.
"""

import heapq
import math
import random
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple
from unittest import mock

import click
from msgspec.structs import replace

from benchmarks.cost import CostWorkload, compute_rate_limit_time, measure_variant
from benchmarks.simulation import TOKEN_LIMITS, BilledRequest, SimulationConfig, TokenBucketLimiter
from benchmarks.simulation_workload import GLOSSARY, LANGUAGES, generate_terms
from termgate.cli.output import print_table
from termgate.model import Concept, Slot, TermForm, TranslationCandidate
from termgate.pipeline import stages
from termgate.pipeline.concurrency import get_stack_concurrency
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages.batch_scheduler import LATENCY_VALUE_RATIO
from termgate.pipeline.stages.case_builder import build_cases
from termgate.providers.dispatch import rate_schedule, request_sizing, throttle
from termgate.providers.dispatch.request_sizing import RequestPartition
from termgate.providers.rate_limits import RateLimit, TokenCounts
from termgate.providers.service_factory import LiveServiceFactory
from termgate.storage import Store, StoreItem
from termgate.storage.sqlite import SqliteStore
from termgate.storage.table import encode
from termgate.termbase import Termbase

BATCH_SIZE = 100
# In seconds. These are assumptions for one vCPU, DynamoDB and 1,536 dimensions, and not measurements.
STAGE_SECONDS = {"prepare": 0.3, "generate": 0.1, "agree": 0.2, "back_translate": 0.3, "judge": 0.2, "commit": 2.0}
"""For each batch of a group."""
SEARCH_SECONDS = {"prepare": 0.6, "back_translate": 2.0}
"""For each batch, with 100,000 source vectors."""
PLAN_SECONDS, INDEX_SECONDS = 0.05, 0.1
"""For each batch: planning it, and embedding its source terms before the first plan."""
TRANSITION_SECONDS, COLD_START_SECONDS, ROUND_TRIP_SECONDS = 0.2, 5.0, 0.1

type Coroutine = Generator[float | Sequence[Coroutine]]
"""Yields the seconds to sleep, or the coroutines to run concurrently and wait for."""


class VirtualClock:
    """An event loop that also replaces the `time` module."""

    def __init__(self) -> None:
        self.now = 0.0
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._sequence = count()

    def monotonic(self) -> float:
        return self.now

    def time(self) -> float:
        return 1e9 + self.now

    def call_later(self, seconds: float, callback: Callable[[], None]) -> None:
        heapq.heappush(self._events, (self.now + seconds, next(self._sequence), callback))

    def start_coroutine(self, coroutine: Coroutine, on_done: Callable[[], None] = lambda: None) -> None:
        remaining_count = 1

        def resume() -> None:
            nonlocal remaining_count
            if remaining_count := remaining_count - 1:
                return
            if (step := next(coroutine, None)) is None:
                on_done()
            elif isinstance(step, Sequence):
                remaining_count = len(step)
                for child in step:
                    self.start_coroutine(child, resume)
            else:
                remaining_count = 1
                self.call_later(step, resume)

        self.call_later(0, resume)

    def run_coroutine(self, coroutine: Coroutine) -> None:
        self.start_coroutine(coroutine)
        with mock.patch.object(throttle, "time", self), mock.patch.object(rate_schedule, "time", self):
            while self._events:
                self.now, _, callback = heapq.heappop(self._events)
                callback()


class RoleTemplate(NamedTuple):
    """One batch's requests to one model."""

    partitions: list[RequestPartition]
    samples: list[BilledRequest]
    """The requests that the sample batch really sent."""

    def build_request(self, partition: RequestPartition, part_count: int, reasoning_tokens: int) -> BilledRequest:
        sample, estimate = self.samples[0], partition.estimate_tokens(part_count)
        if not partition.reply_tokens:
            return sample
        fraction = partition.estimate_reply_tokens(part_count) / sum(other.reply_tokens for other in self.partitions)
        output_tokens = reasoning_tokens + round(
            fraction * sum(s.output_tokens - reasoning_tokens for s in self.samples)
        )
        counts = {"tokens": estimate.total, "input-tokens": estimate.input, "output-tokens": output_tokens}
        limited_tokens = {name: counts[name] for name in sample.limited_tokens}
        return sample._replace(output_tokens=output_tokens, limited_tokens=limited_tokens)


@dataclass
class VirtualProviders:
    clock: VirtualClock
    store: Store
    config: SimulationConfig
    requests: list[BilledRequest] = field(default_factory=list)
    throttled_count: int = 0

    def __post_init__(self) -> None:
        self.limiter = TokenBucketLimiter(self.config)

    def send_queue(self, template: RoleTemplate, batch_count: int, rank: int) -> Coroutine:
        """Send the requests of one invocation, as `RequestDispatcher` does, and wait for their responses."""
        model_throttle = throttle.ModelThrottle(self.store, template.samples[0].model)
        queue = [(partition, len(partition.parts)) for partition in template.partitions * batch_count]
        in_flight_count = 0

        def send_request(partition: RequestPartition, ticket: throttle.RequestTicket) -> Coroutine:
            nonlocal in_flight_count
            part_count = ticket.reservation.part_count
            request = template.build_request(partition, part_count, self.config.reasoning_tokens)
            wait = self.limiter.try_acquire(request, self.clock.now)
            rate = self._build_reported_rate(request) if partition.reply_tokens else None
            yield ROUND_TRIP_SECONDS if wait else request.latency
            model_throttle.set_reported_rate(rate)
            if wait:
                self.throttled_count += 1
                model_throttle.record_throttling(ticket, math.ceil(wait))
                queue.insert(0, (partition, part_count))
            else:
                self.requests.append(request)
                consumed_tokens = ticket.reservation.tokens
                if consumed_tokens.output:
                    consumed_tokens = TokenCounts(0, consumed_tokens.input, request.output_tokens)
                model_throttle.record_success(ticket, consumed_tokens)
            model_throttle.release_ticket(ticket)
            in_flight_count -= 1

        while queue or in_flight_count:
            if not queue:
                yield 0.1
                continue
            partition, part_count = queue[0]
            reply_tokens = sum(other.estimate_reply_tokens(other_count) for other, other_count in queue)
            demand = rate_schedule.RequestDemand(partition, part_count, reply_tokens, rank)
            if isinstance(result := model_throttle.try_acquire_ticket(demand), throttle.RequestTicket):
                remaining_count = part_count - result.reservation.part_count
                queue[:1] = [(partition, remaining_count)] if remaining_count else []
                in_flight_count += 1
                self.clock.start_coroutine(send_request(partition, result))
            else:
                yield min(result, throttle.WAIT_INTERVAL_SECONDS) + 0.001

    def _build_reported_rate(self, request: BilledRequest) -> RateLimit:
        limits = {name.replace("-", "_"): TOKEN_LIMITS[name] for name in request.limited_tokens}
        burst_seconds = self.limiter.get_remaining_seconds(request.model, self.clock.now)
        return RateLimit(self.config.get_request_limit(request.task), burst_seconds=burst_seconds, **limits)


def build_templates(context: stages.PipelineContext) -> dict[str, RoleTemplate]:
    """Run one real batch, and partition its questions as the dispatcher does."""
    sample = measure_variant("immediate", CostWorkload(BATCH_SIZE), SimulationConfig(timed=False))
    concepts = [Concept(term, [TermForm(term)], text) for term, text in generate_terms(BATCH_SIZE).items()]
    cases = build_cases(context.termbase, [(concept, LANGUAGES) for concept in concepts])
    generator_questions = [case.to_generator_question() for case in cases]
    judge_questions = [case.to_judge_question(TranslationCandidate(case.subject.term, "ab")) for case in cases]
    services: dict[str, tuple[Any, Sequence[Any]]] = {
        "generator_a": (context.get_generator("generator_a"), generator_questions),
        "generator_b": (context.get_generator("generator_b"), generator_questions),
        "judge": (context.judge_service, judge_questions),
    }
    batch_cost = sum(sample.compute_stage_costs(CostWorkload().price_table).values()) * sample.counts.accepted / 1000
    templates = {
        role: RoleTemplate(
            request_sizing.partition_requests(service, questions, LATENCY_VALUE_RATIO * batch_cost),
            [request for request in sample.requests if request.model == service.model],
        )
        for role, (service, questions) in services.items()
    }
    translations = [request for request in sample.requests if request.task == "translate"]
    return templates | {"back_translator": RoleTemplate([RequestPartition([[0]])] * len(translations), translations)}


def create_context(concept_count: int) -> stages.PipelineContext:
    """Return a context whose glossary has `concept_count` open concepts. The vector index is not built."""
    settings, termbase = (
        CostWorkload().build_settings(),
        Termbase(SqliteStore(":memory:"), replace(GLOSSARY, opened=LANGUAGES)),
    )
    del settings.models["embedder"]
    data = encode(Concept("ID", [TermForm("term")], slots=dict.fromkeys(LANGUAGES, Slot())))
    keys = (f"{number:012x}" for number in range(concept_count))
    items = [StoreItem(key, data.replace(b"ID", key.encode()), 0, "open") for key in keys]
    termbase.store.put(termbase.concepts.collection, items)
    return stages.PipelineContext(termbase, LiveServiceFactory(settings, {}), settings)


class VirtualRunResult(NamedTuple):
    seconds: float
    limit_seconds: float
    """The time in which the most loaded model admits the run's requests, if none is split."""
    request_count: int
    throttled_count: int


def simulate_stack_run(concept_count: int, quota: int, config: SimulationConfig) -> VirtualRunResult:
    random.seed(0)
    context, clock = create_context(concept_count), VirtualClock()
    providers, templates = VirtualProviders(clock, context.termbase.store, config), build_templates(context)
    concurrency, batch_count = get_stack_concurrency(context.settings, quota), concept_count // BATCH_SIZE
    warm_counts: Counter[str] = Counter()

    def invoke_stage(stage: str, role: str, group_size: int, rank: int) -> Coroutine:
        function = role or stage
        is_warm, search_seconds = warm_counts[function] > 0, SEARCH_SECONDS.get(stage, 0) * concept_count / 100_000
        warm_counts[function] -= is_warm
        yield TRANSITION_SECONDS + (0 if is_warm else COLD_START_SECONDS)
        yield group_size * (STAGE_SECONDS[stage] + search_seconds)
        if role:
            yield from providers.send_queue(templates[role], group_size, rank)
        warm_counts[function] += 1

    def process_groups(groups: Iterable[tuple[int, list[str]]]) -> Coroutine:
        for rank, group in groups:
            yield from invoke_stage("prepare", "", len(group), rank)
            yield [invoke_stage("generate", role, len(group), rank) for role in ("generator_a", "generator_b")]
            for stage, role in (
                ("agree", ""),
                ("back_translate", "back_translator"),
                ("judge", "judge"),
                ("commit", ""),
            ):
                yield from invoke_stage(stage, role, len(group), rank)
            context.batch_table.update_many(group, lambda _, batch: batch and replace(batch, state="done"))

    def execute_run() -> Coroutine:
        run_id, wave = stages.start_run(context, RunRequest(budget=10_000), "benchmark", check_keys=False).id, 0
        yield 2 * COLD_START_SECONDS + batch_count * INDEX_SECONDS
        while not (plan := stages.run_plan_stage(context, run_id, wave, capacity=concurrency.wave_size)).report:
            yield TRANSITION_SECONDS + len(plan.batches) * PLAN_SECONDS
            groups, wave = enumerate(concurrency.split_batches(plan.batches)), plan.wave
            yield [process_groups(groups) for _ in range(concurrency.group_count)]

    clock.run_coroutine(execute_run())
    unsplit_requests = [
        template.build_request(partition, len(partition.parts), config.reasoning_tokens)
        for template in templates.values()
        for partition in template.partitions
    ]
    limit_seconds = compute_rate_limit_time(unsplit_requests * batch_count, config)
    return VirtualRunResult(clock.now, limit_seconds, len(providers.requests), providers.throttled_count)


@click.command()
@click.argument("concepts", default=100_000, type=click.IntRange(BATCH_SIZE))
@click.option("--quota", default=[1_000], multiple=True, type=click.IntRange(6), help="Concurrent Lambda executions.")
@click.option("--rate", default=[4_000], multiple=True, type=click.IntRange(10), help="Chat requests a minute.")
def main(concepts: int, quota: Sequence[int], rate: Sequence[int]) -> None:
    rows = []
    for requests_per_minute in rate:
        for executions in quota:
            result = simulate_stack_run(concepts, executions, SimulationConfig(requests_per_minute))
            times = (f"{seconds:,.0f} s" for seconds in (result.seconds, result.limit_seconds))
            ratio = f"{result.seconds / result.limit_seconds:.2f}x"
            rows.append([requests_per_minute, executions, *times, ratio, result.request_count, result.throttled_count])
    print_table(["Requests a minute", "Quota", "Wall", "Providers' limit", "Of it", "Requests", "429s"], rows)


if __name__ == "__main__":
    main()
