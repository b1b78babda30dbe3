"""Translations shared by two concepts: the first claim wins, and the second concept needs the judge's approval."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from termgate.gate.active_translations import get_active_translations
from termgate.gate.policies import AcceptOutcome, GateOutcome, NeedsEvidence
from termgate.languages.normalization import is_same_form
from termgate.languages.normalization import make_comparison_key as form_key
from termgate.model import Concept, TranslationCandidate
from termgate.pipeline.related_concepts import describe_concepts
from termgate.pipeline.stages.batch_state import SlotCase
from termgate.pipeline.stages.fingerprint_search import find_concepts_by_fingerprint
from termgate.termbase import Termbase


class ClaimResult(NamedTuple):
    claimed_entries: set[tuple[str, str, str]]
    """(text, language, concept id) for each entry that is now in the claims index."""
    has_new_holder: bool
    has_voided_verdict: bool


def claim_translations(
    termbase: Termbase,
    cases: list[SlotCase],
    outcomes: Sequence[GateOutcome | None],
    reported_holders: Mapping[int, str] = {},
) -> ClaimResult:
    """Claim the candidates that `outcomes` accept, and set `holder` on each accepted or unjudged one that another
    concept has.

    A new holder voids the verdict, unless `reported_holders` shows that the judge was informed of it.
    """
    accepted_pairs: list[tuple[SlotCase, TranslationCandidate]] = []
    unjudged_pairs: list[tuple[SlotCase, TranslationCandidate]] = []
    for case, outcome in zip(cases, outcomes, strict=True):
        if case.evidence and case.evidence.policy != "published":
            if isinstance(outcome, AcceptOutcome) and case.evidence.policy == "strict":
                accepted_pairs += [(case, form) for form in outcome.candidates if not form.holder]
            elif isinstance(outcome, NeedsEvidence) and outcome.evidence_kind == "verdict":
                unjudged_pairs += [(case, form) for form in outcome.candidates if not form.holder]
    entries = [(form.text, case.language, case.subject.id) for case, form in accepted_pairs]
    claims = termbase.claims.add_entries(entries)
    claims |= termbase.claims.find_concept_ids((form.text, case.language) for case, form in unjudged_pairs)
    pairs = [(form.text, case.language) for case, form in accepted_pairs + unjudged_pairs]
    holder_ids, conflicts = find_concepts_by_fingerprint(termbase, pairs), []
    for (case, form), pair in zip(accepted_pairs + unjudged_pairs, pairs, strict=True):
        ids, own_id = claims.get(pair, []), case.subject.id
        if others := [key for key in (*holder_ids.get(pair, ()), *ids) if key != own_id]:
            conflicts.append((case, form, others, ids[: ids.index(own_id)] if own_id in ids else ids))
    concepts = termbase.get_concepts(key for _, _, others, _ in conflicts for key in others)
    descriptions, has_voided_verdict = describe_concepts(termbase, concepts.values()), False
    for case, form, others, earlier_claim_ids in conflicts:
        for other in (concepts[key] for key in others if key in concepts):
            # An earlier claim with a lease is about to be committed; one with neither a lease nor a translation has
            # expired.
            if _has_active_translation(other, form, case) or (
                other.id in earlier_claim_ids and case.language in other.leases
            ):
                form.holder = descriptions[other.id]
                if reported_holders.get(id(form)) != other.id:
                    form.verdict, has_voided_verdict = None, True
                break
    return ClaimResult(set(entries), any(form.holder for _, form, _, _ in conflicts), has_voided_verdict)


def assign_provisional_holders(termbase: Termbase, unjudged_pairs: list[tuple[SlotCase, TranslationCandidate]]) -> bool:
    """If the batch has one candidate for two concepts, set the first as `holder` of the second, to avoid a second judge
    request. Return whether there is such a candidate.
    """
    first_claimants: dict[tuple[str, str], str] = {}
    duplicates = []
    for case, form in unjudged_pairs:
        language = case.language
        holder = first_claimants.setdefault((language, form_key(form.text, language)), case.subject.id)
        if holder != case.subject.id and not form.holder:
            duplicates.append((form, holder))
    descriptions = describe_concepts(termbase, termbase.get_concepts(holder for _, holder in duplicates).values())
    for form, holder in duplicates:
        form.holder = descriptions.get(holder)
    return bool(duplicates)


def clear_provisional_holders(cases: list[SlotCase]) -> dict[int, str]:
    """Clear each provisional `holder` whose own candidate is not being accepted.

    Return the cleared concept ids by `id(candidate)`, since `claim_translations` may find that the translation is still
    active there.
    """
    reported_holders = {}
    slots = {(case.subject.id, case.language): case for case in cases}
    for case in cases:
        for form in case.evidence.candidates if case.evidence and case.evidence.policy == "strict" else ():
            if form.holder and form.verdict and (other := slots.get((form.holder.id, case.language))):
                other_candidates = other.evidence.candidates if other.evidence else ()
                equivalents = [twin for twin in other_candidates if is_same_form(twin.text, form.text, case.language)]
                outcome = other.evaluate_policy()
                if equivalents and not (
                    isinstance(outcome, AcceptOutcome) and any(twin in outcome.candidates for twin in equivalents)
                ):
                    reported_holders[id(form)], form.holder = form.holder.id, None
    return reported_holders


def _has_active_translation(concept: Concept, form: TranslationCandidate, case: SlotCase) -> bool:
    return any(
        is_same_form(active_form.text, form.text, case.language)
        for active_form in get_active_translations(concept, case.language).allowed_forms
    )
