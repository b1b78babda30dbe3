"""The candidate translations of a term, located in the strings of all its occurrences."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import msgspec

from termgate.languages.tokenization import is_unspaced_script
from termgate.learning.aligned_occurrences import AlignedOccurrence
from termgate.learning.aligned_spans import select_best_span, trim_span
from termgate.learning.tokenized_corpus import JOIN_BREAK, JOIN_NONE, TokenizedCorpus

_MAX_CANDIDATES = 12


class TranslationMatch(NamedTuple):
    occurrence: AlignedOccurrence
    first: int
    after: int
    fit: float
    """From 0 to 1, how exactly these tokens cover the term's translation."""
    exact: bool
    """False if the translation is only a substring of these tokens."""

    @property
    def token_ids(self) -> list[int]:
        return self.occurrence.row[self.first : self.after]

    @property
    def is_command(self) -> bool:
        """Whether both strings start with the term, as a button or a menu item does with its verb."""
        return self.first == self.occurrence.use.first == 0 and self.occurrence.use.match_type == "exact"


class ObservedTranslation(msgspec.Struct):
    key: str
    matches: list[TranslationMatch]
    """One match for each string that has the translation in any variant: inflected, as a verb, or in a compound."""
    is_primary: bool = False


def match_candidates(
    occurrences: Sequence[AlignedOccurrence], corpus: TokenizedCorpus
) -> dict[str, list[TranslationMatch]]:
    candidate_weights: dict[str, float] = {}
    long_keys: set[str] = set()  # Too long to be an accidental substring of another word.
    for occurrence in occurrences:
        best_span = select_best_span(occurrence, corpus)
        # With few strings, each span may include a wrong neighbor, and only their common part is the translation.
        trimmed_spans = trim_span(best_span, corpus) if 1 < len(occurrences) < 5 and not occurrence.alone else []
        for token_span in (best_span, *trimmed_spans):
            if key := "".join([corpus.keys[token_id] for token_id in token_span]):
                if key not in candidate_weights and (
                    is_unspaced_script(key) or (len(key) > 2 and len(corpus.join_tokens(token_span)) > 4)
                ):
                    long_keys.add(key)
                candidate_weights[key] = candidate_weights.get(key, 0) + occurrence.vote_weight
    matches_by_key: dict[str, list[TranslationMatch]] = {
        key: [] for key in sorted(candidate_weights, key=lambda k: -candidate_weights[k])[:_MAX_CANDIDATES]
    }
    for occurrence in occurrences:
        row = [corpus.keys[token_id] for token_id in occurrence.row]
        text = "".join(row)
        for key, matches in matches_by_key.items():
            if key in text and (
                match := _locate_candidate(key, row, text, occurrence, corpus, allow_substring=key in long_keys)
            ):
                matches.append(match)
    return matches_by_key


def _locate_candidate(
    key: str,
    row: list[str],
    text: str,
    occurrence: AlignedOccurrence,
    corpus: TokenizedCorpus,
    *,
    allow_substring: bool,
) -> TranslationMatch | None:
    """Return the best match of `key` in one target string. With `allow_substring`, it may be inside a longer word."""
    ends, weights, best = list(accumulate(map(len, row))), occurrence.weights, None
    total, index = sum(weights.values()), text.find(key)
    while index >= 0:
        first, last = bisect_right(ends, index), bisect_left(ends, index + len(key))
        # Allow a suffix that the stemmer did not remove.
        max_suffix_length = 3 if allow_substring and not is_unspaced_script(key) else 0
        exact = index == ends[first] - len(row[first]) and ends[last] - index - len(key) <= max_suffix_length
        covered_weight = missing = 0.0
        for position in range(first, last + 1):
            covered_weight += (weight := weights.get(position, 0))
            if not corpus.is_function_word[occurrence.row[position]] or position in (first, last):
                missing += 1 - weight
        fit = 1 if occurrence.alone and len(key) == len(text) else covered_weight / (total + missing + 1e-6)
        if any(not first <= position <= last for position in occurrence.anchors):
            fit /= 3  # It translates only some of the term's words.
        if (exact or allow_substring) and (best is None or fit > best.fit):
            unbroken = all(corpus.joins[token_id] != JOIN_BREAK for token_id in occurrence.row[first + 1 : last + 1])
            best = TranslationMatch(occurrence, first, last + 1, fit, exact and unbroken)
        index = text.find(key, index + 1)
    return best


def is_on_word_boundaries(match: TranslationMatch, corpus: TokenizedCorpus) -> bool:
    row = match.occurrence.row
    return not any(
        0 < index < len(row) and corpus.joins[row[index]] == JOIN_NONE for index in (match.first, match.after)
    )
