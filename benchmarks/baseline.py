"""A reference implementation of the published method, with the shipped prompts and the `published` policy.

Each request has 25 terms in all languages. Back-translations, verdicts and embeddings use termgate's request batching,
and the stages run sequentially.
"""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

from benchmarks.simulation import BilledRequest, SimulationConfig, TokenBucketLimiter
from termgate.gate.candidates import build_published_candidates
from termgate.gate.policies import AcceptOutcome, NeedsEvidence, evaluate_published_policy
from termgate.gate.translation_constraints import TranslationConstraints
from termgate.model import GateEvidence, Glossary, TranslationCandidate
from termgate.pipeline.stages.context import GENERATOR_ROLES
from termgate.pipeline.stages.embedding_distances import build_vector_matrix
from termgate.providers.base import (
    BackTranslationQuery,
    Embedder,
    GenerationQuery,
    JudgeQuery,
    ModelService,
    PromptConcept,
    ServiceFactory,
)
from termgate.providers.partitioning import chunk_indexes
from termgate.settings import PUBLISHED_THRESHOLDS

TERMS_PER_REQUEST = 25
MAX_CONCURRENT_REQUESTS = 512
"""Per model, equal to termgate's own limit."""
_THREADS = 4
"""The run only produces the cost and the request list. `estimate_duration` computes the time."""


class _BaselineSlot(NamedTuple):
    subject: PromptConcept
    constraints: TranslationConstraints
    evidence: GateEvidence


def _request_answers[Q, A](
    service: ModelService[Q, A], questions: Sequence[Q], requests: Sequence[Sequence[int]] = ()
) -> list[A]:
    requests = requests or service.partition_questions(questions)
    with ThreadPoolExecutor(_THREADS) as pool:
        replies = pool.map(service.send_request, ([questions[index] for index in request] for request in requests))
        answers_by_index = {
            index: r.answers[n] for request, r in zip(requests, replies, strict=True) for n, index in enumerate(request)
        }
    return [answers_by_index[index] for index in range(len(questions))]


def _select_slots_needing(
    slots: Iterable[_BaselineSlot], evidence_kind: str
) -> list[tuple[_BaselineSlot, TranslationCandidate]]:
    decisions = ((slot, evaluate_published_policy(slot.evidence, slot.constraints)) for slot in slots)
    return [
        (slot, need.candidates[0])
        for slot, need in decisions
        if isinstance(need, NeedsEvidence) and need.evidence_kind == evidence_kind
    ]


def _compute_distances(embedder: Embedder, pairs: Sequence[tuple[str, str]]) -> list[float]:
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    vectors = _request_answers(embedder, texts)
    rows = dict(zip(texts, build_vector_matrix(vectors), strict=True)) if texts else {}
    return [1 - float(rows[left] @ rows[right]) for left, right in pairs]


def run_baseline(
    providers: ServiceFactory, glossary: Glossary, terms: Mapping[str, str], terms_per_request: int = TERMS_PER_REQUEST
) -> tuple[int, int]:
    """Return the number of accepted slots and the number sent to the judge."""
    embedder, judge = providers.create_embedder(), providers.create_judge(glossary)
    assert embedder is not None
    assert judge is not None
    subjects = [PromptConcept(str(n), term, definition) for n, (term, definition) in enumerate(terms.items())]
    questions = [GenerationQuery(subject, language) for subject in subjects for language in glossary.languages]
    requests = chunk_indexes(range(len(questions)), terms_per_request * len(glossary.languages))
    answers = (
        _request_answers(providers.create_generator(role, glossary), questions, requests) for role in GENERATOR_ROLES
    )
    slots = []
    for question, a, b in zip(questions, *answers, strict=True):
        constraints = TranslationConstraints([question.subject.term], glossary.source, question.language)
        evidence = GateEvidence(a, b, build_published_candidates(a, b, constraints), thresholds=PUBLISHED_THRESHOLDS)
        slots.append(_BaselineSlot(question.subject, constraints, evidence))

    differing = [slot.evidence for slot, _ in _select_slots_needing(slots, "gap")]
    pairs = [(evidence.candidates[0].text, evidence.candidates[1].text) for evidence in differing]
    for evidence, gap in zip(differing, _compute_distances(embedder, pairs), strict=True):
        evidence.gap = gap

    agreed_slots = _select_slots_needing(slots, "back")
    back_translations = _request_answers(
        providers.create_back_translator(glossary),
        [BackTranslationQuery(f.text, s.constraints.language) for s, f in agreed_slots],
    )
    for (_, form), back in zip(agreed_slots, back_translations, strict=True):
        form.back = back

    mismatched_slots = _select_slots_needing(slots, "distance")
    pairs = [(slot.subject.term, form.back or "") for slot, form in mismatched_slots]
    for (_, form), distance in zip(mismatched_slots, _compute_distances(embedder, pairs), strict=True):
        form.distance = distance

    uncertain_slots = _select_slots_needing(slots, "verdict")
    verdicts = _request_answers(
        judge, [JudgeQuery(s.subject, s.constraints.language, f.text, f.back or "") for s, f in uncertain_slots]
    )
    for (_, form), verdict in zip(uncertain_slots, verdicts, strict=True):
        form.verdict = verdict
    return sum(
        isinstance(evaluate_published_policy(slot.evidence, slot.constraints), AcceptOutcome) for slot in slots
    ), len(uncertain_slots)


def estimate_duration(
    requests: Sequence[BilledRequest], config: SimulationConfig, concurrency: int = MAX_CONCURRENT_REQUESTS
) -> float:
    """Return the minimum seconds for `requests`, with `concurrency` requests in flight per model.

    The baseline is assumed to use no CPU time, receive no 429, and call both generators concurrently.
    """
    limiter, clock = TokenBucketLimiter(config), 0.0
    for _, stage in groupby(requests, lambda request: request.task):
        workers: dict[str, list[float]] = {}
        for request in stage:
            worker_end_times = workers.setdefault(request.model, [clock] * concurrency)
            heapq.heapreplace(
                worker_end_times, limiter.schedule_request(request, worker_end_times[0]) + request.latency
            )
        clock = max(max(worker_end_times) for worker_end_times in workers.values())
    return clock
