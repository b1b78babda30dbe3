"""Detect whether a glossary capitalizes its translations, and apply that convention to new translations."""

import re
from typing import Literal

from termgate.languages import language_tags
from termgate.languages.casing import has_capitalized_nouns
from termgate.languages.rules import get_rules
from termgate.model import Concept

MIN_CAPITALIZED_COUNT = 2
MIN_CAPITALIZED_RATIO = 0.8
_GREEK_LETTER = re.compile("[α-ωµ]")

CapitalizationConvention = Literal["always", "as_source"]


def has_initial_capital(form: str, concept: Concept, language: str) -> bool | None:
    """Return whether `form` starts with a capital, or None if that is uninformative: a proper noun, an acronym, a
    German noun.
    """
    word, part_of_speech = form.partition(" ")[0], concept.get_note("partOfSpeech").lower()
    if not (word.islower() or word[1:].islower()) or concept.case_sensitive or word.lower() in concept.term.lower():
        return None
    if part_of_speech.startswith("prop") or (
        has_capitalized_nouns(language) and not part_of_speech.startswith(("v", "ad"))
    ):
        return None
    return word[0].isupper()


def infer_convention(
    lowercase_source_counts: tuple[int, int], uppercase_source_counts: tuple[int, int]
) -> CapitalizationConvention | None:
    """Infer the convention from (capitalized, lowercase) translation counts for lowercase and for capitalized source
    terms.
    """

    def is_mostly_capitalized(capitalized_count: int, lowercase_count: int) -> bool:
        return capitalized_count >= max(
            MIN_CAPITALIZED_COUNT, MIN_CAPITALIZED_RATIO * (capitalized_count + lowercase_count)
        )

    return (
        "always"
        if is_mostly_capitalized(*lowercase_source_counts)
        else "as_source"
        if is_mostly_capitalized(*uppercase_source_counts)
        else None
    )


def capitalize_translation(form: str, term: str, language: str) -> str:
    """Capitalize `form` unless its case is intentional: pH, the symbol in β-blocker, nginx from the source term."""
    word, base = form.partition(" ")[0], language_tags.get_base_language(language)
    if not word.islower() or word in term.split() or (base != "el" and _GREEK_LETTER.match(word)):
        return form
    start, capital = get_rules(language).special_capital or ("\0", "")
    return capital + form[len(start) :] if form.startswith(start) else form[0].title() + form[1:]
