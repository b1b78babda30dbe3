"""Terminology checks of paths: directories, translation files, or a text and its translation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from termgate.errors import InputError
from termgate.files import STANDARD_STREAM, decode_text, describe_path, read_bytes
from termgate.formats.catalogs import (
    CatalogReadFailure,
    TranslationFile,
    find_sibling_languages,
    is_source_target_pair,
    is_structured_file,
    iter_dependent_translations,
    read_translations,
)
from termgate.languages import language_tags
from termgate.matching.file_checkers import Checker, FileChecker, OutdatedTranslationChecker, PreviousConceptVersions
from termgate.matching.matcher import MAX_TEXT_LENGTH, Matcher
from termgate.matching.project_check import CheckSelection, ProjectCheck
from termgate.matching.reports import FileCheckReport, build_file_findings
from termgate.matching.revisions import build_change_filter
from termgate.matching.suppressions import SuppressionFilter, resolve_concept_ids
from termgate.matching.term_keys import find_term_keys
from termgate.matching.text_check import Alignment, check_texts, pair_units
from termgate.settings.check import CheckSettings
from termgate.termbase import Termbase


def check_paths(
    termbase: Termbase,
    paths: Sequence[str | Path],
    targets: Sequence[str] = (),
    settings: CheckSettings | None = None,
    *,
    align: Alignment = "auto",
    save: bool = True,
    former: PreviousConceptVersions | None = None,
    only_terms: Sequence[str] = (),
    since: str | None = None,
) -> FileCheckReport:
    """Check `paths`. Unreadable files are listed in the report's `unreadable`; having nothing to check raises
    InputError.

    The report is limited to the findings that the `former` versions of concepts would not have produced, to those
    about `only_terms`, and to the strings that changed after the Git revision `since`.
    """
    settings, source = settings or CheckSettings(), termbase.glossary.source
    report = FileCheckReport(source_language=source)
    suppression_filter = SuppressionFilter(termbase, settings.ignore_terms, settings.ignore_keys)
    selection = CheckSelection({key for term in only_terms for key in resolve_concept_ids(termbase, term)} or None)
    has_directory = any(Path(path).is_dir() for path in paths)
    if align != "auto" and len(paths) == 2 and not has_directory and not any(map(is_structured_file, paths)):
        if since:
            raise InputError("--since cannot be used with --align.")
        matcher = Matcher.load(termbase, get_single_target(targets), save=save)
        _check_text_pair(matcher, paths, align, suppression_filter, report)
        report.findings = [finding for finding in report.findings if selection.includes_concept(finding.concept)]
    else:
        load_matcher = cache(lambda tag: Matcher.load(termbase, tag, save=save))
        read_files = partial(_read_files, termbase, targets, settings, load_matcher)
        files, language_filter = read_files(paths)
        if since:
            files = list(files)
            selection.is_changed = build_change_filter(since, paths, files, lambda old_paths: read_files(old_paths)[0])

        def create_checker(tag: str) -> Checker:
            checker = FileChecker.load_from_termbase(termbase, tag, save=save)
            return checker if former is None else OutdatedTranslationChecker(checker, former)

        ProjectCheck(report, create_checker, suppression_filter, selection).check_files(files)
        report.skipped_languages = [] if targets else sorted(language_filter.rejected_tags)
        if not report.unreadable:
            _raise_if_nothing_checked(termbase, report, language_filter, ", ".join(map(describe_path, paths[:3])))
    report.language = report.languages[0] if len(report.languages) == 1 else ""
    for finding in report.findings if has_directory else ():
        finding.severity = finding.severity if finding.approved else "warning"
    return report


def _read_files(
    termbase: Termbase,
    targets: Sequence[str],
    settings: CheckSettings,
    load_matcher: Callable[[str], Matcher],
    paths: Sequence[str | Path],
) -> tuple[Iterable[TranslationFile | CatalogReadFailure], _LanguageFilter]:
    """Return the translations in `paths`, tagged with the glossary's languages."""
    source, has_directory = termbase.glossary.source, any(Path(path).is_dir() for path in paths)
    is_file_pair = len(paths) == 2 and not has_directory and is_source_target_pair(*paths, source=source)
    # A change to a source file affects all its translations.
    related_paths = [] if is_file_pair else list(iter_dependent_translations(paths, source, settings.exclude))
    is_single_file = is_file_pair or (len(paths) == 1 and not has_directory and not related_paths)
    language_filter = _LanguageFilter(termbase, targets, allows_any_variant=is_single_file)
    files = read_translations(
        paths, source=source, language=language_filter.fallback,
        language_filter=language_filter.accepts_language, fuzzy=settings.fuzzy,
        exclude=settings.exclude, extra_paths=related_paths,
        find_term_keys=lambda language, *texts: (
            find_term_keys(load_matcher(tag), *texts) if (tag := language_filter.get_tag(language)) else None
        ),
    )  # fmt: skip
    return language_filter.retag_files(files), language_filter


def get_single_target(targets: Sequence[str]) -> str | None:
    if len(targets) > 1:
        raise InputError("Give --to one language.")
    return targets[0] if targets else None


class _LanguageFilter:
    """Maps a file's language to one of the glossary's language tags."""

    def __init__(self, termbase: Termbase, targets: Sequence[str], *, allows_any_variant: bool) -> None:
        self.requested_tags = [termbase.resolve_language(name) for name in targets]
        self._tags = self.requested_tags or termbase.glossary.languages
        self._allows_any_variant = allows_any_variant and len(self.requested_tags) == 1
        """For a single file, `--to` may select another regional variant of its language."""
        self.fallback = self._tags[0] if len(self._tags) == 1 else ""
        self.rejected_tags: set[str] = set()
        self.get_tag = cache(self._resolve_tag)

    def accepts_language(self, language: str) -> bool:
        return self.get_tag(language) is not None

    def retag_files(
        self, files: Iterable[TranslationFile | CatalogReadFailure]
    ) -> Iterator[TranslationFile | CatalogReadFailure]:
        for file in files:
            if isinstance(file, CatalogReadFailure) or not file.language:
                yield file
            elif tag := self.get_tag(file.language):
                # Plain `pt` is usually Brazilian, but not in a project that has both.
                if (
                    {tag, file.language} == {"pt", "pt-BR"}
                    and not self._allows_any_variant
                    and tag in find_sibling_languages(file.path)
                ):
                    self.rejected_tags.add(file.language)
                else:
                    file.language = tag
                    yield file

    def _resolve_tag(self, language: str) -> str | None:
        norwegian = {"no": "nb", "nb": "no"}.get(language_tags.get_base_language(language))
        tag = language_tags.find_matching_tag(language, self._tags) or (norwegian if norwegian in self._tags else None)
        if (
            not tag
            and self._allows_any_variant
            and language_tags.get_base_language(language) == language_tags.get_base_language(self._tags[0])
        ):
            tag = self._tags[0]
        if not tag:
            self.rejected_tags.add(language)
        return tag


def _raise_if_nothing_checked(
    termbase: Termbase, report: FileCheckReport, language_filter: _LanguageFilter, name: str
) -> None:
    glossary = termbase.glossary
    tags = report.languages_without_translations
    if tags and (language_filter.requested_tags or not report.files):
        raise InputError(f"Nothing to check against: the glossary has no translations in {', '.join(tags[:10])} yet.")
    if report.segments or report.unchanged:
        return
    for reason, paths in report.passed_over.items():
        raise InputError(f"Nothing to check in {name}: it has only files {reason}, such as {paths[0]}.")
    if not report.files and language_filter.rejected_tags:
        file_languages = ", ".join(sorted(language_filter.rejected_tags)[:10]) + ", …" * (
            len(language_filter.rejected_tags) > 10
        )
        if language_filter.requested_tags:
            raise InputError(
                f"Nothing to check in {name}: it is translated into {file_languages}, not "
                f"{', '.join(language_filter.requested_tags)}."
            )
        glossary_languages = ", ".join(glossary.languages) or "none"
        raise InputError(
            f"Nothing to check in {name}: the glossary has no target language {file_languages}. It has: "
            f"{glossary_languages}."
        )
    skipped = ", ".join(f"{count:,} {reason}" for reason, count in report.skipped.items())
    explanation = f"its strings are {skipped}" if skipped else f"it has no strings translated from {glossary.source}"
    raise InputError(f"Nothing to check in {name}: {explanation}.")


def _check_text_pair(
    matcher: Matcher,
    paths: Sequence[str | Path],
    align: Alignment,
    suppression_filter: SuppressionFilter,
    report: FileCheckReport,
) -> None:
    if str(paths[0]) == str(paths[1]) == STANDARD_STREAM:
        raise InputError("Only one of the two texts can come from standard input.")
    source, target = map(_read_plain_text, paths)
    report.files = {str(path): [matcher.language] for path in paths}
    text_report, pairs = check_texts(matcher, source, target, align), pair_units(source, target, align)
    report.aligned_by, report.segments, report.terms = align, text_report.segments, text_report.terms
    report.skipped = text_report.skipped
    report.untranslated_terms = {matcher.language: terms} if (terms := text_report.untranslated_terms) else {}
    findings = suppression_filter.filter_findings(text_report.findings, matcher.language)
    report.silenced = len(text_report.findings) - len(findings)
    for number, group in groupby(findings, lambda finding: int(finding.segment)):
        strings = source[slice(*pairs[number - 1].source)], target[slice(*pairs[number - 1].target)]
        for finding in build_file_findings(list(group), "", matcher.language, *strings):
            finding.path, finding.source_path = str(paths[finding.kind == "forbidden"]), str(paths[0])
            report.findings.append(finding)


def _read_plain_text(path: str | Path) -> str:
    data = read_bytes(path, limit=MAX_TEXT_LENGTH)
    if is_structured_file(path, data):
        raise InputError(f"{describe_path(path)} is a translation file, not a text. Give it by its own name.")
    if not (text := decode_text(data, describe_path(path))[0]).strip():
        raise InputError(f"Nothing to check in {describe_path(path)}: it is empty.")
    return text
