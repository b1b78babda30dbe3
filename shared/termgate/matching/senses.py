"""Evidence in a source sentence about the sense of a term: its part of speech and its neighbors."""

from termgate.languages.rules import get_rules
from termgate.languages.rules.base import WordClass
from termgate.matching.text_words import find_adjacent_words, split_words
from termgate.termbase.views import LanguageRow

_STEM_LENGTH = 5


def infer_word_class(term: str, source: str, start: int, end: int, language: str) -> WordClass:
    """Return the word class of `term` at `start`..`end`, or '' if the adjacent words do not show it."""
    before, after = find_adjacent_words(source, start, end, language)
    return get_rules(language).infer_word_class(
        term.lower(), source[start:end].lower(), before.text if before else "", after.text if after else ""
    )


def has_other_word_class(row: LanguageRow, source: str, start: int, end: int, language: str) -> bool:
    """Return True if the text at `start`..`end` cannot have the part of speech that `row` declares."""
    if not row.part_of_speech:
        return False
    if row.part_of_speech in ("adjective", "adverb") and not get_rules(language).has_inflected_adjectives:
        if all(len(term.text) < end - start for term in row.terms):
            return True
        # A determiner also precedes an attributive adjective, so only a verb is evidence.
        return infer_word_class(row.terms[0].text, source, start, end, language) == "verb"
    return infer_word_class(row.terms[0].text, source, start, end, language) not in ("", row.part_of_speech)


def select_senses(rows: list[LanguageRow], source: str, start: int, end: int, language: str) -> list[LanguageRow]:
    """Narrow the homographs `rows` by part of speech, then to the only one whose definition has the nearest content
    word on either side of the term.
    """
    rows = [row for row in rows if not has_other_word_class(row, source, start, end, language)] or rows
    words = [word for word in split_words(source, language) if word.is_content]
    neighbors = [word for word in words if word.end <= start][-1:] + [word for word in words if word.start >= end][:1]
    stems = {word.text[:_STEM_LENGTH] for word in neighbors}
    matching_rows = [
        row for row in rows if any(word.text[:_STEM_LENGTH] in stems for word in split_words(row.definition, language))
    ]
    return matching_rows if len(matching_rows) == 1 and all(row.definition for row in rows) else rows
