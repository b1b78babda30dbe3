"""Comparison of a generated translation with an existing one whose citation form is unconfirmed."""

from termgate.languages.grammar import stem_words
from termgate.languages.normalization import make_comparison_key, normalize_words
from termgate.model import TranslationUsage

_MIN_STEM_LENGTH = 3
_MAX_ENDING_LENGTH = 3


def includes_usage(text: str, usage: TranslationUsage, language: str) -> bool:
    """Return whether `text` is `usage`. If `usage` has a doubt, `text` may inflect, reorder or extend its words."""
    if text == usage.text or not usage.doubt:
        return text == usage.text
    return any(_includes_words(text, spelling, language) for spelling in {usage.text, usage.attested_text})


def is_same_wording(text: str, usage: TranslationUsage, language: str) -> bool:
    """Like `includes_usage`, but `text` may not add words."""
    return includes_usage(text, usage, language) and any(
        _includes_words(spelling, text, language) for spelling in {usage.text, usage.attested_text}
    )


def _includes_words(text: str, phrase: str, language: str) -> bool:
    if make_comparison_key(phrase, language) in make_comparison_key(text, language):
        return True
    words = normalize_words(text.casefold(), language)
    return all(
        any(_have_same_stem(expected_word, word, language) for word in words)
        for expected_word in normalize_words(phrase.casefold(), language)
    )


def _have_same_stem(first_word: str, second_word: str, language: str) -> bool:
    words = [first_word, second_word]
    min_length = max(_MIN_STEM_LENGTH, max(map(len, words)) - _MAX_ENDING_LENGTH)
    return first_word[:min_length] == second_word[:min_length] or len(set(stem_words(words, language))) == 1
