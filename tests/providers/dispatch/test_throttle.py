"""Requests that a provider throttles."""

import math
import threading

import pytest

from termgate.providers.base import ProviderResponse, TransientError
from termgate.providers.dispatch.budget import BudgetLedger, RunBudget
from termgate.providers.dispatch.request_dispatcher import ExecutionLimits, PausedError, RequestDispatcher
from termgate.providers.dispatch.throttle import MAX_STALLS, ModelThrottle, RequestTicket
from tests.glossary_factory import create_glossary


class StubModelService:
    """Accepts one question per request. `handler(question, request_count)` may raise."""

    model, prompt_version = "model", ""

    def __init__(self, handler):
        self.handler, self.received_questions = handler, []

    def partition_questions(self, questions):
        return [[n] for n in range(len(questions))]

    def estimate_max_cost(self, questions):
        return 0

    def send_request(self, questions):
        self.received_questions.append(questions[0])
        self.handler(questions[0], self.received_questions.count(questions[0]))
        return ProviderResponse({0: questions[0].upper()}, self.model)


def raise_throttling_error(question, request_count, retry_after=1):
    raise TransientError("429", throttled=True, retry_after=retry_after)


@pytest.fixture
def budget(sqlite_store):
    return RunBudget(create_glossary(sqlite_store).get_table("ledgers", BudgetLedger), "run").open_ledger(1)


def test_throttling_is_not_outage_while_request_is_in_flight(budget):
    started, answered = threading.Event(), threading.Event()

    def handle_request(question, request_count):
        if question == "slow":
            started.set()
            answered.wait(10)
        elif started.wait(10) and request_count < 3 * MAX_STALLS:
            raise_throttling_error(question, request_count)
        answered.set()

    assert RequestDispatcher(budget, ExecutionLimits(time_scale=0)).fetch_responses(
        "judge", StubModelService(handle_request), ["slow", "other"]
    ) == {0: "SLOW", 1: "OTHER"}
    assert budget.read_ledger().trouble is None


@pytest.mark.parametrize("count", [1, 30])
def test_persistent_throttling_is_reported_as_outage(budget, count):
    model = StubModelService(raise_throttling_error)
    assert (
        RequestDispatcher(budget, ExecutionLimits(time_scale=0.0005)).fetch_responses(
            "judge", model, list(map(str, range(count)))
        )
        == {}
    )
    assert budget.read_ledger().trouble == "outage"
    assert MAX_STALLS <= len(model.received_questions) <= 2 * count * MAX_STALLS


def dispatch_until_throttled(budget, limits, model, question):
    """Dispatch `question`, expiring the deadline as soon as a request has to wait for the throttle."""
    throttle, limits.deadline = limits.get_throttle(budget.ledgers.store, model.model), math.inf

    def expire_deadline_on_delay(demand):
        result = ModelThrottle.try_acquire_ticket(throttle, demand)
        if not isinstance(result, RequestTicket) and result > 1:
            limits.deadline = 0
        return result

    throttle.try_acquire_ticket = expire_deadline_on_delay
    with pytest.raises(PausedError):
        RequestDispatcher(budget, limits).fetch_responses("judge", model, [question])


def test_throttling_delays_other_requests_to_same_model(budget):
    limits, model = (
        ExecutionLimits(),
        StubModelService(lambda question, request_count: raise_throttling_error(question, request_count, 100)),
    )
    for question in ("first", "second"):
        dispatch_until_throttled(budget, limits, model, question)
    assert model.received_questions == ["first"]


def test_queued_requests_are_not_sent_after_cancellation(budget):
    limits = ExecutionLimits()

    def cancel_and_throttle(question, request_count):
        threading.Timer(0.05, limits.cancelled.set).start()
        raise_throttling_error(question, request_count, 100)

    assert (
        RequestDispatcher(budget, limits).fetch_responses(
            "judge", model := StubModelService(cancel_and_throttle), ["first"]
        )
        == {}
    )
    assert model.received_questions == ["first"]


def test_throttling_delays_other_processes(budget):
    model = StubModelService(lambda question, request_count: raise_throttling_error(question, request_count, 100))
    for question in ("first", "second"):
        dispatch_until_throttled(budget, ExecutionLimits(), model, question)
    assert model.received_questions == ["first"]
