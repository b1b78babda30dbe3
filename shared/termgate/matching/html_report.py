"""Render the result of `check` as one HTML file for translators, with no scripts or external resources."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from termgate.formats.html_reports import render_report
from termgate.matching.reports import FileCheckReport, FileFinding


class FindingTotal(NamedTuple):
    name: str
    language: str
    findings: list[tuple[int, FileFinding]]
    """Each finding with its number in the report."""

    @property
    def severity_counts(self) -> Counter[str]:
        return Counter(finding.severity for _, finding in self.findings)


class MarkedText(NamedTuple):
    before: str
    marked: str
    after: str


def render_html_report(report: FileCheckReport) -> str:
    term_totals = _group_findings(report.findings, lambda finding: finding.term)
    term_totals.sort(key=lambda total: (-total.severity_counts["error"], -len(total.findings), total.name))
    file_totals = _group_findings(report.findings, lambda finding: finding.path)
    filters = {"mark_source": _mark_source, "mark_target": _mark_target}
    return render_report(
        "termgate.matching", "report.html", filters, report=report, term_totals=term_totals, file_totals=file_totals
    )


def _group_findings(findings: Sequence[FileFinding], get_name: Callable[[FileFinding], str]) -> list[FindingTotal]:
    groups: dict[tuple[str, str], list[tuple[int, FileFinding]]] = {}
    for number, finding in enumerate(findings, 1):
        groups.setdefault((get_name(finding), finding.language), []).append((number, finding))
    return [FindingTotal(name, language, group) for (name, language), group in groups.items()]


def _mark_source(finding: FileFinding) -> MarkedText:
    return _mark_text(finding.source, *(("", 0) if finding.kind == "forbidden" else (finding.text, finding.start)))


def _mark_target(finding: FileFinding) -> MarkedText:
    if finding.kind == "forbidden":
        return _mark_text(finding.target, finding.text, finding.start)
    return _mark_text(finding.target, finding.found, finding.found_start or 0)


def _mark_text(text: str, part: str, start: int) -> MarkedText:
    """Mark `part` at `start`, or else its first occurrence: with `--align`, offsets are relative to the whole file."""
    if not text.startswith(part, start) and (start := text.find(part)) < 0:
        return MarkedText(text, "", "")
    return MarkedText(text[:start], part, text[start + len(part) :])
