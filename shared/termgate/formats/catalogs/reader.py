"""Read source-target string pairs from file and directory paths."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from termgate.errors import InputError
from termgate.files import STANDARD_STREAM
from termgate.formats.catalogs.directory_scan import is_excluded, iter_catalog_paths
from termgate.formats.catalogs.document_layouts import DocumentSourceFinder
from termgate.formats.catalogs.document_pairing import DocumentPairer, has_document_suffix
from termgate.formats.catalogs.explicit_pairs import is_source_target_pair, read_catalog_pair
from termgate.formats.catalogs.format_detection import (
    detect_catalog_format,
    is_monolingual_catalog,
    parse_catalog,
)
from termgate.formats.catalogs.model import NOTE_FLAGS, CatalogMessage, CatalogReadFailure, TranslationFile
from termgate.formats.catalogs.pairing import CatalogPairer, to_read_failure
from termgate.formats.catalogs.path_languages import is_source_language, iter_path_markers, parse_declared_language
from termgate.formats.catalogs.source_lookup import SourceFileFinder, is_source_directory, to_absolute_path
from termgate.formats.catalogs.table_formats import TABLE_SUFFIXES, read_table_translations
from termgate.formats.documents.alignment import TermKeyFinder
from termgate.formats.documents.reader import is_document


def read_translations(
    paths: Iterable[str | Path],
    *,
    source: str = "en",
    language: str = "",
    language_filter: Callable[[str], bool] = bool,
    fuzzy: bool = False,
    exclude: Sequence[str] = (),
    extra_paths: Iterable[Path] = (),
    find_term_keys: TermKeyFinder | None = None,
) -> Iterator[TranslationFile | CatalogReadFailure]:
    """Yield the translations in `paths`, one file at a time. Files in the `source` language yield nothing.

    `language` applies to a file in `paths` whose path and contents specify none. Languages that `language_filter`
    rejects are skipped, without being read if the path specifies the language. A read failure does not stop iteration.
    Files in `extra_paths` are treated as if found by a directory scan. Two `paths` can be a source and its
    translation. `find_term_keys` lets the alignment of documents use a glossary.
    """
    paths, source = [Path(path) for path in paths], source or "en"
    for path in paths:
        if str(path) != STANDARD_STREAM and not os.path.exists(path):  # noqa: PTH110
            raise InputError(f"There is no file or directory {path}.")
    if len(paths) == 2 and is_source_target_pair(*paths, source=source):
        files = read_catalog_pair(
            *paths, source=source, language=language, exclude=exclude, find_term_keys=find_term_keys
        )
        yield from (
            f for f in files if isinstance(f, CatalogReadFailure) or not f.language or language_filter(f.language)
        )
    else:
        pairers = (
            CatalogPairer(source, language, language_filter, fuzzy),
            DocumentPairer(source, language_filter, find_term_keys),
        )
        yield from _read_independent_paths(paths, source, exclude, extra_paths, *pairers)


def _read_independent_paths(
    paths: list[Path],
    source: str,
    exclude: Sequence[str],
    extra_paths: Iterable[Path],
    catalogs: CatalogPairer,
    documents: DocumentPairer,
) -> Iterator[TranslationFile | CatalogReadFailure]:
    files: dict[Path, tuple[Path, bool]] = {}
    paths_by_directory: dict[Path, list[Path]] = {}
    failures: list[OSError] = []
    for path in paths:
        if path.is_dir():
            paths_by_directory[path] = []
            for file in iter_catalog_paths(path, exclude, failures.append):
                paths_by_directory[path].append(to_absolute_path(file))
                files.setdefault(paths_by_directory[path][-1], (file, False))
        elif not is_excluded(path, exclude):
            files[to_absolute_path(path)] = path, True
    for file in extra_paths:
        files.setdefault(to_absolute_path(file), (file, False))
    yield from (CatalogReadFailure(str(error.filename), 0, f"{error.strerror}.") for error in failures)
    translation_paths = set[Path]()
    for resolved_path, (path, is_explicit) in files.items():
        if has_document_suffix(path):
            results = documents.read_translation(path, is_explicit)
        else:
            results = catalogs.read_catalog(path, resolved_path, is_explicit)
        if results is not None:
            translation_paths.add(resolved_path)
            yield from results
    yield from documents.iter_untranslated_files()
    for directory, contained_paths in paths_by_directory.items():
        if translation_paths.isdisjoint(contained_paths):
            reason = f"The directory holds no files translated from {source}, such as po/de.po or docs/de/index.md."
            yield CatalogReadFailure(str(directory), 0, reason)


def find_source_file(path: str | Path, source: str) -> Path:
    """Return the file that contains the source strings of `path`, which may be `path` itself."""
    if is_document(path):
        source_path = DocumentSourceFinder(source).find_origin(to_absolute_path(path)).source_path
        return Path(os.path.relpath(source_path) if source_path else path)
    marker, source_paths = SourceFileFinder(source).find_counterparts(list(iter_path_markers(to_absolute_path(path))))
    is_translated = (
        marker and source_paths and is_monolingual_catalog(path) and not is_source_language(marker.language, source)
    )
    return Path(os.path.relpath(source_paths[0])) if is_translated else Path(path)


def iter_dependent_translations(paths: Iterable[str | Path], source: str, exclude: Sequence[str]) -> Iterator[Path]:
    """Yield the files whose source strings come from any of `paths`."""
    paths = list(paths)
    yield from _iter_translated_documents(
        {to_absolute_path(path) for path in paths if is_document(path)}, source, exclude
    )
    finder, sources_by_root = SourceFileFinder(source), dict[Path, set[Path]]()
    for path in (to_absolute_path(path) for path in paths if is_monolingual_catalog(path) and Path(path).is_file()):
        marker = finder.find_counterparts(list(iter_path_markers(path)))[0]
        if not marker:
            sources_by_root.setdefault(
                path.parent.parent if is_source_directory(path.parent) else path.parent, set()
            ).add(path)
        elif is_source_language(marker.language, source):
            sources_by_root.setdefault(marker.directory, set()).add(path)
    for root_directory, sources in sources_by_root.items():
        for file in iter_catalog_paths(Path(os.path.relpath(root_directory)), exclude, lambda error: None):
            marker, source_paths = finder.find_counterparts(list(iter_path_markers(to_absolute_path(file))))
            if marker and not sources.isdisjoint([*source_paths, *finder.get_source_pool(marker)]):
                yield file


def _iter_translated_documents(paths: set[Path], source: str, exclude: Sequence[str]) -> Iterator[Path]:
    finder = DocumentSourceFinder(source)
    sources = {path for path in paths if path.is_file() and not finder.find_origin(path).source_path}
    # A translation can be anywhere in the project: i18n/de/... translates docs/...
    roots = {Path.cwd() if path.is_relative_to(Path.cwd()) else path.parent.parent for path in sources}
    for root in roots:
        for file in iter_catalog_paths(Path(os.path.relpath(root)), exclude, lambda error: None):
            if is_document(file) and finder.find_origin(to_absolute_path(file)).source_path in sources:
                yield file


def read_source_strings(path: str | Path, data: bytes, source: str = "en") -> list[CatalogMessage] | None:
    """Return the translatable strings in `data`, each in `source`, or None if it is not a translation file."""
    if Path(path).suffix.lower() in TABLE_SUFFIXES:
        files = read_table_translations(Path(path), source, True)
        rows = (
            CatalogMessage(m.key, m.source, "", m.line, location=re.sub(r"cell (.*!)[A-Z]+", r"row \1", m.location))
            for file in files[:1]
            for m in file.messages
        )
        return list(rows) if files else None
    if detect_catalog_format(path, data) is None:
        return None
    try:
        catalog_format, files = parse_catalog(path, data, True, source)
    except InputError as error:
        raise InputError(str(to_read_failure(path, error))) from error
    for file in files:
        file.messages = [message for message in file.messages if message.flags != NOTE_FLAGS]
    if catalog_format.content_type != "pairs" and len(files) > 1:  # The languages can be in any order.
        files.sort(
            key=lambda file: (
                not is_source_language(parse_declared_language(file.language), file.source_language or source)
            )
        )
    if catalog_format.content_type == "all languages" or (
        catalog_format.content_type == "one language" and len(files) > 1
    ):
        keyed_messages = {m.key: m for file in files[::-1] for m in file.messages if m.source}
        source_messages = {m.key: m for file in files[:1] for m in file.messages}
        return [
            CatalogMessage(m.key, m.target if m.key in source_messages else m.source, "", m.line)
            for m in (keyed_messages | source_messages).values()
        ]
    return [CatalogMessage(m.key, m.source or m.target, "", m.line, m.comment) for file in files for m in file.messages]
