"""Word frequencies in everyday language, against which the vocabulary of a text stands out."""

import gzip
from functools import cache
from importlib.resources import files

import msgspec

from termgate.languages.language_tags import get_base_language

_LANGUAGES = ("de", "en", "es", "fr", "it", "pt")


def has_frequency_list(language: str) -> bool:
    return get_base_language(language) in _LANGUAGES


@cache
def _load_counts(language: str) -> tuple[dict[str, int], int]:
    # Reading the list directly is five times faster than building a `SpellChecker`.
    data = files("spellchecker").joinpath("resources", f"{get_base_language(language)}.json.gz").read_bytes()
    counts = msgspec.json.decode(gzip.decompress(data), type=dict[str, int])
    return counts, sum(counts.values())


def get_word_frequency(word: str, language: str) -> float:
    """Return the share of everyday text that is the lowercase `word`. `language` must have a frequency list."""
    counts, total = _load_counts(language)
    return counts.get(word, 0) / total
