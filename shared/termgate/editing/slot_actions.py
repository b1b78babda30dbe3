"""The effect of each correction action on one slot. The functions mutate the concept and are idempotent."""

from msgspec.structs import replace

from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.gate.blocked_spellings import is_blocked_spelling, matches_rejection
from termgate.gate.candidate_ranking import compute_ranking_key
from termgate.gate.slot_transitions import is_slot_filled, reset_slot
from termgate.languages.alternatives import split_alternatives
from termgate.languages.normalization import is_same_form
from termgate.model import OVERRIDE, Concept, DecisionRecord, Slot, Status, TermForm, TranslationCandidate


def get_ranked_candidates(slot: Slot) -> list[TranslationCandidate]:
    """Return the candidates of the last attempt, highest ranked first."""
    return sorted(slot.evidence.candidates, key=compute_ranking_key) if slot.evidence else []


def set_override(concept: Concept, language: str, text: str, status: Status = "preferred") -> None:
    """Store `text` as an override. It replaces an override with the same text and, if preferred, the previous preferred
    override.
    """
    slot = concept.slots[language]

    def is_replaced(other: TermForm) -> bool:
        return other.origin == OVERRIDE and (other.text == text or other.status == status == "preferred")

    if not any((form.text, form.status, form.origin) == (text, status, OVERRIDE) for form in slot.forms):
        notes = next((form.notes for form in slot.forms if form.text == text), {})
        slot.forms = [*(f for f in slot.forms if not is_replaced(f)), TermForm(text, status, OVERRIDE, notes=notes)]
    # A preferred override dismisses audit findings.
    if status == "preferred" and any(finding.form == text for finding in slot.findings):
        slot.forms = [replace(form, checked=True) if form.text == text else form for form in slot.forms]
        slot.findings = [finding for finding in slot.findings if finding.form != text]
    _remove_proposals(concept, language, text)


def _remove_proposals(concept: Concept, language: str, text: str) -> None:
    """Remove the pending proposals of `text` in `language`, which a manual decision has resolved."""
    concept.proposals = [p for p in concept.proposals if (p.language, p.text) != (language, text)]


def admit_form(concept: Concept, language: str, text: str) -> None:
    preferred_form = get_active_translations(concept, language).preferred
    if preferred_form and preferred_form.text == text and preferred_form.status == "preferred":
        raise InputError(f"“{text}” is already the preferred translation.")
    slot = concept.slots[language]
    if preferred_form and preferred_form.text != text:  # Otherwise the new variant would outrank a fallback form.
        slot.forms = [replace(form, status="preferred") if form == preferred_form else form for form in slot.forms]
    slot.rejected = [other for other in slot.rejected if other != text]
    set_override(concept, language, text, "admitted")


def get_retained_variants(concept: Concept, language: str, text: str) -> list[str]:
    """Return the variants that `accept_form` retains: all other active forms if `text` is active, otherwise the
    approved ones.
    """
    active_forms = get_active_translations(concept, language)
    if any(form.text == text for form in active_forms.allowed_forms):
        return [form.text for form in active_forms.allowed_forms if form.text != text]
    return [form.text for form in active_forms.admitted if form.is_approved]


def accept_form(concept: Concept, language: str, text: str) -> None:
    """Approve `text`, and mark the slot's usage and the audit findings on its active forms as reviewed."""
    slot, active_forms = concept.slots[language], get_active_translations(concept, language)
    is_proposed = any((p.language, p.text, p.status) == (language, text, "preferred") for p in concept.proposals)
    if text in (form.text for form in active_forms.forbidden) and not is_proposed:
        raise InputError(f"“{text}” is forbidden for this term. It must be allowed again first.")
    variants = get_retained_variants(concept, language, text)
    for candidate in get_ranked_candidates(slot):
        if candidate.text == text and candidate.holder and candidate.holder.id not in slot.linked:
            slot.linked = [*slot.linked, candidate.holder.id]
    preferred_form = active_forms.preferred
    if not (preferred_form and preferred_form.text == text and preferred_form.is_approved and not preferred_form.stale):
        set_override(concept, language, text)
        for variant in variants:
            set_override(concept, language, variant, "admitted")
    _remove_proposals(concept, language, text)
    slot.rejected = [other for other in slot.rejected if other != text]
    slot.weighed = [usage.text for usage in slot.usage]
    if any(form.text == text for form in active_forms.allowed_forms):
        flagged_texts = {finding.form for finding in slot.findings}
        slot.forms = [replace(form, checked=True) if form.text in flagged_texts else form for form in slot.forms]
        slot.findings = []


def remove_override(concept: Concept, language: str, text: str) -> None:
    slot = concept.slots[language]
    _remove_matching_forms(
        slot, [form for form in slot.forms if form.origin == OVERRIDE], text, language, "an override"
    )


def forbid_form(concept: Concept, language: str, text: str) -> None:
    slot, selectable_texts = concept.slots[language], _get_selectable_texts(concept, language)
    set_override(concept, language, text, "forbidden")
    if slot.state == "review" and _get_selectable_texts(concept, language) != selectable_texts:
        _update_slot_after_block(concept, language)


def _get_selectable_texts(concept: Concept, language: str) -> list[str]:
    ranked_candidates = get_ranked_candidates(concept.slots[language])
    return [
        form.text
        for form in ranked_candidates
        if not form.flaw and not is_blocked_spelling(form.text, concept, language)
    ]


def _update_slot_after_block(concept: Concept, language: str) -> None:
    """Keep the slot in review if an unblocked candidate remains; otherwise reset it for a new attempt."""
    if _get_selectable_texts(concept, language):
        concept.slots[language].needs_judge = False  # A judge request would include the blocked form.
    else:
        reset_slot(concept.slots[language])


def unforbid_form(concept: Concept, language: str, text: str) -> None:
    slot = concept.slots[language]
    _remove_matching_forms(
        slot, [form for form in slot.forms if form.status == "forbidden"], text, language, "forbidden"
    )
    _reset_after_unblock(slot)


def _remove_matching_forms(
    slot: Slot, eligible_forms: list[TermForm], text: str, language: str, description: str
) -> None:
    """Remove exact matches of `text` if there are any, since a slot may list several spellings; otherwise remove
    normalized matches.
    """
    removed_forms = [f for f in eligible_forms if f.text == text] or [
        f for f in eligible_forms if is_same_form(f.text, text, language)
    ]
    if not removed_forms:
        others = f" These are: {', '.join(form.text for form in eligible_forms)}." if eligible_forms else ""
        raise InputError(f"{text!r} is not {description} in {language}.{others}")
    slot.forms = [form for form in slot.forms if form not in removed_forms]


def reject_form(concept: Concept, language: str, text: str) -> None:
    """Reject `text`. An imported form remains stored as part of its origin's data, but becomes inactive."""
    slot = concept.slots[language]
    text = _resolve_known_casing(concept, language, text)

    def should_remove(form: TermForm) -> bool:
        if form.origin == OVERRIDE:  # Overrides are matched case-sensitively.
            return form.text == text and form.status != "forbidden"
        return (
            not form.is_approved
            and form.status != "forbidden"
            and matches_rejection(text, form.text, concept, language)
        )

    _remove_proposals(concept, language, text)
    if text in slot.rejected and not any(map(should_remove, slot.forms)):
        return
    slot.forms = [form for form in slot.forms if not should_remove(form)]
    slot.rejected = list(dict.fromkeys([*slot.rejected, text]))
    if not is_slot_filled(concept, language):
        _update_slot_after_block(concept, language)


def _get_known_texts(concept: Concept, language: str) -> list[str]:
    slot = concept.slots[language]
    known_texts = (
        slot.rejected + [form.text for form in slot.forms] + [form.text for form in get_ranked_candidates(slot)]
    )
    known_texts += [form.text for form in slot.usage]
    return known_texts + [proposal.text for proposal in concept.proposals if proposal.language == language]


def _resolve_known_casing(concept: Concept, language: str, text: str) -> str:
    """Return the slot's casing of `text` if there is no exact match, such as `Fell` for `fell`."""
    known_texts = _get_known_texts(concept, language)
    return (
        text
        if text in known_texts
        else next((other for other in known_texts if other.casefold() == text.casefold()), text)
    )


def split_input_alternatives(concept: Concept, language: str, text: str) -> list[str]:
    """Split input such as `Bild / Foto` into a translation and variants, as on import, unless the slot has that exact
    text.
    """
    return (
        [text]
        if text in _get_known_texts(concept, language)
        else list(dict.fromkeys(split_alternatives(text, concept.term)))
    )


def lift_rejection(concept: Concept, language: str, text: str) -> None:
    slot = concept.slots[language]
    lifted_texts = (
        [text] if text in slot.rejected else [other for other in slot.rejected if is_same_form(other, text, language)]
    )
    if not lifted_texts:
        raise InputError(f"{text!r} is not rejected in {language}.")
    slot.rejected = [other for other in slot.rejected if other not in lifted_texts]
    _reset_after_unblock(slot)


def _reset_after_unblock(slot: Slot) -> None:
    """Reset a slot that was exhausted by rejections, since the removed block may have been the cause."""
    if slot.state == "exhausted" and slot.reason == "rejected":
        reset_slot(slot)


def restore_suggestion(concept: Concept, unblock: DecisionRecord, history: list[DecisionRecord]) -> None:
    """Return the slot to review with the latest attempt in `history` that suggested a text of `unblock`.

    Blocking the last suggestion discards the slot's evidence, so removing the block would not offer the text again.
    """
    language, slot = unblock.language, concept.slots[unblock.language]
    if slot.state != "open" or slot.evidence or is_slot_filled(concept, language):
        return
    for decision in reversed(history):
        candidates = decision.evidence.candidates if decision.evidence and decision.language == language else []
        if any(candidate.text in unblock.forms and not candidate.flaw for candidate in candidates):
            slot.state, slot.evidence, slot.reason = "review", decision.evidence, decision.reason
            slot.needs_judge = decision.action == "accepted" or not any(candidate.verdict for candidate in candidates)
            return


def reopen_slot(slot: Slot) -> None:
    if slot.state == "accepted":
        raise InputError("It has a translation already. Reject that to get another.")
    if slot.state != "open" or slot.attempts:
        reset_slot(slot)
        slot.reopened = True
