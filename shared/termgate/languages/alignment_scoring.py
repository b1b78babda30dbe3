"""Scores for sentence pairs: the log-likelihood ratio of a translation to a random pairing."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import regex

from termgate.languages.sentences import measure_text_width

_STEM_LENGTH = 4
_TOKEN = regex.compile(
    r"`[^`]++`|\d++(?:[.,]\d++)*+|[\p{Han}ァ-ー\u0e00-\u0eff]++|[[\p{L}\p{M}]--[\p{Han}ぁ-ー\u0e00-\u0eff]]++|[?:(%]",
    regex.V1,
)
_UNSPACED = regex.compile(r"[\p{Han}ァ-ー\u0e00-\u0eff]")
_HAN = regex.compile(r"\p{Han}")
_DIACRITIC = regex.compile(r"[\u0300-\u036f]")
# Letters that cognates and loanwords exchange, and a Cyrillic and Greek transliteration.
_SOUND_CLASSES = str.maketrans(
    "cqzyjwłабвгдезиіклмнопрстуфцэαβγδεηικλμνοπρστυφω", "kksiivlabvgdesiiklmnoprstufkeabgdeiiklmnoprstifo", "hь"
)
_RANDOM_LENGTH_DEVIATION = 0.7
"""The standard deviation of the logarithm of the length ratio of unrelated sentences."""
_TOKEN_WEIGHT = 0.75
"""Discounts token scores, which are not independent."""
_MIN_LEXICON_COUNT = 3
_NUMBER_MATCH_PROBABILITY = 0.97
"""The probability that a translation retains a number of several digits, or code."""
_ABSENT_NUMBER_COST = -_TOKEN_WEIGHT * math.log(1 - _NUMBER_MATCH_PROBABILITY)

IndexPair = tuple[range, range]
"""The indexes of consecutive source units, and of the target units that translate them."""


class AlignmentUnit(NamedTuple):
    """A sentence, or a shorter text such as a heading or a cue."""

    text: str
    starts_block: bool = True
    kind: str = ""
    """Units of one kind, such as `heading`, are more likely to translate each other."""
    keys: frozenset[str] = frozenset()
    """Language-independent tokens, such as the ids of glossary concepts."""


class ScoredText(NamedTuple):
    """The features of consecutive units."""

    length: float
    tokens: frozenset[str]
    """Only those that the other text can share."""
    unmatched_score: float
    """The score if none of `tokens` is matched. It is negative."""


class PairScorer:
    """Compares lengths and shared tokens: numbers, code, punctuation, word stems and `AlignmentUnit.keys`."""

    def __init__(self, sources: Sequence[AlignmentUnit], targets: Sequence[AlignmentUnit]) -> None:
        self._tokens = [[_extract_tokens(unit) for unit in units] for units in (sources, targets)]
        self._widths = [[_measure_length(unit.text) for unit in units] for units in (sources, targets)]
        self._unit_count = max(len(sources), len(targets))
        # Omissions distort the ratio of the totals.
        self._length_ratio = min(max(sum(self._widths[1]) / sum(self._widths[0]), 0.8), 1.25)
        self._compute_features([])

    def learn_from_pairs(self, pairs: Sequence[IndexPair]) -> None:
        """Estimate the length ratio, word translations and the reliability of each token from a first alignment."""
        source_width, target_width = (
            sum(widths[index] for pair in pairs for index in pair[side]) for side, widths in enumerate(self._widths)
        )
        self._length_ratio = (target_width + 200 * self._length_ratio) / (source_width + 200)
        lexicon = _learn_lexicon(*self._collect_pair_tokens(pairs))
        self._tokens[1] = [tokens | {lexicon[token] for token in tokens & lexicon.keys()} for tokens in self._tokens[1]]
        self._compute_features(pairs)

    def score_pair(self, source: ScoredText, target: ScoredText) -> float:
        variance = 0.012 + 3.2 / (source.length + target.length)
        # Student's t distribution, because free translations are far more common than a normal one predicts.
        score = math.log(_RANDOM_LENGTH_DEVIATION**2 / variance) / 2 - 2.5 * math.log1p(
            math.log(target.length / source.length) ** 2 / (4 * variance)
        )
        return score + self.score_tokens(source, target)

    def score_tokens(self, source: ScoredText, target: ScoredText) -> float:
        matched_score = sum(map(self._match_scores.__getitem__, source.tokens & target.tokens))
        return source.unmatched_score + target.unmatched_score + matched_score

    def join_texts(self, side: int, first: ScoredText, second: ScoredText) -> ScoredText:
        """Concatenate two texts of the source (`side` 0) or the target (1)."""
        repeated_score = sum(map(self._miss_scores[side].__getitem__, first.tokens & second.tokens))
        unmatched_score = first.unmatched_score + second.unmatched_score - repeated_score
        return ScoredText(first.length + second.length, first.tokens | second.tokens, unmatched_score)

    def _collect_pair_tokens(self, pairs: Sequence[IndexPair]) -> list[list[set[str]]]:
        return [
            [set().union(*(tokens[index] for index in pair[side])) for pair in pairs]
            for side, tokens in enumerate(self._tokens)
        ]

    def _compute_features(self, pairs: Sequence[IndexPair]) -> None:
        unit_counts = [_count_tokens(tokens) for tokens in self._tokens]
        pair_tokens = self._collect_pair_tokens(pairs)
        paired_counts = [_count_tokens(tokens) for tokens in pair_tokens]
        match_counts = _count_tokens(map(set.intersection, *pair_tokens, strict=True))
        self._match_scores: dict[str, float] = {}
        self._miss_scores: list[dict[str, float]] = [{}, {}]
        for token in unit_counts[0].keys() & unit_counts[1].keys():
            counts = unit_counts[0][token], unit_counts[1][token]
            hit_scores, miss_scores = [], []
            for side in (0, 1):
                prior = _get_match_prior(token) * min(1, counts[1 - side] / counts[side])
                probability = (match_counts[token] + 3 * prior) / (paired_counts[side][token] + 3)
                chance = counts[1 - side] / (self._unit_count + 10)
                hit_scores.append(_TOKEN_WEIGHT * math.log(probability / chance) / 2)
                miss_scores.append(_TOKEN_WEIGHT * math.log((1 - probability) / (1 - chance)) / 2)
            if sum(hit_scores) > 0.2:
                self._miss_scores[0][token], self._miss_scores[1][token] = miss_scores
                self._match_scores[token] = min(sum(hit_scores), 4) - sum(miss_scores)
        scales = math.sqrt(self._length_ratio), 1 / math.sqrt(self._length_ratio)
        self.sources, self.targets = (
            [
                self._build_text(side, width * scales[side], tokens, unit_counts[1 - side])
                for width, tokens in zip(self._widths[side], self._tokens[side], strict=True)
            ]
            for side in (0, 1)
        )

    def _build_text(self, side: int, length: float, tokens: set[str], other_counts: Counter[str]) -> ScoredText:
        shared_tokens = frozenset(tokens & self._match_scores.keys())
        # A translation can spell out a digit or write a month as a number, but it rarely drops a number or code.
        absent_cost = sum(
            _ABSENT_NUMBER_COST if len(token) > 1 and not side else 0.5
            for token in tokens
            if token[0] in "0123456789`" and token not in other_counts
        )
        miss_score = math.fsum(map(self._miss_scores[side].__getitem__, shared_tokens))
        return ScoredText(length, shared_tokens, miss_score - min(absent_cost, _ABSENT_NUMBER_COST + 0.5))


def _get_match_prior(token: str) -> float:
    """Return the probability that a translation retains `token`, given that it occurs in both texts."""
    return 0.6 if token.isalpha() else _NUMBER_MATCH_PROBABILITY if len(token) > 1 and token[0] != "#" else 0.9


def _measure_length(text: str) -> int:
    """Return a length that is comparable between scripts: a Han character is about three letters."""
    return measure_text_width(text) + (0 if text.isascii() else len(_HAN.findall(text))) + 1


def _count_tokens(token_sets: Iterable[Iterable[str]]) -> Counter[str]:
    return Counter(chain.from_iterable(token_sets))


def _extract_tokens(unit: AlignmentUnit) -> set[str]:
    words = _TOKEN.findall(unicodedata.normalize("NFKC", unit.text))
    return {*chain.from_iterable(map(_get_word_tokens, words)), *(f"#{key}" for key in unit.keys)}


@lru_cache(maxsize=1 << 16)
def _get_word_tokens(word: str) -> tuple[str, ...]:
    if word[0].isdecimal():  # Separators and digits differ between languages.
        return ("".join(str(int(character)) for character in word if character.isdecimal()),)
    if not word[0].isalpha():
        return (word,)
    if _UNSPACED.match(word):
        size = 2 if word[0] > "\u0eff" else _STEM_LENGTH
        return tuple(word[start : start + size] for start in range(max(1, len(word) - size + 1)))
    letters = _DIACRITIC.sub("", unicodedata.normalize("NFD", word.casefold())).replace("ph", "f")
    stem = letters.translate(_SOUND_CLASSES)[: _STEM_LENGTH + (letters[0] > "\u0590")]
    return (stem,) if len(stem) > 1 else ()


def _learn_lexicon(source_tokens: list[set[str]], target_tokens: list[set[str]]) -> dict[str, str]:
    """Map target words to the source words that they occur with far more often than by chance."""
    target_counts, targets_by_word = _count_tokens(target_tokens), defaultdict[str, list[set[str]]](list)
    frequent_words = {word for word, count in target_counts.items() if count >= _MIN_LEXICON_COUNT and word.isalpha()}
    for source_words, target_words in zip(source_tokens, target_tokens, strict=True):
        if len(source_words) < 100 > len(target_words := target_words & frequent_words):
            for word in filter(str.isalpha, source_words):
                targets_by_word[word].append(target_words)
    candidates = []
    for word, targets in targets_by_word.items():
        min_count = max(_MIN_LEXICON_COUNT, len(targets) / 3)
        for other, count in _count_tokens(targets).items() if len(targets) >= min_count else ():
            if count >= min_count and (dice := 2 * count / (len(targets) + target_counts[other])) >= 0.5:
                lift = count * len(source_tokens) / (len(targets) * target_counts[other])
                if count * math.log(lift) >= 7:
                    candidates.append((dice, word == other, word, other))
    lexicon, linked_words = dict[str, str](), set[str]()
    for _, _, word, other in sorted(candidates, reverse=True):
        if word not in linked_words and other not in lexicon:
            lexicon[other] = word
            linked_words.add(word)
    return lexicon
