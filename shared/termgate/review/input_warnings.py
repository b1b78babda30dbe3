"""Warnings about a typed translation that is probably a mistake. The reviewer can confirm it."""

import regex

from termgate.gate.active_translations import get_active_translations
from termgate.languages.alternatives import split_alternatives
from termgate.languages.normalization import is_same_form
from termgate.model import Concept
from termgate.review.overview import GlossarySnapshot
from termgate.review.request_helpers import quote_texts
from termgate.termbase import Termbase

MAX_EXTRA_WORDS = 6
"""A translation with more than this many words beyond twice the source term's is treated as a sentence."""

_QUESTION_MARK = regex.compile(r"[?？؟¿]")
_SENTENCE_END = regex.compile(r"[。！]$|(?:\S+\s+){2,}\w{5,}[.!।۔]$")


def is_sentence(text: str, term: str) -> bool:
    """Return whether `text` has sentence punctuation that `term` lacks, or is much longer than `term`."""
    return any(
        (_QUESTION_MARK.search(part) and not _QUESTION_MARK.search(term))
        or (_SENTENCE_END.search(part.strip()) and not term.endswith((".", "!", "。")))
        or len(part.split()) > 2 * len(term.split()) + MAX_EXTRA_WORDS
        for part in split_alternatives(text, term)
    )


def find_input_warning(
    termbase: Termbase, snapshot: GlossarySnapshot, concept: Concept, language: str, text: str
) -> str:
    """Return a warning about `text` as a translation of `concept`, or an empty string."""
    if is_sentence(text, concept.term):
        return "That looks like a sentence. For a remark or a question, use “Comment or ask”."
    active_texts = [form.text for form in get_active_translations(concept, language).allowed_forms]
    for part in split_alternatives(text, concept.term):
        other_ids = [] if part in active_texts else snapshot.find_ids_by_exact_text(part)
        for other in termbase.get_concepts(key for key in other_ids[:50] if key != concept.id).values():
            other_forms = get_active_translations(other, language).allowed_forms
            if any(is_same_form(form.text, part, language) for form in other_forms):
                return f"{quote_texts(part)} is already a translation of {quote_texts(other.term)}."
    return ""
