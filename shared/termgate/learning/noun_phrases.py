"""Noun phrase parsing and inflection with a morphological dictionary."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from termgate.languages.morphology import Morphology, WordAnalysis


class NounPhrase(NamedTuple):
    head: WordAnalysis
    agreeing_words: list[WordAnalysis]
    """The analyses of the leading words: the head and its adjectives. The remaining words are not inflected."""


def iter_noun_phrases(words: Sequence[str], morphology: Morphology) -> Iterator[NounPhrase]:
    """Yield each parse of `words` as adjectives, a noun that they agree with, and its dependents."""
    analyses = [morphology.analyze_word(word.rpartition("-")[2]) for word in words]

    def find_adjectives(indexes: range, head: WordAnalysis) -> Iterator[WordAnalysis]:
        for index in indexes:
            if not (adjective := next((a for a in analyses[index] if a.agrees_with(head)), None)):
                return
            yield adjective

    for index, head_analyses in enumerate(analyses):
        for head in (analysis for analysis in head_analyses if analysis.part_of_speech == "noun"):
            if len(preceding := list(find_adjectives(range(index), head))) == index:
                end = len(words) if morphology.has_postposed_adjectives else 0
                yield NounPhrase(head, [*preceding, head, *find_adjectives(range(index + 1, end), head)])


def convert_to_nominative(
    words: Sequence[str], morphology: Morphology, count_word: Callable[[str], int], *, is_plural: bool | None
) -> list[str] | None:
    """Return the noun phrase `words` in the nominative, or None if it is not a noun phrase.

    `is_plural` is the number of the result. With None, it is plural only if `words` cannot be singular.
    """

    def rank_phrase(phrase: NounPhrase) -> tuple[int, bool, bool, bool]:
        head = phrase.head
        return (
            len(phrase.agreeing_words),
            head.is_plural == bool(is_plural),
            head.is_nominative,
            count_word(head.lemma) > 0,
        )

    if not (phrase := max(iter_noun_phrases(words, morphology), key=rank_phrase, default=None)):
        return None
    for number in (phrase.head.is_plural if is_plural is None else is_plural, phrase.head.is_plural):
        forms = [
            ""
            if analysis.is_nominative and analysis.is_plural == number
            else morphology.to_nominative(analysis, phrase.head, is_plural=number) or None
            for analysis in phrase.agreeing_words
        ]
        if None not in forms:
            inflected_words = [
                _replace_last_part(word, form) if form else word for word, form in zip(words, forms, strict=False)
            ]
            return [*inflected_words, *words[len(forms) :]]
    return None


def _replace_last_part(word: str, lowercase_form: str) -> str:
    leading_part, hyphen, last_part = word.rpartition("-")
    if not last_part[1:].islower():
        return word
    return leading_part + hyphen + (lowercase_form.capitalize() if last_part[0].isupper() else lowercase_form)


def adjust_noun_span(
    words: Sequence[str], span: range, min_length: int, morphology: Morphology, *, claimed_indexes: Container[int]
) -> range:
    """Fit `span`, the aligned part of `words`, to a noun phrase. Return it unchanged if it is not nominal.

    It ends at a verb, and includes the noun of its adjectives. If shorter than `min_length`, it takes an adjacent
    adjective or genitive, except at `claimed_indexes`.
    """
    analyses = [morphology.analyze_word(word) for word in words]

    def get_classes(index: int) -> set[str]:
        return {analysis.part_of_speech for analysis in analyses[index]}

    def count_agreeing_words(start: int, stop: int) -> int:
        phrases = iter_noun_phrases(words[start:stop], morphology) if start >= 0 and stop <= len(words) else ()
        return max((len(phrase.agreeing_words) for phrase in phrases), default=0)

    start, stop = span.start, span.stop
    noun_index = next((index for index in span if "noun" in get_classes(index)), stop)
    stop = next((index for index in range(noun_index, stop) if get_classes(index) == {"verb"}), stop)
    if noun_index < stop:
        start = next(
            (index + 1 for index in range(noun_index - 1, start - 1, -1) if "adjective" not in get_classes(index)),
            start,
        )
    agreeing_count = count_agreeing_words(start, stop)
    is_adjectival = all("adjective" in get_classes(index) for index in range(start, stop))
    if is_adjectival or stop - start < min_length:
        for first, after, index in ((start - 1, stop, start - 1), (start, stop + 1, stop)):
            if (is_adjectival or index not in claimed_indexes) and count_agreeing_words(first, after) > max(
                agreeing_count, stop - start if is_adjectival else 0
            ):
                return range(first, after)
    lacks_noun = agreeing_count < stop - start and get_classes(stop - 1) == {"adjective"}
    if (
        agreeing_count
        and stop < len(words)
        and (lacks_noun or (stop - start < min_length and stop not in claimed_indexes))
    ):
        stop += any(a.part_of_speech == "noun" and a.case.startswith("gen") for a in analyses[stop])
    return range(start, stop)
