"""Get responses from the cache, then from running batch jobs, and otherwise from the provider."""

from collections.abc import Callable, Sequence

import msgspec

from termgate.model import MAX_ATTEMPTS
from termgate.providers.base import BatchService, ModelService
from termgate.providers.dispatch.batch_jobs import BatchJobManager
from termgate.providers.dispatch.request_dispatcher import FIRST_POLL_DELAY_SECONDS, PausedError, RequestDispatcher
from termgate.providers.dispatch.response_cache import ResponseCache, ResponseCacheKey, ResponseResult
from termgate.termbase import Termbase


def get_or_request_responses[Q, A](
    termbase: Termbase,
    dispatcher: RequestDispatcher,
    role: str,
    service: ModelService[Q, A],
    keyed_questions: Sequence[tuple[ResponseCacheKey, Q]],
    response_type: type[A],
    *,
    batch_api: bool = False,
    on_progress: Callable[[int], None] = lambda response_count: None,
) -> dict[int, ResponseResult[A]]:
    """Return responses by question index. While a job runs, raise `PausedError` if `batch_api` is set, otherwise omit
    its questions.

    A question on which a functioning model has failed in three runs is not resent until the question or the model
    changes.
    """
    if not keyed_questions:
        return {}
    response_cache = ResponseCache(termbase)
    cache_keys, questions = (
        [cache_key for cache_key, _ in keyed_questions],
        [question for _, question in keyed_questions],
    )
    cached_responses = response_cache.read_responses(cache_keys)
    running_job_tags: set[str] = set()
    if (batch_api or any(cached_response.job for cached_response in cached_responses.values())) and isinstance(
        service, BatchService
    ):
        jobs = BatchJobManager(termbase, dispatcher, role, service, type(questions[0]))
        tags = {cached_response.job for cached_response in cached_responses.values() if cached_response.job}
        with dispatcher.limits.compute_lock.suspend_lock():
            running_job_tags = {tag for tag in tags if jobs.poll_job(service, tag)}
        cached_responses = response_cache.read_responses(cache_keys) if tags else cached_responses
        uncached_indexes = [
            question_index for question_index in range(len(keyed_questions)) if question_index not in cached_responses
        ]
        if batch_api and not dispatcher.limits.cancelled.is_set():
            job_arguments = (
                [questions[question_index] for question_index in uncached_indexes],
                [cache_keys[question_index] for question_index in uncached_indexes],
            )
            submitted = bool(uncached_indexes) and not running_job_tags and jobs.submit_job(service, *job_arguments)
            if (running_job_tags or submitted) and not dispatcher.budget.read_ledger().halted:
                raise PausedError(FIRST_POLL_DELAY_SECONDS, submitted_role=role if submitted else "")

    decode = msgspec.json.Decoder(response_type | None).decode
    final_responses = {
        question_index: cached_response
        for question_index, cached_response in cached_responses.items()
        if cached_response.has_response or cached_response.failures >= MAX_ATTEMPTS
    }
    results = {
        question_index: ResponseResult(decode(cached_response.answer), cached_response.model)
        for question_index, cached_response in final_responses.items()
    }
    # Questions that no job could include or answer are sent synchronously, which also isolates a refusal.
    missing_indexes = [
        question_index
        for question_index in range(len(keyed_questions))
        if question_index not in results
        and not (question_index in cached_responses and cached_responses[question_index].job in running_job_tags)
    ]

    def store_responses(responses: dict[int, A | None], model: str) -> None:
        response_cache.write_responses(
            {cache_keys[missing_indexes[question_index]]: answer for question_index, answer in responses.items()}, model
        )
        results.update({missing_indexes[index]: ResponseResult(answer, model) for index, answer in responses.items()})
        on_progress(len(results))

    dispatcher.dispatch_requests(
        role, service, [questions[question_index] for question_index in missing_indexes], store_responses
    )
    return results
