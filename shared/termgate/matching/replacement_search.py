"""Decides from the unpaired words whether another word stands for a term, and which."""

import re
from collections.abc import Sequence
from itertools import pairwise

from termgate.languages.related_words import differ_by_inner_letter
from termgate.languages.rules import get_rules
from termgate.languages.word_lists import get_noun_markers
from termgate.matching.absences import TextRange
from termgate.matching.findings import FindingReason
from termgate.matching.text_words import TextWord, find_adjacent_words
from termgate.matching.word_pairing import MIN_PAIR_SCORE, STRONG_SCORE, WordPairing, list_content_words

_MAX_COUNTABLE_WORDS = 2
"""With more unpaired source words, comparing word counts does not show whether one was left out."""
_MAX_GUESS_CANDIDATES = 4
_LONG_SENTENCE_WORDS = 7
"""With this many other words, a leftover target word may translate none of them."""


def find_replacement(pairing: WordPairing) -> tuple[FindingReason, TextRange | None]:
    """Return the reason for the finding, and the replacing word if there is evidence for which it is."""
    pairing.pair_words()
    return _identify_replacement(pairing) or _guess_replacement(pairing)


def _identify_replacement(pairing: WordPairing) -> tuple[FindingReason, TextRange] | None:
    """Find the source term, a misspelling, a recurring synonym or another term's translation among unpaired words."""
    absence, candidates = pairing.absence, pairing.unpaired_target
    for word in candidates:
        if any(word.text == term.text for term in pairing.term_words) and not _is_in_translation(pairing, word):
            return "not_translated", (word.start, word.end)
        if any(differ_by_inner_letter(form.lower(), word.text) for form in absence.finding.expected):
            return "replaced", (word.start, word.end)
    score, best_word = max(((_score_replacement(pairing, word), word) for word in candidates), default=(0, None))
    if best_word and score >= (STRONG_SCORE if absence.repetition else MIN_PAIR_SCORE):
        found_range = pairing.find_unexpected_range(best_word) or (best_word.start, best_word.end)
        if not _is_in_translation(pairing, best_word):
            return "replaced", found_range
        if pairing.unexpected_terms.keys() <= {found_range}:
            return "related_word", found_range  # The project's usual short form.
    if ranges := list(pairing.unexpected_terms):
        return "other_term", _select_nearest(pairing, ranges)
    return None


def _guess_replacement(pairing: WordPairing) -> tuple[FindingReason, TextRange | None]:
    """Compare the numbers of unpaired words, and choose the likeliest one if some are left over."""
    absence, candidates, nouns = pairing.absence, pairing.unpaired_target, _select_nouns(pairing)
    if _is_left_out(pairing, len(nouns)) or _is_omitted_name(pairing):
        return "left_out", None
    if absence.is_repeated_in_segment and pairing.associations.is_corpus:
        return "repeated", None
    is_short = len(pairing.other_words) < _LONG_SENTENCE_WORDS
    is_certain = not pairing.unpaired_source and len(candidates) == 1
    if get_rules(pairing.language).has_capitalized_nouns and absence.finding.expected[0][:1].isupper():
        candidates = [word for word in candidates if absence.part.target[word.start].isupper()] or candidates
    candidates = [word for word in candidates if word in nouns] or candidates
    if len(candidates) > (_MAX_GUESS_CANDIDATES if is_short else 1):
        return "", None
    found_range = _select_nearest(pairing, [(word.start, word.end) for word in candidates])
    return "replaced" if is_certain else "probably_replaced", found_range


def _is_in_translation(pairing: WordPairing, word: TextWord) -> bool:
    return any(word.text in re.findall(r"\w+", form.lower()) for form in pairing.absence.finding.expected)


def _score_replacement(pairing: WordPairing, word: TextWord) -> float:
    """Return how strongly the other strings use `word` for the term instead of its translation, or 0 if they associate
    it as strongly with another word of the source.
    """
    associations, form = pairing.associations, pairing.absence.finding.expected[0]
    translation_word = max(list_content_words(form, pairing.language), key=len, default="")
    scores = [associations.score_replacement(term.text, translation_word, word.text) for term in pairing.term_words]
    if (score := max(scores, default=0)) < MIN_PAIR_SCORE:
        return 0
    other_texts = [other.text for other in pairing.other_words if other.is_content]
    return score if score > max(associations.score_words(other_texts, word.text), default=0) else 0


def _is_left_out(pairing: WordPairing, noun_count: int) -> bool:
    """Return True if the other source words can account for every unpaired target word."""
    absence, source_count = pairing.absence, len(pairing.unpaired_source)
    # A long closed compound translates two source words.
    has_compounds = get_rules(pairing.language).grammar.compounds
    target_count = sum(1 + (has_compounds and len(word.text) > 11) for word in pairing.unpaired_target)
    is_countable = source_count <= _MAX_COUNTABLE_WORDS
    if absence.repetition == "same_sentence":
        # In a longer sentence word counts are too noisy, unless exactly one noun is left over.
        has_noun = noun_count == 1 or (is_countable and noun_count > 0)
        return target_count <= source_count or not (source_count <= 1 or has_noun)
    if absence.repetition or not target_count:
        return target_count <= source_count
    is_corpus = pairing.associations.is_corpus
    if is_corpus and absence.finding.term.lower() in get_rules(pairing.source_language).general_words:
        return source_count > 0  # Translators reword an everyday word too freely for word counts.
    return is_countable and target_count + is_corpus <= source_count


def _is_omitted_name(pairing: WordPairing) -> bool:
    """Return True if the term is a name that translations keep, and no unpaired word could be another name."""
    finding, target = pairing.absence.finding, pairing.absence.part.target
    return (
        finding.term[0].isupper()
        and finding.expected == [finding.term]
        and not any(row.do_not_translate for row in pairing.absence.rows)
        and all(target[word.start].islower() or not word.start for word in pairing.unpaired_target)
        and len(pairing.unpaired_source) > 0
    )


def _select_nouns(pairing: WordPairing) -> list[TextWord]:
    """Return the unpaired target words that follow an article, if the term does."""
    absence = pairing.absence
    before = find_adjacent_words(absence.part.source, *absence.source_range, pairing.source_language)[0]
    if not (before and before.text in get_noun_markers(pairing.source_language)):
        return []
    markers, pairs = get_noun_markers(pairing.language), pairwise(pairing.target_words)
    return [word for previous, word in pairs if previous.text in markers and word in pairing.unpaired_target]


def _select_nearest(pairing: WordPairing, ranges: Sequence[TextRange]) -> TextRange:
    """Return the target range whose relative position is nearest to that of the term in the source."""
    part = pairing.absence.part
    position = sum(pairing.absence.source_range) / len(part.source)
    return min(ranges, key=lambda span: abs(sum(span) / len(part.target) - position))
