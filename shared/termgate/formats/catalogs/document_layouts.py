"""Locate the source of a translated document from the layouts of documentation sites and repositories."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from termgate.formats.catalogs.path_languages import (
    PathLanguageMarker,
    is_common_language,
    is_locale_directory,
    is_source_language,
    iter_path_markers,
    parse_path_language,
)
from termgate.formats.catalogs.source_lookup import SourceFileFinder

_SEPARATOR = re.compile(r"[._ -]")
_DOCUSAURUS_PLUGIN = re.compile(r"docusaurus-plugin-content-(docs|blog|pages)(?:-(.+))?")


class DocumentOrigin(NamedTuple):
    language: str
    """Empty if the path names none."""
    source_path: Path | None = None
    """None for a source document, and for a translation whose source does not exist."""


class DocumentSourceFinder:
    def __init__(self, source: str) -> None:
        self._source, self._finder = source, SourceFileFinder(source)

    def find_origin(self, path: Path) -> DocumentOrigin:
        """Return the language of the absolute `path`, and the document that it translates."""
        # Nearly any three letters are a rare language: docs/api/.
        markers = [m for m in iter_document_markers(path) if not m.is_rare or is_locale_directory(m.directory)]
        for marker in markers:
            is_certain = is_common_language(marker.language) or is_locale_directory(marker.directory)
            source_paths = self._finder.find_counterparts([marker], exact_only=not is_certain)[1]
            if is_source_language(marker.language, self._source):
                return DocumentOrigin(marker.language)
            if not source_paths and is_certain and not self._finder.has_source(marker):
                source_paths = [candidate for candidate in _iter_outer_paths(marker) if candidate.is_file()]
            if source_paths and source_paths[0] != path:
                return DocumentOrigin(marker.language, source_paths[0])
        return DocumentOrigin(next((marker.language for marker in markers if self._marks_translation(marker)), ""))

    def _marks_translation(self, marker: PathLanguageMarker) -> bool:
        """Return whether `marker` denotes a language although there is no source file. how-to.md is not in Tongan."""
        if marker.below:
            return not marker.is_rare and (self._finder.has_source(marker) or is_locale_directory(marker.directory))
        return is_common_language(marker.language) and marker.prefix[-1:] in ("", ".")


def iter_document_markers(path: Path) -> Iterator[PathLanguageMarker]:
    """Yield the markers of catalogs, and those in names such as `leaflet DE.docx` and `content.de/`, nearest first."""
    markers = [*_iter_name_markers(path.parent, path.stem, path.suffix, ()), *iter_path_markers(path)]
    for depth, directory in enumerate(path.parents, 1):
        markers += _iter_name_markers(directory.parent, directory.name, "", path.parts[-depth:])
    yield from sorted(dict.fromkeys(markers), key=lambda marker: len(marker.below))


def remove_language_marker(path: Path) -> Path:
    """Return `path` without a language at the end of its name: guide.md for guide_de.md."""
    marker = next(_iter_name_markers(path.parent, path.stem, path.suffix, ()), None)
    return path.with_name(marker.prefix[:-1] + marker.suffix) if marker else path


def _iter_name_markers(directory: Path, stem: str, suffix: str, below: tuple[str, ...]) -> Iterator[PathLanguageMarker]:
    for separator in _SEPARATOR.finditer(stem, 1):
        name = stem[separator.end() :]
        if (language := parse_path_language(name.lower())) and is_common_language(language):
            yield PathLanguageMarker(language, name, directory, stem[: separator.end()], suffix, below)


def _iter_outer_paths(marker: PathLanguageMarker) -> Iterator[Path]:
    """Yield the possible sources in layouts whose source documents are not in a directory named for their language."""
    directory, below = marker.directory, marker.below
    if len(below) > 1 and (plugin := _DOCUSAURUS_PLUGIN.fullmatch(below[0])):
        site_directory, content_type, instance = directory.parent, plugin[1], plugin[2]
        if content_type != "docs":
            yield site_directory.joinpath("src/pages" if content_type == "pages" else instance or "blog", *below[1:])
        elif below[1] == "current":
            yield site_directory.joinpath(instance or "docs", *below[2:])
        else:
            yield site_directory.joinpath(f"{instance}_versioned_docs" if instance else "versioned_docs", *below[1:])
        return
    if below and marker.prefix:
        return
    parts = below or (marker.prefix[:-1] + marker.suffix,)
    if below:
        yield directory.joinpath(*parts)  # docs/de/a.md translates docs/a.md.
    if is_locale_directory(directory) or parts[0].lower().startswith("readme."):
        yield directory.parent.joinpath(*parts)
        yield directory.parent.joinpath("docs", *parts)
