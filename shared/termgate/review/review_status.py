"""The review status of a slot and its reasons. Counts, filters, rows and spreadsheets all derive from this module."""

from functools import lru_cache
from typing import Literal, NamedTuple

from termgate.gate.active_translations import ActiveTranslations, get_active_translations
from termgate.gate.blocked_spellings import is_blocked_spelling
from termgate.languages.normalization import make_comparison_key
from termgate.model import OVERRIDE, ChangeProposal, Concept, Slot, TermForm, TranslationUsage
from termgate.termbase.usage import find_approvable_usage

StatusKind = Literal["approved", "unapproved", "waiting", "missing"]

STATUS_LABELS: dict[StatusKind, str] = {
    "approved": "Approved",
    "unapproved": "To sign off",
    "waiting": "Waiting",
    "missing": "No translation",
}
REVIEW_REASONS = {
    "finding": ("Questioned by an audit", "An audit questions an active translation."),
    "conflict": ("An imported file disagrees", "An imported file disagrees with the glossary, or with itself."),
    "draft": ("Draft from a file", "An imported file has a draft, which nobody has approved."),
    "agreed": ("Your translations agree", "One translation is by far the most frequent in your existing translations."),
    "inconsistent": ("Your translations differ", "Some of your existing translations translate this term differently."),
    "rare": ("Rarely translated", "Your existing translations contain this term too rarely to be reliable."),
    "definition": ("Definition does not fit", "The definition does not seem to fit the term."),
    "judge": ("Failed the automatic check", "The automatic check rejected a suggestion."),
    "disagreement": ("Suggestions differ", "The two AI translators gave different suggestions."),
    "back_translation": ("Back-translation differs", "A suggestion does not translate back to the same term."),
    "duplicate": ("Used for another term", "A suggestion is already the translation of another term."),
    "rejected": (
        "Only rejected suggestions",
        "The AI translators gave only translations that were rejected or forbidden.",
    ),
    "malformed": ("No usable suggestion", "The AI translators gave nothing that can be used."),
    "noise": ("May not be a term", "Both AI translators think that this is not a term."),
    "stale": ("Out of date", "The active translation was made before the term, its definition or its usage changed."),
    "unchecked": ("Not checked", "No automatic check has confirmed its meaning."),
}
"""A label and a description for each reason, in descending severity."""

_HIGH_PRIORITY_REASONS = {"finding", "conflict"}
_REVIEW_REASON_ALIASES = {"split": "inconsistent", "house": "judge"}
_EMPTY_SLOT = Slot()


class ReviewStatus(NamedTuple):
    kind: StatusKind
    reasons: tuple[str, ...] = ()
    urgency: int = 0
    """The number of affected strings, weighted by severity."""
    decided: bool = False
    """True if a reviewer has set, forbidden or rejected a form in this slot."""
    inconsistency: float = 0
    """The number of existing strings that differ from the glossary, multiplied by their share of all strings."""


def get_language_proposals(concept: Concept, language: str) -> list[ChangeProposal]:
    return [proposal for proposal in concept.proposals if proposal.language == language]


def get_unresolved_usage(concept: Concept, language: str, active_forms: ActiveTranslations) -> list[TranslationUsage]:
    """Return the existing translations that are not active, blocked or already reviewed."""
    slot = concept.slots.get(language, _EMPTY_SLOT)
    resolved_texts = {form.text.casefold() for form in active_forms.allowed_forms}
    resolved_texts.update(text.casefold() for text in (slot.weighed if active_forms.preferred else ()))
    return [
        u
        for u in slot.usage
        if u.text.casefold() not in resolved_texts and not is_blocked_spelling(u.text, concept, language)
    ]


def get_review_status(concept: Concept, language: str) -> ReviewStatus | None:
    """Return the slot's status. If `language` is empty, return that of the concept-level fields, or None if they have
    no pending proposal.
    """
    slot = concept.slots.get(language, _EMPTY_SLOT)
    has_review_data = slot.usage or slot.findings or slot.rejected or slot.weighed or slot.votes or concept.proposals
    if len(slot.forms) == 1 and not has_review_data:
        form = slot.forms[0]
        # Fast path for most slots.
        if slot.state == "accepted" and not (form.stale or concept.do_not_translate):
            return _get_single_form_status(form.origin, form.checked, concept.uses)
    if language:
        return _compute_slot_status(concept, language)
    reasons: set[str] = {proposal.why for proposal in get_language_proposals(concept, "")}
    return ReviewStatus("waiting", _sort_reasons(reasons), 8 * (1 + concept.uses)) if reasons else None


def _compute_slot_status(concept: Concept, language: str) -> ReviewStatus:
    slot, active_forms = concept.slots.get(language, _EMPTY_SLOT), get_active_translations(concept, language)
    reasons: set[str] = {proposal.why for proposal in get_language_proposals(concept, language)}
    preferred_form, inconsistent_count = active_forms.preferred, 0
    if slot.findings:
        reasons.add("finding")
    is_pending = bool(reasons) or slot.state in ("review", "exhausted")
    if slot.usage:
        unresolved_usage = get_unresolved_usage(concept, language, active_forms)
        is_pending = is_pending or bool(unresolved_usage and not preferred_form)
        if inconsistent_count := sum(
            usage.strings for usage in (unresolved_usage if preferred_form else unresolved_usage[1:])
        ):
            reasons.add("inconsistent")
        if find_approvable_usage(concept, language):
            reasons.add("agreed")
        elif len(unresolved_usage) == 1 and not preferred_form:
            reasons.add("rare")
    if slot.state != "accepted":
        reasons |= _get_attempt_reasons(concept, slot)
    if preferred_form and (preferred_form.stale or not (preferred_form.is_approved or preferred_form.checked)):
        reasons.add("stale" if preferred_form.stale else "unchecked")
    has_decision = bool(slot.rejected or slot.weighed or slot.votes) or any(
        form.origin == OVERRIDE for form in slot.forms
    )
    if preferred_form and preferred_form.is_approved and not reasons and not is_pending:
        return ReviewStatus("approved", decided=has_decision)
    weight = (
        8
        if reasons & _HIGH_PRIORITY_REASONS
        else 4
        if is_pending or "stale" in reasons
        else 2
        if "unchecked" in reasons
        else 1
    )
    is_only_inconsistent = (
        preferred_form and preferred_form.is_approved and not is_pending and reasons == {"inconsistent"}
    )
    urgency = max(
        0 if is_only_inconsistent else weight * (1 + concept.uses),
        8 * (1 + inconsistent_count) if inconsistent_count else 0,
    )
    kind: StatusKind = "waiting" if is_pending else "unapproved" if preferred_form else "missing"
    inconsistency = inconsistent_count and inconsistent_count**2 / sum(usage.strings for usage in slot.usage)
    return ReviewStatus(kind, _sort_reasons(reasons), urgency, has_decision, inconsistency)


@lru_cache(maxsize=4096)
def _get_single_form_status(origin: str, checked: bool, uses: int) -> ReviewStatus:
    slot = Slot("accepted", [TermForm("x", origin=origin, checked=checked)])
    return _compute_slot_status(Concept("", [TermForm("x")], slots={"x": slot}, uses=uses), "x")


def _sort_reasons(reasons: set[str]) -> tuple[str, ...]:
    return tuple(reason for reason in REVIEW_REASONS if reason in reasons) if reasons else ()


def _get_attempt_reasons(concept: Concept, slot: Slot) -> set[str]:
    reasons = {_REVIEW_REASON_ALIASES.get(slot.reason, slot.reason)} if slot.reason else set()
    valid_candidates = [form for form in slot.evidence.candidates if not form.flaw] if slot.evidence else []
    if not valid_candidates:
        return reasons
    if slot.needs_judge:
        reasons.clear()  # `slot.reason` refers to an earlier attempt.
    names = {make_comparison_key(name, "") for name in concept.names}
    conditions = {
        "disagreement": {"a", "b"} <= {form.by for form in valid_candidates},
        "back_translation": any(
            form.back and make_comparison_key(form.back, "") not in names for form in valid_candidates
        ),
        "judge": any(form.verdict and not form.verdict.accept for form in valid_candidates),
        "duplicate": any(form.holder for form in valid_candidates),
        "unchecked": slot.state == "review" and not any(form.verdict for form in valid_candidates),
    }
    return reasons | {reason for reason, is_present in conditions.items() if is_present}
