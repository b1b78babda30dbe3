"""Select a run's next batches from the sparse index, within the remaining budget."""

import math
import os
import time
from collections.abc import Iterator

from termgate.model import Concept, Glossary, Slot
from termgate.pipeline.run_records import BatchRecord, RunRecord
from termgate.pipeline.stages import case_builder, leases
from termgate.pipeline.stages.context import PipelineContext
from termgate.pipeline.stages.cost_estimation import BatchCostEstimate, estimate_batch_api_cost, estimate_cost_by_role
from termgate.pipeline.stages.stage_execution import LEASE_SECONDS
from termgate.providers.dispatch.request_dispatcher import PausedError

JOB_BATCH_SIZE_FACTOR, MAX_JOB_BATCH_SIZE = 8, 200
"""Batch jobs use larger batches, because the latency of many small jobs outweighs the cost of the responses."""
MAX_SLOTS_PER_BATCH = 2_500
LATENCY_VALUE_RATIO = 0.004
"""The fraction of its estimate that a batch may spend to finish one second sooner."""
SPLIT_COST_RATIO = 0.1
"""The approximate fraction that request splitting adds to the estimate. A batch that cannot afford it is not split."""
TAIL_BATCH_COUNT, MAX_TAIL_MULTIPLIER = 6, 2
"""A long run's duration depends on its last batches, so their latency value is multiplied, up to this maximum."""
MIN_SAMPLE_SIZE, EXTRAPOLATION_BUDGET_RATIO = 20, 10
"""A batch's estimate is extrapolated from the previous batch's if the remaining budget is this many times larger."""

PendingSlots = tuple[Concept, list[str]]


def open_new_languages(context: PipelineContext, run: RunRecord) -> None:
    """Add a slot to every concept for each language added since the concept was created."""
    termbase = context.termbase
    languages = list(termbase.glossary.languages)
    if set(languages) <= set(termbase.glossary.opened):
        return

    def add_slots(concept: Concept) -> None:
        for language in languages:
            concept.slots.setdefault(language, Slot())

    while page := termbase.store.list_page(termbase.concepts.collection, after=run.opening):
        termbase.edit_concepts((item.key for item in page), add_slots)
        run.opening = page[-1].key
        if context.limits.is_past_deadline:
            raise PausedError

    def record_opened_languages(glossary: Glossary) -> None:
        glossary.opened = list(dict.fromkeys(glossary.opened + languages))

    termbase.update_glossary(record_opened_languages)
    run.opening = ""


class BatchScheduler:
    """Creates a run's batches, advancing `run.cursor` past the concepts that it assigns or skips."""

    def __init__(self, context: PipelineContext, run: RunRecord) -> None:
        self.context, self.run = context, run
        self.batch_size = run.batch_size = run.batch_size or self._compute_batch_size()
        self.is_over_budget = False

    def _compute_batch_size(self) -> int:
        size = self.context.settings.run.batch_size
        size = min(JOB_BATCH_SIZE_FACTOR * size, MAX_JOB_BATCH_SIZE) if self.run.batch_api else size
        return min(size, MAX_SLOTS_PER_BATCH // len(self.run.languages))

    def create_batches(self, capacity: int, remaining_budget: float) -> list[BatchRecord]:
        """Create up to `capacity` batches whose estimates fit in `remaining_budget`, so that each can run to
        completion.
        """
        run = self.run
        batches: list[BatchRecord] = []
        while run.queues and len(batches) < capacity and not self.context.limits.is_past_deadline:
            page_entries = list(self._iter_next_page())
            pending = [(key, pair) for key, pair, _ in page_entries if pair]
            slot_count = sum(len(languages) for _, (_, languages) in pending)
            cost, judge_cost, stop_key = run.cost_per_slot * slot_count, 0.0, None
            if run.batch_api or not 0 < EXTRAPOLATION_BUDGET_RATIO * cost < remaining_budget:
                cost, judge_cost = self._estimate_pending_cost([pair for _, pair in pending])
                # Concept ids are hashes, so a full page of an index queue is a random sample of that queue.
                is_sample = run.queues[0] != "listed" and len(pending) == self.batch_size >= MIN_SAMPLE_SIZE
                run.cost_per_slot = cost / slot_count if is_sample else 0
            while pending and cost > remaining_budget:
                if len(pending) == 1 or ((batches or run.batches) and not run.batch_api):
                    self.is_over_budget = True
                    return batches
                affordable_count = max(1, min(len(pending) - 1, int(len(pending) * remaining_budget / cost)))
                pending, stop_key = pending[:affordable_count], pending[affordable_count][0]
                cost, judge_cost = self._estimate_pending_cost([pair for _, pair in pending])
            for key, pending_slots, leased_count in page_entries:
                if key == stop_key:
                    break
                run.cursor = key
                run.report.held += 0 if pending_slots else leased_count  # The prepare stage counts those of a batch.
            if not page_entries:
                run.queues, run.cursor = run.queues[1:], ""
            if pending:
                latency_value, cost = self._compute_latency_value(cost, remaining_budget)
                remaining_budget -= cost
                name, ids = f"{run.id}/{os.urandom(4).hex()}", [key for key, _ in pending]
                batch = BatchRecord(
                    name, run.id, ids, run.started, time.time() + LEASE_SECONDS, cost, run.batch_api, run.process
                )
                batch.haste, batch.may_hold, batch.for_judge = latency_value, judge_cost, judge_cost
                batch.ordinal, run.batch_count = run.batch_count, run.batch_count + 1
                batches.append(batch)
                run.promised += cost
        return batches

    def _compute_latency_value(self, cost: float, remaining_budget: float) -> tuple[float, float]:
        """Return the latency value of the batch that ends at the cursor, and its `cost` adjusted for
        request splitting.
        """
        run, tail_size = self.run, TAIL_BATCH_COUNT * self.batch_size
        if run.batch_api or not cost:
            return 0, cost
        multiplier = min(MAX_TAIL_MULTIPLIER, run.promised / TAIL_BATCH_COUNT / cost)
        if multiplier < 1 or run.queues[1:] or len(self._list_concept_ids(run.cursor, tail_size)) == tail_size:
            multiplier = 1
        adjusted_cost = cost * (1 + SPLIT_COST_RATIO * math.sqrt(multiplier))
        return (
            (LATENCY_VALUE_RATIO * cost * multiplier, adjusted_cost) if adjusted_cost <= remaining_budget else (0, cost)
        )

    def _estimate_pending_cost(self, pending: list[PendingSlots]) -> BatchCostEstimate:
        batch_cases = case_builder.build_cases(
            self.context.termbase, pending, include_related=False, policy=self.run.report.policy, audit=self.run.audit
        )
        if self.run.batch_api:
            return estimate_batch_api_cost(self.context, batch_cases, self.run.report.policy)
        return BatchCostEstimate(
            sum(estimate_cost_by_role(self.context, batch_cases, self.run.report.policy).values()), 0
        )

    def _list_concept_ids(self, after: str, count: int) -> list[str]:
        run, termbase = self.run, self.context.termbase
        if run.queues[0] == "listed":
            start = run.listed.index(after) + 1 if after else 0
            return run.listed[start : start + count]
        return termbase.store.list_queued_keys(termbase.concepts.collection, run.queues[0], after=after, limit=count)

    def _iter_next_page(self) -> Iterator[tuple[str, PendingSlots | None, int]]:
        """Yield (concept id, unleased slots, count of slots leased by other runs) after the cursor, until a batch is
        full.
        """
        run, after, count = self.run, self.run.cursor, 0
        listed_ids = set() if run.queues[0] == "listed" else set(run.listed)
        while keys := self._list_concept_ids(after, self.batch_size):
            concepts = self.context.termbase.get_concepts(key for key in keys if key not in listed_ids)
            active_owners = leases.get_active_lease_owners(self.context, concepts.values())
            for after in keys:
                if (concept := concepts.get(after)) is None:
                    yield after, None, 0
                    continue
                owners = {
                    language: concept.leases.get(language, "")
                    for language in leases.get_pending_run_languages(run, concept)
                }
                unleased_languages = [language for language, owner in owners.items() if owner not in active_owners]
                leased_count = sum(
                    owner in active_owners and not owner.startswith(f"{run.id}/") for owner in owners.values()
                )
                yield after, (concept, unleased_languages) if unleased_languages else None, leased_count
                count += bool(unleased_languages)
                if count == self.batch_size:
                    return
            if self.context.limits.is_past_deadline:
                return
