"""The engine interface for publishing. A remote glossary contains one dictionary per target language."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from termgate.formats.glossaries.engines import TranslationTable
from termgate.formats.glossaries.selection import ExportSelection


class RemoteGlossary(NamedTuple):
    name: str
    id: str
    """Distinguishes it from other glossaries that had this name. Empty if termgate cannot have created it."""
    digests_by_language: Mapping[str, str] = {}
    """The engine's target language codes, each mapped to the dictionary's digest if the engine stores one."""


class BilingualDictionary(NamedTuple):
    source: str
    target: str
    terms: Mapping[str, str]


class PublishingEngine(Protocol):
    """No method retries. Each write replaces one dictionary atomically."""

    @property
    def title(self) -> str: ...

    @property
    def is_multilingual(self) -> bool:
        """Whether one remote glossary can contain several target languages."""

    def get_language_code(self, tag: str) -> str | None: ...

    def get_supported_languages(self, selection: ExportSelection) -> dict[str, str]:
        """Map each language of `selection` that the engine supports to the engine's code."""

    def collect_translations(self, selection: ExportSelection, tags: Sequence[str]) -> TranslationTable: ...

    def encode_dictionary(self, dictionary: BilingualDictionary) -> bytes: ...

    def list_glossaries(self) -> list[RemoteGlossary]: ...

    def has_dictionary(self, remote_glossary: RemoteGlossary, dictionary: BilingualDictionary) -> bool:
        """Return whether `remote_glossary` contains exactly the terms of `dictionary`."""

    def write_dictionary(
        self, name: str, remote_glossary: RemoteGlossary | None, dictionary: BilingualDictionary
    ) -> tuple[RemoteGlossary, int]:
        """Write `dictionary`, creating a glossary if `remote_glossary` is None.

        Return the remote glossary and the number of terms that the engine accepted.
        """

    def get_glossary_reference(self, remote_glossary: RemoteGlossary) -> str:
        """Return the identifier by which a translation request references `remote_glossary`."""
