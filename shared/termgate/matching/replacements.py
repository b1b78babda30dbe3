"""Classification of a missing translation: replaced by another word, which is an error, or reworded or left out."""

from collections.abc import Mapping
from functools import cached_property

from termgate.languages.rules import get_rules
from termgate.matching.absences import TermAbsence, TextRange
from termgate.matching.findings import WARNING_EXPLANATIONS, FindingReason, TerminologyFinding
from termgate.matching.near_misses import (
    find_changed_designators,
    find_prefixed_forms,
    find_reversed_form,
    find_unnegated_form,
    has_negation_cue,
)
from termgate.matching.overlapping_terms import approximate_root
from termgate.matching.related_translations import find_related_word
from termgate.matching.replacement_search import find_replacement
from termgate.matching.segment_parts import MAX_SENTENCE_LENGTH
from termgate.matching.senses import has_other_word_class
from termgate.matching.term_index import IndexedForm, TermIndex
from termgate.matching.text_words import find_adjacent_words
from termgate.matching.word_associations import WordAssociations
from termgate.matching.word_pairing import WordPairing
from termgate.termbase.views import LanguageRow

_MIN_EMBEDDED_LENGTH = 4


class AbsenceClassifier:
    def __init__(self, rows: Mapping[str, LanguageRow], source_language: str, language: str) -> None:
        self._rows, self._source_language, self._language = rows, source_language, language

    def classify_absence(
        self, absence: TermAbsence, associations: WordAssociations | None = None
    ) -> TerminologyFinding | None:
        """Set the reason and the found text of the finding. Return None if a repeated term is merely elided."""
        finding = absence.finding
        if finding.reason or max(len(absence.part.source), len(absence.part.target)) > MAX_SENTENCE_LENGTH:
            return None if absence.repetition == "same_sentence" else finding
        reason, found_range = self._explain_absence(absence, associations)
        is_unreported = reason == "left_out" or (absence.repetition == "same_sentence" and reason != "repeated")
        if absence.repetition and is_unreported and reason in WARNING_EXPLANATIONS:
            return None
        absence.set_result(reason, found_range)
        return finding

    def _explain_absence(
        self, absence: TermAbsence, associations: WordAssociations | None
    ) -> tuple[FindingReason, TextRange | None]:
        source, target, forms = absence.part.source, absence.part.target, absence.finding.expected
        is_repeated = absence.repetition == "same_sentence"
        term_range = (0, len(source)) if is_repeated else absence.source_range
        for form in forms:
            ranges = find_prefixed_forms(form, target, self._language, source, term_range, self._source_language)
            if not (ranges or is_repeated):
                ranges = find_changed_designators(form, target, self._language)
            if ranges:
                return "near_miss", ranges[0]
            if found_range := find_unnegated_form(form, False, target, self._language):
                return "near_miss", found_range
            if not is_repeated and (found_range := find_reversed_form(form, target)):
                return "related_word" if has_negation_cue(source, self._source_language) else "near_miss", found_range
        if all(has_other_word_class(row, source, *absence.source_range, self._source_language) for row in absence.rows):
            return "part_of_speech", None
        if kept_range := self._find_kept_phrase(absence):
            return "kept_phrase", kept_range
        associations = associations or WordAssociations(self._source_language, self._language)
        pairing = WordPairing(absence, associations, self._source_language, self._language)
        pairing.pair_terms(self._translation_index, self._rows)
        if not is_repeated and (related_word := find_related_word(pairing)):
            return "related_word", (related_word.start, related_word.end)
        reason, found_range = find_replacement(pairing)
        if (
            reason == "left_out"
            and not absence.repetition
            and (found_range := self._find_embedded_translation(pairing))
        ):
            return "probably_replaced", found_range
        return reason, found_range

    def _find_embedded_translation(self, pairing: WordPairing) -> TextRange | None:
        """Find an unpaired word that starts or ends with the translation of a term that the source lacks."""
        source = pairing.absence.part.source.lower()
        for word in pairing.unpaired_target if get_rules(self._language).grammar.compounds else ():
            for size in range(_MIN_EMBEDDED_LENGTH, len(word.text)):
                for text in (word.text[:size], word.text[-size:]):
                    if (roots := self._term_roots.get(text)) and not any(root in source for root in roots):
                        return word.start, word.end
        return None

    @cached_property
    def _term_roots(self) -> dict[str, list[str]]:
        """The roots of the terms that have each lowercase translation."""
        roots: dict[str, list[str]] = {}
        for row in self._rows.values():
            for form in row.forms.allowed_forms:
                roots.setdefault(form.text.lower(), []).extend(approximate_root(t.text.lower()) for t in row.terms)
        return roots

    @cached_property
    def _translation_index(self) -> TermIndex:
        rows = self._rows.values()
        forms = (IndexedForm(row.id, form, False) for row in rows for form in row.forms.allowed_forms)
        return TermIndex(forms, self._language)

    def _find_kept_phrase(self, absence: TermAbsence) -> TextRange | None:
        """Find the term together with an adjacent source word in the target, as in a name or a command: meta tags."""
        start, end = absence.source_range
        before, after = find_adjacent_words(absence.part.source, start, end, self._source_language)
        for word in (before, after):
            if word and word.is_content:
                phrase = absence.part.source[min(start, word.start) : max(end, word.end)]
                for spelling in (phrase.replace("-", " "), phrase.replace("-", "").replace(" ", "")):
                    if (offset := absence.part.target.replace("-", " ").lower().find(spelling.lower())) >= 0:
                        return offset, offset + len(spelling)
        return None
