"""The text output of `check` and `changes`: findings, totals and what was not checked."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from termgate.cli.output import format_count, format_usd
from termgate.languages.normalization import clean_text

if TYPE_CHECKING:
    from termgate.matching.reports import FileCheckReport, FileFinding, JudgeSummary

MAX_EXCERPT_LENGTH = 300
"""Maximum number of characters printed per string."""
_MAX_NAMES, _MAX_PATHS = 8, 3


def iter_finding_lines(finding: FileFinding, report: FileCheckReport) -> Iterator[str]:
    message = ("warning: " if finding.severity == "warning" else "") + finding.message
    if finding.column:  # In a plain text, the line and column identify the text.
        yield f"{finding.path}:{finding.line}:{finding.column}: {message}"
        return
    key = f" [{_format_key(finding.segment)}]" if finding.segment else ""
    yield f"{_format_location(finding.path, finding.line, finding.location)}:{key} {message}"
    in_target = finding.kind == "forbidden"
    yield f"    {report.source_language}: {_format_excerpt(finding.source, 0 if in_target else finding.start)}"
    target_offset = finding.start if in_target else finding.found_start or 0
    yield f"    {finding.language}: {_format_excerpt(finding.target, target_offset)}"


def iter_summary_lines(report: FileCheckReport) -> Iterator[str]:
    warning_count, tags = len(report.findings) - report.errors, report.languages
    parts = f"{report.aligned_by.title()}s: {report.segments:,}"
    if report.aligned_by == "segment":
        parts = f"Strings: {report.segments:,}. Files: {len(report.files):,}"
    elif report.aligned_by == "text":
        parts = "The texts were not aligned, so a translation counted anywhere in them"
    language_label = ", ".join(tags) if len(tags) <= _MAX_NAMES else f"{len(tags)} languages"
    sentences = {
        f"Findings: {len(report.findings):,}.": not warning_count,
        f"Errors: {report.errors:,}. Warnings: {warning_count:,}.": warning_count,
        f"In the baseline: {report.known:,}.": report.known,
        f"Dismissed by the judge: {report.dismissed:,}.": report.dismissed,
        f"Silenced: {report.silenced:,}.": report.silenced,
        f"Terms checked in {language_label}: {report.terms:,}. {parts}.": True,
        f"Unchanged strings: {report.unchanged:,}.": report.unchanged,
    }
    yield " ".join(sentence for sentence, applies in sentences.items() if applies)
    if report.by_term:
        totals = [
            f"{total.term} {total.errors:,}" + f" + {total.warnings:,}" * bool(warning_count)
            for total in report.by_term
        ]
        yield f"By term{' (errors + warnings)' * bool(warning_count)}: {_join_with_limit(totals, _MAX_NAMES)}."
    yield from iter_unchecked_lines(report)
    if report.homographs:
        terms = _join_with_limit(sorted({finding.term for finding in report.homographs}), _MAX_NAMES)
        yield f"Sense not checked in {format_count(len(report.homographs), 'use')} of {terms}. --judge checks it."
    if report.mended:
        yield f"No longer found, but in the baseline: {report.mended:,}. Remove them with --update-baseline."


def iter_unchecked_lines(report: FileCheckReport) -> Iterator[str]:
    from termgate.matching.segment_check import UNTRANSLATED

    for reason, count in report.skipped.items():
        paths = [path for path, counts in report.skipped_by_file.items() if reason in counts]
        yield f"Not checked: {count:,} {reason}" + (f" ({_join_with_limit(paths, _MAX_PATHS)})." if paths else ".")
        keys = [key for group in report.skipped_keys if group.reason == reason for key in group.keys]
        keys += [copy.segment for copy in report.source_copies if reason == UNTRANSLATED]
        if names := [f"[{_format_key(key)}]" for key in islice(filter(None, dict.fromkeys(keys)), _MAX_PATHS + 1)]:
            yield f"  {', '.join(names[:_MAX_PATHS])}" + " and others, which --json lists" * (len(names) > _MAX_PATHS)
    for text in report.unaligned[:_MAX_NAMES]:
        yield f"  {_format_location(text.path, text.line, text.location)}: {text.reason}: {clean_text(text.text)[:80]}"
    if len(report.unaligned) > _MAX_NAMES:
        yield f"  and {len(report.unaligned) - _MAX_NAMES:,} more passages, which --json lists."
    for reason, paths in report.passed_over.items():
        yield f"Files {reason}, so not checked: {_join_with_limit(paths, _MAX_PATHS)}."
    if tags := report.languages_without_translations:
        yield f"The glossary has no translations in these languages: {_join_with_limit(tags, _MAX_NAMES)}."
    if tags := list(report.untranslated_terms):
        terms = sorted({term for terms in report.untranslated_terms.values() for term in terms})
        languages = ", ".join(tags) if len(tags) == 1 else f"some of {len(tags)} languages"
        yield f"Terms with no translation in {languages}, so not checked there: {_join_with_limit(terms, _MAX_NAMES)}."
    if len(tags := report.skipped_languages) > _MAX_NAMES:
        yield f"Not checked: {len(tags):,} other languages, which --json lists."
    elif tags:
        yield f"Not in the glossary, so not checked: {', '.join(tags)}."


def format_judge_summary(summary: JudgeSummary, *, dry_run: bool) -> str:
    if dry_run:
        return (
            f"The judge would be asked about {format_count(summary.unjudged, 'finding')} in "
            f"{format_count(summary.requests, 'request')}, for about {format_usd(summary.estimate)}. "
            f"The budget is {format_usd(summary.budget)}. Nothing was sent."
        )
    remainder = f" Findings with no verdict: {summary.unjudged:,}." if summary.unjudged else ""
    return f"The judge cost {format_usd(summary.cost)}.{remainder}"


def _format_key(key: str) -> str:
    return clean_text(key[:200])[:60]


def _format_location(path: str, line: int | None, location: str) -> str:
    return path + (f":{line}" if line else "") + (f" ({location})" if location else "")


def _join_with_limit(names: Sequence[str], limit: int) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def _format_excerpt(text: str, center_offset: int) -> str:
    start = max(0, min(center_offset - MAX_EXCERPT_LENGTH // 2, len(text) - MAX_EXCERPT_LENGTH))
    return (
        "…" * (start > 0)
        + " ".join(text[start : start + MAX_EXCERPT_LENGTH].split())
        + "…" * (start + MAX_EXCERPT_LENGTH < len(text))
    )
