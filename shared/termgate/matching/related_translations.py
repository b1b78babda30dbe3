"""Target words that are probably the glossary's translation in an inflection or derivation that no rule covers."""

from termgate.languages.related_words import (
    contains_root,
    differ_by_inner_letter,
    have_same_root,
    have_similar_spelling,
)
from termgate.matching.overlapping_terms import approximate_root
from termgate.matching.text_words import TextWord
from termgate.matching.word_pairing import MIN_PAIR_SCORE, WordPairing, list_content_words

_MIN_COMPOUND_PREFIX_LENGTH = 4
"""A shorter prefix may reverse the meaning: entsperren."""


def find_related_word(pairing: WordPairing) -> TextWord | None:
    """Return a target word that is related to a translation, if every content word of that translation has one.

    Otherwise the related words are removed from the unpaired ones: a part of the translation does not replace it.
    """
    if any(row.do_not_translate or row.case_sensitive for row in pairing.absence.rows):
        return None
    for form in pairing.absence.finding.expected:
        form_words = list_content_words(form, pairing.language)
        matches = {
            form_word: word
            for form_word in form_words
            for word in reversed(pairing.target_words)
            if _is_related(pairing, form_word, word, len(form_words) > 1)
        }
        if matches and len(matches) == len(set(form_words)) and not _is_outweighed(pairing, matches):
            return matches[form_words[0]]
        pairing.unpaired_target = [word for word in pairing.unpaired_target if word not in matches.values()]
    return None


def _is_related(pairing: WordPairing, form_word: str, word: TextWord, is_phrase: bool) -> bool:
    language, unexpected_range = pairing.language, pairing.find_unexpected_range(word)
    if word.text == form_word:
        return is_phrase or not unexpected_range or _translates_source(pairing, word, unexpected_range)
    if len(set(form_word).intersection(word.text)) < min(2, len(word.text), len(form_word)):
        return False
    if not have_similar_spelling(form_word, word.text, language) or differ_by_inner_letter(form_word, word.text):
        return False
    if any(word.text == term.text for term in pairing.term_words) and not word.text.startswith(form_word):
        return False  # The source word is untranslated.
    if unexpected_range and not _is_same_source_root(pairing, pairing.unexpected_terms[unexpected_range]):
        return False
    if _is_variant(pairing, form_word, word):
        return True
    is_corpus = pairing.associations.is_corpus
    if is_corpus and contains_root(word.text, form_word, language, _MIN_COMPOUND_PREFIX_LENGTH):
        return True
    if not have_same_root(form_word, word.text, language, lenient=is_corpus):
        return False
    pairing.pair_words()
    return word in pairing.unpaired_target


def _is_outweighed(pairing: WordPairing, matches: dict[str, TextWord]) -> bool:
    """Return True if `matches` may be a chance resemblance, because another term's translation is left over."""
    if not pairing.unexpected_terms:
        return False
    pairing.pair_words()
    if len(matches) == 1:
        ((form_word, word),) = matches.items()
        is_inflection = word.text != form_word and word.text[0] == form_word[0]
        if is_inflection and word in pairing.unpaired_target and _is_variant(pairing, form_word, word):
            return False
    return any(not any(word.overlaps(*span) for word in matches.values()) for span in pairing.unexpected_terms)


def _is_variant(pairing: WordPairing, form_word: str, word: TextWord) -> bool:
    return any(pairing.associations.is_variant(term.text, form_word, word.text) for term in pairing.term_words)


def _is_same_source_root(pairing: WordPairing, other_term: str) -> bool:
    """Return True if `other_term` is derived from the term's words, or they from it: selection and select."""
    other_words = list_content_words(other_term, pairing.source_language)
    return all(
        any(word.text.startswith(approximate_root(other)) for word in pairing.term_words) for other in other_words
    )


def _translates_source(pairing: WordPairing, word: TextWord, span: tuple[int, int]) -> bool:
    """Return True if the source explains the other words of the longer translation at `span`, which masked `word`."""
    source_texts = [source_word.text for source_word in pairing.other_words if source_word.is_content]
    return all(
        other not in pairing.unpaired_target
        or max(pairing.associations.score_words(source_texts, other.text), default=0) >= MIN_PAIR_SCORE
        for other in pairing.target_words
        if other != word and other.overlaps(*span)
    )
