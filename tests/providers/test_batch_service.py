import time

import pytest

from termgate.providers.base import BatchService, FatalError, TransientError
from termgate.providers.service_factory import LiveServiceFactory
from tests.providers.question_builders import GLOSSARY, build_generation_queries, has_expected_answers

REQUESTS = [build_generation_queries(1), build_generation_queries(2), build_generation_queries(3)]


@pytest.fixture(params=["generator_a", "generator_b"], ids=["openai", "anthropic"])
def batch_service(request, fake_vendors):
    return LiveServiceFactory(fake_vendors.build_settings()).create_generator(request.param, GLOSSARY)


def count_answers(replies):
    assert all(
        has_expected_answers(questions, reply) for questions, reply in zip(REQUESTS, replies, strict=True) if reply
    )
    return [reply and len(reply.answers) for reply in replies]


def test_batch_returns_same_answers_at_half_price(batch_service, fake_vendors):
    assert isinstance(batch_service, BatchService)
    job_id = batch_service.submit_batch("tag", REQUESTS)
    assert batch_service.collect_batch(job_id, "tag", REQUESTS) is None
    fake_vendors.finish_batches()
    replies = batch_service.collect_batch(job_id, "tag", REQUESTS)
    assert count_answers(replies) == [2, 4, 6]
    assert replies[2].cost == pytest.approx(batch_service.send_request(REQUESTS[2]).cost / 2)


@pytest.mark.parametrize(("completed_count", "expected"), [(2, [2, 4, None]), (0, [None] * 3)])
def test_expired_batch_returns_completed_requests(batch_service, fake_vendors, completed_count, expected):
    job_id = batch_service.submit_batch("tag", REQUESTS)
    fake_vendors.finish_batches(completed_count=completed_count)
    assert count_answers(batch_service.collect_batch(job_id, "tag", REQUESTS)) == expected


def test_failed_batch_request_does_not_affect_other_requests(batch_service, fake_vendors):
    job_id = batch_service.submit_batch("tag", REQUESTS)
    fake_vendors.inject_fault("server_error", task="generate", after=1)
    fake_vendors.finish_batches()
    assert count_answers(batch_service.collect_batch(job_id, "tag", REQUESTS)) == [2, None, 6]


@pytest.mark.parametrize("has_ended", [False, True])
def test_recover_batch_distinguishes_jobs_with_equal_request_count(batch_service, fake_vendors, has_ended):
    since = time.time()
    batch_service.submit_batch("before", REQUESTS[::-1])
    fake_vendors.inject_fault("dropped", when=lambda call: call.body.endswith("/batches"), task="batch")
    with pytest.raises(TransientError):
        batch_service.submit_batch("tag", REQUESTS)
    batch_service.submit_batch("after", REQUESTS)
    if has_ended:
        fake_vendors.finish_batches()
    job_id = batch_service.recover_batch("tag", REQUESTS, since)
    for other_job_id in ("batch_0", "batch_2"):
        fake_vendors.batches.finish_job(fake_vendors.batches.jobs[other_job_id], completed_count=1)
    assert has_ended or batch_service.collect_batch(job_id, "tag", REQUESTS) is None
    fake_vendors.finish_batches()
    assert count_answers(batch_service.collect_batch(job_id, "tag", REQUESTS)) == [2, 4, 6]


def test_recover_batch_paginates_job_list(batch_service, fake_vendors, monkeypatch):
    monkeypatch.setattr("tests.fakes.batches.PAGE_SIZE", 2)
    job_id = batch_service.submit_batch("tag", REQUESTS)
    for n in range(3):
        batch_service.submit_batch(f"other {n}", REQUESTS[:1])
    assert batch_service.recover_batch("tag", REQUESTS, time.time()) == job_id


def test_collect_batch_ignores_results_of_other_submission(batch_service, fake_vendors):
    other_job_id = batch_service.submit_batch("other", REQUESTS)
    recovered_job_id = batch_service.recover_batch("tag", REQUESTS, time.time())
    fake_vendors.finish_batches()
    assert batch_service.recover_batch("tag", REQUESTS, time.time()) is None
    assert batch_service.collect_batch(recovered_job_id or other_job_id, "tag", REQUESTS) == [None] * 3


def test_recover_batch_ignores_older_job_with_same_tag(batch_service, fake_vendors):
    fake_vendors.batches.jobs[batch_service.submit_batch("tag", REQUESTS)].created -= 3600
    assert batch_service.recover_batch("tag", REQUESTS, time.time()) is None


def test_collect_batch_discards_results_for_changed_questions(batch_service, fake_vendors):
    job_id = batch_service.submit_batch("tag", REQUESTS)
    fake_vendors.finish_batches()
    assert batch_service.collect_batch(job_id, "tag", [*REQUESTS[:2], build_generation_queries(3)[::-1]])[2] is None


def test_collect_batch_treats_missing_job_as_failed(batch_service):
    assert batch_service.collect_batch("batch_gone", "tag", REQUESTS) == [None] * 3


def test_submit_batch_raises_fatal_error_on_billing_error(batch_service, fake_vendors):
    fake_vendors.inject_fault("billing")
    with pytest.raises(FatalError, match="billing"):
        batch_service.submit_batch("tag", REQUESTS)
