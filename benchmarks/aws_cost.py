"""AWS cost of a 22,000-slot run, excluding models: `python -m benchmarks.aws_cost [CONCEPTS]`.

The synthesized state machine runs on moto with the real handlers and SDKs, one invocation at a time. Requests, capacity
units and transitions are counted. Lambda duration is simulated from those counts, the CPU time used and the latencies
below.
"""

import contextlib
import io
import logging
import sys
import tempfile
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from benchmarks.aws_meter import MeteredStore
from functions import environment
from termgate.cli.output import print_stderr, print_table
from termgate.providers.base import PromptConcept
from termgate.providers.dispatch.request_dispatcher import MAX_CONCURRENT_REQUESTS
from tests.aws.assembly import SynthesizedAssembly
from tests.aws.moto_deployment import MotoDeployment, deploy_to_moto
from tests.credentials import use_dummy_credentials
from tests.fakes import GENERATOR_B, FakeModelBehavior, FakeVendors, VendorCallRecord

LANGUAGES = ("ar", "de", "es", "fr", "id", "ja", "ko", "pt", "th", "vi", "zh-Hans")
TARGET_DOLLARS = 0.02

PRICES = {  # US dollars each, us-east-1, on demand, arm64, with no free tier.
    "DynamoDB write units": 0.625e-6,
    "DynamoDB index write units": 0.625e-6,
    "DynamoDB read units": 0.125e-6,
    "S3 writes": 5e-6,
    "S3 reads": 0.4e-6,
    "State transitions": 25e-6,
    "Lambda GB-seconds": 13.3334e-6,
    "Lambda invocations": 0.2e-6,
    "Secrets Manager calls": 5e-6,
    "Log bytes": 0.5e-9,
}

# In seconds.
CHAT_FIRST_TOKEN, CHAT_PER_TOKEN, OTHER_PROVIDER_CALL = 2.0, 1 / 60, 0.5
STORE_ROUND_TRIP, CPU_PER_REQUEST, CPU_PER_COLD_START = 0.02, 0.0015, 3.0
REASONING_TOKENS = 200
JOB_POLLS = 7
"""A provider's batch job ends after about an hour."""
FULL_VCPU_MEMORY_MB = 1769
LOG_BYTES_PER_INVOCATION = 700

_ALPHABETS = {"ar": 0x641, "ja": 0x30AB, "ko": 0xAC00, "th": 0xE01, "zh-Hans": 0}


class AwsCostEstimate(NamedTuple):
    slots: int
    usage: dict[str, float]
    table_bytes: int

    def compute_item_costs(self) -> dict[str, float]:
        """Return US dollars per 1,000 slots, by item."""
        return {item: amount * PRICES[item] * 1000 / self.slots for item, amount in self.usage.items()}

    @property
    def total_cost(self) -> float:
        """US dollars per 1,000 slots."""
        return sum(self.compute_item_costs().values())


def generate_word(number: int, language: str = "") -> str:
    first = _ALPHABETS.get(language, ord("a"))
    letters = [chr(first + digit) for digit in range(10)] if first else list("山水火木金土日月天地")
    return "".join(letters[int(digit)] for digit in f"{number:07}")


def build_provider_behavior() -> FakeModelBehavior:
    """Build fake providers: generators differ on 15% of slots, 20% of back-translations differ from the source, and
    vectors have 1,536 dimensions.
    """
    origins: dict[str, str] = {}

    def hash_to_percentile(*parts: str) -> int:
        return zlib.crc32(" ".join(parts).encode()) % 100

    def generate_translation(model: str, subject: PromptConcept, language: str) -> str:
        differs = model == GENERATOR_B and hash_to_percentile(subject.term, language) < 15
        form = generate_word(zlib.crc32(f"{subject.term} {language} {differs}".encode()), language)
        origins[form] = subject.term
        return form

    def back_translate(form: str, language: str) -> str:
        return (
            origins[form]
            if hash_to_percentile(form) >= 20
            else f"{origins[form]} {generate_word(hash_to_percentile(form, language))}"
        )

    def embed_text(text: str) -> Sequence[float]:
        """Texts that share their first two words are near each other."""
        seeds = (zlib.crc32(part.encode()) for part in (" ".join(text.split()[:2]), text))
        prefix_vector, text_vector = (np.random.default_rng(seed).standard_normal(1536) for seed in seeds)
        return list((prefix_vector + 0.5 * text_vector).tolist())

    return FakeModelBehavior(generate=generate_translation, back=back_translate, embed=embed_text)


def estimate_provider_seconds(calls: Sequence[VendorCallRecord]) -> float:
    """Estimate the provider latency of one invocation, in which requests of one task are concurrent."""

    def estimate_latency(call: VendorCallRecord) -> float:
        return CHAT_FIRST_TOKEN + call.output_tokens * CHAT_PER_TOKEN if call.output_tokens else OTHER_PROVIDER_CALL

    immediate = [call for call in calls if not call.batched]
    return sum(
        max(estimate_latency(call) for call in immediate if call.task == task)
        * (count if task == "batch" else ceil(count / MAX_CONCURRENT_REQUESTS))
        for task, count in Counter(call.task for call in immediate).items()
    )


def measure_run_cost(stack: MotoDeployment, fake: FakeVendors, concepts: int, *, batch_api: bool) -> AwsCostEstimate:
    store, invocation_lock = MeteredStore(), threading.Lock()
    invocations: Counter[str] = Counter()
    gb_seconds, group_count = 0.0, 1

    def record_invocation(handler: str, cpu: float, io_seconds: float) -> None:
        nonlocal gb_seconds
        memory = stack.functions[handler]["MemorySize"]
        seconds = cpu * max(1, FULL_VCPU_MEMORY_MB / memory) + io_seconds
        gb_seconds += seconds * memory / 1024

    def invoke_metered(handler: str, event: Any, invoke: Callable[[], Any]) -> Any:
        nonlocal group_count
        with invocation_lock:
            before, started = store.usage.copy(), time.process_time()
            fake.log.clear()
            result = invoke()
            group_count = max(group_count, result["group_count"]) if handler == "run.plan" else group_count
            usage_delta = store.usage - before
            cpu = time.process_time() - started + usage_delta["requests"] * CPU_PER_REQUEST
            cpu += CPU_PER_COLD_START * (invocations[handler] < (group_count if "batches" in event else 1))
            io_seconds = usage_delta["round_trips"] * STORE_ROUND_TRIP + estimate_provider_seconds(fake.log)
            record_invocation(handler, cpu, io_seconds)
            invocations[handler] += 1
            return result

    with mock.patch.object(environment, "DynamoStore", return_value=store):
        stack.reset_state()
        stack.invocation_hook = invoke_metered
        terms = [
            {"term": f"laser {generate_word(n)}", "definition": "A treatment of the skin."} for n in range(concepts)
        ]
        execution_input = {
            "source": "en",
            "languages": LANGUAGES,
            "terms": terms,
            "budget": 1000,
            "deferred": batch_api,
        }
        execution = stack.run_execution(execution_input)
    assert execution["status"] == "SUCCEEDED", execution
    children = stack.states.count("Generate")
    amounts = (
        *(store.usage[name] for name in ("write_units", "index_write_units", "read_units", "s3_puts", "s3_gets")),
        len(stack.states) + 3 * children + 2,  # Each execution's start and end, and each child's launch.
        gb_seconds,
        invocations.total(),
        invocations.total(),  # Upper bound: a key is cached for five minutes.
        invocations.total() * LOG_BYTES_PER_INVOCATION,
    )
    used = dict(zip(PRICES, amounts, strict=True))
    return AwsCostEstimate(concepts * len(LANGUAGES), used, store.compute_table_size())


def measure_aws_costs(concepts: int = 2_000) -> dict[str, AwsCostEstimate]:
    """Return the costs of an on-demand run and of a nightly run that polls the providers' batch APIs."""
    use_dummy_credentials()
    with contextlib.ExitStack() as exit_stack:
        exit_stack.callback(logging.disable, logging.NOTSET)
        logging.disable()
        exit_stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        assembly = SynthesizedAssembly(Path(exit_stack.enter_context(tempfile.TemporaryDirectory())))
        fake = exit_stack.enter_context(FakeVendors(build_provider_behavior()).start_server())
        fake.reasoning_tokens, fake.polls = REASONING_TOKENS, JOB_POLLS
        stack = exit_stack.enter_context(deploy_to_moto(assembly, fake))
        bills = {}
        for name, batch_api in (("on demand", False), ("nightly", True)):
            print_stderr(f"Running {name}")
            bills[name] = measure_run_cost(stack, fake, concepts, batch_api=batch_api)
        return bills


def main() -> None:
    bills = measure_aws_costs(*map(int, sys.argv[1:]))
    header = ["Item", *(title for name in bills for title in (f"Used, {name}", "Per 1,000 slots"))]
    rows = [
        [
            item,
            *(cell for b in bills.values() for cell in (round(b.usage[item]), f"${b.compute_item_costs()[item]:.5f}")),
        ]
        for item in PRICES
    ]
    print_table(header, rows, ["Total", *(cell for b in bills.values() for cell in ("", f"${b.total_cost:.5f}"))])
    on_demand_cost = bills["on demand"]
    print(
        f"Target: under ${TARGET_DOLLARS}. The table holds "
        f"{on_demand_cost.table_bytes / on_demand_cost.slots:,.0f} bytes a slot."
    )


if __name__ == "__main__":
    main()
