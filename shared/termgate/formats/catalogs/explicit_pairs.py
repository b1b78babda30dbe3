"""Read two paths that are given as `SOURCE TARGET`: two catalogs, two documents or two directories."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from termgate.errors import InputError
from termgate.formats.catalogs.directory_scan import iter_catalog_paths
from termgate.formats.catalogs.document_layouts import (
    DocumentSourceFinder,
    iter_document_markers,
    remove_language_marker,
)
from termgate.formats.catalogs.document_pairing import DocumentPairer, has_document_suffix
from termgate.formats.catalogs.format_detection import (
    detect_catalog_format,
    is_monolingual_catalog,
    is_structured_file,
    read_file_prefix,
)
from termgate.formats.catalogs.model import NO_READER, NO_SOURCE, NO_TRANSLATION, CatalogReadFailure, TranslationFile
from termgate.formats.catalogs.pairing import CatalogPairer
from termgate.formats.catalogs.path_languages import is_common_language, is_source_language, iter_path_markers
from termgate.formats.catalogs.source_lookup import SourceFileFinder, to_absolute_path
from termgate.formats.documents.alignment import TermKeyFinder
from termgate.formats.documents.reader import is_document
from termgate.languages.language_tags import get_base_language


def is_source_target_pair(first: str | Path, second: str | Path, *, source: str = "en") -> bool:
    """Return whether `first` and `second` are a source and its translation, as opposed to two independent paths."""
    first, second = Path(first), Path(second)
    if first.is_dir() or second.is_dir():
        return first.is_dir() and second.is_dir() and _is_directory_pair(first, second, source)
    if all(is_document(path) or not is_structured_file(path) for path in (first, second)):
        return _is_document_pair(first, second, source)
    return _is_catalog_pair(first, second, source)


def _is_document_pair(first: Path, second: Path, source: str) -> bool:
    finder, paths = DocumentSourceFinder(source), (to_absolute_path(first), to_absolute_path(second))
    first_origin, second_origin = map(finder.find_origin, paths)
    if first_origin.source_path:
        return False
    # Two documents below a directory named for the source language can still be a pair.
    return not is_source_language(second_origin.language, source) or first.parent == second.parent


def _is_directory_pair(first: Path, second: Path, source: str) -> bool:
    """Two projects also have files with equal names, but `first` then contains translations of its own."""
    root, finder = to_absolute_path(first), DocumentSourceFinder(source)
    sources, targets = _map_neutral_paths(first, ()), _map_neutral_paths(second, ())
    if not any(is_document(path) or is_monolingual_catalog(path) for path in sources.keys() & targets.keys()):
        return False
    if is_source_language(_find_path_language(second / "a.md", 1), source):
        return False
    for path in map(to_absolute_path, iter_catalog_paths(first, (), lambda error: None)):
        if has_document_suffix(path):
            if finder.find_origin(path).source_path:
                return False
        elif any(
            not is_source_language(marker.language, source) and marker.directory.is_relative_to(root.parent)
            for marker in iter_path_markers(path)
            if marker.is_near_file
        ):
            return False
    return True


def _is_catalog_pair(first: Path, second: Path, source: str) -> bool:
    catalog_formats = [detect_catalog_format(path, read_file_prefix(path)) for path in (first, second)]
    if not all(catalog_format and catalog_format.content_type == "one language" for catalog_format in catalog_formats):
        return False
    finder = SourceFileFinder(source)
    first_marker, second_marker = (
        finder.find_counterparts(list(iter_path_markers(to_absolute_path(path))))[0] for path in (first, second)
    )
    if second_marker and is_source_language(second_marker.language, source):
        return False
    if not first_marker:
        return True
    is_same_name = not second_marker or (first_marker.prefix, first_marker.below) == (
        second_marker.prefix,
        second_marker.below,
    )
    return is_same_name and get_base_language(first_marker.language) == get_base_language(source)


def read_catalog_pair(
    source_path: str | Path,
    translation: str | Path,
    *,
    source: str = "en",
    language: str = "",
    exclude: Sequence[str] = (),
    find_term_keys: TermKeyFinder | None = None,
) -> Iterator[TranslationFile | CatalogReadFailure]:
    """Pair two files regardless of their names, or the files of two directories by their relative paths.

    `language` applies unless the path of `translation` names one.
    """
    source_path, translation = Path(source_path), Path(translation)
    catalogs, documents = CatalogPairer(source, language, bool, False), DocumentPairer(source, bool, find_term_keys)
    is_directory = translation.is_dir()
    sources = _map_neutral_paths(source_path, exclude) if is_directory else {Path(): source_path}
    targets = _map_neutral_paths(translation, exclude) if is_directory else {Path(): translation}
    for name, path in targets.items():
        tag = _resolve_language(path, len(name.parts) if is_directory else 1, source, language)
        if not has_document_suffix(path) and (is_directory or is_structured_file(path)):
            counterpart = sources.get(name) if is_monolingual_catalog(path) or not is_directory else None
            pairer = CatalogPairer(source, tag, bool, False) if is_directory else catalogs
            yield from pairer.read_catalog(path, to_absolute_path(path), bool(counterpart), counterpart) or ()
        elif not tag:
            raise InputError(f"The path {path} does not name its language. Pass --to with one language.")
        elif name not in sources or (is_directory and not is_document(path)):
            yield TranslationFile(str(path), source, tag, [], passed_over=NO_READER if name in sources else NO_SOURCE)
        else:
            yield from documents.read_pair(sources[name], path, tag)
    for name, path in sources.items():
        if name not in targets and has_document_suffix(path):
            yield TranslationFile(str(path), source, "", [], passed_over=NO_TRANSLATION)


def _resolve_language(path: Path, max_depth: int, source: str, default_language: str) -> str:
    """Prefer `default_language`, unless `path` certainly names another language."""
    language = DocumentSourceFinder(source).find_origin(to_absolute_path(path)).language
    expected_languages = map(get_base_language, (source, default_language or source))
    if language and is_common_language(language) and get_base_language(language) not in expected_languages:
        return language
    return default_language or _find_path_language(path, max_depth)


def _find_path_language(path: Path, max_depth: int) -> str:
    """Return the language in the name of `path` or of its `max_depth` nearest directories."""
    markers = iter_document_markers(to_absolute_path(path))
    return next((m.language for m in markers if len(m.below) <= max_depth and is_common_language(m.language)), "")


def _map_neutral_paths(directory: Path, exclude: Sequence[str]) -> dict[Path, Path]:
    """Map the relative path of each file, without a language at the end of its name if that is unique, to the file."""
    paths: dict[Path, Path] = {}
    for path in sorted(iter_catalog_paths(directory, exclude, lambda error: None), key=lambda path: len(path.name)):
        name = path.relative_to(directory)
        paths[name if remove_language_marker(name) in paths else remove_language_marker(name)] = path
    return dict(sorted(paths.items()))
