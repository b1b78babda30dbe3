"""Half-price batch jobs. The submission record is stored first, so that a job is recovered rather than billed twice."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import msgspec

from termgate.model import JsonRecord
from termgate.providers.base import BatchService, FatalError, ModelService, ProviderResponse, TransientError
from termgate.providers.dispatch.budget import RunBudget
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher, split_cost_by_language
from termgate.providers.dispatch.response_cache import ResponseCache, ResponseCacheKey
from termgate.storage.table import encode
from termgate.termbase import Termbase

JOB_TIMEOUT_SECONDS = 30 * 3600
"""Providers end a job after 24 hours; a job that is still unreadable after this timeout is abandoned."""


class JobSubmission(JsonRecord):
    since: float
    budget: str
    token: str
    job: str = ""


class _JobPayload[Q](JsonRecord):
    requests: list[list[Q]]
    addresses: list[list[ResponseCacheKey]]


class BatchJobManager[Q, A]:
    def __init__(
        self,
        termbase: Termbase,
        dispatcher: RequestDispatcher,
        role: str,
        service: ModelService[Q, A],
        question_type: type[Q],
    ) -> None:
        self.termbase, self.dispatcher, self.role, self.service = termbase, dispatcher, role, service
        self.submissions, self.response_cache = (
            termbase.get_table("submissions", JobSubmission),
            ResponseCache(termbase),
        )
        self._decode = msgspec.json.Decoder(_JobPayload[question_type]).decode  # type: ignore[valid-type]

    def _build_blob_key(self, tag: str) -> str:
        return f"jobs/{self.termbase.glossary.name}/{tag}"

    def submit_job(
        self, api: BatchService[Q, A], questions: Sequence[Q], cache_keys: Sequence[ResponseCacheKey]
    ) -> bool:
        """Submit one job for as many `questions` as the role's reservation limit covers. Return False if it covers
        none.
        """
        groups = self.service.partition_questions(questions)
        requests = [[questions[index] for index in group] for group in groups]
        tag, budget = os.urandom(8).hex(), self.dispatcher.budget
        max_costs = [self.service.estimate_max_cost(request) * api.batch_price_factor for request in requests]
        affordable_count = sum(
            total <= self.dispatcher.job_reservation_limits.get(self.role, math.inf) for total in accumulate(max_costs)
        )
        token, granted_count, _ = budget.reserve_costs(
            f"{self.dispatcher.reservation_owner}/jobs/{self.role}", max_costs[:affordable_count]
        )
        if not granted_count:
            return False
        payload = _JobPayload(
            requests[:granted_count], [[cache_keys[index] for index in group] for group in groups[:granted_count]]
        )
        self.termbase.store.write_blob(self._build_blob_key(tag), encode(payload))
        self.submissions.put_many({tag: JobSubmission(time.time(), budget.name, token)})
        self.response_cache.write_responses(
            {cache_key: None for group in payload.addresses for cache_key in group}, job=tag
        )
        self.poll_job(api, tag, is_new=True)
        return True

    def poll_job(self, api: BatchService[Q, A], tag: str, *, is_new: bool = False) -> bool:
        """Submit or poll the job `tag`, and store its responses if it has ended. Return whether it is still running."""
        submission, blob = self.submissions.get(tag), self.termbase.store.read_blob(self._build_blob_key(tag))
        if submission is None or blob is None:
            return False
        payload: _JobPayload[Q] = self._decode(blob)
        try:
            if not submission.job:
                recovered_job_id = None if is_new else api.recover_batch(tag, payload.requests, submission.since)
                if not recovered_job_id and submission.budget != self.dispatcher.budget.name:
                    # An earlier run stored this record but never submitted the job.
                    return self._finalize_job(tag, submission)
                submission.job = recovered_job_id or api.submit_batch(tag, payload.requests)
                self.submissions.put_many({tag: submission})
                if not recovered_job_id:
                    return True
            replies = api.collect_batch(submission.job, tag, payload.requests)
        except TransientError:
            replies = None
        except FatalError as error:
            self.dispatcher.budget.record_outcome("refused", str(error), halt=True)
            return False
        if replies is None:
            return time.time() - submission.since < JOB_TIMEOUT_SECONDS or self._finalize_job(tag, submission)
        completed_requests = [
            (request, cache_keys, reply)
            for request, cache_keys, reply in zip(payload.requests, payload.addresses, replies, strict=True)
            if reply is not None
        ]
        if len(completed_requests) < len(replies):
            self.dispatcher.budget.add_unbatched_requests(len(replies) - len(completed_requests))
        return self._finalize_job(tag, submission, completed_requests)

    def _finalize_job(
        self,
        tag: str,
        submission: JobSubmission,
        completed_requests: Sequence[tuple[list[Q], list[ResponseCacheKey], ProviderResponse[A]]] = (),
    ) -> bool:
        costs: defaultdict[str, float] = defaultdict(float)
        for request, _, reply in completed_requests:
            for language, cost in split_cost_by_language(request, reply.cost).items():
                costs[language] += cost
        # Record the cost first: once the responses are stored, no cache entry references the job.
        RunBudget(self.dispatcher.budget.ledgers, submission.budget).open_ledger(0).commit_reservation(
            submission.token, self.role, costs, idempotent=True
        )
        for _, cache_keys, reply in completed_requests:
            self.response_cache.write_responses(
                {cache_keys[index]: answer for index, answer in reply.answers.items()}, reply.model, is_late=True
            )
        self.submissions.delete([tag])
        self.termbase.store.delete_blobs([self._build_blob_key(tag)])
        return False
