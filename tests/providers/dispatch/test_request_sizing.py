"""Request splitting within the budget and the reported rate limit, through the real SDKs."""

import logging

import pytest

from termgate.pipeline import stages
from termgate.pipeline.run_records import RunRequest
from termgate.pipeline.stages.batch_scheduler import TAIL_BATCH_COUNT
from termgate.providers.base import GenerationQuery, PromptConcept
from termgate.providers.dispatch import request_sizing
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits, RequestDispatcher
from termgate.providers.service_factory import LiveServiceFactory
from termgate.settings import ModelPrice, ModelSettings
from tests.fakes import KEY, FakeVendors
from tests.glossary_factory import create_glossary
from tests.pipeline.scripted_providers import ScriptedProviders, create_test_context
from tests.pipeline.test_local_runner import add_generated_terms

LANGUAGES = ["de", "es", "fr", "it", "nl", "pl", "pt", "sv", "da", "fi"]
QUESTIONS = [
    GenerationQuery(PromptConcept(str(n), f"laser treatment {n}"), tag) for n in range(100) for tag in LANGUAGES
]
UNSPLIT_REQUEST_SIZES = [320, 340, 340]


@pytest.fixture
def fake_vendors(monkeypatch):
    with FakeVendors().start_server() as fake:
        for name, value in fake.environment.items():
            monkeypatch.setenv(name, value)
        yield fake


@pytest.fixture
def dispatch_questions(fake_vendors, sqlite_store):
    termbase = create_glossary(sqlite_store)

    def dispatch_and_get_sizes(latency_value, **roles):
        """Dispatch QUESTIONS and return the request sizes. Each call simulates a separate process that shares only the
        store.
        """
        settings = fake_vendors.build_settings(**roles)
        settings.prices["own"] = ModelPrice()
        service = LiveServiceFactory(settings).create_generator("generator_a", termbase.glossary)
        fake_vendors.log.clear()
        budget = RunBudget(termbase.get_table("ledgers", BudgetLedger), "run").open_ledger(100)
        answers = RequestDispatcher(
            budget, ExecutionLimits(time_scale=0.01), latency_value=latency_value
        ).fetch_responses("generator_a", service, QUESTIONS)
        assert {index: answer.text for index, answer in answers.items()} == {
            index: f"{question.subject.term}-{question.language}" for index, question in enumerate(QUESTIONS)
        }
        sizes = [call.items for call in fake_vendors.filter_calls(status=200)]
        assert sum(sizes) == len(QUESTIONS)
        assert not any(size % len(LANGUAGES) for size in sizes), "a concept was parted"
        return sizes

    return dispatch_and_get_sizes


def test_higher_latency_value_produces_smaller_requests(dispatch_questions):
    assert sorted(dispatch_questions(0)) == UNSPLIT_REQUEST_SIZES
    assert 3 < len(dispatch_questions(0.0001)) < len(dispatch_questions(1)) <= request_sizing.MAX_REQUEST_PARTS


@pytest.mark.parametrize(("batches", "tail_count"), [(TAIL_BATCH_COUNT, 0), (20, TAIL_BATCH_COUNT)])
def test_only_tail_batches_have_higher_latency_value(sqlite_store, batches, tail_count):
    add_generated_terms(termbase := create_glossary(sqlite_store), batches)
    pipeline_context = create_test_context(termbase, ScriptedProviders(), batch_size=1)
    plan = stages.run_plan_stage(
        pipeline_context, stages.start_run(pipeline_context, RunRequest(budget=100), "me").id, 0, capacity=batches
    )
    latency_values = [pipeline_context.batch_table.get(key).haste for key in plan.batches]
    assert [latency_value > 1.01 * latency_values[0] for latency_value in latency_values] == [False] * (
        batches - tail_count
    ) + [True] * tail_count


def test_requests_to_self_hosted_server_are_not_split(dispatch_questions, fake_vendors):
    assert (
        len(
            dispatch_questions(
                1, generator_a=ModelSettings(provider="openai", model="own", base_url=f"{fake_vendors.url}/v1")
            )
        )
        == 3
    )


def test_reported_rate_limit_is_applied_and_shared_across_processes(dispatch_questions, fake_vendors, caplog):
    fake_vendors.request_rate_limit = lambda call: (5, 0)
    fake_vendors.inject_fault(
        "throttle", times=request_sizing.MAX_REQUEST_PARTS, retry_after=1, when=lambda call: not fake_vendors.log
    )
    with caplog.at_level(logging.DEBUG, "termgate"):
        dispatch_questions(1)
    assert len(dispatch_questions(1)) <= len(UNSPLIT_REQUEST_SIZES) + 2
    assert "will be sent again" in caplog.text
    assert KEY not in caplog.text
