"""Translate segments or documents with the glossary's terms, and verify each segment."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from termgate.errors import InputError
from termgate.formats.documents.model import LineIndex, TextBlock
from termgate.formats.documents.reader import parse_text_document
from termgate.formats.writers.document_syntax import DocumentSyntax
from termgate.formats.writers.text_edits import TextEdit, apply_edits
from termgate.languages.markup import strip_markup
from termgate.matching import Matcher
from termgate.model import Progress, RunOutcome
from termgate.providers.prompts.translate import SegmentResponse
from termgate.translation.markup_validation import find_translation_defects
from termgate.translation.session import TranslatorSession
from termgate.translation.verification_loop import (
    MAX_SEGMENT_LENGTH,
    SegmentJob,
    VerifiedResponse,
    copy_outer_whitespace,
    run_verification_loop,
)

SUFFIXES_BY_FORMAT = {"segment": "", "text": ".txt", "markdown": ".md", "html": ".html"}

_SURROGATE = re.compile("[\ud800-\udfff]")
_HTML_ENCODING = re.compile(
    r"""<(?:meta\b[^<>]*?charset|\?xml\b[^<>]*?encoding)=["']?(?!utf-8)([\w-]+)""", re.IGNORECASE
)
_HTML_LANGUAGE = re.compile(r"""<html\b[^<>]*?\slang=["']?([\w-]+)""", re.IGNORECASE)


class TranslationIssue(msgspec.Struct):
    """`missing`, `forbidden`: a terminology fault. `invalid`, `unanswered`: the segment has no translation."""

    kind: Literal["missing", "forbidden", "invalid", "unanswered"]
    language: str
    index: int
    """The index of the input text."""
    line: int
    """The line in the input text at which the segment starts."""
    message: str
    term: str = ""
    expected: list[str] = []


class TranslationReport(msgspec.Struct):
    translations: dict[str, list[str | None]] = {}
    """By language, one for each text. A segment that has no translation is None; in a document it stays as it was."""
    issues: list[TranslationIssue] = []
    exemptions: list[TranslationIssue] = []
    """Terms that the model says have another sense in their segment. That claim is not verified."""
    untranslated_terms: dict[str, list[str]] = {}
    """By language, the terms in the texts that were not verified because the glossary has no translation."""
    segments: int = 0
    terms: int = 0
    """The number of terms verified, each counted once for a segment and language."""
    cost: float = 0
    outcome: RunOutcome = "complete"
    message: str = ""

    @property
    def passed(self) -> bool:
        return self.outcome == "complete" and not self.issues


class TranslationEstimate(msgspec.Struct):
    segments: int
    terms: int
    cost: float
    """Excludes cached responses and retries."""
    budget: float


@dataclass
class _Segment:
    index: int
    line: int
    source: str
    syntax: DocumentSyntax | None = None
    block: TextBlock | None = None

    def extract_plain_text(self, inline_source: str) -> str:
        return (
            self.syntax.extract_plain_text(self.block, inline_source) if self.syntax and self.block else inline_source
        )


@dataclass
class _TranslationJob(SegmentJob):
    segment: _Segment

    def verify_response(self, response: SegmentResponse) -> VerifiedResponse:
        result = VerifiedResponse(response.text)
        result.defects = find_translation_defects(
            self.source, response.text, self.segment.syntax.suffix if self.segment.syntax else ""
        )
        plain_target = self.segment.extract_plain_text(response.text)
        if not result.defects and _list_code_spans(plain_target) != _list_code_spans(self.plain_source):
            result.defects.append("changed code or text marked as untranslatable")
        if (findings := self.check_terms(plain_target)) is None and len(response.exemptions) < len(self.terms):
            result.defects.append("copied the source")
        for finding in findings or []:
            if reason := self.get_exemption_reason(finding, response):
                result.exemptions.append((finding, reason))
            else:
                result.findings.append(finding)
        return result

    @property
    def translation(self) -> str | None:
        return self.result.text if self.result and not self.result.defects else None


class TranslationOperation:
    """Each of `texts` is a document in the format that `suffix` denotes, or one segment if `suffix` is empty."""

    def __init__(self, matchers: Sequence[Matcher], texts: Sequence[str], suffix: str = "") -> None:
        if not matchers:
            raise InputError("Name a target language with --to.")
        if not all(isinstance(text, str) and not _SURROGATE.search(text) for text in texts):
            raise InputError("Each text to translate must be a string of valid Unicode.")
        self._texts, self._languages = texts, [matcher.language for matcher in matchers]
        self._jobs: list[_TranslationJob] = []
        for segment in (segment for index, text in enumerate(texts) for segment in _split_text(index, text, suffix)):
            if len(segment.source) > MAX_SEGMENT_LENGTH:
                location = f"The paragraph at line {segment.line}" if suffix else f"Segment {segment.index + 1}"
                raise InputError(f"{location} is over the limit of {MAX_SEGMENT_LENGTH:,} characters. Split it.")
            plain_source = segment.block.text if segment.block else segment.source
            if any(map(str.isalpha, strip_markup(plain_source))):
                self._jobs += [_TranslationJob(matcher, segment.source, plain_source, segment) for matcher in matchers]

    def estimate_cost(self, session: TranslatorSession) -> TranslationEstimate:
        cost = session.estimate_cost([job.build_query() for job in self._jobs])
        return TranslationEstimate(len(self._jobs), _count_terms(self._jobs), cost, session.budget)

    def run_translation(self, session: TranslatorSession, on_progress: Progress | None = None) -> TranslationReport:
        run_verification_loop(session, self._jobs, on_progress)
        report = TranslationReport(segments=len(self._jobs), cost=session.cost)
        report.terms = _count_terms([job for job in self._jobs if job.translation])
        report.outcome, report.message = session.get_outcome()
        for language in self._languages:
            jobs_by_text: list[list[_TranslationJob]] = [[] for _ in self._texts]
            jobs = [job for job in self._jobs if job.matcher.language == language]
            if terms := {match.term for job in jobs for match in job.all_matches if not match.form}:
                report.untranslated_terms[language] = sorted(terms)
            for job in jobs:
                jobs_by_text[job.segment.index].append(job)
                _add_issues(report, job)
            report.translations[language] = list(map(_assemble_text, self._texts, jobs_by_text, strict=True))
        return report


def _count_terms(jobs: Sequence[_TranslationJob]) -> int:
    return sum(bool(term.use) for job in jobs for term in job.terms.values())


def _list_code_spans(plain_text: str) -> list[str]:
    return sorted(re.findall(r"`[^`']+`", plain_text))


def _split_text(index: int, text: str, suffix: str) -> list[_Segment]:
    if not suffix:
        return [_Segment(index, 1, text)]
    syntax, lines = DocumentSyntax(parse_text_document(suffix, text), suffix), LineIndex(text)
    return [
        _Segment(index, lines.get_line_and_column(block.span[0])[0], syntax.get_inline_source(block), syntax, block)
        for block in syntax.document.blocks
        if block.span
    ]


def _assemble_text(text: str, jobs: Sequence[_TranslationJob]) -> str | None:
    if not jobs:
        return text
    if not (syntax := jobs[0].segment.syntax):
        return jobs[0].translation and copy_outer_whitespace(text, jobs[0].translation)
    edits = [
        syntax.build_block_edit(job.segment.block, job.translation)
        for job in jobs
        if job.segment.block and job.translation
    ]
    if syntax.is_html and (attribute := _HTML_LANGUAGE.search(text)):
        edits.append(TextEdit(*attribute.span(1), jobs[0].matcher.language))
    if syntax.is_html:  # The output is UTF-8.
        edits += [TextEdit(*declaration.span(1), "utf-8") for declaration in _HTML_ENCODING.finditer(text)]
    return apply_edits(text, edits)


def _add_issues(report: TranslationReport, job: _TranslationJob) -> None:
    location = job.matcher.language, job.segment.index, job.segment.line
    if job.result is None:
        report.issues.append(TranslationIssue("unanswered", *location, "not translated: the model gave no answer"))
    elif job.result.defects:
        message = f"not translated: the model {'; '.join(job.result.defects)}"
        report.issues.append(TranslationIssue("invalid", *location, message))
    else:
        for finding, reason in [*((finding, "") for finding in job.result.findings), *job.result.exemptions]:
            kind: Literal["missing", "forbidden"] = "missing" if finding.kind == "missing" else "forbidden"
            message = (
                f'"{finding.term}" has another sense, according to the model: {reason}' if reason else finding.message
            )
            issue = TranslationIssue(kind, *location, message, finding.term, finding.expected)
            (report.exemptions if reason else report.issues).append(issue)
