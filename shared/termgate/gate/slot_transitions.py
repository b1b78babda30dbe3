"""Slot state transitions."""

from msgspec.structs import replace

from termgate.gate import usage_thresholds
from termgate.gate.active_translations import get_active_translations
from termgate.gate.blocked_spellings import is_blocked_spelling
from termgate.gate.usage_wording import includes_usage
from termgate.languages.normalization import normalize_words
from termgate.model import CONSENSUS, SCRAPED, Concept, Slot, TermForm, TranslationUsage

_EMPTY_SLOT = Slot()


def reset_slot(slot: Slot) -> None:
    """Reopen `slot` with its attempt count reset. Its translations stay active."""
    slot.state, slot.attempts, slot.reason = "open", 0, None
    slot.evidence, slot.needs_judge = None, False
    slot.turn += 1


def invalidate_slot(slot: Slot) -> None:
    """Reopen `slot` after a change of meaning, discard its verdicts, and mark its unapproved translations stale."""
    reset_slot(slot)
    slot.findings = []
    slot.forms = [replace(f, checked=False, stale=f.stale or not f.is_approved) for f in slot.forms]


def reconcile_slots(previous: Concept | None, concept: Concept, *, reopen: bool = True) -> None:
    """Update slot states, versions and leases for the change from `previous` to `concept`. Every write calls this.

    With `reopen`, a change of meaning or usage also reopens the slots.
    """
    is_redefined = reopen and previous is not None and has_meaning_changed(previous, concept)
    for language, slot in concept.slots.items():
        previous_slot = previous.slots.get(language, _EMPTY_SLOT) if previous else _EMPTY_SLOT
        if is_redefined:
            invalidate_slot(slot)
        elif reopen and slot.usage != previous_slot.usage:
            _reopen_on_usage_change(concept, language, previous_slot.usage)
        if slot.findings:
            texts = [form.text for form in get_active_translations(concept, language).allowed_forms]
            slot.findings = [finding for finding in slot.findings if finding.form in texts]
        if is_slot_filled(concept, language):
            slot.state, slot.evidence, slot.needs_judge = "accepted", None, False
        elif slot.state == "accepted":
            reset_slot(slot)
        if previous is not None and slot != previous_slot:
            slot.version = previous_slot.version + 1
            concept.leases.pop(language, None)  # Invalidates in-flight responses.


def build_meaning_key(concept: Concept) -> tuple[tuple[str, ...], ...]:
    """Return the words of the term and definition, ignoring case and sentence punctuation."""
    return normalize_words(concept.term.casefold(), ""), normalize_words(concept.definition.casefold(), "")


def has_meaning_changed(previous: Concept, concept: Concept) -> bool:
    is_edited = (previous.term, previous.definition) != (concept.term, concept.definition)
    return is_edited and build_meaning_key(previous) != build_meaning_key(concept)


def _reopen_on_usage_change(concept: Concept, language: str, previous_usage: list[TranslationUsage]) -> None:
    """Reopen the slot if its dominant translation differs from that in `previous_usage`."""

    def summarize_usage(forms: list[TranslationUsage]) -> tuple[str, bool] | None:
        forms = [form for form in forms if not is_blocked_spelling(form.text, concept, language)]
        return (
            (forms[0].text.lower(), usage_thresholds.is_usage_inconsistent(forms))
            if usage_thresholds.get_dominant_usage(forms) or usage_thresholds.is_usage_inconsistent(forms)
            else None
        )

    slot = concept.slots[language]
    if (current_summary := summarize_usage(slot.usage)) == summarize_usage(previous_usage):
        return
    if slot.state in ("review", "exhausted"):
        reset_slot(slot)
    preferred = get_active_translations(concept, language).preferred
    if current_summary and preferred and preferred.origin == CONSENSUS:
        text, is_inconsistent = current_summary
        usage = next(replace(form, text=text) for form in slot.usage if form.text.lower() == text)
        if is_inconsistent or not includes_usage(preferred.text.lower(), usage, language):
            mark_slot_stale(slot)


def mark_slot_stale(slot: Slot) -> None:
    """Reopen `slot` and mark its machine translations stale. They stay active until a run replaces or confirms them."""
    reset_slot(slot)
    slot.forms = [replace(form, stale=True) if form.origin == CONSENSUS else form for form in slot.forms]


def get_auditable_forms(concept: Concept, language: str, *, recheck: bool = False) -> list[TermForm]:
    """Return the active translations that have no verdict, or all of them with `recheck`."""
    slot = concept.slots.get(language)
    if slot is None or not slot.forms or concept.do_not_translate:
        return []
    forms, finding_texts = (
        get_active_translations(concept, language).allowed_forms,
        [finding.form for finding in slot.findings],
    )
    return [form for form in forms if not form.stale and (recheck or not (form.checked or form.text in finding_texts))]


def is_slot_filled(concept: Concept, language: str) -> bool:
    slot = concept.slots[language]
    # Fast path: every write calls this for every slot, so common cases skip `get_active_translations`.
    if not concept.do_not_translate:
        if not slot.forms:
            return False
        if len(slot.forms) == 1 and (single_form := slot.forms[0]).status == "preferred" and not slot.rejected:
            return not single_form.stale and single_form.origin != SCRAPED
    preferred = get_active_translations(concept, language).preferred
    return preferred is not None and not preferred.stale and preferred.origin != SCRAPED


def get_queue_name(concept: Concept) -> str:
    """Return the concept's sparse index queue: `open`, `judge`, or '' for none."""
    if concept.deleted:
        return ""
    if any(slot.state == "open" for slot in concept.slots.values()):
        return "open"
    return "judge" if any(slot.needs_judge for slot in concept.slots.values()) else ""
