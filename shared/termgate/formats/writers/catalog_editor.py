"""In-place edits of text-based catalogs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from termgate.formats.catalogs import CATALOG_FORMATS, CatalogMessage
from termgate.formats.catalogs.format_detection import detect_catalog_format, parse_catalog
from termgate.formats.documents.model import LineIndex
from termgate.formats.writers import text_literals, xml_literals
from termgate.formats.writers.file_editor import FileEditor, StringRewrite
from termgate.formats.writers.literals import StringLiteral
from termgate.formats.writers.text_edits import TextEdit, UnwritableError, decode_file, get_visible_text, map_edits

type LiteralFinder = Callable[[str], Iterator[StringLiteral]]

_FINDERS_BY_SUFFIX: dict[str, LiteralFinder] = {
    ".po": text_literals.iter_po_literals,
    ".json": text_literals.iter_json_literals,
    ".xcstrings": text_literals.iter_xcstrings_literals,
    ".yml": text_literals.iter_yaml_literals,
    ".toml": text_literals.iter_toml_literals,
    ".strings": text_literals.iter_apple_literals,
    ".properties": text_literals.iter_properties_literals,
    ".ftl": text_literals.iter_fluent_literals,
    ".xlf": xml_literals.iter_xliff_literals,
    ".ts": xml_literals.iter_qt_literals,
    ".xml": xml_literals.iter_android_literals,
    ".tmx": xml_literals.iter_tmx_literals,
    ".resx": xml_literals.iter_resx_literals,
    ".stringsdict": xml_literals.iter_stringsdict_literals,
}
_XML_ENCODING = re.compile(rb"""\A\s*<\?xml[^>]*encoding=["']([\w-]+)""")
_PO_ENCODING = re.compile(rb"Content-Type:[^\n]{0,100}?charset=(?!CHARSET|(?i:ascii))([\w-]+)")
_SINGLE_APOSTROPHE = re.compile(r"(?<!')'(?!')")


def create_catalog_editor(path: Path, data: bytes) -> CatalogEditor | None:
    """Return None if `data` is not in a text-based catalog format."""
    catalog_format = detect_catalog_format(path, data)
    suffix = next((suffix for suffix in _FINDERS_BY_SUFFIX if CATALOG_FORMATS[suffix] == catalog_format), None)
    return CatalogEditor(path, data, suffix) if suffix else None


class CatalogEditor(FileEditor):
    def __init__(self, path: Path, data: bytes, format_suffix: str) -> None:
        declaration = (_PO_ENCODING if format_suffix == ".po" else _XML_ENCODING).search(data)
        super().__init__(path, data, decode_file(data, declaration[1].decode() if declaration else None))
        is_property_list = format_suffix == ".strings" and self.file.text.lstrip().startswith("<")
        self._format_suffix = ".stringsdict" if is_property_list else format_suffix
        # Java 8 reads properties as Latin-1, and other files that escape all non-ASCII characters stay consistent.
        if format_suffix == ".properties":
            uses_escapes = data.isascii() or self.file.codec != "utf-8"
        else:
            uses_escapes = data.isascii() and bool(re.search(rb"\\u(?!00[0-7])\w{4}", data))
        self._insertion_codec = "ascii" if uses_escapes else self.file.codec
        self._messages = self._parse_messages(data)
        self._indexes_by_location: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
        for index, message in enumerate(self._messages):
            self._indexes_by_location[message.line, get_visible_text(message.target)].append(index)
        self._literals_by_text: dict[int, dict[str, list[StringLiteral]]] = {}
        self._planned_rewrites: dict[int, StringRewrite] = {}

    def _parse_messages(self, data: bytes) -> list[CatalogMessage]:
        return [message for file in parse_catalog(self.path, data, True)[1] for message in file.messages]

    @cached_property
    def _literals_by_line(self) -> dict[int, list[StringLiteral]]:
        lines, literals = LineIndex(self.file.text), defaultdict[int, list[StringLiteral]](list)
        for literal in _FINDERS_BY_SUFFIX[self._format_suffix](self.file.text):
            last_offset = max(literal.entry_start, literal.parts[0][0])
            first_line, last_line = (lines.get_line_and_column(n)[0] for n in (literal.entry_start, last_offset))
            for line in range(first_line, last_line + 1):
                literals[line].append(literal)
        return literals

    def _find_literals(self, line: int, visible_text: str) -> list[StringLiteral]:
        if line not in self._literals_by_text:
            literals = self._literals_by_text[line] = defaultdict(list)
            for literal in self._literals_by_line.get(line, ()):
                characters = literal.iter_characters(self.file.text)
                literals[get_visible_text("".join(character.text for character in characters))].append(literal)
        return self._literals_by_text[line].get(visible_text, [])

    def plan_edits(self, rewrite: StringRewrite) -> list[TextEdit]:
        message, text = rewrite.message, self.file.text
        location = message.line, get_visible_text(message.target)
        # Pairing may have removed a language tag from the key, so a key only separates equal strings on one line.
        indexes = self._indexes_by_location.get(location, [])
        ordinals = [n for n, index in enumerate(indexes) if not indexes[1:] or self._messages[index].key == message.key]
        if len(ordinals) != 1 or self._messages[indexes[ordinals[0]]].target != message.target:
            raise UnwritableError("its text was not found in the file")
        if self._format_suffix == ".properties" and re.search(r"\{\d", message.target):
            # Java's MessageFormat drops an apostrophe that is not doubled.
            is_message_format = not _SINGLE_APOSTROPHE.search(message.target)
            rewrite.text = _SINGLE_APOSTROPHE.sub("''", rewrite.text) if is_message_format else rewrite.text
        self._planned_rewrites[indexes[ordinals[0]]] = rewrite
        if literals := self._find_literals(*location)[ordinals[0] :]:
            literal, old_value, new_value = literals[0], message.target, rewrite.text
        elif self._format_suffix == ".yml":
            return []  # An alias reads back as rewritten if its anchor is.
        else:
            literal, old_value, new_value = self._find_partial_literal(rewrite)
        rewrite.mark_for_review &= literal.review_edits is not None
        review_edits = literal.review_edits() if literal.review_edits and rewrite.mark_for_review else []
        if new_value != old_value and (edit := literal.replace_literal(new_value)):
            return [edit, *review_edits]
        return review_edits + map_edits(
            text, list(literal.iter_characters(text)), old_value, new_value,
            lambda value, offset: literal.escape_text(value, offset, self._insertion_codec),
        )  # fmt: skip

    def _find_partial_literal(self, rewrite: StringRewrite) -> tuple[StringLiteral, str, str]:
        """Return the literal that contains the whole change, with its old and new value.

        Readers compose some strings, such as an Apple plural variant and the sentence around it.
        """
        for literal in self._literals_by_line.get(rewrite.message.line, ()):
            value = "".join(character.text for character in literal.iter_characters(self.file.text))
            prefix, separator, suffix = rewrite.message.target.partition(value or "\0")
            if separator and rewrite.text.startswith(prefix) and rewrite.text[len(prefix) :].endswith(suffix):
                return literal, value, rewrite.text.removeprefix(prefix).removesuffix(suffix)
        raise UnwritableError("the change is in text that is defined elsewhere")

    def verify_text(self, text: str, rewrites: Sequence[StringRewrite]) -> bool:
        messages, included_rewrites = self._parse_messages(self.file.encode_text(text)), set(rewrites)
        if [(m.key, m.source) for m in messages] != [(m.key, m.source) for m in self._messages]:
            return False
        for index, (original, message) in enumerate(zip(self._messages, messages, strict=True)):
            rewrite = self._planned_rewrites.get(index)
            # Fluent variants and YAML aliases share text, so one string's edit may also apply another's rewrite.
            is_unchanged = message.target == original.target and rewrite not in included_rewrites
            if not (is_unchanged or (rewrite and message.target == rewrite.text)):
                return False
        return True
