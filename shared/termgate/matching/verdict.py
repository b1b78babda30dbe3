"""The overall result of a check, for the read API and for agents."""

from typing import Annotated

import msgspec
from msgspec import Meta

from termgate.matching.segment_check import CheckReport


class CheckVerdict(CheckReport, kw_only=True):
    """A check's report, with its overall result."""

    passed: Annotated[
        bool | None,
        Meta(description="False for an error, or for text that was not checked. Null if no term was checked."),
    ]
    message: str


def build_verdict(report: CheckReport) -> CheckVerdict:
    unchecked_counts = ", ".join(f"{count:,} {reason}" for reason, count in report.skipped.items())
    sentences = {
        f"Errors: {report.errors:,}.": report.errors,
        f"Warnings: {len(report.findings) - report.errors:,}.": len(report.findings) > report.errors,
        f"Terms checked: {report.terms:,}.": report.terms,
        "No term was checked.": not report.terms,
        f"Text not checked: {unchecked_counts}.": unchecked_counts,
        f"Terms with no translation: {len(report.untranslated_terms):,}.": report.untranslated_terms,
    }
    has_failure = report.errors or report.skipped or report.unaligned
    return CheckVerdict(
        **msgspec.structs.asdict(report),
        passed=False if has_failure else True if report.terms else None,
        message=" ".join(sentence for sentence, applies in sentences.items() if applies),
    )
