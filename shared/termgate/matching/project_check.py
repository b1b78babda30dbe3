"""Checking a project's translation files, in all their languages at once."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from termgate.formats.catalogs import CatalogMessage, CatalogReadFailure, TranslationFile
from termgate.languages import language_tags
from termgate.matching.file_checkers import Checker
from termgate.matching.findings import TerminologyFinding
from termgate.matching.matcher import MAX_TEXT_LENGTH
from termgate.matching.project_evidence import SenseEvidence
from termgate.matching.reports import FileCheckReport, FileFinding, SkippedKeys, SkippedString, build_file_findings
from termgate.matching.segment_check import UNTRANSLATED
from termgate.matching.segment_rules import SegmentResult
from termgate.matching.suppressions import SuppressionFilter
from termgate.matching.word_associations import WordAssociations

NO_TRANSLATIONS = "in a language that has no translations in the glossary"


@dataclass
class CheckSelection:
    """The part of a project to report. The rest is still read, so that a finding has the same severity either way."""

    concept_ids: Container[str] | None = None
    is_changed: Callable[[TranslationFile, CatalogMessage], bool] | None = None

    def includes_concept(self, concept_id: str) -> bool:
        return self.concept_ids is None or concept_id in self.concept_ids


class _PendingMessage(NamedTuple):
    file: TranslationFile
    message: CatalogMessage
    result: SegmentResult
    is_selected: bool


class ProjectCheck:
    """Inspects each file as it is read, and classifies the faults once all the evidence is in."""

    def __init__(
        self,
        report: FileCheckReport,
        create_checker: Callable[[str], Checker],
        suppression_filter: SuppressionFilter,
        selection: CheckSelection,
    ) -> None:
        self._report, self._create_checker, self._suppression_filter = report, create_checker, suppression_filter
        self._selection = selection
        self._evidence = SenseEvidence(report.source_language)
        self._get_associations = cache(lambda language: WordAssociations(report.source_language, language))
        self._pending_messages: list[_PendingMessage] = []
        self._checked_terms, self._untranslated_terms = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)

    def check_files(self, files: Iterable[TranslationFile | CatalogReadFailure]) -> None:
        """Check `files` and add the results to the report. Each file's language must be a glossary tag."""
        report, checker = self._report, None
        for file in files:
            if isinstance(file, CatalogReadFailure):
                report.unreadable.append(file)
            elif error := _validate_file(file, report.source_language):
                report.unreadable.append(error)
            elif file.passed_over:
                report.passed_over.setdefault(file.passed_over, []).append(file.path)
            elif (
                not (checker := checker or self._create_checker(file.language)).get_rules(file.language).has_constraints
            ):
                report.languages_without_translations = sorted({*report.languages_without_translations, file.language})
                report.record_skipped(file.path, NO_TRANSLATIONS, len(file.messages) + sum(file.skipped.values()))
            else:
                self._inspect_file(file, checker)
        if checker:
            self._report_findings(checker)
        report.checked_terms = {tag: sorted(terms) for tag, terms in sorted(self._checked_terms.items())}
        report.untranslated_terms = {
            tag: sorted(terms) for tag, terms in sorted(self._untranslated_terms.items()) if terms
        }

    def _inspect_file(self, file: TranslationFile, checker: Checker) -> None:
        report, language, selection = self._report, file.language, self._selection
        rows, associations = checker.get_rules(language).rows, self._get_associations(language)
        report.files.setdefault(file.path, []).append(language)
        report.unaligned += file.unaligned
        for reason, count in file.skipped.items():
            report.record_skipped(file.path, reason, count)
        report.skipped_keys += [SkippedKeys(file.path, language, *item) for item in file.skipped_keys.items()]
        retained_file = replace(file, messages=[])
        for message in file.messages:
            result = checker.inspect_message(message, language)
            is_selected = not selection.is_changed or selection.is_changed(file, message)
            associations.add_string(message.source, message.target)
            for senses in result.checked_senses:
                for concept_id in senses:
                    self._evidence.record_check(concept_id, message.source, language)
            if result.absences or result.forbidden or result.homographs:
                self._pending_messages.append(_PendingMessage(retained_file, message, result, is_selected))
            if not is_selected:
                report.unchanged += 1
            elif result.is_copy:
                report.record_skipped(file.path, UNTRANSLATED)
                report.source_copies.append(SkippedString(file.path, language, message.key, message.line or None))
            else:
                report.segments += 1
                for senses in result.checked_senses:
                    if any(map(selection.includes_concept, senses)):
                        report.terms += 1
                        self._checked_terms[language].add(rows[senses[0]].terms[0].text)
                for concept_id in filter(selection.includes_concept, result.untranslated_ids):
                    self._untranslated_terms[language].add(rows[concept_id].terms[0].text)

    def _report_findings(self, checker: Checker) -> None:
        findings_by_message = [
            checker.get_rules(file.language).list_findings(result, self._get_associations(file.language))
            for file, _, result, _ in self._pending_messages
        ]
        for (file, message, _, _), findings in zip(self._pending_messages, findings_by_message, strict=True):
            for finding in findings:
                self._evidence.record_finding(finding, message.source, file.language)
        for pending, findings in zip(self._pending_messages, findings_by_message, strict=True):
            file, message, result, is_selected = pending
            if not is_selected:
                continue
            findings = [finding for finding in findings if self._selection.includes_concept(finding.concept)]
            for finding in findings:
                self._evidence.downgrade_finding(finding, message.source, file.language)
            file_findings = self._build_unsuppressed(findings, file, message)
            self._report.findings += file_findings
            self._report.silenced += len(findings) - len(file_findings)
            homographs = [item for item in result.homographs if self._selection.includes_concept(item.concept)]
            self._report.homographs += self._build_unsuppressed(homographs, file, message)

    def _build_unsuppressed(
        self, findings: list[TerminologyFinding], file: TranslationFile, message: CatalogMessage
    ) -> list[FileFinding]:
        findings = findings and self._suppression_filter.filter_findings(
            findings, file.language, message.key, message.comment
        )
        if not findings:
            return []
        file_findings = build_file_findings(findings, file.path, file.language, message.source, message.target)
        for finding in file_findings:
            finding.segment, finding.line, finding.location = message.key, message.line or None, message.location
            finding.source_path = file.source_path
        return file_findings


def _validate_file(file: TranslationFile, source: str) -> CatalogReadFailure | None:
    if file.source_language and language_tags.get_base_language(
        file.source_language
    ) != language_tags.get_base_language(source):
        reason = f"The file is translated from {file.source_language}, but the glossary's source is {source}."
        return CatalogReadFailure(file.path, 0, reason)
    for message in file.messages:
        if max(len(message.source), len(message.target)) > MAX_TEXT_LENGTH:
            return CatalogReadFailure(file.path, message.line, f"A string is over {MAX_TEXT_LENGTH:,} characters.")
    return None
