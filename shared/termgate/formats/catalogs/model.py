"""The data model shared by all catalog parsers."""

import msgspec

from termgate.errors import InputError
from termgate.formats.documents.model import UnalignedText

FILE_LABEL = "The file"
"""The file's name in error messages, which are already prefixed with its path."""
NO_SOURCE = "with no source"
NO_TRANSLATION = "with no translation"
GLOSSARY_TABLE = "that seem to be glossaries"
NO_LANGUAGE = "whose names are no language that termgate knows"
NOTE_FLAGS = ("note",)
"""The flags of a sibling field of a string in a JSON object. It is treated as a note unless it is translated."""
NO_READER = "in a format that termgate does not read"


class CatalogMessage(msgspec.Struct, gc=False):
    """A source string and its translation, unescaped. Placeholders and markup are unchanged."""

    key: str
    source: str
    target: str
    line: int = 0
    """The line number of the translation."""
    comment: str = ""
    flags: tuple[str, ...] = ()
    """PO entry flags, such as `fuzzy` and `read-only`."""
    location: str = ""
    """The position of the translation other than its line: `page 3`, `slide 2`, `cue 14` or `cell C5`."""
    span: tuple[int, int] | None = None
    """In a text-based document, the range of the translation in the decoded file."""
    preceding_source: str = ""
    """In a document, the previous source sentence, which may contain the antecedent of a pronoun."""


class TranslationFile(msgspec.Struct):
    """One file's strings in one target language."""

    path: str
    source_language: str
    """Empty if unknown."""
    language: str
    messages: list[CatalogMessage]
    skipped: dict[str, int] = {}
    """Counts of skipped strings by reason."""
    passed_over: str = ""
    """The reason that no string could be paired, or empty."""
    source_path: str = ""
    """For a document, the path of its source document. Otherwise empty."""
    unaligned: list[UnalignedText] = []
    """For a document, the text that `skipped` counts."""
    skipped_keys: dict[str, list[str]] = {}
    """For a catalog, the keys of the strings that `skipped` counts."""

    def record_skipped(self, reason: str, *keys: str) -> None:
        if keys:
            self.skipped[reason] = self.skipped.get(reason, 0) + len(keys)
            self.skipped_keys.setdefault(reason, []).extend(keys)


class CatalogReadFailure(msgspec.Struct):
    path: str
    line: int
    """0 if the error has no line number."""
    reason: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.reason}" if self.line else f"{self.path}: {self.reason}"


class CatalogSyntaxError(InputError):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(reason)
        self.line = line


class LineCounter:
    """Converts text offsets to line numbers. Offsets must be requested in ascending order."""

    def __init__(self, text: str) -> None:
        self._text, self._offset, self._line = text, 0, 1

    def get_line_number(self, offset: int) -> int:
        self._line += self._text.count("\n", self._offset, offset)
        self._offset = offset
        return self._line
