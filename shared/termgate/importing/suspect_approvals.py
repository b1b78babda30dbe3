"""Find forms that imports by release 0.1.0 may have approved implicitly."""

from collections.abc import Iterator

import msgspec

from termgate.formats.glossaries.statuses import parse_approval_label, parse_status
from termgate.gate.active_translations import get_active_translations
from termgate.model import OVERRIDE, Concept, TermForm
from termgate.termbase import Termbase


class SuspectApproval(msgspec.Struct):
    id: str
    term: str
    language: str
    form: str
    reason: str


def find_suspect_approvals(termbase: Termbase) -> list[SuspectApproval]:
    if termbase.glossary.created:  # Release 0.1.0 stored no creation time.
        return []
    suspects = [
        SuspectApproval(concept.id, concept.term, language, form.text, reason)
        for concept in termbase
        for language in concept.slots
        for form in get_active_translations(concept, language).allowed_forms
        if form.is_approved and form.origin != OVERRIDE
        if not _has_changeset_write(termbase, concept, language, form)
        for reason in list(_iter_suspect_reasons(termbase, concept, language, form))[:1]
    ]
    return sorted(suspects, key=lambda suspect: (suspect.term.casefold(), suspect.language))


def _has_changeset_write(termbase: Termbase, concept: Concept, language: str, form: TermForm) -> bool:
    """Return whether a later release approved `form`. Only its imports have changesets."""
    pages = (page for page in termbase.iter_log_pages(concept) if page.changeset)
    return any(d.language == language and form.text in d.forms for page in pages for d in page.decisions)


def _iter_suspect_reasons(termbase: Termbase, concept: Concept, language: str, form: TermForm) -> Iterator[str]:
    for name, text in (concept.notes | form.notes).items():
        note_type, _, tag = name.casefold().partition(":")
        is_status = note_type.endswith(("status", "authorization", "evaluation")) and tag in ("", language.casefold())
        if is_status and not parse_status(text) and parse_approval_label(text) in ("draft", "not approved"):
            yield f"its file gave it the status {text!r}"
    if form.status == "admitted" and form is get_active_translations(concept, language).preferred:
        yield "it came as a draft or as admitted, and is active because there is no preferred translation"
    if any(other.text == form.text and not other.is_approved for other in concept.slots[language].forms):
        for decision in termbase.list_decisions(concept):
            if (decision.action, decision.language) == (
                "import",
                language,
            ) and f"{form.text!r} is now approved" in decision.detail:
                yield f"an import by {decision.who or 'someone'} repeated the machine translation"
