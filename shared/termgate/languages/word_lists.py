"""Function words by language, which term rules skip or treat as boundaries."""

from functools import cache

from termgate.languages.language_tags import get_base_language
from termgate.languages.rules import get_rules


def parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


LINKING_WORDS_WITHOUT_ARTICLE = parse_word_set("de di a à von zu van of")


def get_definite_articles(language: str) -> frozenset[str]:
    return get_rules(language).definite_articles


def get_particles(language: str) -> frozenset[str]:
    return get_rules(language).particles


@cache
def get_noun_markers(language: str) -> frozenset[str]:
    return get_definite_articles(language) | get_rules(language).noun_markers


@cache
def get_function_words(language: str) -> frozenset[str]:
    """Return the words that no term contains. Except for English, most come from Stopwords ISO."""
    rules = get_rules(language)
    words = get_noun_markers(language) | rules.function_words
    if not rules.uses_stopwords_iso:
        return words
    import stopwordsiso

    stopwords = frozenset(stopwordsiso.stopwords(get_base_language(language)))
    return words | (stopwords - frozenset("二三四五六七八九"))  # 二进制, 三叉神経
