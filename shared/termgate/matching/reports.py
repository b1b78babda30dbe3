"""The result of checking files."""

import hashlib

import msgspec

from termgate.formats.catalogs import CatalogReadFailure
from termgate.formats.documents.model import UnalignedText
from termgate.matching.findings import WARNING_EXPLANATIONS, TerminologyFinding
from termgate.matching.suppressions import strip_plural_suffix

MAX_EXCERPT_LENGTH = 2_000
"""Maximum number of characters of a string that a finding includes."""


class FileFinding(TerminologyFinding, kw_only=True):
    """A finding with its file and strings. `segment` is the string's key."""

    path: str
    language: str
    source: str
    target: str
    fingerprint: str
    """Hash of the kind, the term and both strings, independent of their location."""
    location: str = ""
    """In a document, the page, slide, cue or cell of the translation."""
    source_path: str = ""
    """For a document, the path of its source document."""
    plural_segments: list[str] = []
    """The keys of the string's other plural forms that have the same fault."""
    judge_reason: str = ""
    """Why the judge confirmed the finding."""

    @property
    def message(self) -> str:
        plural_note = f" (also in {len(self.plural_segments)} more of its plural forms)" * bool(self.plural_segments)
        return super().message + plural_note + f". Judge: {self.judge_reason}" * bool(self.judge_reason)

    def confirm(self, judge_reason: str) -> None:
        """Apply the judge's confirmation, which outranks the evidence for a warning."""
        self.judge_reason = judge_reason
        if self.reason == "homograph":
            self.expected = [form for form in self.expected if form != self.found] or self.expected
            self.set_reason("wrong_sense")
        elif self.reason in WARNING_EXPLANATIONS:
            self.found, self.found_start, self.found_end = "", None, None
            self.set_reason("")
        self.severity = self.severity if self.approved else "warning"


class JudgeSummary(msgspec.Struct):
    unjudged: int
    """The number of findings and homographs that have no verdict."""
    requests: int
    estimate: float
    """The expected cost of `requests`. All amounts are in US dollars."""
    budget: float
    cost: float = 0
    error: str = ""
    """Why the requests stopped early."""


class SkippedString(msgspec.Struct, gc=False):
    path: str
    language: str
    segment: str
    line: int | None


class SkippedKeys(msgspec.Struct, gc=False):
    path: str
    language: str
    reason: str
    keys: list[str]


class TermTotal(msgspec.Struct):
    term: str
    errors: int = 0
    warnings: int = 0


class FileCheckReport(msgspec.Struct, kw_only=True):
    source_language: str
    language: str = ""
    """Empty if there are several."""
    files: dict[str, list[str]] = {}
    """Each file that was checked, with its languages."""
    segments: int = 0
    terms: int = 0
    findings: list[FileFinding] = []
    silenced: int = 0
    known: int = 0
    """Findings that the baseline hides."""
    mended: int = 0
    """Findings in the baseline that no longer occur."""
    skipped: dict[str, int] = {}
    skipped_languages: list[str] = []
    """Languages of files that the glossary does not have."""
    passed_over: dict[str, list[str]] = {}
    """Translated files of which no string could be checked, by reason."""
    unreadable: list[CatalogReadFailure] = []
    aligned_by: str = "segment"
    by_term: list[TermTotal] = []
    """The totals of `findings`, with the most errors first."""
    dismissed: int = 0
    """Findings that the judge dismissed."""
    judge: JudgeSummary | None = None
    homographs: list[FileFinding] = []
    """Terms that are translated in one of several senses, with no evidence that it is the right one."""
    unchanged: int = 0
    """Strings that were left out because they are the same at the given Git revision."""
    checked_terms: dict[str, list[str]] = {}
    """By language."""
    untranslated_terms: dict[str, list[str]] = {}
    """By language, the terms in the source that were not checked because they have no translation."""
    languages_without_translations: list[str] = []
    dropped_terms: list[str] = []
    """A description of each row or value of the glossary file that was not used."""
    skipped_by_file: dict[str, dict[str, int]] = {}
    skipped_keys: list[SkippedKeys] = []
    """The strings of catalogs that `skipped` counts, except `source_copies`."""
    source_copies: list[SkippedString] = []
    """Strings that repeat their source. `skipped` counts them as untranslated."""
    unaligned: list[UnalignedText] = []

    @property
    def languages(self) -> list[str]:
        return sorted({tag for tags in self.files.values() for tag in tags})

    @property
    def errors(self) -> int:
        return sum(finding.severity == "error" for finding in self.findings)

    def record_skipped(self, path: str, reason: str, count: int = 1) -> None:
        for counts in (self.skipped, self.skipped_by_file.setdefault(path, {})):
            counts[reason] = counts.get(reason, 0) + count

    def summarize_findings(self, *, strict: bool = False) -> None:
        """Merge the findings that repeat one fault in the plural forms of a string, and total the rest by term.

        With `strict`, warnings become errors.
        """
        first_findings: dict[tuple[object, ...], FileFinding] = {}
        findings, totals = [], dict[str, TermTotal]()
        for finding in self.findings:
            finding.severity = "error" if strict else finding.severity
            fault = finding.text if finding.kind == "forbidden" else finding.found
            key = (finding.path, finding.language, strip_plural_suffix(finding.segment), finding.kind, finding.concept)
            first = first_findings.setdefault((*key, finding.severity, finding.sentence, fault[:3].lower()), finding)
            if first.segment != finding.segment:
                first.plural_segments.append(finding.segment)
                continue
            findings.append(finding)
            total = totals.setdefault(finding.term, TermTotal(finding.term))
            total.errors += finding.severity == "error"
            total.warnings += finding.severity == "warning"
        self.findings = findings
        self.by_term = sorted(totals.values(), key=lambda total: (-total.errors, -total.warnings, total.term))


def build_file_findings(
    findings: list[TerminologyFinding], path: str, language: str, source: str, target: str
) -> list[FileFinding]:
    """Attach `path`, `language` and a fingerprint to the `findings` of one string."""
    strings_digest = hash_strings(source, target)
    return [
        FileFinding(
            **msgspec.structs.asdict(finding),
            path=path,
            language=language,
            source=source[:MAX_EXCERPT_LENGTH],
            target=target[:MAX_EXCERPT_LENGTH],
            fingerprint=compute_fingerprint(strings_digest, finding),
        )
        for finding in findings
    ]


def hash_strings(source: str, target: str) -> str:
    """Hash `source` and `target`, ignoring line wrapping and line endings."""
    return hashlib.sha256(msgspec.json.encode([source.split(), target.split()])).hexdigest()


def compute_fingerprint(strings_digest: str, finding: TerminologyFinding) -> str:
    return hashlib.sha256(f"{strings_digest} {finding.kind} {finding.term}".encode()).hexdigest()[:16]
