"""Resolve the language and the source strings of a catalog."""

from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from termgate.errors import InputError
from termgate.files import STANDARD_STREAM, describe_path
from termgate.formats.catalogs.format_detection import (
    CATALOG_FORMATS,
    detect_catalog_format,
    is_monolingual_catalog,
    parse_catalog,
    read_catalog_bytes,
    read_file_prefix,
)
from termgate.formats.catalogs.key_pairing import pair_messages_by_key, pair_monolingual_file
from termgate.formats.catalogs.model import (
    NO_LANGUAGE,
    NO_READER,
    NO_SOURCE,
    CatalogMessage,
    CatalogReadFailure,
    CatalogSyntaxError,
    TranslationFile,
)
from termgate.formats.catalogs.path_languages import (
    PathLanguageMarker,
    is_locale_directory,
    is_source_language,
    iter_path_markers,
    parse_declared_language,
)
from termgate.formats.catalogs.skip_reasons import UNTRANSLATED
from termgate.formats.catalogs.source_lookup import SourceFileFinder
from termgate.formats.catalogs.table_formats import TABLE_SUFFIXES, read_table_translations
from termgate.languages import language_tags

_UNKNOWN_LANGUAGE_MESSAGE = (
    "Neither the file nor its path says which language it is in. Pass --to with it alone, or rename it."
)


def to_read_failure(path: str | Path, error: InputError) -> CatalogReadFailure:
    line = error.line if isinstance(error, CatalogSyntaxError) else getattr(error.__cause__, "lineno", 0)
    if isinstance(cause := error.__cause__, UnicodeDecodeError):
        line = cause.object.count(b"\n", 0, cause.start) + 1
    return CatalogReadFailure(describe_path(path), line or 0, str(error))


def _to_display_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _has_parser(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix not in (".xml", ".ts", ".tmx"):  # TypeScript files and Tiled maps also use these suffixes.
        return suffix in CATALOG_FORMATS
    return detect_catalog_format(path.with_suffix(".xml"), read_file_prefix(path)) not in (
        None,
        CATALOG_FORMATS[".json"],
    )


def _read_texts_by_key(path: Path) -> dict[str, str]:
    return {
        message.key: message.target
        for file in parse_catalog(path, read_catalog_bytes(path), False)[1]
        for message in file.messages
    }


class CatalogPairer:
    def __init__(self, source: str, language: str, language_filter: Callable[[str], bool], fuzzy: bool) -> None:
        self._source, self._language, self._language_filter, self._fuzzy = source, language, language_filter, fuzzy
        self._finder = SourceFileFinder(source)
        self._cached_source_messages, self._cached_merged_messages, self._cached_texts = (
            cache(self._read_source_messages),
            cache(self._merge_source_messages),
            cache(_read_texts_by_key),
        )
        self._failures: list[CatalogReadFailure] = []

    def read_catalog(
        self, path: Path, resolved_path: Path, is_explicit: bool, source_path: Path | None = None
    ) -> list[TranslationFile | CatalogReadFailure] | None:
        """Return the paired files and read failures for `path`, or None if it is not a translation file."""
        try:
            files = self._parse_and_pair(path, resolved_path, is_explicit, source_path)
        except InputError as error:
            self._failures.append(to_read_failure(path, error))
            files = None
        if files is None and not self._failures:
            return None
        for file in files or ():
            file.path = describe_path(path)
            file.record_skipped(UNTRANSLATED, *[message.key for message in file.messages if not message.target.strip()])
            file.messages = [message for message in file.messages if message.target.strip()]
        failures, self._failures = self._failures, []
        return [*failures, *(files or ())]

    def _parse_and_pair(
        self, path: Path, resolved_path: Path, is_explicit: bool, source_path: Path | None
    ) -> list[TranslationFile] | None:
        if path.suffix.lower() in TABLE_SUFFIXES:
            return self._read_table(path, resolved_path, is_explicit)
        markers = [] if str(path) == STANDARD_STREAM else list(iter_path_markers(resolved_path))
        if not (is_explicit or markers or is_locale_directory(resolved_path.parent)) and is_monolingual_catalog(path):
            return self._detect_unknown_language(path, resolved_path)
        if not is_explicit and not _has_parser(path):
            return self._detect_unsupported_format(markers)
        is_monolingual = is_monolingual_catalog(path)
        marker, source_paths = self._finder.find_counterparts(markers, exact_only=not is_monolingual)
        if is_monolingual and not source_path:
            # It is the source file of other translations.
            if source_paths[:1] == [resolved_path] or (not marker and self._finder.has_translations(resolved_path)):
                return None
            # Most JSON, YAML and properties files in a project are configuration, even under a directory named `it` or
            # `ts`.
            if not (is_explicit or source_paths or (marker and self._is_translation_location(marker))):
                files = (
                    self._try_read_multilingual(path)
                    if not marker and is_locale_directory(resolved_path.parent)
                    else None
                )
                return self._detect_unknown_language(path, resolved_path) if files is None else files
        path_language = (
            marker.language if marker and (is_monolingual or marker.is_gettext_layout) and not source_path else ""
        )
        if is_source_language(path_language, self._source):
            return None
        if path_language and not self._language_filter(path_language):
            return []
        catalog_format, files = parse_catalog(path, read_catalog_bytes(path), self._fuzzy, path_language)
        default_language = (
            self._language if is_explicit else ""
        )  # For a directory, the language only filters the files.
        if catalog_format.content_type == "pairs":
            files = self._pair_bilingual(files, markers, source_paths[0] if source_paths else None, default_language)
        elif catalog_format.content_type == "all languages" or (len(files) > 1 and not marker and not source_path):
            files = self._pair_multilingual(files)
        elif not self._assign_language(files[0], marker, default_language) and not source_path:
            return None
        else:
            files[0].messages = [message for part in files for message in part.messages]
            pool = self._finder.get_source_pool(marker) if marker and not source_path else ()
            is_required = is_explicit or bool(
                marker and marker.is_in_locale_directory and not source_paths and not pool
            )
            files = self._pair_monolingual(files[0], [source_path] if source_path else source_paths, pool, is_required)
        return [file for file in files if path_language or self._language_filter(file.language)] if files else None

    def _read_table(self, path: Path, resolved_path: Path, is_explicit: bool) -> list[TranslationFile] | None:
        if files := read_table_translations(path, self._source, is_explicit):
            return [file for file in files if not file.language or self._language_filter(file.language)]
        if is_explicit:
            titles = f"{self._source} and de, or name_{self._source} and name_de"
            raise InputError(
                f"The table has no columns for {self._source} and another language, titled as in {titles}."
            )
        return self._detect_unsupported_format(list(iter_path_markers(resolved_path)))

    def _is_translation_location(self, marker: PathLanguageMarker) -> bool:
        """Return whether `marker` indicates a translation. Apple and Java files often contain their own source text, in
        keys or comments.
        """
        if marker.suffix in (".lproj", ".properties") or marker.prefix == "values-" or marker.is_in_locale_directory:
            return True
        return len(marker.below) == 1 and self._finder.has_source(marker)

    def _detect_unsupported_format(self, markers: list[PathLanguageMarker]) -> list[TranslationFile] | None:
        """Report a translation in an unsupported format, such as de.js next to en.js, so that it is not assumed to be
        checked.
        """
        marker, source_paths = self._finder.find_counterparts(
            [marker for marker in markers if len(marker.below) <= 1], exact_only=True
        )
        if not marker or not source_paths or is_source_language(marker.language, self._source):
            return None
        file = TranslationFile("", self._source, marker.language, [], passed_over=NO_READER)
        return [file] if self._language_filter(marker.language) else []

    def _detect_unknown_language(self, path: Path, resolved_path: Path) -> list[TranslationFile] | None:
        """Report a translation with an unrecognized language name, such as jp.json or Deutsch.json next to an en.json
        with the same keys.
        """
        for adjacent_path in self._finder.find_adjacent_sources(resolved_path)[:1]:
            with suppress(InputError):
                target_texts, source_texts = _read_texts_by_key(path), self._cached_texts(adjacent_path)
                if target_texts.keys().isdisjoint(source_texts):  # The file name may also be the root key.
                    target_texts = {key.partition(".")[2]: text for key, text in target_texts.items()}
                if 2 * sum(
                    source_texts.get(key, text) != text and bool(text) for key, text in target_texts.items()
                ) > len(target_texts):
                    return [TranslationFile("", self._source, "", [], passed_over=NO_LANGUAGE)]
        return None

    def _try_read_multilingual(self, path: Path) -> list[TranslationFile] | None:
        """Read a file with no language in its path if it contains the source language and others; otherwise return
        None.
        """
        with suppress(InputError):
            files = parse_catalog(path, read_catalog_bytes(path), self._fuzzy, self._source)[1]
            if len(files) > 1:
                return [file for file in self._pair_multilingual(files) if self._language_filter(file.language)]
        return None

    def _read_source_messages(self, path: Path) -> dict[str, CatalogMessage] | None:
        """Return a source file's messages by key, and also by source text if it is bilingual. A read failure is
        reported once.
        """
        try:
            catalog_format, files = parse_catalog(path, read_catalog_bytes(path), False, self._source)
        except InputError as error:
            self._failures.append(to_read_failure(_to_display_path(path), error))
            return None
        source_files = [
            f for f in files if is_source_language(parse_declared_language(f.language) or self._source, self._source)
        ]
        if catalog_format.content_type == "pairs":
            messages = [message for file in source_files for message in file.messages]
            return {m.key: m for m in messages} | {m.source: m for m in messages if m.target.strip()}
        return {m.key: m for file in source_files or files for m in file.messages}

    def _merge_source_messages(self, *paths: Path) -> dict[str, CatalogMessage]:
        return {
            key: message for path in paths[::-1] for key, message in (self._cached_source_messages(path) or {}).items()
        }

    def _pair_bilingual(
        self,
        files: list[TranslationFile],
        markers: list[PathLanguageMarker],
        source_path: Path | None,
        default_language: str,
    ) -> list[TranslationFile]:
        near_markers = [marker for marker in markers if marker.is_near_file]
        for file in files:
            file.source_language = parse_declared_language(file.source_language)
            declared_language = parse_declared_language(file.language)
            file.language = (
                self._resolve_language(declared_language, near_markers if len(files) == 1 else []) or default_language
            )
        files = [file for file in files if not is_source_language(file.language, file.source_language or self._source)]
        if any(not file.language and any(m.target.strip() for m in file.messages) for file in files):
            raise InputError(_UNKNOWN_LANGUAGE_MESSAGE)
        # If the source strings are identifiers, the source language has its own catalog.
        source_messages = self._cached_source_messages(source_path) if source_path and files else None
        for message in (message for file in files for message in file.messages):
            entry = source_messages.get(message.source) if source_messages else None
            # In Symfony, the source of a translation may be the resname of the entry.
            if entry and message.source in (entry.source, message.key):
                message.source = entry.target if entry.target.strip() else entry.source
        return [file for file in files if file.language]

    def _resolve_language(self, declared_language: str, markers: list[PathLanguageMarker]) -> str:
        """Choose between the declared language and `markers`. Headers are often stale copies, so a gettext path takes
        precedence.
        """
        for marker in markers:
            if marker.is_gettext_layout or (language_tags.get_base_language(marker.language) == declared_language):
                return marker.language
        if markers and (not declared_language or is_source_language(declared_language, self._source)):
            return markers[0].language
        return declared_language

    def _pair_multilingual(self, files: list[TranslationFile]) -> list[TranslationFile]:
        files_by_language: dict[str, TranslationFile] = {}
        for file in files:
            file.language = parse_declared_language(file.language)
            if files_by_language.setdefault(file.language, file) is not file:
                files_by_language[file.language].messages += file.messages
        if not files_by_language:
            return []
        source = parse_declared_language(files[0].source_language) or self._source
        same_base_tags = [
            tag
            for tag in files_by_language
            if language_tags.get_base_language(tag) == language_tags.get_base_language(source)
        ]
        if not same_base_tags:
            raise InputError(f"The file has no strings in the source language, {source}.")
        source_tags = [tag for tag in same_base_tags if is_source_language(tag, source)] or same_base_tags[:1]
        source_messages = {message.key: message for tag in source_tags for message in files_by_language[tag].messages}
        targets = [file for tag, file in files_by_language.items() if tag and tag not in source_tags]
        for file in targets:
            file.source_language = source
            pair_messages_by_key(file, source_messages)
        return targets

    def _assign_language(self, file: TranslationFile, marker: PathLanguageMarker | None, default_language: str) -> bool:
        """Set the language of `file` and return whether it differs from the source language."""
        file.source_language = self._source
        file.language = (marker and marker.language) or parse_declared_language(file.language) or default_language
        if not file.language:
            raise InputError(_UNKNOWN_LANGUAGE_MESSAGE)
        return not is_source_language(file.language, self._source)

    def _pair_monolingual(
        self, file: TranslationFile, counterparts: list[Path], pool: tuple[Path, ...], is_required: bool
    ) -> list[TranslationFile]:
        counterpart_messages, has_strings = (
            self._cached_source_messages(counterparts[0]) if counterparts else {},
            bool(file.messages),
        )
        if counterpart_messages is None or not (has_strings or counterpart_messages or is_required):
            return []
        pair_monolingual_file(
            file,
            counterpart_messages,
            ChainMap(self._cached_merged_messages(*counterparts), self._cached_merged_messages(*pool)),
        )
        if has_strings and not file.messages:
            if is_required and counterparts:
                raise InputError(f"None of its keys is in {_to_display_path(counterparts[0])}.")
            if is_required:
                raise InputError(f"There is no file in {self._source} beside it, to pair its keys with.")
            file.passed_over = NO_SOURCE
        return [file]
