"""The request loop: budget reservation, retries, and bisection of a failed request to isolate the failing question."""

import logging
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from termgate.providers.base import FatalError, ModelService, ProviderError, ProviderResponse, TransientError
from termgate.providers.dispatch import request_sizing
from termgate.providers.dispatch.budget import RunBudget
from termgate.providers.dispatch.compute_lock import ComputeLock
from termgate.providers.dispatch.failure_attribution import MODEL_FAILURE_THRESHOLD, FailureAttributor, QuestionFailure
from termgate.providers.dispatch.rate_schedule import MAX_PAUSE_SECONDS, RequestDemand
from termgate.providers.dispatch.throttle import (
    WAIT_INTERVAL_SECONDS,
    ModelThrottle,
    RequestTicket,
    compute_backoff_seconds,
    get_idle_timeout,
)
from termgate.providers.partitioning import partition_evenly
from termgate.providers.rate_limits import get_rate_limit
from termgate.storage import Store

log = logging.getLogger(__name__)

MAX_REQUEST_ATTEMPTS = 6
FIRST_POLL_DELAY_SECONDS = 120
"""The delay before a batch job is first polled."""
MAX_OUTAGES = 3
MAX_CONCURRENT_REQUESTS = 48
"""The limit for one call of `dispatch_requests`."""


class PausedError(Exception):
    """The operation is incomplete and must be called again after `seconds`. No progress is lost."""

    def __init__(self, seconds: float = 0, *, submitted_role: str = "") -> None:
        self.seconds = seconds
        self.submitted_role = submitted_role
        """The role for which a batch job has just been submitted."""


@dataclass
class ExecutionLimits:
    """Cancellation, deadline and throttling state shared by all dispatchers in one process."""

    cancelled: threading.Event = field(default_factory=threading.Event)
    deadline: float = float("inf")
    """A `time.monotonic` timestamp. No request starts after it."""
    time_scale: float = 1.0
    """The multiplier applied to backoff delays."""
    compute_lock: ComputeLock = field(default_factory=ComputeLock)
    throttles: dict[str, ModelThrottle] = field(default_factory=dict)

    @property
    def is_past_deadline(self) -> bool:
        return time.monotonic() > self.deadline

    def get_throttle(self, store: Store, model: str) -> ModelThrottle:
        return self.throttles.get(model) or self.throttles.setdefault(
            model, ModelThrottle(store, model, time_scale=self.time_scale)
        )

    def sleep_interruptibly(self, seconds: float) -> None:
        end = min(time.monotonic() + seconds * self.time_scale, self.deadline)
        while (remaining_seconds := end - time.monotonic()) > 0 and not self.cancelled.wait(
            min(remaining_seconds, WAIT_INTERVAL_SECONDS)
        ):
            pass


type ResponseCallback[A] = Callable[[dict[int, A | None], str], None]
"""Receives responses by question index as they arrive, and the model name. None marks a failure attributed to the
question.
"""


@dataclass
class RequestDispatcher:
    budget: RunBudget
    limits: ExecutionLimits = field(default_factory=ExecutionLimits)
    reservation_owner: str = ""
    """The prefix of its reservation tokens. Concurrent dispatchers for one role need different values."""
    latency_value: float = 0
    """The value of finishing one second sooner, in US dollars. A higher value produces smaller requests."""
    job_reservation_limits: Mapping[str, float] = field(default_factory=dict)
    """The maximum budget reservation of a batch job, for the roles that have one."""
    rank: int = 0
    """The lowest rank has priority at a rate limit. It is a batch's ordinal, so batches finish in order."""

    def dispatch_requests[Q, A](
        self, role: str, service: ModelService[Q, A], questions: Sequence[Q], on_responses: ResponseCallback[A]
    ) -> None:
        """Send `questions` to `service` and pass the responses to `on_responses`.

        A question that is never passed to `on_responses` failed for a reason unrelated to its content; the ledger
        records the reason.
        """
        if questions:
            request_batch = _RequestBatch(self, role, service, questions, on_responses)
            with self.limits.compute_lock.suspend_lock():
                request_batch.send_requests()

    def fetch_responses[Q, A](
        self, role: str, service: ModelService[Q, A], questions: Sequence[Q]
    ) -> dict[int, A | None]:
        """Call `dispatch_requests` and return the responses by question index, without storing them."""
        responses: dict[int, A | None] = {}
        self.dispatch_requests(role, service, questions, lambda answers, _: responses.update(answers))
        return responses


def split_cost_by_language(questions: Sequence[Any], cost: float) -> dict[str, float]:
    counts = Counter(getattr(question, "language", "") for question in questions) if cost else {}
    return {language: cost * count / len(questions) for language, count in counts.items()}


@dataclass(eq=False)
class _PendingRequest:
    question_indexes: list[int]
    max_cost: float
    partition: request_sizing.RequestPartition
    """The partition that this request is a part of."""
    attempt_count: int = 0
    merged_parts: list[_PendingRequest] = field(default_factory=list)
    """The parts that were merged into this request."""


class _RequestBatch[Q, A]:
    def __init__(
        self,
        dispatcher: RequestDispatcher,
        role: str,
        service: ModelService[Q, A],
        questions: Sequence[Q],
        on_responses: ResponseCallback[A],
    ) -> None:
        self.budget, self.limits, self.reservation_owner = (
            dispatcher.budget,
            dispatcher.limits,
            f"{dispatcher.reservation_owner}/now/{role}",
        )
        self.dispatcher, self.role, self.service, self.questions, self.on_responses = (
            dispatcher,
            role,
            service,
            questions,
            on_responses,
        )
        self.throttle = self.limits.get_throttle(self.budget.ledgers.store, service.model)
        self.throttle.set_reported_rate(get_rate_limit(service))
        self.enqueued_at = time.monotonic()
        partitions = request_sizing.partition_requests(service, questions, dispatcher.latency_value)
        self.queue = [self._build_request(part, partition) for partition in partitions for part in partition.parts]
        self.reserved_requests: list[_PendingRequest] = []
        """The requests whose cost is reserved."""
        self.lock = threading.Lock()
        self.costs: defaultdict[str, float] = defaultdict(float)
        self.unconfirmed_cost = 0.0
        self.is_stopped = False
        self.attributor = FailureAttributor(self.budget, role, service, questions)

    def _select_questions(self, question_indexes: Sequence[int]) -> list[Q]:
        return [self.questions[index] for index in question_indexes]

    def _build_request(
        self, question_indexes: list[int], partition: request_sizing.RequestPartition | None = None
    ) -> _PendingRequest:
        return _PendingRequest(
            question_indexes,
            self.service.estimate_max_cost(self._select_questions(question_indexes)),
            partition or request_sizing.build_unsplit_partition(self.service, self.questions, question_indexes),
        )

    def _bisect_request(self, question_indexes: list[int]) -> list[_PendingRequest]:
        concepts = request_sizing.group_by_concept(self.questions, question_indexes)
        return [
            self._build_request(half)
            for half in partition_evenly(concepts if concepts[1:] else [[index] for index in question_indexes], 2)
        ]

    def _should_stop(self) -> bool:
        return self.is_stopped or self.limits.cancelled.is_set() or self.limits.is_past_deadline

    def send_requests(self) -> None:
        self._send_queue()
        if self.attributor.failures and not self.attributor.has_valid_response:
            control_batch = _RequestBatch(
                self.dispatcher, self.role, self.service, [self.attributor.build_control_question()], lambda *_: None
            )
            control_batch._send_queue()
            if not (control_batch.attributor.has_valid_response or control_batch.attributor.failures):
                return  # The control question could not be sent, so the failures cannot be attributed.
            self.attributor.has_valid_response = control_batch.attributor.has_valid_response
        if self.attributor.has_valid_response:
            self.queue += [
                self._build_request([question_index]) for question_index in self.attributor.pop_retryable_failures()
            ]
            self._send_queue()
        for question_index, reply in self.attributor.report_failures():
            self.on_responses({question_index: None}, reply.model)

    def _send_queue(self) -> None:
        wait_count = 0
        while self.queue and not (
            self.is_stopped or self.limits.cancelled.is_set() or self.attributor.is_model_failing
        ):
            if self.limits.is_past_deadline:
                raise PausedError
            # A few of the smallest requests are the cheapest test of whether the model works.
            if self.attributor.is_model_suspect:
                self.queue.sort(key=lambda request: len(request.question_indexes))
            candidate_requests = (
                self.queue[:MODEL_FAILURE_THRESHOLD] if self.attributor.is_model_suspect else self.queue
            )
            token, granted_count, ledger = self.budget.reserve_costs(
                self.reservation_owner, [request.max_cost for request in candidate_requests]
            )
            first = self.queue[0]
            if granted_count:
                self.reserved_requests, self.queue, wait_count = (
                    self.queue[:granted_count],
                    self.queue[granted_count:],
                    0,
                )
                self._send_reserved_requests(token)
            elif ledger.halted:
                return
            elif ledger.remaining_budget - ledger.job_reservation_total < first.max_cost <= ledger.remaining_budget:
                raise PausedError(FIRST_POLL_DELAY_SECONDS)
            elif first.max_cost <= ledger.remaining_budget and wait_count < 600:
                wait_count += 1  # Other requests have reserved the budget and will release most of it.
                self.limits.sleep_interruptibly(min(1.0, 0.02 * wait_count))
            elif len(first.question_indexes) > 1:
                self.queue[:1] = self._bisect_request(first.question_indexes)
            else:
                self.budget.record_budget_exhausted()
                return

    def _send_reserved_requests(self, token: str) -> None:
        has_reservation = any(request.max_cost for request in self.reserved_requests)
        in_flight: set[Future[None]] = set()
        if isinstance(self.service, request_sizing.ChatModelService):
            with suppress(ProviderError):  # The first request raises the same error, which is then recorded.
                self.service.connect()
        with ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS) as pool:
            while in_flight or (self.reserved_requests and not self._should_stop()):
                can_start = (
                    bool(self.reserved_requests)
                    and len(in_flight) < MAX_CONCURRENT_REQUESTS
                    and not self._should_stop()
                )
                if can_start and (next_request := self._acquire_next_request()):
                    in_flight.add(pool.submit(self._send_request, *next_request))
                completed_futures, in_flight = wait(in_flight, 0 if can_start else get_idle_timeout(), FIRST_COMPLETED)
                for future in completed_futures:
                    future.result()
        # On an exception above, the reservation is kept because the billed amount is unknown.
        self.queue[:0] = self.reserved_requests
        if has_reservation or self.costs:
            self.budget.commit_reservation(token, self.role, self.costs, self.unconfirmed_cost)
        self.costs, self.unconfirmed_cost = defaultdict(float), 0.0

    def _acquire_next_request(self) -> tuple[_PendingRequest, RequestTicket] | None:
        """Return the next request and its throttle ticket. The throttle decides how many parts are merged into it."""
        with self.lock:
            partitions = [request.partition for request in self.reserved_requests]
            parts = [request for request in self.reserved_requests if request.partition is partitions[0]]
        demand = RequestDemand(
            partitions[0],
            len(parts),
            sum(partition.estimate_reply_tokens(1) for partition in partitions),
            self.dispatcher.rank,
        )
        if (ticket := self.throttle.acquire_ticket(self.enqueued_at, demand, self._should_stop)) is None:
            return None
        partition, parts = partitions[0], parts[: ticket.reservation.part_count]
        with self.lock:
            self.reserved_requests = [request for request in self.reserved_requests if request not in parts]
        question_indexes = [index for part in parts for index in part.question_indexes]
        return _PendingRequest(
            question_indexes, sum(p.max_cost for p in parts), partition, max(p.attempt_count for p in parts), parts
        ), ticket

    def _send_request(self, request: _PendingRequest, ticket: RequestTicket) -> None:
        questions = self._select_questions(request.question_indexes)
        try:
            try:
                reply = self.service.send_request(questions)
            finally:
                self.throttle.set_reported_rate(get_rate_limit(self.service))
        except FatalError as error:
            self.is_stopped = True
            self.budget.record_outcome("refused", str(error), halt=True)
            return
        except TransientError as error:
            self._handle_transient_error(request, ticket, error)
            return
        finally:
            self.throttle.release_ticket(ticket)
        self._process_reply(request, questions, reply)
        self.throttle.record_success(ticket, reply.limited_tokens)

    def _handle_transient_error(self, request: _PendingRequest, ticket: RequestTicket, failure: TransientError) -> None:
        request.attempt_count += not failure.throttled
        should_abort = request.attempt_count >= MAX_REQUEST_ATTEMPTS or (failure.retry_after or 0) > MAX_PAUSE_SECONDS
        if failure.throttled and not should_abort:
            should_abort = not self.throttle.record_throttling(ticket, failure.retry_after)
        with self.lock:
            self.unconfirmed_cost += request.max_cost if failure.billed else 0
        if should_abort:
            log.info("Giving up on a request to the %s: %s", self.role, failure)
            self.throttle.outage_count += 1
            self.is_stopped = self.is_stopped or self.throttle.outage_count >= MAX_OUTAGES
            self.budget.record_outcome("outage", str(failure), halt=self.is_stopped)
            return
        delay_seconds = (
            0
            if failure.throttled
            else (failure.retry_after or compute_backoff_seconds(request.attempt_count)) * random.uniform(1, 1.25)
        )
        log.info(
            "A request to the %s will be sent again, after %.1f s or in its turn: %s", self.role, delay_seconds, failure
        )
        self.limits.sleep_interruptibly(delay_seconds)
        with self.lock:
            for part in request.merged_parts:
                part.attempt_count = request.attempt_count
            # A billed request has consumed its reservation.
            (self.queue if failure.billed else self.reserved_requests)[:0] = request.merged_parts

    def _process_reply(self, request: _PendingRequest, questions: list[Q], reply: ProviderResponse[A]) -> None:
        answers: dict[int, A | None] = {}
        missing_indexes = []
        for index, question_index in enumerate(request.question_indexes):
            if index in reply.answers:
                answers[question_index] = reply.answers[index]
            elif index not in reply.unavailable:
                missing_indexes.append(question_index)
        is_refusal = reply.failure == "refused"
        with self.lock:
            for language, cost in split_cost_by_language(questions, reply.cost).items():
                self.costs[language] += cost
            self.attributor.has_valid_response |= bool(answers)
            self.attributor.has_malformed_response |= not (answers or is_refusal or reply.unavailable)
            if len(questions) == 1 or (
                is_refusal and len(request_sizing.group_by_concept(self.questions, request.question_indexes)) == 1
            ):
                self.attributor.failures += [
                    QuestionFailure(question_index, reply) for question_index in missing_indexes
                ]
            elif len(missing_indexes) == len(questions):
                self.queue += self._bisect_request(missing_indexes)
            elif missing_indexes:
                self.queue.append(self._build_request(missing_indexes))
        if answers:
            self.on_responses(answers, reply.model)
