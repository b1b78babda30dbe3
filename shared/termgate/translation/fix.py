"""Rewrite the strings that have findings, and plan the edits to their files."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal

import msgspec
import regex

from termgate.errors import InputError
from termgate.formats.catalogs import CatalogMessage, CatalogReadFailure
from termgate.formats.writers.editors import open_file_editor
from termgate.formats.writers.file_editor import FileEditor, StringRewrite
from termgate.gate.capitalization import capitalize_translation
from termgate.languages.tokenization import is_unspaced_script
from termgate.matching import Matcher, TerminologyFinding, TermMatch
from termgate.matching.reports import MAX_EXCERPT_LENGTH, FileFinding
from termgate.model import Progress, RunOutcome
from termgate.providers.prompts.translate import SegmentResponse
from termgate.translation.markup_validation import find_rewrite_defects
from termgate.translation.pairing_validation import PairingValidator, build_translation_index
from termgate.translation.session import TranslatorSession
from termgate.translation.verification_loop import (
    SegmentJob,
    VerifiedResponse,
    copy_outer_whitespace,
    run_verification_loop,
)

MarkScope = Literal["none", "rewritten", "all"]

NO_MODEL_REASON = "without a model, only a whole label in a catalog is replaced"

_LABEL = regex.compile(r"(?s)\s*+(.*?)([\s.:：…?？!！。]*)")
_WORD = regex.compile(r"[\p{L}\p{M}]++(?:[-'’\u200c][\p{L}\p{M}]++)*+")


class StringFix(msgspec.Struct, kw_only=True):
    """`rewritten`: the file's edits include `suggestion`. `suggested`: it is verified, but must be applied by hand.
    `kept`: the model says that the string is right. `unfixed`: there is no verified rewrite.
    """

    status: Literal["rewritten", "suggested", "kept", "unfixed"]
    path: str
    line: int | None
    location: str
    key: str
    language: str
    source: str
    target: str
    findings: list[str]
    suggestion: str | None = None
    reason: str = ""
    marked: bool = False
    """Whether the file's edits mark the string for review."""


class FixReport(msgspec.Struct):
    strings: list[StringFix] = []
    written: list[str] = []
    unreadable: list[CatalogReadFailure] = []
    cost: float = 0
    outcome: RunOutcome = "complete"
    message: str = ""


@dataclass
class _FixJob(SegmentJob):
    findings: list[FileFinding]
    """The findings to fix, all in one string."""

    def __post_init__(self) -> None:
        self.draft = self.findings[0].target
        self.result = VerifiedResponse(self.draft, list(self.findings))

    @cached_property
    def _tolerated_counts(self) -> Counter[tuple[str, str]]:
        """The draft's other findings, which are warnings or were filtered out."""
        return _count_findings(self.check_terms(self.draft) or []) - _count_findings(self.findings)

    def is_enforced(self, match: TermMatch) -> bool:
        is_tolerated = any(key == match.concept for _, key in self._tolerated_counts)
        return any(f.concept == match.concept for f in self.findings) or (
            super().is_enforced(match) and not is_tolerated
        )

    def verify_response(self, response: SegmentResponse) -> VerifiedResponse:
        exemptions = [(finding, self.get_exemption_reason(finding, response)) for finding in self.findings]
        if all(reason for _, reason in exemptions):
            return VerifiedResponse(self.draft, exemptions=list(exemptions))
        result = VerifiedResponse(copy_outer_whitespace(self.draft, response.text))
        terms = [text for f in self.findings for text in (*f.expected, f.text if f.kind == "forbidden" else "")]
        result.defects = find_rewrite_defects(self.draft, result.text, terms)
        if (findings := self.check_terms(result.text)) is None:
            result.defects.append("copied the source")
        tolerated_counts, exemptible_counts = self._tolerated_counts.copy(), _count_findings(self.findings)
        for finding in sorted(findings or [], key=lambda finding: finding.severity == "error"):
            key = finding.kind, finding.concept
            if tolerated_counts[key] > 0:
                tolerated_counts[key] -= 1
            elif exemptible_counts[key] > 0 and (reason := self.get_exemption_reason(finding, response)):
                exemptible_counts[key] -= 1
                result.exemptions.append((finding, reason))
            else:
                result.findings.append(finding)
        return result

    @cached_property
    def label_match(self) -> TermMatch | None:
        """The match of the source's term, if the source is exactly one uninflected term."""
        if len(matches := self.matcher.match(self.source)) != 1:
            return None
        terms = [term.text.casefold() for term in self.matcher.rows[matches[0].concept].terms]
        return matches[0] if _split_label(self.source)[0].casefold() in terms else None

    def replace_whole_label(self) -> None:
        """Use the preferred translation if both the source and the draft are labels, and a key pairs them."""
        finding, match = self.findings[0], self.label_match
        is_plural_form = finding.segment.endswith("]")
        if finding.source_path or is_plural_form or not (match and (form := match.form)):
            return
        label, punctuation = _split_label(self.draft)
        # Without spaces, a run of letters can be a whole sentence.
        is_one_word = _WORD.fullmatch(label) and not any(map(is_unspaced_script, label))
        if is_one_word or label.casefold() in map(str.casefold, match.forbidden):
            text = capitalize_translation(form, match.term, self.matcher.language) if label[:1].isupper() else form
            result = self.verify_response(SegmentResponse(text + punctuation))
            self.result = self.result if result.problems else result


def _split_label(text: str) -> tuple[str, str]:
    """Return the label in `text` and its trailing punctuation."""
    match = _LABEL.fullmatch(text)
    assert match, "_LABEL matches any text"
    return match[1], match[2]


def _count_findings(findings: Iterable[TerminologyFinding]) -> Counter[tuple[str, str]]:
    return Counter((finding.kind, finding.concept) for finding in findings)


class FixOperation:
    """Fixes the errors among `findings`. The constructor reads their files, so that later changes are detected."""

    def __init__(self, findings: Iterable[FileFinding], load_matcher: Callable[[str], Matcher]) -> None:
        findings_by_string: dict[object, list[FileFinding]] = {}
        for f in findings:
            if f.severity == "error" and f.kind != "forbidden_source":
                key = f.path, f.language, f.segment, f.line, f.location, f.source, f.target
                findings_by_string.setdefault(key, []).append(f)
        get_matcher = cache(load_matcher)
        self._jobs = [
            _FixJob(get_matcher(group[0].language), group[0].source, group[0].source, group)
            for group in findings_by_string.values()
        ]
        self._complete_jobs = [job for job in self._jobs if not _is_truncated(job)]
        self._editors: dict[str, FileEditor] = {}
        self.uneditable_paths: dict[str, str] = {}
        """Maps each file that cannot be edited in place to the reason."""
        for path in dict.fromkeys(job.findings[0].path for job in self._jobs):
            try:
                self._editors[path] = open_file_editor(Path(path))
            except InputError as error:
                self.uneditable_paths[path] = str(error)
        self.edited_texts: dict[str, tuple[str, str]] = {}
        """The original and new text of each changed file, set by `plan_fixes`."""

    @property
    def string_count(self) -> int:
        return len(self._jobs)

    def estimate_cost(self, session: TranslatorSession) -> float:
        return session.estimate_cost([job.build_query() for job in self._complete_jobs])

    def plan_fixes(
        self, session: TranslatorSession | None, mark: MarkScope = "rewritten", on_progress: Progress | None = None
    ) -> FixReport:
        """Rewrite the strings, or only whole labels if `session` is None. No file is changed."""
        report = FixReport()
        if session:
            run_verification_loop(session, self._complete_jobs, on_progress)
            report.cost, (report.outcome, report.message) = session.cost, session.get_outcome()
        for job in [] if session else self._complete_jobs:
            job.replace_whole_label()
        report.strings = [_build_string_fix(job, has_model=session is not None) for job in self._jobs]
        self._reject_mispaired_rewrites(report.strings)
        fixes_by_path: dict[str, list[StringFix]] = {}
        for fix in report.strings:
            if fix.status == "suggested" or (fix.status == "unfixed" and mark == "all"):
                fixes_by_path.setdefault(fix.path, []).append(fix)
        for path, fixes in fixes_by_path.items():
            self._plan_file_edits(path, fixes, mark != "none")
        return report

    def _reject_mispaired_rewrites(self, fixes: Sequence[StringFix]) -> None:
        """Set each rewrite of a document segment to `unfixed` if the segment may translate another source."""
        get_index = cache(build_translation_index)

        @lru_cache(maxsize=1)
        def load_validator(matcher: Matcher, source_path: str, path: str) -> PairingValidator:
            return PairingValidator(matcher, get_index(matcher), source_path, path)

        for job, fix in zip(self._jobs, fixes, strict=True):
            if not (fix.suggestion and (source_path := job.findings[0].source_path)):
                continue
            concept_ids = [finding.concept for finding in job.findings if finding.kind == "missing"]
            try:
                conflict = load_validator(job.matcher, source_path, fix.path).find_conflict(
                    fix.source, fix.target, fix.suggestion, concept_ids, is_label=job.label_match is not None
                )
            except InputError as error:
                conflict = str(error)
            if conflict:
                fix.status, fix.suggestion = "unfixed", None
                fix.reason = f"it may be paired with the wrong source segment: {conflict}"

    def _plan_file_edits(self, path: str, fixes: Sequence[StringFix], should_mark: bool) -> None:
        rewrites = [
            StringRewrite(
                CatalogMessage(fix.key, fix.source, fix.target, fix.line or 0, location=fix.location),
                fix.suggestion or fix.target,
                should_mark,
                error=self.uneditable_paths.get(path, ""),
            )
            for fix in fixes
        ]
        if (editor := self._editors.get(path)) and (text := editor.apply_rewrites(rewrites)) != editor.file.text:
            self.edited_texts[path] = editor.file.text, text
        for fix, rewrite in zip(fixes, rewrites, strict=True):
            fix.marked = rewrite.mark_for_review and not rewrite.error
            if fix.suggestion and rewrite.error:
                fix.reason = rewrite.error
            elif fix.suggestion:
                fix.status, fix.suggestion = "rewritten", rewrite.text

    def write_files(self, report: FixReport) -> None:
        """Apply the planned edits. The strings of a file that cannot be written become suggestions."""
        for path, (_, text) in self.edited_texts.items():
            try:
                self._editors[path].replace_file(text)
                report.written.append(path)
            except InputError as error:
                for fix in (fix for fix in report.strings if fix.path == path):
                    fix.marked = False
                    if fix.status == "rewritten":
                        fix.status, fix.reason = "suggested", str(error)


def _is_truncated(job: _FixJob) -> bool:
    return max(len(job.source), len(job.draft)) >= MAX_EXCERPT_LENGTH


def _build_string_fix(job: _FixJob, *, has_model: bool) -> StringFix:
    finding, result = job.findings[0], job.result
    assert result is not None, "a fix starts from its draft"
    fix = StringFix(
        status="unfixed", path=finding.path, line=finding.line, location=finding.location, key=finding.segment,
        language=finding.language, source=job.source, target=job.draft, findings=[f.message for f in job.findings],
    )  # fmt: skip
    if not result.problems:
        fix.reason = "; ".join(f'"{exempted.term}": {reason}' for exempted, reason in result.exemptions)
        fix.status, fix.suggestion = ("kept", None) if result.text == job.draft else ("suggested", result.text)
    elif _is_truncated(job):
        fix.reason = f"it has {MAX_EXCERPT_LENGTH:,} characters or more"
    elif not has_model:
        fix.reason = NO_MODEL_REASON
    elif job.latest_result is None:
        fix.reason = "the model gave no answer"
    else:
        fix.reason = f"no rewrite passed verification: {'; '.join(job.latest_result.problems)}"
    return fix
