"""Cost and wall time compared with the baseline, on simulated providers: `python -m benchmarks.cost [spend] [time]`."""

import gc
import multiprocessing
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import click
from pytest_socket import socket_allow_hosts

from benchmarks import baseline
from benchmarks.simulation import (
    REASONING_TOKENS,
    TOKENIZER,
    BilledRequest,
    SimulationConfig,
    TokenBucketLimiter,
    serve_simulation,
)
from benchmarks.simulation_workload import GLOSSARY, LANGUAGES, build_provider_behavior, generate_terms
from benchmarks.stack_schedule import run_stack_schedule
from termgate.cli.output import format_usd, print_stderr, print_table
from termgate.model import Concept, TranslationUsage
from termgate.pipeline import local_runner
from termgate.pipeline.fill import FillOperation
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages import PipelineContext
from termgate.providers.base import PromptConcept
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits
from termgate.providers.prices import MILLION, PRICES
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import (
    PUBLISHED_THRESHOLDS,
    EmbedderCalibration,
    GlossarySettings,
    ModelPrice,
    ModelSettings,
    Settings,
)
from termgate.termbase import Termbase
from termgate.workspace import Workspace
from tests.credentials import use_dummy_credentials
from tests.fakes import EMBEDDER, GENERATOR_A, GENERATOR_B, JUDGE, FakeVendors

RunVariant = Literal["baseline", "short baseline", "immediate", "stack", "nightly", "clear usage"]

TIMED_VARIANTS: tuple[RunVariant, ...] = ("immediate", "stack")
BASELINE_VARIANTS: tuple[RunVariant, ...] = ("baseline", "short baseline")
BACK_MODEL = "gpt-6.1-terra"
PRICE_LEVELS = {
    "list": {BACK_MODEL: PRICES[GENERATOR_A]},
    "dear": dict.fromkeys((GENERATOR_A, GENERATOR_B, BACK_MODEL, JUDGE), ModelPrice(input=2, output=10)),
    "cheap": dict.fromkeys((GENERATOR_A, GENERATOR_B, BACK_MODEL, JUDGE), ModelPrice(input=0.10, output=0.50)),
}
"""At list prices the judge is expensive and the other chat models are cheap, as in the settings that `init` writes."""
TASKS_BY_STAGE = {
    "Generators": ("generate",),
    "Back": ("translate", "back_translate"),
    "Judge": ("judge",),
    "Embed": ("embed",),
}
RATES = (4_000, 50)
SHORT_REQUEST_TERMS = 6
"""Terms per request for a baseline with higher cost and lower latency."""
BATCH_PRICE_FACTOR = 0.5


@dataclass(frozen=True)
class CostWorkload:
    concepts: int = 2_000
    prices: str = "list"
    uses_chat_back_translator: bool = False

    def build_settings(self) -> Settings:
        """Return the default settings with MiniLM's thresholds, because the fake embedder returns MiniLM's vectors."""
        chat = {"back_translator": ModelSettings(provider="openai", model=BACK_MODEL)}
        settings = FakeVendors.build_settings(**(chat if self.uses_chat_back_translator else {}))
        settings.glossary = GlossarySettings(source=GLOSSARY.source, languages=LANGUAGES, domain=GLOSSARY.domain)
        limits = EmbedderCalibration(
            agree=PUBLISHED_THRESHOLDS.agree, back=PUBLISHED_THRESHOLDS.back, reject=PUBLISHED_THRESHOLDS.reject
        )
        settings.thresholds, settings.prices = {EMBEDDER: limits}, PRICE_LEVELS[self.prices]
        return settings

    @property
    def price_table(self) -> dict[str, ModelPrice]:
        return PRICES | PRICE_LEVELS[self.prices]

    @property
    def back_translator_label(self) -> str:
        return "chat model" if self.uses_chat_back_translator else "service"


class RunMetrics(NamedTuple):
    accepted: int
    judged: int
    seconds: float
    cpu_seconds: float
    store_bytes: int = 0


class CostMeasurement(NamedTuple):
    counts: RunMetrics
    requests: list[BilledRequest]
    throttled_count: int

    def compute_stage_costs(self, prices: Mapping[str, ModelPrice], *, discounted: bool = False) -> dict[str, float]:
        """Return US dollars per 1,000 accepted slots, by stage. `discounted` applies batch pricing to the generators
        and judge.
        """
        costs: defaultdict[str, float] = defaultdict(float)
        for request in self.requests:
            price = prices[request.model]
            cost = request.input_tokens * price.input + request.output_tokens * price.output
            is_discounted = request.batched or (discounted and request.task in ("generate", "judge"))
            costs[request.task] += (cost + request.characters * price.characters) * (
                BATCH_PRICE_FACTOR if is_discounted else 1
            )
        scale = 1000 / self.counts.accepted / MILLION
        return {stage: scale * sum(costs[task] for task in tasks) for stage, tasks in TASKS_BY_STAGE.items()}


def _seed_usage(termbase: Termbase) -> None:
    """Record generator A's translation as each slot's only existing translation, with ten occurrences."""
    generate_translation = build_provider_behavior().generate

    def set_usage(concept: Concept) -> None:
        for language, slot in concept.slots.items():
            slot.usage = [
                TranslationUsage(generate_translation(GENERATOR_A, PromptConcept("", concept.term), language), 10, 10)
            ]

    termbase.edit_concepts([concept.id for concept in termbase], set_usage)


def _run_fill(variant: RunVariant, workload: CostWorkload, definitions: Mapping[str, str]) -> tuple[int, int, int]:
    with tempfile.TemporaryDirectory() as directory:
        workspace = Workspace(Path(directory, "termgate.db"), settings=workload.build_settings())
        fill = FillOperation(workspace, definitions, RunRequest(budget=1000, batch_api=variant == "nightly"))
        fill.add_terms()
        if variant == "clear usage":
            _seed_usage(fill.termbase)
        # A nightly run is not timed, so its poll interval is shortened.
        limits = ExecutionLimits(time_scale=0.001 if variant == "nightly" else 1)
        context = PipelineContext(fill.termbase, fill.context.providers, workspace.settings, limits)
        if variant == "stack":
            report = run_stack_schedule(context, fill.request, workspace.path)
        else:
            report = local_runner.run_locally(context, fill.request)
        workspace.close()
        if report.outcome != "complete" or report.total.unanswered:
            raise RuntimeError(f"The run ended as {report.outcome}: {report.message} {report.notes}")
        return report.total.accepted, report.total.judged, workspace.path.stat().st_size


def _run_client(
    variant: RunVariant, workload: CostWorkload, definitions: Mapping[str, str], environment: Mapping[str, str]
) -> RunMetrics:
    use_dummy_credentials()
    os.environ.update(environment)
    socket_allow_hosts(["127.0.0.1"])
    gc.set_threshold(100_000, 20, 100)  # As the command line sets it.
    start_time, start_cpu_time, size = time.monotonic(), time.process_time(), 0
    if variant in BASELINE_VARIANTS:
        terms_per_request = baseline.TERMS_PER_REQUEST if variant == "baseline" else SHORT_REQUEST_TERMS
        accepted, judged = baseline.run_baseline(
            LiveServiceFactory(workload.build_settings()), GLOSSARY, definitions, terms_per_request
        )
    else:
        accepted, judged, size = _run_fill(variant, workload, definitions)
    return RunMetrics(accepted, judged, time.monotonic() - start_time, time.process_time() - start_cpu_time, size)


@cache
def measure_variant(variant: RunVariant, workload: CostWorkload, config: SimulationConfig) -> CostMeasurement:
    """Run `variant` in a new process, so that SDK import time is included and all caches are cold."""
    print_stderr(
        f"Running {variant}" + (f" at {config.chat_requests_per_minute:,} requests a minute" if config.timed else "")
    )
    with serve_simulation(config) as server, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        counts = pool.submit(
            _run_client, variant, workload, generate_terms(workload.concepts), server.environment
        ).result()
    return CostMeasurement(counts, server.requests, server.throttled_count)


def _measure_baseline(variant: RunVariant, workload: CostWorkload, config: SimulationConfig) -> CostMeasurement:
    """Measure a baseline once, because its requests depend on neither prices nor rate limits."""
    untimed = SimulationConfig(timed=False, reasoning_tokens=config.reasoning_tokens, tokenizer=config.tokenizer)
    return measure_variant(variant, replace(workload, prices="list"), untimed)


def compute_rate_limit_time(requests: Sequence[BilledRequest], config: SimulationConfig) -> float:
    """Return when the most loaded model admits its last request, if all are ready at time 0."""
    limiter, clocks = TokenBucketLimiter(config), defaultdict[str, float](float)
    for request in requests:
        clocks[request.model] = limiter.schedule_request(request, clocks[request.model])
    return max(clocks.values(), default=0)


def compute_lower_bound(requests: Sequence[BilledRequest], config: SimulationConfig) -> float:
    """Return the minimum seconds in which any schedule completes `requests`, with no processor time.

    One model finishes soonest if its slowest requests are admitted first. Its first request follows one response of
    each earlier stage, and its last response precedes one of each later stage. Embeddings are omitted.
    """
    by_stage = [[r for r in requests if r.task in TASKS_BY_STAGE[stage]] for stage in ("Generators", "Back", "Judge")]
    min_latencies, bounds = [min(request.latency for request in stage) for stage in by_stage], []
    for stage, min_latency in zip(by_stage, min_latencies, strict=True):
        limiter, clocks = TokenBucketLimiter(config), defaultdict[str, float](float)
        for request in sorted(stage, key=lambda request: -request.latency):
            clocks[request.model] = limiter.schedule_request(request, clocks[request.model])
            bounds.append(clocks[request.model] + request.latency + sum(min_latencies) - min_latency)
    return max(bounds)


def _format_cost_row(
    name: str, run: CostMeasurement, baseline_run: CostMeasurement, workload: CostWorkload
) -> list[object]:
    prices, slots = workload.price_table, workload.concepts * len(LANGUAGES)
    run_costs, baseline_costs = (
        run.compute_stage_costs(prices),
        baseline_run.compute_stage_costs(prices, discounted=name == "nightly"),
    )
    requests = "/".join(
        str(sum(request.task in tasks for request in run.requests)) for tasks in TASKS_BY_STAGE.values()
    )
    shares = (f"{count / slots:.1%}" for count in run.counts[:2])
    ratio = f"{sum(run_costs.values()) / sum(baseline_costs.values()):.2f}x"
    return [name, *shares, requests, *map(format_usd, [*run_costs.values(), sum(run_costs.values())]), ratio]


def print_cost_table(workload: CostWorkload, config: SimulationConfig, variants: Sequence[RunVariant]) -> None:
    baseline_run = _measure_baseline("baseline", workload, config)
    runs = {"baseline": baseline_run} | {variant: measure_variant(variant, workload, config) for variant in variants}
    print(
        f"\nUS dollars per 1,000 accepted slots, at {workload.prices} prices; a {workload.back_translator_label} "
        f"translates back:"
    )
    header = ["Run", "Accepted", "Judged", "Requests", *TASKS_BY_STAGE, "Total", "Of the baseline's"]
    print_table(header, (_format_cost_row(name, run, baseline_run, workload) for name, run in runs.items()))
    if "immediate" in runs:
        print(f"The store takes {runs['immediate'].counts.store_bytes / workload.concepts / 1000:.1f} kB a concept.")


def print_timing_table(workload: CostWorkload, configs: Sequence[SimulationConfig]) -> None:
    rows: list[list[object]] = []
    for config in configs:
        baseline_runs = {name: _measure_baseline(name, workload, config) for name in BASELINE_VARIANTS}
        baseline_cost = sum(baseline_runs["baseline"].compute_stage_costs(workload.price_table).values())
        for variant in (*TIMED_VARIANTS, *BASELINE_VARIANTS):
            if run := baseline_runs.get(variant):
                cells = [f"{baseline.estimate_duration(run.requests, config):.1f} s", "", "", ""]
            else:
                run = measure_variant(variant, workload, config)
                cells = [
                    f"{run.counts.seconds:.1f} s",
                    f"{compute_lower_bound(run.requests, config):.1f} s",
                    f"{run.counts.cpu_seconds:.1f} s" if variant == "immediate" else "",
                    str(run.throttled_count),
                ]
            cost_ratio = sum(run.compute_stage_costs(workload.price_table).values()) / baseline_cost
            rows.append([config.chat_requests_per_minute, variant, *cells, len(run.requests), f"{cost_ratio:.2f}x"])
    print(f"\nWall time at {workload.prices} prices; a {workload.back_translator_label} translates back:")
    print_table(["Requests a minute", "Run", "Wall", "Lower bound", "Processor", "429s", "Requests", "Spend"], rows)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["spend", "time"]))
@click.option("--concepts", default=2_000, type=click.IntRange(1, 20_000), show_default=True)
@click.option("--prices", default=["list"], multiple=True, type=click.Choice(list(PRICE_LEVELS)), show_default=True)
@click.option("--back", default=["service"], multiple=True, type=click.Choice(["service", "chat"]), show_default=True)
@click.option("--rate", default=RATES, multiple=True, type=click.IntRange(10), help="Chat requests a minute.")
@click.option("--reasoning", default=REASONING_TOKENS, type=click.IntRange(0, 3_000), help="Tokens a chat request.")
@click.option("--tokenizer", default=TOKENIZER, show_default=True, help="A Hugging Face name.")
def main(
    parts: Sequence[str],
    concepts: int,
    prices: Sequence[str],
    back: Sequence[str],
    rate: Sequence[int],
    reasoning: int,
    tokenizer: str,
) -> None:
    """With no part named, spend alone. `time` runs in real time, so it needs a quiet machine."""
    untimed = SimulationConfig(timed=False, reasoning_tokens=reasoning, tokenizer=tokenizer)
    for workload in (CostWorkload(concepts, level, kind == "chat") for kind in back for level in prices):
        if "spend" in parts or not parts:
            print_cost_table(workload, untimed, ("immediate", "nightly", "clear usage"))
        if "time" in parts:
            print_timing_table(
                workload, [replace(untimed, timed=True, chat_requests_per_minute=limit) for limit in rate]
            )


if __name__ == "__main__":
    main()
