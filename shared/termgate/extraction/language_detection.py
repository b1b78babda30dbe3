"""Verifies the declared language of pages. Many sites tag every page with their template's language."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from termgate.extraction.page_parser import SourcePage
from termgate.languages import script_validation
from termgate.languages.language_tags import canonicalize_tag
from termgate.languages.lemmas import has_dictionary, is_in_dictionary
from termgate.languages.tokenization import tokenize_words
from termgate.languages.word_lists import get_function_words

_MAX_SAMPLE_BLOCKS = 1_000
_MAX_SAMPLE_LENGTH = 300
_MIN_WORD_COUNT = 10


def detect_page_language(pages: Sequence[SourcePage], declared_language: str, expected_language: str) -> str | None:
    """Return `declared_language` or `expected_language`, whichever the text clearly matches, or None for short or mixed
    text.
    """
    texts = islice(dict.fromkeys(block.text for page in pages for block in page.blocks), _MAX_SAMPLE_BLOCKS)
    words = Counter(
        word
        for text in texts
        for word in tokenize_words(text[:_MAX_SAMPLE_LENGTH], expected_language)
        if word[0].isalpha()
    )
    tags = {name: canonicalize_tag(name) for name in (declared_language, expected_language)}
    votes = {
        language: sum(
            count for word, count in words.items() if _is_specific_to_language(word, tags[language], tags[other_tag])
        )
        for language, other_tag in ((declared_language, expected_language), (expected_language, declared_language))
    }
    top_language = max(votes, key=lambda name: votes[name])
    return (
        top_language
        if votes[top_language] >= max(_MIN_WORD_COUNT, words.total() / 3, 3 * min(votes.values()))
        else None
    )


def _is_specific_to_language(word: str, language: str, other_tag: str) -> bool:
    if script_validation.has_wrong_script(word, language, ""):
        return False
    if script_validation.has_wrong_script(word, other_tag, ""):
        return True
    if not (word.isascii() or has_dictionary(other_tag)):
        return script_validation.has_suspicious_script(word, other_tag) and not script_validation.has_suspicious_script(
            word, language
        )
    return _is_in_vocabulary(word, language) and not _is_in_vocabulary(word, other_tag)


def _is_in_vocabulary(word: str, language: str) -> bool:
    lower = word.lower()
    return (
        lower in get_function_words(language) or is_in_dictionary(word, language) or is_in_dictionary(lower, language)
    )
