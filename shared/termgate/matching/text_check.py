"""Alignment and terminology checks of two texts."""

import re
from typing import Literal, NamedTuple

from termgate.errors import InputError
from termgate.formats.documents.alignment import SegmentedDocument, align_documents
from termgate.formats.documents.model import Document, LineIndex
from termgate.formats.documents.plain_text import parse_plain_text
from termgate.languages.sentences import TextRange
from termgate.matching.matcher import Matcher, validate_text_length
from termgate.matching.segment_check import UNTRANSLATED, CheckReport, get_language_rules, require_translations
from termgate.matching.sentence_pairs import MAX_SENTENCES
from termgate.matching.term_keys import find_term_keys

Alignment = Literal["auto", "line", "paragraph", "text"]

_SEGMENT_PATTERNS = {
    "line": re.compile(r"\S[^\r\n]*"),
    "paragraph": re.compile(r"\S[^\r\n]*+(?:(?:\r\n?+|\n)[^\S\r\n]*+\S[^\r\n]*+)*+"),
    "text": re.compile(r"\A.*", re.DOTALL),
}
_FENCED_CODE = re.compile(r"^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)


class RangePair(NamedTuple):
    source: TextRange
    target: TextRange
    preceding_source: str = ""


def check_texts(matcher: Matcher, source: str, target: str, align: Alignment = "auto") -> CheckReport:
    """Check `target` against `source`. Offsets, lines and columns are relative to the whole texts.

    `auto` aligns sentences. It lists those that it cannot align in `unaligned`, and raises InputError if they are most
    of the text. Any other `align` pairs the lines, the paragraphs or the whole texts.
    """
    require_translations(matcher)
    validate_text_length(source)
    validate_text_length(target)
    report = CheckReport(matcher.language, aligned_by="sentence" if align == "auto" else align)
    pairs = _align_sentences(matcher, source, target, report) if align == "auto" else pair_units(source, target, align)
    rules, untranslated_ids = get_language_rules(matcher), set[str]()
    source_lines, target_lines = LineIndex(source), LineIndex(target)
    for number, ((source_start, source_end), (target_start, target_end), preceding_source) in enumerate(pairs, 1):
        text, preceding_spans = source[source_start:source_end], matcher.find_spans(preceding_source)
        result = rules.inspect_segment(
            text, matcher.find_spans(text), target[target_start:target_end], preceding_spans=preceding_spans
        )
        if result.is_copy:
            report.skipped[UNTRANSLATED] = report.skipped.get(UNTRANSLATED, 0) + 1
            report.skipped_segments.append(str(number))
            continue
        findings = rules.list_findings(result)
        for finding in findings:
            offset, lines = (
                (target_start, target_lines) if finding.kind == "forbidden" else (source_start, source_lines)
            )
            finding.start, finding.end = finding.start + offset, finding.end + offset
            if finding.found_start is not None and finding.found_end is not None:
                finding.found_start += target_start
                finding.found_end += target_start
            finding.line, finding.column = lines.get_line_and_column(finding.start)
        report.add_segment(str(number), len(result.checked_senses), findings)
        untranslated_ids.update(result.untranslated_ids)
    report.untranslated_terms = sorted({matcher.rows[key].terms[0].text for key in untranslated_ids})
    return report


def pair_units(source: str, target: str, unit: str) -> list[RangePair]:
    """Pair each line or paragraph of `source` with the one at the same index in `target`."""
    sources, targets = ([match.span() for match in _SEGMENT_PATTERNS[unit].finditer(text)] for text in (source, target))
    if len(sources) != len(targets):
        raise InputError(f"Cannot align by {unit}: the source has {len(sources):,} and the target {len(targets):,}.")
    return [RangePair(*pair) for pair in zip(sources, targets, strict=True)]


def _align_sentences(matcher: Matcher, source: str, target: str, report: CheckReport) -> list[RangePair]:
    """Return the aligned sentences, and add the others to `report`."""
    documents = [_parse_text(source), _parse_text(target)]
    segmented = (
        SegmentedDocument(documents[0], matcher.source, "source"),
        SegmentedDocument(documents[1], matcher.language, "target"),
    )
    # One short paragraph is a string, whose translation is known.
    if all(len(d.blocks) <= 1 for d in documents) and all(len(d.sentences) <= MAX_SENTENCES for d in segmented):
        return [RangePair((0, len(source)), (0, len(target)))]
    alignment = align_documents(*segmented, lambda _, *texts: find_term_keys(matcher, *texts))
    report.unaligned, report.skipped = alignment.unaligned, alignment.count_skipped_sentences()
    return [
        RangePair(original.span, translation.span, original.preceding_text)
        for original, translation in alignment.pairs
        if original.span and translation.span
    ]


def _parse_text(text: str) -> Document:
    text_without_code = _FENCED_CODE.sub(lambda code: re.sub(r"[^\r\n]", " ", code[0]), text)
    return Document(parse_plain_text(text_without_code), text)
