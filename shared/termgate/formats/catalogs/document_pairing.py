"""Read translated documents as sentence pairs."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from termgate.errors import InputError
from termgate.files import STANDARD_STREAM, describe_path
from termgate.formats.catalogs.document_layouts import DocumentSourceFinder
from termgate.formats.catalogs.model import (
    NO_READER,
    NO_SOURCE,
    NO_TRANSLATION,
    CatalogMessage,
    CatalogReadFailure,
    TranslationFile,
)
from termgate.formats.catalogs.path_languages import is_source_language
from termgate.formats.catalogs.source_lookup import to_absolute_path
from termgate.formats.documents.alignment import SegmentedDocument, TermKeyFinder, align_documents
from termgate.formats.documents.reader import DOCUMENT_SUFFIXES, UNSUPPORTED_DOCUMENT_SUFFIXES, read_document

_MAX_KEY_LENGTH = 120


def has_document_suffix(path: str | Path) -> bool:
    """Return whether `path` is a document, in a format with or without a parser."""
    return (suffix := Path(path).suffix.lower()) in DOCUMENT_SUFFIXES or suffix in UNSUPPORTED_DOCUMENT_SUFFIXES


class DocumentPairer:
    def __init__(
        self, source: str, language_filter: Callable[[str], bool], find_term_keys: TermKeyFinder | None
    ) -> None:
        self._source, self._language_filter, self._find_term_keys = source, language_filter, find_term_keys
        self._finder = DocumentSourceFinder(source)
        self._read_source = lru_cache(maxsize=16)(lambda path: _read_sentences(path, source))
        self._source_documents: dict[Path, Path] = {}
        self._translated_paths: set[Path] = set()
        self._failed_paths: set[str] = set()

    def read_translation(self, path: Path, is_explicit: bool) -> list[TranslationFile | CatalogReadFailure] | None:
        """Pair `path` with the source document that its location implies. Return None if it is not a translation."""
        language, source_path = self._finder.find_origin(resolved_path := to_absolute_path(path))
        if not language or is_source_language(language, self._source):
            if language or is_explicit:
                self._source_documents[resolved_path] = path
            return None
        if source_path:
            self._translated_paths.add(source_path)
        if not self._language_filter(language):
            return []
        if not source_path or path.suffix.lower() not in DOCUMENT_SUFFIXES:
            return [
                TranslationFile(
                    str(path), self._source, language, [], passed_over=NO_READER if source_path else NO_SOURCE
                )
            ]
        return self.read_pair(source_path if path.is_absolute() else Path(os.path.relpath(source_path)), path, language)

    def iter_untranslated_files(self) -> Iterator[TranslationFile]:
        """Yield the source documents that were requested or are marked as such, and that no translation refers to."""
        for resolved_path, path in self._source_documents.items():
            if resolved_path not in self._translated_paths:
                yield TranslationFile(str(path), self._source, "", [], passed_over=NO_TRANSLATION)

    def read_pair(self, source_path: Path, path: Path, language: str) -> list[TranslationFile | CatalogReadFailure]:
        if str(source_path) == str(path) == STANDARD_STREAM:
            raise InputError("Only one of the two texts can come from standard input.")
        source, target = self._read_source(source_path), _read_sentences(path, language)
        if isinstance(source, CatalogReadFailure) or isinstance(target, CatalogReadFailure):
            failures = [
                r for r in (source, target) if isinstance(r, CatalogReadFailure) and r.path not in self._failed_paths
            ]
            self._failed_paths.update(failure.path for failure in failures)
            return [*failures]
        try:
            alignment = align_documents(source, target, self._find_term_keys)
        except InputError as error:
            return [CatalogReadFailure(target.path, 0, f"{error} Its source is {source.path}.")]
        messages = [
            CatalogMessage(
                original.heading[:_MAX_KEY_LENGTH],
                original.text,
                translation.text,
                translation.line,
                location=translation.location,
                span=translation.span,
                preceding_source=original.preceding_text,
            )
            for original, translation in alignment.pairs
        ]
        skipped = alignment.count_skipped_sentences()
        return [
            TranslationFile(
                target.path,
                self._source,
                language,
                messages,
                skipped,
                source_path=source.path,
                unaligned=alignment.unaligned,
            )
        ]


def _read_sentences(path: Path, language: str) -> SegmentedDocument | CatalogReadFailure:
    try:
        return SegmentedDocument(read_document(path), language, describe_path(path))
    except InputError as error:
        return CatalogReadFailure(describe_path(path), 0, str(error))
