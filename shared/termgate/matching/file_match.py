"""Term matching in a file: a document, a translation file or plain text."""

from pathlib import Path

import msgspec

from termgate.errors import InputError
from termgate.files import check_file_size, decode_text, describe_path, read_bytes
from termgate.formats.catalogs import MAX_CATALOG_BYTES, read_source_strings
from termgate.formats.documents.model import Document, LineIndex, TextBlock
from termgate.formats.documents.reader import is_document, read_document
from termgate.matching.matcher import MAX_TEXT_LENGTH, Matcher, TermMatch, flatten_matches


class FileMatch(TermMatch, kw_only=True):
    """A match with its position. Offsets are relative to the file if `column` is set, and otherwise to the string or
    paragraph.
    """

    key: str = ""
    line: int = 0
    column: int = 0
    location: str = ""
    """The page, slide, cue or paragraph."""


def match_file(matcher: Matcher, path: str | Path) -> list[FileMatch]:
    """Return the matches in the text of a document, or in the source strings of a translation file."""
    if is_document(path):
        try:
            return _match_document(matcher, read_document(path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
    data = read_bytes(path, limit=MAX_CATALOG_BYTES)
    if (messages := read_source_strings(path, data, matcher.source)) is not None:
        return [
            FileMatch(**msgspec.structs.asdict(match), key=message.key, line=message.line, location=message.location)
            for message in messages
            for match in matcher.match(message.source)
        ]
    check_file_size(describe_path(path), len(data), MAX_TEXT_LENGTH)
    text = decode_text(data, describe_path(path))[0]
    block = TextBlock(text, span=(0, len(text)), offsets=[(0, len(text), 0, len(text))])
    return _match_document(matcher, Document([block], text))


def _match_document(matcher: Matcher, document: Document) -> list[FileMatch]:
    lines, matches = LineIndex(document.text), []
    for block in document.blocks:
        for match in matcher.match(block.text):
            line = column = 0
            if block.span:
                for part in flatten_matches([match]):
                    part.start, part.end = block.to_file_span(part.start, part.end)
                line, column = lines.get_line_and_column(match.start)
            matches.append(
                FileMatch(**msgspec.structs.asdict(match), line=line, column=column, location=block.location)
            )
    return matches
