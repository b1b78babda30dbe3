"""Co-occurrence of source and target words in a project's strings, which indicates what each word translates."""

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cached_property, lru_cache

from termgate.languages.casing import to_lowercase
from termgate.languages.tokenization import is_unspaced_script

MAX_STRINGS = 20_000
MAX_STRING_LENGTH = 600
"""In a longer string, too many unrelated words co-occur."""

_MIN_CORPUS_SIZE = 30
_NO_STRINGS = frozenset[int]()
_KEY_LENGTH = 4
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\ud7af"
_LETTER = rf"[^\0-@\[-`{{-¿،؟।\u2000-\u303f\uff00-\uffff{_UNSPACED}]"
"""Includes combining marks, unlike `\\w`. `re` is several times faster here than `regex` with Unicode properties."""
_SPACED_KEY = re.compile(f"({_LETTER}{{1,{_KEY_LENGTH}}}){_LETTER}*+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]++")


class WordAssociations:
    """Words are compared by their first letters, so that inflections count as one word. Indexing is lazy."""

    def __init__(self, source_language: str, language: str) -> None:
        self._source_language, self._language = source_language, language
        self._pairs: dict[str, str] = {}
        """One translation for each source string, so that a repeated string is no evidence for itself."""
        self._scores: dict[tuple[str, str], float] = {}

    @property
    def is_corpus(self) -> bool:
        """Whether there are enough strings for the lack of an association to mean something."""
        return len(self._pairs) >= _MIN_CORPUS_SIZE

    def add_string(self, source: str, target: str) -> None:
        if len(self._pairs) < MAX_STRINGS and len(source) <= MAX_STRING_LENGTH and source != target:
            self._pairs.setdefault(source, target)

    def score_words(self, source_words: Iterable[str], target_word: str) -> list[float]:
        """Return a score from 0 to 1 for each of the lowercase `source_words` and `target_word`, which are in one
        string. It is 1 for the same spelling, and otherwise comes from their use in the other strings.
        """
        (source_postings, target_postings), target_key = self._postings, _get_word_key(target_word)
        target_strings, scores = target_postings.get(target_key, _NO_STRINGS), []
        for word in source_words:
            if word[:5] == target_word[:5]:
                score: float | None = 1
            elif (score := self._scores.get(key := (word, target_key))) is None:
                source_strings = source_postings.get(_get_word_key(word), _NO_STRINGS)
                score = self._scores[key] = _compute_dice_coefficient(source_strings, target_strings)
            scores.append(score or 0)
        return scores

    def score_replacement(self, term_word: str, translation_word: str, target_word: str) -> float:
        """Like `score_words`, but only over the strings that have `term_word` without `translation_word`."""
        source_postings, target_postings = self._postings
        differing_strings = source_postings.get(_get_word_key(term_word), _NO_STRINGS) - target_postings.get(
            _get_word_key(translation_word), _NO_STRINGS
        )
        return _compute_dice_coefficient(
            differing_strings, target_postings.get(_get_word_key(target_word), _NO_STRINGS)
        )

    def is_variant(self, term_word: str, translation_word: str, target_word: str) -> bool:
        """Return True if `target_word` is in other strings, and in at least half of them it stands for `term_word`:
        they have the term, and not also `translation_word`.
        """
        strings = self._postings[1].get(_get_word_key(target_word), _NO_STRINGS)
        shared_strings = strings & self._postings[0].get(_get_word_key(term_word), _NO_STRINGS)
        if _get_word_key(translation_word) != _get_word_key(target_word):
            shared_strings -= self._postings[1].get(_get_word_key(translation_word), _NO_STRINGS)
        return len(shared_strings) > 1 and 2 * (len(shared_strings) - 1) >= len(strings) - 1

    @cached_property
    def _postings(self) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
        return (
            _build_postings(_list_source_keys(source, self._source_language) for source in self._pairs),
            _build_postings(_list_text_keys(target, self._language) for target in self._pairs.values()),
        )


def _compute_dice_coefficient(first: Set[int], second: Set[int]) -> float:
    """Compare two sets of strings, apart from the one that is being checked."""
    shared_count = len(first & second) - 1
    return 2 * shared_count / (len(first) + len(second) - 2) if shared_count > 0 else 0


def _build_postings(keys_by_string: Iterable[list[str]]) -> dict[str, set[int]]:
    postings = defaultdict[str, set[int]](set)
    for string_index, keys in enumerate(keys_by_string):
        for key in keys:
            postings[key].add(string_index)
    return postings


@lru_cache(maxsize=1 << 15)
def _get_word_key(word: str) -> str:
    return word[: 2 if is_unspaced_script(word) else _KEY_LENGTH]


def _list_text_keys(text: str, language: str) -> list[str]:
    """Return the keys of the words of `text`. In an unspaced script, a word may start at any character."""
    text = to_lowercase(text, language).replace("&", "")
    keys: list[str] = _SPACED_KEY.findall(text)
    for run in _UNSPACED_RUN.findall(text):
        keys += [*run, *map(str.__add__, run, run[1:], strict=False)]
    return keys


_list_source_keys = lru_cache(maxsize=MAX_STRINGS)(_list_text_keys)
