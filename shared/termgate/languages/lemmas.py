"""Lemmatization with simplemma. `check` is more accurate without lemmas and does not use them."""

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from termgate.languages.casing import to_lowercase
from termgate.languages.language_tags import get_base_language

if TYPE_CHECKING:
    from simplemma.strategies import DefaultStrategy

_CODES = {"no": "nb", "fil": "tl", "hr": "hbs", "sr": "hbs", "bs": "hbs"}
# The Serbian list is nearly all in Latin letters.
_CYRILLIC = dict(zip(["lj", "nj", "dž", *"abvgdđežzijklmnoprstćufhcčš"], "љњџабвгдђежзијклмнопрстћуфхцчш", strict=True))
_SERBIAN = str.maketrans({cyrillic: latin for latin, cyrillic in _CYRILLIC.items()})
_LATIN_LETTER = re.compile("|".join(_CYRILLIC))


@cache
def _get_lemmatizer() -> DefaultStrategy:
    from simplemma.strategies import DefaultStrategy

    from termgate.languages.lemma_dictionaries import LemmaDictionaryFactory

    return DefaultStrategy(dictionary_factory=LemmaDictionaryFactory(cache_max_size=2))


@cache
def _get_simplemma_code(language: str) -> str:
    return _CODES.get(get_base_language(language), get_base_language(language))


def to_display_lowercase(text: str, language: str) -> str:
    """Lowercase `text` for display rather than comparison: a Greek word ends in ς."""
    text = to_lowercase(text, language)
    return re.sub(r"σ\b", "ς", text) if "σ" in text else text


@cache
def has_dictionary(language: str) -> bool:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    return _get_simplemma_code(language) in SUPPORTED_LANGUAGES


def lemmatize_words(words: Iterable[str], language: str) -> list[str]:
    """Return each word's lemma in the dictionary's case, or the word itself if it has no known lemma."""
    if not has_dictionary(language):
        return list(words)
    strategy, code = _get_lemmatizer(), _get_simplemma_code(language)

    def lemmatize_word(word: str) -> str:
        if code == "hbs" and (latin := word.translate(_SERBIAN)) != word:
            return _LATIN_LETTER.sub(lambda letter: _CYRILLIC[letter[0]], lemmatize_word(latin).lower())
        return (0 < len(word) < 100 and strategy.get_lemma(word, code)) or word

    return list(map(lemmatize_word, words))


def is_in_dictionary(word: str, language: str) -> bool:
    """Return True if the dictionary of `language` has `word`, case-sensitively and in any inflection."""
    code = _get_simplemma_code(language)
    word = word.translate(_SERBIAN) if code == "hbs" else word
    return has_dictionary(language) and _get_lemmatizer().is_dictionary_member(word, code)
