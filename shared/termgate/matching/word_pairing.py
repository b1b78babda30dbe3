"""Pairs the words of a source sentence with those of its translation, to leave the ones that may translate a term."""

from collections.abc import Mapping

from termgate.languages.rules import get_rules
from termgate.matching.absences import TermAbsence, TextRange
from termgate.matching.overlapping_terms import approximate_root
from termgate.matching.term_index import TermIndex
from termgate.matching.text_words import TextWord, split_words
from termgate.matching.word_associations import WordAssociations
from termgate.termbase.views import LanguageRow

MIN_PAIR_SCORE, STRONG_SCORE = 0.3, 0.5


class WordPairing:
    """`term_words` and `other_words` divide the source. The unpaired lists have only content words."""

    def __init__(
        self, absence: TermAbsence, associations: WordAssociations, source_language: str, language: str
    ) -> None:
        self.absence, self.associations = absence, associations
        self.source_language, self.language = source_language, language
        self.target_words = split_words(absence.part.target, language)
        source_words, (start, end) = split_words(absence.part.source, source_language), absence.source_range
        self.term_words = [word for word in source_words if word.start < end and start < word.end]
        self.other_words = [word for word in source_words if word not in self.term_words]
        self.unpaired_source = [word for word in self.other_words if word.is_content]
        self.unpaired_target = [word for word in self.target_words if word.is_content or not self.other_words]
        self.unexpected_terms: dict[TextRange, str] = {}
        """The translations of glossary terms that the source lacks or has less often, with those terms."""
        self._has_word_pairs = False

    def pair_terms(self, translation_index: TermIndex, rows: Mapping[str, LanguageRow]) -> None:
        """Pair each glossary translation in the target with the words of its term in the source."""
        available_words = list(self.other_words)
        for start, end, entries in translation_index.find_spans(self.absence.part.target):
            terms = [term.text for entry in entries for term in rows[entry.concept].terms]
            term_words = next(filter(None, (self._find_term_words(term, available_words) for term in terms)), [])
            if term_words:
                available_words = [word for word in available_words if word not in term_words]
                self.unpaired_source = [word for word in self.unpaired_source if word not in term_words]
                self.unpaired_target = [word for word in self.unpaired_target if not word.overlaps(start, end)]
            elif not (self.associations.is_corpus and self._is_expected_term(terms[0])):
                self.unexpected_terms[start, end] = terms[0]

    def _is_expected_term(self, term: str) -> bool:
        """Return True if the translation of `term` is no evidence of a fault. That of an everyday word often stands for
        another one, and a translator who rearranges a sentence may repeat one term and elide another.
        """
        return term.lower() in get_rules(self.source_language).general_words or bool(
            self.absence.is_repeated_in_segment and self._find_term_words(term, self.other_words)
        )

    def _find_term_words(self, term: str, words: list[TextWord]) -> list[TextWord]:
        """Return one of `words` for each content word of `term`, in any derivation, or [] if one is lacking."""
        roots = [approximate_root(word) for word in list_content_words(term, self.source_language)]
        matches = [match for root in roots if (match := next((w for w in words if w.text.startswith(root)), None))]
        return matches if len(matches) == len(roots) else []

    def pair_words(self) -> None:
        """Pair words that have the same spelling or co-occur in other strings, best pairs first. A second call does
        nothing.

        A source word pairs with one target word, or with adjacent ones that are strongly associated with it.
        """
        if self._has_word_pairs:
            return
        self._has_word_pairs, source_by_index = True, dict[int, TextWord]()
        for score, index, source_word in sorted(self._list_scored_pairs(), reverse=True):
            if index in source_by_index:
                continue
            is_strong, is_unexpected = score >= STRONG_SCORE, self.find_unexpected_range(self.target_words[index])
            is_free = source_word in self.unpaired_source or not (
                source_word.is_content or is_unexpected or source_word in source_by_index.values()
            )
            extends_pair = source_word in (source_by_index.get(index - 1), source_by_index.get(index + 1))
            if (is_free and (is_strong or not is_unexpected)) or (extends_pair and is_strong and not is_unexpected):
                source_by_index[index] = source_word
                self.unpaired_source = [word for word in self.unpaired_source if word != source_word]
        paired_words = [self.target_words[index] for index in source_by_index]
        self.unpaired_target = [word for word in self.unpaired_target if word not in paired_words]
        for span in list(self.unexpected_terms):
            words = [word for word in self.target_words if word.overlaps(*span) and word.is_content]
            if words and all(word in paired_words for word in words):
                del self.unexpected_terms[span]

    def _list_scored_pairs(self) -> list[tuple[float, int, TextWord]]:
        """Return the score, target index and source word of each pair that beats the term's own score."""
        texts, pairs = [word.text for word in self.other_words + self.term_words], []
        for index, word in enumerate(self.target_words):
            if word in self.unpaired_target:
                scores = self.associations.score_words(texts, word.text)
                threshold = max([MIN_PAIR_SCORE, *scores[len(self.other_words) :]])
                pairs += [
                    (score, index, source_word)
                    for score, source_word in zip(scores, self.other_words, strict=False)
                    if score >= threshold
                ]
        return pairs

    def find_unexpected_range(self, word: TextWord) -> TextRange | None:
        return next((span for span in self.unexpected_terms if word.overlaps(*span)), None)


def list_content_words(text: str, language: str) -> list[str]:
    """Return the content words of the term or translation `text`, or all its words if it has none."""
    words = split_words(text, language)
    return [word.text for word in words if word.is_content] or [word.text for word in words]
