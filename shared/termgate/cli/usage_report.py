"""Prints the report of `learn`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from termgate.cli.output import format_count, format_usd, print_stdout, print_table
from termgate.languages.excerpts import extract_excerpt
from termgate.model import TranslationUsage
from termgate.termbase.usage import UsageExample

if TYPE_CHECKING:
    from termgate.learning.learning_report import LearningReport

_LANGUAGE_DISPLAY_LIMIT = 4
_MISMATCH_DISPLAY_LIMIT = 2
_EXCERPT_WIDTH = 70


def format_usage_counts(usage: Sequence[TranslationUsage]) -> str:
    return ", ".join(f"{form.attested_text} {form.strings:,}" for form in usage)


def format_example(example: UsageExample, term: str) -> str:
    # Omit a gettext key, which duplicates the source string.
    has_key = example.key and not (example.key.startswith(example.source) or " " in example.key)
    key = f" {extract_excerpt(example.key, '', _EXCERPT_WIDTH)}:" if has_key else ""
    location = f"{example.file}:{example.line}" if example.line else example.file
    location += f", {example.location}" if example.location else ""
    source = extract_excerpt(example.source, term, _EXCERPT_WIDTH)
    return f"{location}:{key} “{source}” → “{extract_excerpt(example.target, example.form, _EXCERPT_WIDTH)}”"


def print_learning_report(report: LearningReport, limit: int | None) -> None:
    print_stdout(
        f"Read {format_count(sum(report.strings.values()), 'translated string')} in "
        f"{format_count(len(report.strings), 'language')} from {format_count(report.files, 'file')}."
    )
    if report.other_languages:
        print_stdout(f"Left out {', '.join(report.other_languages)}. To learn one, pass --to.")
    for reason, paths in report.passed_over.items():
        print_stdout(
            f"Left out files {reason}: {', '.join(paths[:3])}{f' and {len(paths) - 3:,} more' if paths[3:] else ''}."
        )
    _print_terms(report, limit)
    _print_inconsistencies(report, limit)
    if summary := report.definitions:
        counts = f"{format_count(summary.terms, 'term')} for {format_usd(summary.cost)}"
        print_stdout(f"\n{summary.model} drafted definitions of {counts}. {summary.problem}".rstrip())


def _print_terms(report: LearningReport, limit: int | None) -> None:
    if not report.terms:
        print_stdout("\nThe strings use no glossary term. To have terms proposed, pass --propose 100.")
        return
    proposed_count = sum(term.proposed for term in report.terms)
    kinds = [(len(report.terms) - proposed_count, "glossary term"), (proposed_count, "proposed term")]
    print_stdout(
        f"\nThe strings use {' and '.join(format_count(*kind) for kind in kinds if kind[0])}"
        f"{_format_limit_suffix(report.terms, limit)}:"
    )
    tags = sorted(sorted(report.strings, key=lambda tag: -report.strings[tag])[:_LANGUAGE_DISPLAY_LIMIT])
    print_table(
        [report.source, "Strings", *tags],
        (
            [term.term, term.uses, *(term.usage[tag][0].attested_text if tag in term.usage else "-" for tag in tags)]
            for term in report.terms[:limit]
        ),
    )


def _print_inconsistencies(report: LearningReport, limit: int | None) -> None:
    inconsistencies = report.inconsistencies
    if not inconsistencies:
        print_stdout("\nEvery string uses the most frequent translation.")
        return
    print_stdout(
        f"\n{format_count(len(inconsistencies), 'inconsistency', 'inconsistencies')}, worst first"
        f"{_format_limit_suffix(inconsistencies, limit)}:"
    )
    for item in inconsistencies[:limit]:
        sense_warning = f" ({' and '.join(item.senses)} may be another sense)" if item.senses else ""
        unmatched_count = sum(not example.form for example in item.strays)
        counts = format_usage_counts(item.forms) + (f", other wording {unmatched_count:,}" if unmatched_count else "")
        print_stdout(f"{item.term}, {item.language}: {counts}{sense_warning}")
        for mismatch in item.strays[: limit and _MISMATCH_DISPLAY_LIMIT]:
            print_stdout(f"    {format_example(mismatch, item.term)}")


def _format_limit_suffix(items: Sequence[object], limit: int | None) -> str:
    return f" (showing {limit:,})" if limit and len(items) > limit else ""
