"""The required and forbidden translations of one language, applied to one segment."""

from bisect import bisect_left
from collections.abc import Container, Iterable
from functools import lru_cache

import msgspec

from termgate.languages.casing import starts_sentence
from termgate.languages.markup import strip_markup
from termgate.matching.absences import Repetition, TermAbsence
from termgate.matching.findings import TerminologyFinding
from termgate.matching.forbidden_terms import ForbiddenTermFinder, build_finding
from termgate.matching.matcher import Matcher, validate_text_length
from termgate.matching.near_misses import find_unnegated_form, follows_negation, has_negated_word
from termgate.matching.replacements import AbsenceClassifier
from termgate.matching.segment_parts import (
    MAX_SENTENCE_LENGTH,
    SegmentPart,
    list_message_variants,
    split_sentence_parts,
)
from termgate.matching.senses import select_senses
from termgate.matching.target_matcher import TargetTextMatcher
from termgate.matching.term_index import Span
from termgate.matching.translation_search import TranslationSearch, contains_allowed_form
from termgate.matching.word_associations import WordAssociations
from termgate.termbase.views import LanguageRow

type Senses = tuple[str, ...]
"""The ids of the concepts that share a term."""
type _Occurrence = tuple[int, int, Senses]

_get_text_matcher = lru_cache(maxsize=16)(TargetTextMatcher)
"""`learn` tests one string against the rules of each of its translations in turn."""


class SegmentResult(msgspec.Struct):
    """What a segment contains. `SegmentRules.list_findings` classifies its absences."""

    checked_senses: list[Senses] = []
    forbidden: list[TerminologyFinding] = []
    absences: list[TermAbsence] = []
    homographs: list[TerminologyFinding] = []
    """Terms that are translated in one of several senses, with no evidence that it is the right one."""
    untranslated_ids: list[str] = []
    """Concepts in the source that cannot be checked, because they have no translation."""
    is_copy: bool = False
    """The target repeats the source although a term requires another translation. Nothing else is set."""


class SegmentRules:
    def __init__(self, matcher: Matcher) -> None:
        self.language, self._source_language, self.rows = matcher.language, matcher.source, matcher.rows
        self._ids_with_preferred_form = {key for key, row in self.rows.items() if row.forms.preferred}
        self._term_finder, self._forbidden_finder = matcher.constrained_term_finder, ForbiddenTermFinder(matcher)
        self._classifier = AbsenceClassifier(self.rows, matcher.source, matcher.language)
        self._search = TranslationSearch(self.rows, matcher.source, matcher.language)
        self.has_constraints = bool(self._ids_with_preferred_form) or self._forbidden_finder.has_constraints

    def check_segment(self, source: str, spans: list[Span], target: str) -> tuple[int, list[TerminologyFinding]]:
        """Return the number of terms checked, and the findings. `spans` are the term matches in `source`."""
        result = self.inspect_segment(source, spans, target)
        return len(result.checked_senses), self.list_findings(result)

    def find_translated_concepts(
        self, source: str, spans: list[Span], target: str, concept_ids: Container[str] | None = None
    ) -> dict[str, bool]:
        """Map each concept that is checked in this segment to False if it has a finding, and otherwise to True."""
        result = self.inspect_segment(source, spans, target, concept_ids=concept_ids, checks_repetitions=False)
        failed_ids = {finding.concept for finding in result.forbidden if finding.kind == "forbidden"}
        failed_ids.update(row.id for absence in result.absences for row in absence.rows)
        # Pairing sentences is slow, so it is done only for a translated term that is repeated or may be negated.
        term_ids = [entries[0].concept for _, _, entries in spans]
        min_count = 1 if has_negated_word(source, self._source_language) else 2
        found_ids = (senses[0] for senses in result.checked_senses if senses[0] not in failed_ids)
        if uncertain_ids := {key for key in found_ids if term_ids.count(key) >= min_count}:
            for absence in self.inspect_segment(source, spans, target, concept_ids=uncertain_ids).absences:
                if self._classifier.classify_absence(absence):
                    failed_ids.update(row.id for row in absence.rows)
        return {key: failed_ids.isdisjoint(senses) for senses in result.checked_senses for key in senses}

    def list_findings(
        self, result: SegmentResult, associations: WordAssociations | None = None
    ) -> list[TerminologyFinding]:
        """Return one finding for each fault in `result`, in source order, with forbidden translations last."""
        if not result.absences:
            return result.forbidden
        missing: dict[tuple[str, int | None, int | None], TerminologyFinding] = {}
        for absence in result.absences:
            if finding := self._classifier.classify_absence(absence, associations):
                # The variants of an ICU message repeat the faults of the text outside its branches.
                missing.setdefault((finding.concept, finding.sentence, finding.found_start), finding)
        findings = [*missing.values(), *result.forbidden]
        return sorted(findings, key=lambda finding: (finding.kind == "forbidden", finding.start))

    def inspect_segment(
        self,
        source: str,
        spans: list[Span],
        target: str,
        *,
        preceding_spans: Iterable[Span] = (),
        concept_ids: Container[str] | None = None,
        checks_repetitions: bool = True,
    ) -> SegmentResult:
        """`preceding_spans` are the terms of the previous sentence of a document, which a pronoun may refer to."""
        validate_text_length(target)
        result = SegmentResult()
        occurrences: list[_Occurrence] = []
        if not (spans or self._forbidden_finder.has_constraints):
            return result
        spans = self._term_finder.resolve_spans(source, all_spans := spans)
        if self._forbidden_finder.has_constraints:
            result.forbidden = list(self._forbidden_finder.iter_findings(source, spans, target))
        translated_ids = self._ids_with_preferred_form
        for start, end, entries in spans:
            senses = (entries[0].concept,) if len(entries) == 1 else tuple([entry.concept for entry in entries])
            # If one sense of a homograph has no translation, any target text may translate that sense.
            if translated_ids.issuperset(senses) and (concept_ids is None or any(key in concept_ids for key in senses)):
                occurrences.append((start, end, senses))
        result.untranslated_ids = [
            entry.concept
            for _, _, entries in all_spans
            for entry in entries
            if entry.concept not in translated_ids and entry.form.status != "forbidden"
        ]
        if not occurrences:
            return result
        result.checked_senses = list({senses: None for _, _, senses in occurrences})
        preceding_senses = [tuple([entry.concept for entry in entries]) for _, _, entries in preceding_spans]
        for source_variant, target_variant in list_message_variants(source, target):
            whole = SegmentPart(source_variant, 0, target_variant, 0, None)
            repetitions: dict[Senses, Repetition] = dict.fromkeys(preceding_senses, "previous_segment")
            self._inspect_variant(whole, source, occurrences, repetitions, checks_repetitions, result)
        if result.absences and _is_copy(source, target, result.absences[0].finding.text):
            return SegmentResult(is_copy=True)
        return result

    def _inspect_variant(
        self,
        whole: SegmentPart,
        source: str,
        occurrences: list[_Occurrence],
        repetitions: dict[Senses, Repetition],
        checks_repetitions: bool,
        result: SegmentResult,
    ) -> None:
        """Inspect each sentence of `whole`, which is the segment or one of its ICU variants."""
        first_index, parts = len(result.absences), split_sentence_parts(whole) if checks_repetitions else [whole]
        may_have_negation = checks_repetitions and has_negated_word(source, self._source_language)
        for part in parts:
            passage = _get_text_matcher(part.target, self.language)
            ranges_by_senses = self._group_occurrences(part, source, occurrences)
            for senses, ranges in ranges_by_senses.items():
                count = len(ranges) if checks_repetitions else 1
                if checks_repetitions and len(ranges_by_senses) > 1:
                    count += self._search.count_containing_terms(senses, ranges_by_senses, passage)
                is_single = len(senses) == count == 1
                if not (is_single and self._search.has_plain_translation(self.rows[senses[0]], passage)):
                    self._inspect_term(
                        senses, ranges, count, repetitions.get(senses, ""), source, part, passage, result
                    )
                if may_have_negation:
                    self._inspect_negation(senses, ranges, source, part, result)
                repetitions[senses] = "other_sentence"
        if len(parts) > 1 and len(result.absences) > first_index:
            # A translator may also name the term in a later sentence only.
            passage = TargetTextMatcher(whole.target, self.language)
            for absence in result.absences[first_index:]:
                if not absence.repetition and any(contains_allowed_form(row, passage) for row in absence.rows):
                    absence.repetition = "other_sentence"

    def _group_occurrences(
        self, part: SegmentPart, source: str, occurrences: list[_Occurrence]
    ) -> dict[Senses, list[tuple[int, int]]]:
        """Return the ranges of `source` at which `part` has each term."""
        offset = part.source_offset
        ranges_by_senses: dict[Senses, list[tuple[int, int]]] = {}
        if part.sentence:
            bounds = bisect_left(occurrences, (offset,)), bisect_left(occurrences, (offset + len(part.source),))
            occurrences = occurrences[slice(*bounds)]
        for start, end, senses in occurrences:
            # An occurrence in another ICU branch is blank in `part`.
            if part.source.startswith(text := source[start:end], start - offset) and not (
                text.isupper()
                and _is_literal_keyword([self.rows[key] for key in senses], source, start, end, part.target)
            ):
                ranges_by_senses.setdefault(senses, []).append((start, end))
        return ranges_by_senses

    def _inspect_term(
        self,
        term_senses: Senses,
        ranges: list[tuple[int, int]],
        required_count: int,
        repetition: Repetition,
        source: str,
        part: SegmentPart,
        passage: TargetTextMatcher,
        result: SegmentResult,
    ) -> None:
        """Add to `result` what `part` lacks for the term at `ranges` of `source`, whose translation must occur
        `required_count` times.
        """
        rows = [self.rows[key] for key in term_senses]
        start, end = ranges[0][0] - part.source_offset, ranges[0][1] - part.source_offset
        # With several occurrences, a prefix may belong to any of them.
        term_range = (start, end) if required_count == 1 else (0, len(part.source))
        passages = [self._search.find_translation(row, part, term_range, passage) for row in rows]
        used_rows = [row for row, row_passage in zip(rows, passages, strict=True) if row_passage]
        senses = rows
        if len(used_rows) < len(rows) > 1 and len(part.source) <= MAX_SENTENCE_LENGTH:
            senses = select_senses(rows, part.source, start, end, self._source_language)
        if len(used_rows) == len(rows):
            if required_count == 1 or _count_translations(rows[0], passages[0] or passage) >= required_count:
                return
            ranges, repetition = ranges[-1:], "same_sentence"
        elif len(senses) == 1 and senses[0] in used_rows:
            return
        finding = _build_missing_finding(source, *ranges[0], senses, part)
        if 0 < len(used_rows) < len(rows):
            finding.found = used_rows[0].forms.allowed_forms[0].text
            finding.set_reason("homograph" if any(row in senses for row in used_rows) else "wrong_sense")
        if finding.reason == "homograph":
            result.homographs.append(finding)
        elif not _has_forbidden_translation(result.forbidden, rows, part):
            result.absences.append(TermAbsence(finding, senses, part, repetition))

    def _inspect_negation(
        self, senses: Senses, ranges: list[tuple[int, int]], source: str, part: SegmentPart, result: SegmentResult
    ) -> None:
        """Add an absence if `source` negates the term and `part` has its translation with no negation."""
        negated_ranges = [span for span in ranges if follows_negation(source, span[0], self._source_language)]
        if negated_ranges and not any(absence.finding.start in dict(ranges) for absence in result.absences):
            rows = [self.rows[key] for key in senses]
            absence = TermAbsence(_build_missing_finding(source, *negated_ranges[0], rows, part), rows, part, "")
            for form in absence.finding.expected:
                if found_range := find_unnegated_form(form, True, part.target, self.language):
                    absence.set_result("negation_dropped", found_range)
                    result.absences.append(absence)
                    return


def _build_missing_finding(
    source: str, start: int, end: int, rows: list[LanguageRow], part: SegmentPart
) -> TerminologyFinding:
    expected = list(dict.fromkeys(form.text for row in rows for form in row.forms.allowed_forms))
    finding = build_finding("missing", source, start, end, rows[0], expected)
    finding.approved, finding.sentence = all(row.forms.allowed_forms[0].is_approved for row in rows), part.sentence
    return finding


def _has_forbidden_translation(findings: list[TerminologyFinding], rows: list[LanguageRow], part: SegmentPart) -> bool:
    return any(
        finding.kind == "forbidden"
        and any(finding.concept == row.id for row in rows)
        and finding.start >= part.target_offset
        and part.target.startswith(finding.text, finding.start - part.target_offset)
        for finding in findings
    )


def _is_literal_keyword(rows: list[LanguageRow], source: str, start: int, end: int, target: str) -> bool:
    """Return True for an all-caps word in mid-sentence that `target` keeps verbatim: a SELECT query."""
    return (
        not any(term.text.isupper() for row in rows for term in row.terms)
        and not starts_sentence(source, start)
        and not source[max(0, start - 80) : end + 80].isupper()
        and source[start:end] in target
    )


def _is_copy(source: str, target: str, term_text: str) -> bool:
    """Return True if `target` repeats `source`, which contains `term_text`, apart from markup, case and punctuation."""
    has_term = not term_text.isalpha() or term_text.casefold() in target.replace("&", "").casefold()
    return has_term and _normalize_text(source) == _normalize_text(target)


def _normalize_text(text: str) -> str:
    return "".join(filter(str.isalnum, strip_markup(text))).casefold()


def _count_translations(row: LanguageRow, passage: TargetTextMatcher) -> int:
    return sum(passage.count_form(form.text) for form in row.forms.allowed_forms)
