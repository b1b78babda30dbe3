"""Terminology checks of a translation, one segment at a time."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import msgspec

from termgate.errors import InputError
from termgate.formats.documents.model import UnalignedText
from termgate.matching.findings import TerminologyFinding
from termgate.matching.matcher import Matcher
from termgate.matching.segment_rules import SegmentRules

UNTRANSLATED = "untranslated"


class TranslationSegment(msgspec.Struct, forbid_unknown_fields=True):
    source: str
    target: str
    id: str = ""


class CheckReport(msgspec.Struct):
    language: str
    segments: int = 0
    terms: int = 0
    findings: list[TerminologyFinding] = []
    skipped: dict[str, int] = {}
    aligned_by: str = "segment"
    untranslated_terms: list[str] = []
    """Terms in the source that were not checked, because they have no translation in `language`."""
    skipped_segments: list[str] = []
    """The ids of the segments that `skipped` counts."""
    unaligned: list[UnalignedText] = []

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    def add_segment(self, segment_id: str, term_count: int, findings: list[TerminologyFinding]) -> None:
        for finding in findings:
            finding.segment = segment_id
        self.segments += 1
        self.terms += term_count
        self.findings += findings


def check_segments(matcher: Matcher, segments: Iterable[TranslationSegment]) -> CheckReport:
    """Check `segments`. Offsets are relative to each segment. An empty target or a copy of the source is skipped."""
    report, rules, untranslated_terms = CheckReport(matcher.language), get_language_rules(matcher), set[str]()
    for segment in segments:
        result = rules.inspect_segment(segment.source, matcher.find_spans(segment.source), segment.target)
        if result.is_copy or not segment.target.strip():
            report.skipped[UNTRANSLATED] = report.skipped.get(UNTRANSLATED, 0) + 1
            report.skipped_segments.append(segment.id)
        else:
            report.add_segment(segment.id, len(result.checked_senses), rules.list_findings(result))
            untranslated_terms.update(matcher.rows[key].terms[0].text for key in result.untranslated_ids)
    report.untranslated_terms = sorted(untranslated_terms)
    return report


def require_translations(matcher: Matcher) -> None:
    """Raise InputError if no text could have a finding in the language of `matcher`."""
    if not get_language_rules(matcher).has_constraints:
        raise InputError(f"Nothing to check against: the glossary has no translations in {matcher.language} yet.")


_RULES_BY_MATCHER: WeakKeyDictionary[Matcher, SegmentRules] = WeakKeyDictionary()


def get_language_rules(matcher: Matcher) -> SegmentRules:
    """Return the rules for `matcher`, cached because they index all its translations."""
    if matcher not in _RULES_BY_MATCHER:
        _RULES_BY_MATCHER[matcher] = SegmentRules(matcher)
    return _RULES_BY_MATCHER[matcher]
