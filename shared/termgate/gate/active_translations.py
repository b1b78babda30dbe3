"""Select a slot's active translations. Lookup, export, match and check all use this module."""

from termgate.gate.blocked_spellings import matches_forbidden_form, matches_rejection
from termgate.model import OVERRIDE, SCRAPED, Concept, JsonRecord, TermForm, get_origin_rank


class ActiveTranslations(JsonRecord):
    preferred: TermForm | None = None
    admitted: list[TermForm] = []
    forbidden: list[TermForm] = []

    @property
    def allowed_forms(self) -> list[TermForm]:
        return [self.preferred, *self.admitted] if self.preferred else []


def get_active_translations(concept: Concept, language: str) -> ActiveTranslations:
    """Return the highest-ranked preferred translation and the synonyms of equal or higher rank.

    The rest are inactive.
    """
    slot = concept.slots.get(language)
    forms = slot.forms if slot else []
    if concept.do_not_translate:
        # The flag is set by a user, so only an override for this language outranks it.
        forms = [form for form in forms if form.origin == OVERRIDE or form.status == "forbidden"]
        forms.append(TermForm(concept.term, origin=OVERRIDE))
    rejected = slot.rejected if slot else []
    if not forms:
        return ActiveTranslations()
    if len(forms) == 1 and forms[0].status == "preferred" and not rejected:
        return ActiveTranslations(forms[0])
    if any(form.stale for form in forms):
        # A stale translation is superseded by its replacement, regardless of rank.
        current_forms = [form for form in forms if not form.stale or form.status == "forbidden"]
        current_selection = _select_by_rank(current_forms, rejected, concept, language)
        if current_selection.preferred and current_selection.preferred.origin != SCRAPED:
            return current_selection
    return _select_by_rank(forms, rejected, concept, language)


def _select_by_rank(forms: list[TermForm], rejected: list[str], concept: Concept, language: str) -> ActiveTranslations:
    ranked_forms = sorted(forms, key=lambda form: get_origin_rank(form.origin))
    forbidden_forms = [form for form in ranked_forms if form.status == "forbidden"]
    usable_forms = [
        form
        for form in ranked_forms
        if form.status != "forbidden"
        and not any(
            _is_blocked_by_forbidden_form(forbidden_form, form, concept, language) for forbidden_form in forbidden_forms
        )
        and (
            form.origin == OVERRIDE
            or not any(matches_rejection(text, form.text, concept, language) for text in rejected)
        )
    ]
    # An admitted override does not become the preferred translation while the slot is pending.
    is_pending = language in concept.slots and concept.slots[language].state != "accepted"
    eligible_forms = [
        form for form in usable_forms if not (is_pending and (form.origin, form.status) == (OVERRIDE, "admitted"))
    ]
    if not eligible_forms:
        return ActiveTranslations(forbidden=_deduplicate_forms(forbidden_forms, []))
    unscraped_forms = [form for form in eligible_forms if form.origin != SCRAPED] or eligible_forms
    preferred = next((form for form in unscraped_forms if form.status == "preferred"), unscraped_forms[0])
    admitted = _deduplicate_forms(
        [form for form in usable_forms if get_origin_rank(form.origin) <= get_origin_rank(preferred.origin)],
        [preferred],
    )
    return ActiveTranslations(preferred, admitted, _deduplicate_forms(forbidden_forms, [preferred, *admitted]))


def _is_blocked_by_forbidden_form(forbidden_form: TermForm, form: TermForm, concept: Concept, language: str) -> bool:
    """Return whether `forbidden_form` blocks `form`. At equal rank, spellings are listed together intentionally, so the
    match is exact.
    """
    if get_origin_rank(forbidden_form.origin) == get_origin_rank(form.origin):
        return forbidden_form.text == form.text
    return get_origin_rank(forbidden_form.origin) < get_origin_rank(form.origin) and matches_forbidden_form(
        forbidden_form, form, concept, language
    )


def _deduplicate_forms(forms: list[TermForm], excluded: list[TermForm]) -> list[TermForm]:
    first_by_text: dict[str, TermForm] = {}
    for form in (*excluded, *forms):
        first_by_text.setdefault(form.text, form)
    return list(first_by_text.values())[len(excluded) :]
