"""Segmentation of compounds, Korean words with particles, and text without spaces."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import regex

from termgate.languages.casing import has_capitalized_nouns, to_lowercase
from termgate.languages.grammar import stem_words
from termgate.languages.inflections import get_grammar
from termgate.languages.lemmas import is_in_dictionary
from termgate.languages.rules import get_rules
from termgate.languages.rules.korean import KOREAN_SUFFIXES, KOREAN_UNAMBIGUOUS_PARTICLES
from termgate.languages.tokenization import is_unspaced_script, segment_words
from termgate.languages.word_boundaries import KOREAN_ENDING

HANGUL = regex.compile(r"\p{Hangul}")
_KATAKANA = regex.compile(r"[\p{Katakana}ー]++")
_MAX_WORD_LENGTH = 60


class CompoundSplitter:
    """Splits a compound only into words that also occur on their own in the corpus."""

    def __init__(self, words: Counter[str], language: str, stopwords: frozenset[str]) -> None:
        self._word_counts, self._language, self._stopwords = words, language, stopwords
        self._has_compounds = get_grammar(language).compounds
        self._split_indexes: dict[str, int] = {}
        self._stem_counts = Counter[str]()
        """Frequencies of words without their endings."""
        if self._has_compounds:
            for stem, frequency in zip(stem_words(list(words), language), words.values(), strict=True):
                self._stem_counts[stem] += frequency
        elif get_rules(language).has_attached_particles:
            for word in words:
                self._stem_counts.update(word[:index] for index in _iter_ending_offsets(word))

    def split_word(self, gap: str, word: str) -> list[str]:
        if is_unspaced_script(word) and not HANGUL.match(word):
            parts = self._split_unspaced_run(word)
        elif len(word) > _MAX_WORD_LENGTH:
            parts = [word]
        else:
            parts = (
                self._split_korean_word(word)
                if HANGUL.match(word)
                else self._split_compound(word)
                if self._has_compounds
                else [word]
            )
        return [gap + parts[0], *parts[1:]]

    def _split_unspaced_run(self, run: str) -> list[str]:
        """Segment `run` with ICU, and rejoin the syllables into which it splits unknown loanwords."""
        parts: list[str] = []
        for part in segment_words(run, self._language):
            if parts and _KATAKANA.fullmatch(parts[-1] + part) and not all(map(self._is_loanword, (parts[-1], part))):
                parts[-1] += part
            else:
                parts.append(part)
        return parts

    def _is_loanword(self, part: str) -> bool:
        return len(part) > 2 or part in self._katakana_words

    @cached_property
    def _katakana_words(self) -> set[str]:
        return set(_KATAKANA.findall(" ".join(self._word_counts)))

    def _split_korean_word(self, word: str) -> list[str]:
        """Split off the ending, as in 파일로 but not 경로.

        The stem is one attested with an object particle, or else the
        most frequent.
        """
        starts = list(_iter_ending_offsets(word))
        verb = next((index for index in starts if word[index : index + 1] in KOREAN_SUFFIXES), len(word))
        objects = [index for index in starts if index <= verb and self._has_object_particle(word[:index])]
        end = max(
            objects or starts,
            key=lambda index: (
                0 if objects else self._count_stem_occurrences(word[:index]),
                _is_unambiguous_particle(word[index:]),
                index,
            ),
        )
        head = word[:end]
        index = next(
            (
                index
                for index in range(2, end - 1)
                if head[:index] in self._stem_counts and head[index:] in self._stem_counts
            ),
            end,
        )
        return [part for part in (head[:index], head[index:], word[end:]) if part]

    def _has_object_particle(self, head: str) -> bool:
        return head + "을" in self._word_counts or head + "를" in self._word_counts

    def _count_stem_occurrences(self, head: str) -> int:
        return self._stem_counts[head] + (self._stem_counts[head[-3:]] if len(head) > 3 else 0)

    def _split_compound(self, word: str) -> list[str]:
        lowercase_word = to_lowercase(word, self._language)
        if len(lowercase_word) != len(word) or len(word) < 7:
            return [word]
        if (split_index := self._split_indexes.get(lowercase_word)) is None:
            weight, index = max(
                (self._score_split(lowercase_word[:index], lowercase_word[index:]), index)
                for index in range(3, len(word) - 2)
            )
            split_index = self._split_indexes[lowercase_word] = index if weight else 0
        return [word[:split_index], *self._split_compound(word[split_index:])] if split_index else [word]

    def _score_split(self, head: str, tail: str) -> float:
        """Score how well `head` and `tail` are attested. If one is a long corpus word, the other may be a dictionary
        word.
        """
        if frequency := self._get_word_frequency(head) or self._get_word_frequency(head.removesuffix("s")):
            tail_frequency = (
                self._get_word_frequency(tail) or self._get_stem_frequency(tail) or len(self._split_compound(tail)) > 1
            )
            return frequency * tail_frequency or (0.5 if len(head) > 5 and self._is_dictionary_word(tail) else 0)
        is_long = len(tail) > 4 and self._get_word_frequency(tail)
        return (
            0.5
            if is_long and (self._is_dictionary_word(head) or self._is_dictionary_word(head.removesuffix("s")))
            else 0
        )

    def _is_dictionary_word(self, word: str) -> bool:
        noun = word.capitalize() if has_capitalized_nouns(self._language) else word
        return len(word) > 3 and word not in self._stopwords and is_in_dictionary(noun, self._language)

    def _get_word_frequency(self, word: str) -> int:
        return 0 if len(word) < 3 or (len(word) < 6 and word in self._stopwords) else self._word_counts[word]

    def _get_stem_frequency(self, word: str) -> int:
        [stem] = stem_words([word], self._language)
        return self._stem_counts[stem] if len(word) > 4 and len(stem) > 3 and stem not in self._stopwords else 0


def _iter_ending_offsets(word: str) -> Iterator[int]:
    return (index for index in range(1, len(word) + 1) if KOREAN_ENDING.fullmatch(word, index))


def _is_unambiguous_particle(ending: str) -> bool:
    """Return True if `ending` is unlikely to be the end of a noun."""
    return len(ending) > 1 or ending in KOREAN_UNAMBIGUOUS_PARTICLES
