"""Match forbidden and rejected translations. Each blocks one spelling, so blocking a misspelling does not block the
correct one.
"""

import unicodedata
from collections.abc import Sequence

from termgate.languages.casing import has_capitalized_nouns, to_lowercase
from termgate.languages.normalization import has_equivalent_case
from termgate.model import Concept, TermForm


def matches_blocked_spelling(blocked: str, text: str, language: str, names: Sequence[str], *, exact: bool) -> bool:
    """Return whether `blocked` matches `text`. Hyphens and spaces are significant: users forbid Email to enforce
    E-Mail.

    Case is usually ignored (narbe matches Narbe), except if `text` is one of the source `names`, as with botox and
    Botox.
    """
    if blocked == text or exact or text in names:
        return blocked == text
    blocked, text = unicodedata.normalize("NFKC", blocked), unicodedata.normalize("NFKC", text)
    return to_lowercase(blocked, language) == to_lowercase(text, language) and has_equivalent_case(
        blocked, text, language
    )


def matches_forbidden_form(blocked: TermForm, form: TermForm, concept: Concept, language: str) -> bool:
    """Return whether `blocked` matches `form`, regardless of rank.

    An approved translation is matched case-sensitively.
    """
    return matches_blocked_spelling(
        blocked.text, form.text, language, concept.names, exact=form.is_approved or concept.case_sensitive
    )


def matches_rejection(rejection: str, text: str, concept: Concept, language: str) -> bool:
    """Return whether `rejection` matches `text`. If the language capitalizes nouns, case may be the rejected error, so
    the match is exact.
    """
    return matches_blocked_spelling(
        rejection, text, language, concept.names, exact=concept.case_sensitive or has_capitalized_nouns(language)
    )


def is_rejected(text: str, concept: Concept, language: str) -> bool:
    slot = concept.slots.get(language)
    return slot is not None and any(
        matches_rejection(rejection, text, concept, language) for rejection in slot.rejected
    )


def is_blocked_spelling(text: str, concept: Concept, language: str) -> bool:
    """Return whether a user rejected or forbade `text`, which excludes it as a machine translation."""
    slot = concept.slots.get(language)
    forbidden_forms = (form for form in slot.forms if form.status == "forbidden") if slot else ()
    return is_rejected(text, concept, language) or any(
        matches_forbidden_form(blocked, TermForm(text), concept, language) for blocked in forbidden_forms
    )
