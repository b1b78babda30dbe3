"""Slot eligibility, and lease expiry and release."""

import time
from collections.abc import Iterable, Sequence

from termgate.gate.slot_transitions import get_auditable_forms
from termgate.model import Concept
from termgate.pipeline.run_records import BatchRecord, RunRecord
from termgate.pipeline.stages.context import PipelineContext
from termgate.pipeline.stages.stage_execution import BatchContext


def get_pending_languages(concept: Concept, languages: Sequence[str], *, has_judge: bool, since: float) -> list[str]:
    """Return the `languages` in which `concept` has work that a run started at `since` has not attempted."""
    return [
        language
        for language in languages
        if (slot := concept.slots.get(language))
        and (slot.state == "open" or (has_judge and slot.state == "review" and slot.needs_judge))
        and slot.tried < since
    ]


def get_pending_run_languages(run: RunRecord, concept: Concept) -> list[str]:
    if run.audit:
        auditable_languages = [
            tag for tag in run.languages if get_auditable_forms(concept, tag, recheck=run.audit == "all")
        ]
        return [language for language in auditable_languages if concept.slots[language].tried < run.started]
    return get_pending_languages(concept, run.languages, has_judge="judge" in run.report.models, since=run.started)


def get_active_lease_owners(context: PipelineContext, concepts: Iterable[Concept]) -> set[str]:
    """Return the ids of batches with valid leases on `concepts`. Expired batches are released first, so they cannot
    renew.
    """

    def release_if_expired(_: str, batch: BatchRecord | None) -> BatchRecord | None:
        if batch and batch.state == "running" and batch.expires < time.time():
            batch.state = "released"
        return batch

    owners = {owner for concept in concepts for owner in concept.leases.values()}
    return {
        key
        for key, batch in context.batch_table.update_many(owners, release_if_expired).items()
        if batch.state == "running"
    }


def release_batch(context: PipelineContext, batch: BatchRecord) -> None:
    """Release a batch that will not be committed. Its responses stay cached for the next run."""

    def mark_released(_: str, stored: BatchRecord | None) -> BatchRecord | None:
        if stored and stored.state == "running":
            stored.state = "released"
        return stored

    def remove_leases(concept: Concept) -> None:
        concept.leases = {language: owner for language, owner in concept.leases.items() if owner != batch.id}

    context.batch_table.update_many([batch.id], mark_released)
    context.termbase.edit_concepts(batch.concepts, remove_leases)
    BatchContext(context, batch).delete_outputs()
