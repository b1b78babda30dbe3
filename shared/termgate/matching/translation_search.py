"""The search for a term's allowed translations in a target text, excluding the words that only resemble them."""

from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache

from termgate.languages.message_format import OBJECT_REPLACEMENT
from termgate.matching.forbidden_terms import get_allowed_terms
from termgate.matching.near_misses import find_prefixed_forms, may_follow_prefix
from termgate.matching.overlapping_terms import OverlappingFormIndex, approximate_root
from termgate.matching.segment_parts import MAX_SENTENCE_LENGTH, SegmentPart
from termgate.matching.target_matcher import TargetTextMatcher
from termgate.termbase.views import LanguageRow

_MAX_COMPARED_TERMS = 20


class TranslationSearch:
    def __init__(self, rows: Mapping[str, LanguageRow], source_language: str, language: str) -> None:
        self._rows, self._source_language, self._language = rows, source_language, language
        self._is_contained = lru_cache(maxsize=1 << 14)(self._test_containment)

    @cached_property
    def _overlapping_forms(self) -> OverlappingFormIndex:
        return OverlappingFormIndex(self._rows, self._language)

    def has_plain_translation(self, row: LanguageRow, passage: TargetTextMatcher) -> bool:
        """Return True if `find_translation` would succeed because whole words are the preferred translation."""
        if row.do_not_translate or row.case_sensitive or not row.forms.preferred:
            return False
        offset, text = passage.find_delimited_form(row.forms.preferred.text), passage.lowercase_text
        return (
            offset >= 0
            and not (offset and may_follow_prefix(text, offset, self._language))
            and not any(map(text.__contains__, self._overlapping_forms.find_similar_forms(row)))
        )

    def count_containing_terms(
        self, senses: tuple[str, ...], terms: Collection[tuple[str, ...]], passage: TargetTextMatcher
    ) -> int:
        """Return how many other `terms` have a translation in `passage` that also counts as that of `senses`:
        Unterseite, for child page, cannot translate a separate page too.
        """
        root, count = approximate_root(self._rows[senses[0]].terms[0].text), 0
        for other_senses in terms if len(terms) <= _MAX_COMPARED_TERMS else ():
            row = self._rows[other_senses[0]]
            if root in row.terms[0].text and other_senses is not senses and self._is_contained(senses[0], row.id):
                count += contains_allowed_form(row, passage)
        return count

    def _test_containment(self, key: str, other_key: str) -> bool:
        passage = TargetTextMatcher(self._rows[other_key].forms.allowed_forms[0].text, self._language)
        return contains_allowed_form(self._rows[key], passage)

    def find_translation(
        self, row: LanguageRow, part: SegmentPart, term_range: tuple[int, int], passage: TargetTextMatcher
    ) -> TargetTextMatcher | None:
        """Return the target with near misses and other terms' translations masked, if it still translates `row`."""
        if not contains_allowed_form(row, passage):
            return None
        target = part.target
        for form in row.forms.allowed_forms if len(target) <= MAX_SENTENCE_LENGTH else ():
            ranges = find_prefixed_forms(
                form.text, target, self._language, part.source, term_range, self._source_language
            )
            for start, end in ranges:
                target = target[:start] + OBJECT_REPLACEMENT * (end - start) + target[end:]
        target = self._overlapping_forms.mask_overlapping_forms(row, part.source, target)
        if target == part.target:
            return passage
        masked_passage = TargetTextMatcher(target, self._language)
        return masked_passage if contains_allowed_form(row, masked_passage) else None


def contains_allowed_form(row: LanguageRow, passage: TargetTextMatcher) -> bool:
    if not (row.do_not_translate or row.case_sensitive or row.forms.admitted) and row.forms.preferred:
        return passage.contains_form(row.forms.preferred.text)
    texts = [form.text for form in row.forms.allowed_forms]
    is_verbatim = row.do_not_translate and row.terms[0].text in texts
    return any(
        passage.contains_form(text, verbatim=is_verbatim, case_sensitive=row.case_sensitive)
        for text in (texts + get_allowed_terms(row) if is_verbatim else texts)
    )
