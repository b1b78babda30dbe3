"""A baseline file: known findings, so that only new findings fail a check, and the judge's verdicts.

The file has one line for each entry, below a heading for its language and term. Git reports a conflict when two
branches change adjacent lines, so every checked term has a heading, and a heading outlives its entries.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from termgate.errors import InputError
from termgate.files import read_text, write_atomically
from termgate.matching.reports import FileCheckReport, FileFinding
from termgate.matching.text_fingerprints import iter_unit_fingerprints
from termgate.model import JudgeVerdict

VERSION = 2
DEFAULT_PATH = "termgate-baseline.json"

_CONFLICT_MARKER = re.compile(r"^(?:<{7}|={7}|>{7})", re.MULTILINE)


class BaselineEntry(msgspec.Struct, frozen=True, order=True, omit_defaults=True, gc=False):
    """A known finding or, if it has a `verdict`, the judge's decision on one."""

    path: str
    """Relative to the baseline's directory."""
    language: str
    key: str
    """Empty in a document."""
    term: str
    kind: str
    fingerprint: str
    verdict: Literal["", "dismissed", "confirmed"] = ""
    reason: str = ""
    expected: tuple[str, ...] = ()
    """The translations that the judge was shown. The verdict expires when they change."""


class _BaselineFile(msgspec.Struct):
    termgate_baseline: int
    findings: list[BaselineEntry | str | None]
    """Entries and headings. A final null lets every other line end with a comma."""


class FindingBaseline:
    def __init__(self, path: Path, *, must_exist: bool = True) -> None:
        self.path, self._entries, self._headings = path, set[BaselineEntry](), set[str]()
        self._get_relative_path = cache(self._compute_relative_path)
        if not path.exists() and must_exist:
            raise InputError(f"There is no baseline at {path}. Write one with --update-baseline.")
        if (text := read_text(path) if path.exists() else "").strip() or must_exist:
            for item in _parse_baseline(text, path).findings:
                if isinstance(item, BaselineEntry):
                    self._entries.add(item)
                elif item:
                    self._headings.add(item)
        self._applied_verdicts: set[BaselineEntry] = set()

    def apply_verdicts(self, report: FileCheckReport) -> None:
        """Remove the findings and homographs that the judge dismissed, and make those that it confirmed errors."""
        verdicts = {(e.language, e.fingerprint, e.expected): e for e in sorted(self._entries) if e.verdict}
        findings, homographs = list[FileFinding](), list[FileFinding]()
        for finding in report.findings + report.homographs:
            entry = None if finding.judge_reason else verdicts.get(_get_verdict_key(finding))
            if entry is None:
                (homographs if finding.reason == "homograph" else findings).append(finding)
                continue
            self._applied_verdicts.add(entry)
            if entry.verdict == "dismissed":
                report.dismissed += 1
            else:
                finding.confirm(entry.reason)
                findings.append(finding)
        report.findings, report.homographs = findings, homographs

    def add_verdicts(self, verdicts: Iterable[tuple[FileFinding, JudgeVerdict]]) -> None:
        """Add `verdicts` and write the file."""
        for finding, verdict in verdicts:
            decision = "dismissed" if verdict.accept else "confirmed"
            entry = self._build_entry(finding)
            self._entries.add(
                msgspec.structs.replace(
                    entry, verdict=decision, reason=verdict.reason, expected=tuple(finding.expected)
                )
            )
        self._write_file()

    def filter_known_findings(self, report: FileCheckReport, *, is_complete: bool = True) -> None:
        """Remove known findings from `report`. An entry matches the findings of one string, by key or, if keys were
        renamed, by fingerprint.

        Unless `report` `is_complete` for its files, unmatched entries are not counted as mended.
        """
        self._upgrade_text_entries(report)
        known_entries = {entry for entry in self._select_checked_entries(report) if not entry.verdict}
        entries = [self._build_entry(finding) for finding in report.findings]
        unused_counts = Counter((e.path, e.language, e.fingerprint) for e in known_entries.difference(entries))
        for entry in dict.fromkeys(entries):
            fingerprint_key = (entry.path, entry.language, entry.fingerprint)
            if entry not in known_entries and unused_counts[fingerprint_key]:
                unused_counts[fingerprint_key] -= 1
                known_entries.add(entry)
        new_findings = [
            item for item, entry in zip(report.findings, entries, strict=True) if entry not in known_entries
        ]
        report.known, report.findings = len(report.findings) - len(new_findings), new_findings
        report.mended = unused_counts.total() if is_complete else 0

    def update_entries(self, report: FileCheckReport) -> None:
        """Write the findings of `report`, after `apply_verdicts`.

        Entries for unchecked files and languages are retained if their files exist.
        """
        self._upgrade_text_entries(report)
        exists = cache(lambda name: (self.path.parent / name).exists())
        unchecked_entries = self._entries - self._select_checked_entries(report)
        self._entries = {entry for entry in unchecked_entries if exists(entry.path)} | self._applied_verdicts
        self._entries.update(map(self._build_entry, report.findings))
        self.add_headings(report)
        self._write_file()

    def _upgrade_text_entries(self, report: FileCheckReport) -> None:
        """Replace the entries that identify a document's findings by the number of their line or paragraph."""
        numbered_entries = [entry for entry in self._entries if entry.key.isdigit()]
        findings_by_document = defaultdict[tuple[str, str, str], list[FileFinding]](list)
        for finding in report.findings if numbered_entries and report.aligned_by == "segment" else ():
            if finding.source_path:
                findings_by_document[finding.language, finding.source_path, finding.path].append(finding)
        for (language, *paths), findings in findings_by_document.items():
            relative_paths = set(map(self._get_relative_path, paths))
            entries = [e for e in numbered_entries if e.language == language and e.path in relative_paths]
            if entries and all(Path(path).is_file() for path in paths):
                fingerprints = {entry.fingerprint for entry in entries}
                self._entries.difference_update(entries)
                self._entries.update(
                    self._build_entry(finding)
                    for finding, fingerprint in iter_unit_fingerprints(findings)
                    if fingerprint in fingerprints
                )

    def add_headings(self, report: FileCheckReport) -> None:
        self._headings.update(
            _format_heading(tag, term) for tag, terms in report.checked_terms.items() for term in terms
        )

    def _write_file(self) -> None:
        entries_by_heading: dict[str, list[BaselineEntry]] = {heading: [] for heading in self._headings}
        for entry in sorted(self._entries):
            entries_by_heading.setdefault(_format_heading(entry.language, entry.term), []).append(entry)
        items = (item for heading in sorted(entries_by_heading) for item in (heading, *entries_by_heading[heading]))
        lines = b"".join(msgspec.json.encode(item) + b",\n" for item in items)
        with write_atomically(self.path) as temp_path:
            temp_path.write_bytes(b'{"termgate_baseline":%d,"findings":[\n%bnull]}\n' % (VERSION, lines))

    def _select_checked_entries(self, report: FileCheckReport) -> set[BaselineEntry]:
        checked_files = {(self._get_relative_path(path), tag) for path, tags in report.files.items() for tag in tags}
        return {entry for entry in self._entries if (entry.path, entry.language) in checked_files}

    def _build_entry(self, finding: FileFinding) -> BaselineEntry:
        # In a document, the key is a heading or a segment number, which changes with edits elsewhere.
        key = "" if finding.source_path else " ".join(finding.segment[:2000].split())[:120]
        path = self._get_relative_path(finding.path)
        return BaselineEntry(path, finding.language, key, finding.term, finding.kind, finding.fingerprint)

    def _compute_relative_path(self, path: str) -> str:
        file = Path(path)
        return Path(os.path.relpath(file.parent.resolve() / file.name, self.path.parent.resolve())).as_posix()


def _parse_baseline(text: str, path: Path) -> _BaselineFile:
    if marker := _CONFLICT_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise InputError(
            f"{path}:{line}: the baseline has a Git conflict marker. Keep both sides' lines to resolve it."
        )
    try:
        file = msgspec.json.decode(text, type=_BaselineFile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a baseline: {error}. If it was one, delete it and write it again.") from error
    if file.termgate_baseline > VERSION:
        raise InputError(f"{path} was written by a newer termgate: upgrade this one.")
    return file


def _format_heading(language: str, term: str) -> str:
    return f"{language}: {term}"


def _get_verdict_key(finding: FileFinding) -> tuple[str, str, tuple[str, ...]]:
    return finding.language, finding.fingerprint, tuple(finding.expected)
