"""Write each slot's gate outcome, if the batch still has its lease and the slot's version is unchanged."""

import time
from collections import defaultdict
from collections.abc import Iterator

from termgate.gate.attempts import apply_audit_verdicts, apply_outcome
from termgate.gate.policies import AcceptOutcome, DropOutcome, GateOutcome, NeedsEvidence
from termgate.model import Concept, DecisionRecord
from termgate.pipeline.related_concepts import hash_related_translations
from termgate.pipeline.run_records import BatchRecord, SlotOutcomeCounts
from termgate.pipeline.stages.batch_state import BatchState, SlotCase
from termgate.pipeline.stages.context import PipelineContext
from termgate.pipeline.stages.run_cleanup import delete_obsolete_responses
from termgate.pipeline.stages.stage_execution import BatchContext, StageStatus, execute_stage, update_batch
from termgate.pipeline.stages.translation_claims import claim_translations, clear_provisional_holders
from termgate.providers.dispatch import text_caches


def run_commit_stage(context: PipelineContext, batch_id: str) -> StageStatus:
    def commit_outcomes(batch_context: BatchContext) -> StageStatus:
        state = batch_context.read_output("judged", BatchState)
        reported_holders = clear_provisional_holders(state.cases)
        case_outcomes = [case.evaluate_policy() for case in state.cases]
        claims = claim_translations(context.termbase, state.cases, case_outcomes, reported_holders)
        if claims.has_voided_verdict:
            batch_context.write_output("checked", state)
            batch_context.delete_outputs("judged")
            return "judge_again"
        if claims.has_new_holder:
            case_outcomes = [case.evaluate_policy() for case in state.cases]
        if context.recorder:
            _record_cases(batch_context, state.cases)
        # If the judge was only unavailable, the slot stays open; its other responses are cached.
        is_judge_unavailable = context.providers.has_role("judge") and (
            context.limits.cancelled.is_set() or batch_context.dispatcher.budget.read_ledger().trouble is not None
        )
        outcomes: defaultdict[str, list[tuple[SlotCase, GateOutcome]]] = defaultdict(list)
        for case, outcome in zip(state.cases, case_outcomes, strict=True):
            if outcome and (
                not isinstance(outcome, NeedsEvidence)
                or (
                    outcome.evidence_kind == "verdict"
                    and not (is_judge_unavailable or case.reviewed or state.policy == "audit")
                )
            ):
                outcomes[case.subject.id].append((case, outcome))
        concepts = context.termbase.edit_concepts(
            batch_context.batch.concepts,
            lambda concept: _apply_outcomes(concept, outcomes[concept.id], batch_context.batch),
            actor=batch_context.batch.run,
            claimed_entries=claims.claimed_entries,
        )
        counts_by_language = _count_outcomes(state.cases, case_outcomes, concepts, batch_context.batch)
        delete_obsolete_responses(context, concepts.values())

        def mark_batch_done(batch: BatchRecord) -> None:
            batch.state, batch.tallies = "done", counts_by_language

        update_batch(context, batch_id, mark_batch_done)
        batch_context.delete_outputs()
        return "done"

    return execute_stage(context, batch_id, None, commit_outcomes)


def _apply_outcomes(
    concept: Concept, outcomes: list[tuple[SlotCase, GateOutcome]], batch: BatchRecord
) -> Iterator[DecisionRecord]:
    timestamp = max(round(time.time(), 3), batch.since)
    for case, outcome in outcomes:
        slot = concept.slots[language := case.language]
        if case.evidence and concept.leases.get(language) == batch.id and slot.version == case.version:
            dependency_hash = hash_related_translations(case.related)
            if case.evidence.policy == "audit":
                yield from apply_audit_verdicts(slot, language, case.evidence, dependency_hash)
            else:
                yield apply_outcome(slot, language, case.evidence, outcome, basis=dependency_hash)
                slot.needs_judge = isinstance(outcome, NeedsEvidence)
            slot.tried = timestamp
    concept.leases = {language: owner for language, owner in concept.leases.items() if owner != batch.id}


def _count_outcomes(
    cases: list[SlotCase], outcomes: list[GateOutcome | None], concepts: dict[str, Concept], batch: BatchRecord
) -> dict[str, SlotOutcomeCounts]:
    """Count outcomes from the stored slots, so that a commit repeated after a crash gives the same counts."""
    counts_by_language: defaultdict[str, SlotOutcomeCounts] = defaultdict(SlotOutcomeCounts)
    for case, outcome in zip(cases, outcomes, strict=True):
        counts, concept = counts_by_language[language := case.language], concepts.get(case.subject.id)
        if case.evidence is None or not concept or concept.slots[language].tried < batch.since:
            counts.waiting += case.reviewed
            counts.unanswered += not case.reviewed
            continue
        if isinstance(outcome, AcceptOutcome):
            counts.accepted += 1
        elif isinstance(outcome, DropOutcome):
            counts.dropped[outcome.reason] = counts.dropped.get(outcome.reason, 0) + 1
        else:
            counts.waiting += 1
        generators_agree = "ab" in [form.by for form in case.evidence.candidates]
        counts.agreed += generators_agree
        counts.first += case.first and case.generates
        counts.first_agreed += case.first and generators_agree
        counts.judged += isinstance(outcome, NeedsEvidence) or any(form.verdict for form in case.evidence.candidates)
    return dict(counts_by_language)


def _record_cases(batch_context: BatchContext, cases: list[SlotCase]) -> None:
    """Add `cases` to the recording with an embedding of every text, so that any policy can replay it."""
    context, texts = batch_context.context, set()
    assert context.recorder is not None
    for case in cases:
        if case.evidence:
            context.recorder.add_evidence(case.subject, case.language, case.evidence)
            texts |= {case.subject.term, *(text for c in case.evidence.candidates for text in (c.text, c.back) if text)}
    if context.embedder:
        context.recorder.add_vectors(
            text_caches.fetch_embeddings(context.termbase, batch_context.dispatcher, context.embedder, sorted(texts))
        )
