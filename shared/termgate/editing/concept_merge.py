"""Merge two concepts. The target is written first, so readers always find the terms and a crash loses no data."""

import copy
from collections.abc import Collection
from itertools import batched

from msgspec.structs import replace

from termgate.editing import slot_actions
from termgate.editing.merge_conflicts import validate_merge
from termgate.errors import ConflictError, InputError
from termgate.gate.active_translations import get_active_translations
from termgate.gate.blocked_spellings import is_blocked_spelling
from termgate.model import OVERRIDE, Concept, DecisionRecord, Slot, TermForm, get_origin_rank
from termgate.storage.table import encode, iter_write_attempts
from termgate.termbase import Termbase
from termgate.termbase.changesets import begin_changeset, finish_changeset
from termgate.termbase.index import compute_digest
from termgate.termbase.lookup import find_concepts, resolve_concept
from termgate.termbase.usage import UsageSource, merge_usage

_DECISIONS_PER_WRITE = 40


def merge_concepts(termbase: Termbase, term: str | Concept, into: str | Concept, *, actor: str) -> Concept:
    """Make `term` a synonym of `into`, which receives its forms, rejections and history.

    The operation is idempotent.
    """
    target = resolve_concept(termbase, into)
    if (key := term.id if isinstance(term, Concept) else _resolve_source_id(termbase, term, target)) is None:
        return target
    if key == target.id:
        raise InputError(f"{target.term!r} cannot be merged with itself.")
    # The source is written last, so the id is the same when an interrupted merge is repeated.
    changeset_id = compute_digest(target.id, key, *(c.log for c in termbase.get_concepts([key]).values()), size=8)
    recorder = begin_changeset(
        termbase, "merge", f"a merge into “{target.term}”", actor=actor, changeset_id=changeset_id
    )
    for _ in iter_write_attempts(termbase.concepts.collection):
        if (source := termbase.get_concepts([key]).get(key)) is None:
            break
        shares_term = not set(source.names).isdisjoint(target.names)
        target = _merge_into_target(recorder, source, target, actor)
        usage = {language: slot.usage for language, slot in source.slots.items() if slot.usage}
        merge_usage(recorder, {target.id: UsageSource(source.id, usage, source.uses, overlaps=shares_term)})
        _delete_merged_source(recorder, source, target, actor)
    if recorder is not termbase:
        finish_changeset(recorder)
    return resolve_concept(termbase, target.id)


def preview_merge(source: Concept, target: Concept, retired_origins: Collection[str]) -> Concept:
    """Return a copy of `target` with `source` merged into it."""
    _merge_fields(merged := copy.deepcopy(target), source, retired_origins)
    return merged


def is_inherited(attempt: DecisionRecord) -> bool:
    """Whether a merge copied this attempt from another concept's history."""
    return "(as “" in attempt.detail


def _resolve_source_id(termbase: Termbase, term: str, target: Concept) -> str | None:
    """Return the id of the concept to merge, or None if it is already merged. After a partial merge, `term` matches
    both concepts.
    """
    others = [concept for concept in find_concepts(termbase, [term])[term] if concept.id != target.id]
    if len(others) == 1:
        return others[0].id
    merge_decisions = (decision for decision in termbase.list_decisions(target) if decision.action == "merge")
    if (
        not others
        and not termbase.get_concepts([term])
        and any(term in d.forms or d.detail.startswith(f"{term} ") for d in merge_decisions)
    ):
        return None
    if (source := resolve_concept(termbase, term)).id == target.id:
        raise InputError(f"{term!r} and {target.term!r} are one concept already.")
    return source.id


def _merge_into_target(termbase: Termbase, source: Concept, target: Concept, actor: str) -> Concept:
    retired_origins = termbase.reload_glossary().retired
    validate_merge(source, target, retired_origins)
    known_decisions = {
        encode(replace(decision, who="", when=0)) + b"%f" % decision.when
        for decision in termbase.list_decisions(target)
    }
    history = [replace(d, detail=f"{d.detail} (as “{source.term}”)".strip()) for d in termbase.list_decisions(source)]
    missing_decisions = [
        d for d in history if encode(replace(d, who="", when=0)) + b"%f" % d.when not in known_decisions
    ]

    def update_target(concept: Concept) -> list[DecisionRecord]:
        validate_merge(source, concept, retired_origins)  # The target may have been edited since it was read.
        before = encode(concept)
        _merge_fields(concept, source, retired_origins)
        detail = f"{source.id} merged in" + (f", defined as “{source.definition}”" if source.definition else "")
        is_recorded = any(d.action == "merge" and d.detail == detail for d in termbase.list_decisions(concept))
        return (
            []
            if is_recorded and encode(concept) == before
            else [DecisionRecord("merge", forms=source.names, detail=detail)]
        )

    for page in batched(missing_decisions, _DECISIONS_PER_WRITE, strict=False):
        termbase.edit_concepts([target.id], lambda _, page=page: page, actor=actor)  # type: ignore[misc]
    # An inherited definition describes the same meaning, so the slots are not reopened.
    if (
        merged := termbase.edit_concepts([target.id], update_target, actor=actor, verbatim=True).get(target.id)
    ) is None:
        raise ConflictError(f"{target.term!r} was deleted meanwhile, so nothing was merged.")
    return merged


def _merge_fields(concept: Concept, source: Concept, retired_origins: Collection[str]) -> None:
    existing_texts = {form.text for form in concept.terms}
    concept.terms += [_demote_to_admitted(form) for form in source.terms if form.text not in existing_texts]
    concept.definition = concept.definition or source.definition
    concept.category = concept.category or source.category
    concept.notes = source.notes | concept.notes
    concept.uses = max(concept.uses, source.uses)
    concept.proposals += [proposal for proposal in source.proposals if proposal not in concept.proposals]
    concept.questions += [question for question in source.questions if question not in concept.questions]
    concept.has_comments |= source.has_comments
    for language in source.slots:
        _merge_slot(concept, source, language, retired_origins)


def _merge_slot(concept: Concept, source: Concept, language: str, retired_origins: Collection[str]) -> None:
    """Merge one slot of `source`. Approved forms remain active.

    An approved preferred form of `concept` stays preferred. Otherwise the highest rank wins, and `concept` wins ties.
    """
    slot = concept.slots.setdefault(language, Slot())
    approved = [
        form
        for owner in (concept, source)
        for form in get_active_translations(owner, language).allowed_forms
        if form.is_approved
    ]
    other = source.slots[language]
    override_forms = [form for form in slot.forms if form.origin == OVERRIDE]
    for text in other.rejected:
        slot_actions.reject_form(concept, language, text)
    slot.forms += [form for form in override_forms if form not in slot.forms]
    target_preferred = get_active_translations(concept, language).preferred
    pinned_form = target_preferred if target_preferred and target_preferred.is_approved else None
    if pinned_form and pinned_form.stale:  # It is scheduled for replacement.
        pinned_form = None
    source_forms = _list_forms_as_variants(source, language, pinned_form) if pinned_form else other.forms
    for form in (form for form in source_forms if form.origin not in retired_origins):
        if any(
            existing_form.text == form.text and get_origin_rank(existing_form.origin) == get_origin_rank(form.origin)
            for existing_form in slot.forms
        ):
            continue
        preferred_form = get_active_translations(concept, language).preferred
        has_preferred = (
            preferred_form is not None
            and preferred_form.status == "preferred"
            and get_origin_rank(preferred_form.origin) == get_origin_rank(form.origin)
        )
        # A current machine translation would supersede the target's stale one, though it is for the old meaning too.
        is_stale = form.stale or bool(target_preferred and target_preferred.stale and not form.is_approved)
        slot.forms = [*slot.forms, replace(_demote_to_admitted(form) if has_preferred else form, stale=is_stale)]
    if slot.state != "accepted" and other.state == "accepted":
        slot.state = "accepted"  # Keeps manual variants active if the slot has no other forms.
    if pinned_form and get_active_translations(concept, language).preferred != pinned_form:
        # `pinned_form` is an admitted fallback, which an admitted override from `source` would outrank.
        slot.forms = [replace(form, status="preferred") if form == pinned_form else form for form in slot.forms]
    allowed = {form.text for form in get_active_translations(concept, language).allowed_forms}
    for form in approved:  # An override hides imported forms, which a merge must not do.
        if not (
            form.text in allowed or form.origin in retired_origins or is_blocked_spelling(form.text, concept, language)
        ):
            slot_actions.set_override(concept, language, form.text, "admitted")
    slot.linked = [key for key in dict.fromkeys(slot.linked + other.linked) if key != concept.id]
    slot.findings += [finding for finding in other.findings if finding not in slot.findings]


def _list_forms_as_variants(source: Concept, language: str, target_preferred: TermForm) -> list[TermForm]:
    """Return the forms of `source`, none of them preferred.

    Forms that are outranked in `source` are omitted if they would become active under `target_preferred`.
    """
    source_preferred = get_active_translations(source, language).preferred or target_preferred
    source_rank, target_rank = get_origin_rank(source_preferred.origin), get_origin_rank(target_preferred.origin)
    return [
        _demote_to_admitted(form)
        for form in source.slots[language].forms
        if form.status == "forbidden" or not source_rank < get_origin_rank(form.origin) <= target_rank
    ]


def _demote_to_admitted(form: TermForm) -> TermForm:
    return replace(form, status="admitted") if form.status == "preferred" else form


def _delete_merged_source(termbase: Termbase, source: Concept, target: Concept, actor: str) -> None:
    def mark_deleted(concept: Concept) -> list[DecisionRecord]:
        if replace(concept, leases={}) != replace(source, leases={}):
            return []  # Edited since it was copied: the caller retries the merge.
        concept.deleted = True
        return [DecisionRecord("delete", detail=f"merged into “{target.term}” ({target.id})")]

    termbase.edit_concepts([source.id], mark_deleted, actor=actor)
