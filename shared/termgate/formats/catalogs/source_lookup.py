"""Locate the counterparts of a translation file in other languages, primarily the source language."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from termgate.formats.catalogs.path_languages import (
    PathLanguageMarker,
    is_source_language,
    iter_filename_markers,
    iter_path_markers,
    parse_path_language,
)
from termgate.languages import language_tags

_SOURCE_DIRECTORY_NAMES = ("Base", "base", "default", "templates", "source", "root")


def to_absolute_path(path: str | Path) -> Path:
    """Make `path` absolute without resolving symlinks, since a symlink's name may contain the language."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def is_source_directory(directory: Path) -> bool:
    return directory.name == "values" or directory.name.removesuffix(".lproj") in _SOURCE_DIRECTORY_NAMES


def find_sibling_languages(path: str | Path) -> set[str]:
    """Return the languages of the files or directories whose names follow the same pattern as `path`."""
    marker = next((marker for marker in iter_path_markers(to_absolute_path(path)) if marker.is_near_file), None)
    return (
        set(_map_names_to_languages(_list_directory(marker.directory), marker.prefix, marker.suffix).values())
        if marker
        else set()
    )


class SourceFileFinder:
    """Finds a file's source-language counterparts. Directory listings are cached."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._cached_listing, self._cached_source_names, self._cached_pools = (
            cache(_list_directory),
            cache(self._find_source_names),
            cache(self._find_source_pool),
        )
        self._cached_source_markers = cache(self._find_source_markers)

    def find_counterparts(
        self, markers: list[PathLanguageMarker], *, exact_only: bool = False
    ) -> tuple[PathLanguageMarker | None, list[Path]]:
        """Return the nearest of `markers` that has source files, with those files; otherwise a marker near the file and
        no files.

        The files are in fallback order, as at runtime: messages_en.properties, then messages.properties. `exact_only`
        restricts them to files named for the source language.
        """
        for marker in markers:
            if paths := [
                path for path in self._build_candidate_paths(marker, exact_only or marker.is_rare) if path.is_file()
            ]:
                return marker, paths
        return next((marker for marker in markers if marker.is_near_file), None), []

    def has_source(self, marker: PathLanguageMarker) -> bool:
        """Return whether `marker` has a sibling file or directory in the source language."""
        return bool(self._cached_source_names(marker.directory, marker.prefix, marker.suffix)[0])

    def has_translations(self, path: Path) -> bool:
        """Return whether `path`, which has no language tag, is the source of other files, such as values/strings.xml
        or app.properties.
        """
        return is_source_directory(path.parent) or any(
            parse_path_language(name[len(path.stem) + 1 : -len(path.suffix)])
            for separator in "._-"
            for name in _iter_matching_names(self._cached_listing(path.parent), path.stem + separator, path.suffix)
        )

    def find_adjacent_sources(self, path: Path) -> list[Path]:
        """Return the source files that `path` would translate if its file or directory name were a language tag."""
        markers_by_prefix = self._cached_source_markers(path.parent)
        sibling_paths = [
            path.with_name(marker.prefix + marker.raw_tag + marker.suffix)
            for length in reversed(range(len(path.name)))
            for marker in markers_by_prefix.get(path.name[:length], ())
            if path.name.endswith(marker.suffix)
        ]
        root_directory = path.parent.parent
        parallel_paths = [
            root_directory / name / path.name
            for name in self._cached_source_names(root_directory, "", ".lproj" * (path.parent.suffix == ".lproj"))[0]
        ]
        return [other for other in sibling_paths + parallel_paths if other != path and other.is_file()]

    def _find_source_markers(self, directory: Path) -> dict[str, list[PathLanguageMarker]]:
        """Return the markers of the source-language files in `directory`, by prefix."""
        markers_by_prefix: dict[str, list[PathLanguageMarker]] = {}
        for name in self._cached_listing(directory):
            for marker in iter_filename_markers(directory / name):
                if is_source_language(marker.language, self._source):
                    markers_by_prefix.setdefault(marker.prefix, []).append(marker)
        return markers_by_prefix

    def get_source_pool(self, marker: PathLanguageMarker) -> tuple[Path, ...]:
        """Return all source files for `marker` in an Android or Rails layout, where each language may split its strings
        across files differently.
        """
        is_android = marker.prefix == "values-"
        return (
            self._cached_pools(marker.directory, is_android)
            if is_android or (marker.suffix == ".yml" and marker.is_in_locale_directory)
            else ()
        )

    def _find_source_pool(self, directory: Path, is_android: bool) -> tuple[Path, ...]:
        if is_android:
            exact_names, fallback_names = self._cached_source_names(directory, "values-", "")
            # A build flavor extends src/main.
            root_directories = dict.fromkeys([directory, directory.parent.parent / "main" / directory.name])
            return tuple(
                path
                for root_directory in root_directories
                for name in exact_names + fallback_names
                for path in sorted((root_directory / name).glob("*.xml"))
            )
        names = (name for name in self._cached_listing(directory) if name.endswith(".yml"))
        return tuple(
            directory / name
            for name in names
            if is_source_language(parse_path_language(name.split(".")[-2]), self._source)
        )

    def _build_candidate_paths(self, marker: PathLanguageMarker, exact_only: bool) -> list[Path]:
        exact_names, fallback_names = self._cached_source_names(marker.directory, marker.prefix, marker.suffix)
        paths = []
        for name in exact_names if exact_only else exact_names + fallback_names:
            paths.append(marker.directory.joinpath(name, *marker.below))
            if marker.raw_tag in paths[-1].name:  # The tag can occur twice: de/app.de.yml.
                raw_tag = name.removeprefix(marker.prefix).removesuffix(marker.suffix)
                tag_pattern = re.compile(rf"(?<![^\W_]){re.escape(marker.raw_tag)}(?![^\W_])")
                paths.append(paths[-1].with_name(raw_tag.join(tag_pattern.split(paths[-1].name))))
        return list(dict.fromkeys(paths))

    def _find_source_names(self, directory: Path, prefix: str, suffix: str) -> tuple[list[str], list[str]]:
        """Return the names for the source language, and the fallback names that have no language or another variant of
        it.
        """
        languages_by_name = _map_names_to_languages(self._cached_listing(directory), prefix, suffix)
        same_base_names = [
            name
            for name, tag in languages_by_name.items()
            if language_tags.get_base_language(tag) == language_tags.get_base_language(self._source)
        ]
        same_base_names.sort(key=lambda name: languages_by_name[name] != self._source)
        exact_names = [name for name in same_base_names if is_source_language(languages_by_name[name], self._source)]
        neutral_names = [prefix[:-1] + suffix] if prefix else [name + suffix for name in _SOURCE_DIRECTORY_NAMES]
        if prefix and suffix == ".arb":  # The template name used by Dart's tools.
            neutral_names.append(f"{prefix}messages{suffix}")
        return exact_names, neutral_names + ([] if exact_names else same_base_names[:1])


def _list_directory(directory: Path) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(directory))  # noqa: PTH208
    return []


def _iter_matching_names(sorted_names: list[str], prefix: str, suffix: str) -> Iterator[str]:
    """Yield the names that have `prefix` and, in any letter case, `suffix`."""
    for index in range(bisect_left(sorted_names, prefix), bisect_left(sorted_names, prefix + "\U0010ffff")):
        if sorted_names[index].lower().endswith(suffix.lower()):
            yield sorted_names[index]


def _map_names_to_languages(names: list[str], prefix: str, suffix: str) -> dict[str, str]:
    """Map each of `names` that has `prefix` and `suffix` to the language tag between them."""
    matching_names = _iter_matching_names(names, prefix, suffix)
    return {name: parse_path_language(name[len(prefix) : len(name) - len(suffix)], True) for name in matching_names}
