"""Translation files loaded as one list of source strings and their translations in each language."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.formats.catalogs.model import CatalogReadFailure, TranslationFile
from termgate.formats.catalogs.reader import read_translations
from termgate.languages import language_tags
from termgate.learning.file_keys import make_file_key
from termgate.model import MAX_LANGUAGES

MAX_STRINGS = 2_000_000
MAX_STRING_LENGTH = 5_000


class StringPair(msgspec.Struct, gc=False):
    source: int
    """Index into the source strings."""
    target: str
    file: str
    file_key: str
    key: str
    line: int
    location: str


class ParallelCorpus:
    def __init__(self, source: str, root_directory: Path) -> None:
        self.source, self._root_directory = source, root_directory
        self.strings: list[str] = []
        self.languages: dict[str, list[StringPair]] = {}
        self.files = 0
        self.file_keys: set[str] = set()
        self.unreadable: list[CatalogReadFailure] = []
        self.passed_over: dict[str, list[str]] = {}
        self.skipped = Counter[str]()
        self._source_indexes: dict[str, int] = {}
        self._message_count = 0

    def add_file(self, file: TranslationFile) -> None:
        self.source = self.source or file.source_language or "en"
        if language_tags.get_base_language(file.source_language or self.source) != language_tags.get_base_language(
            self.source
        ):
            reason = f"It is translated from {file.source_language}, not from {self.source}."
            self.unreadable.append(CatalogReadFailure(file.path, 0, reason))
            return
        self._message_count += len(file.messages)
        if self._message_count > MAX_STRINGS:
            raise InputError(f"There are over {MAX_STRINGS:,} strings. Learn a few languages at a time, with --to.")
        self.files += 1
        self.file_keys.add(file_key := make_file_key(file.path, self._root_directory))
        self.skipped.update(file.skipped)
        pairs = self.languages.setdefault(file.language, [])
        for message in file.messages:
            if max(len(message.source), len(message.target)) > MAX_STRING_LENGTH:
                self.skipped[f"over {MAX_STRING_LENGTH:,} characters"] += 1
            elif message.source == message.target and message.source.count(" ") > 2:
                self.skipped["untranslated"] += 1
            else:
                if (source_index := self._source_indexes.setdefault(message.source, len(self.strings))) == len(
                    self.strings
                ):
                    self.strings.append(message.source)
                key = self.strings[source_index] if message.key == message.source else message.key
                pairs.append(
                    StringPair(source_index, message.target, file.path, file_key, key, message.line, message.location)
                )

    def group_by_language(self, known_tags: Sequence[str], *, add: bool) -> list[str]:
        """Group each language's pairs under the matching tag in `known_tags`.

        With `add`, other languages keep their own tags. Return the skipped languages.
        """
        pairs_by_tag = {tag: pairs for tag, pairs in self.languages.items() if pairs}
        tags, skipped_tags = list(known_tags), []
        self.languages = {}
        for name in sorted(pairs_by_tag, key=lambda name: (name not in known_tags, -len(pairs_by_tag[name]), name)):
            tag = language_tags.find_matching_tag(name, tags)
            # de and de-DE may be one language in two directories, but pt and pt-BR translate the same strings
            # differently.
            if tag in self.languages and _has_overlapping_sources(self.languages[tag], pairs_by_tag[name]):
                tag = None
            if (
                tag is None
                and add
                and len(tags) < MAX_LANGUAGES
                and language_tags.get_base_language(name) != language_tags.get_base_language(self.source)
            ):
                tags.append(tag := name)
            if tag is None:
                skipped_tags.append(name)
            else:
                self.languages.setdefault(tag, []).extend(pairs_by_tag[name])
        return sorted(skipped_tags)


def read_parallel_corpus(
    paths: Iterable[str | Path],
    source: str,
    accepts_language: Callable[[str], bool],
    exclude: Sequence[str],
    *,
    root_directory: Path,
    language: str,
) -> ParallelCorpus:
    """Read `paths`. An empty `source` defaults to the language that the first file declares, or else English.

    `language` applies to a file that declares none.
    """
    translations = ParallelCorpus(source, root_directory)
    for file in read_translations(
        paths, source=source or "en", language=language, language_filter=accepts_language, exclude=exclude
    ):
        if isinstance(file, CatalogReadFailure):
            translations.unreadable.append(file)
        elif file.passed_over:
            translations.passed_over.setdefault(file.passed_over, []).append(file.path)
        else:
            translations.add_file(file)
    return translations


def _has_overlapping_sources(first_pairs: list[StringPair], second_pairs: list[StringPair]) -> bool:
    first_sources, second_sources = {pair.source for pair in first_pairs}, {pair.source for pair in second_pairs}
    return len(first_sources & second_sources) * 2 > min(len(first_sources), len(second_sources))
