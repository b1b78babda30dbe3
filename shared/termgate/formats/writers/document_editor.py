"""In-place edits of Markdown, HTML, plain text and subtitles."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from termgate.formats.documents.model import LineIndex, TextBlock
from termgate.formats.documents.reader import parse_text_document
from termgate.formats.writers.document_syntax import DocumentSyntax
from termgate.formats.writers.file_editor import FileEditor, StringRewrite
from termgate.formats.writers.text_edits import (
    DecodedCharacter,
    TextEdit,
    UnwritableError,
    apply_edits,
    decode_file,
    get_visible_text,
    map_edits,
)

_LINE_BREAK = re.compile(r"[ \t\r]*\n[ \t>]*")


class DocumentEditor(FileEditor):
    """Locates and verifies sentences in the document's visible text, which has no markup or whitespace."""

    def __init__(self, path: Path, data: bytes) -> None:
        super().__init__(path, data, decode_file(data))
        document = parse_text_document(path.suffix, self.file.text)
        self._syntax, self._blocks = DocumentSyntax(document, path.suffix), document.blocks
        self._lines = LineIndex(self.file.text)
        self._file_starts = [block.offsets[0][2] for block in self._blocks]
        self._visible_text = _join_visible_text(self._blocks)
        self._visible_starts = [0, *accumulate(len(get_visible_text(block.text)) for block in self._blocks)]
        self._visible_edits: dict[StringRewrite, TextEdit] = {}

    def plan_edits(self, rewrite: StringRewrite) -> list[TextEdit]:
        rewrite.mark_for_review, target = False, get_visible_text(rewrite.message.target)
        occurrences = self._find_occurrences(target, rewrite.message.line)
        if len(occurrences) != 1:
            raise UnwritableError(f"its text occurs {len(occurrences)} times at that line")
        ((start, characters),) = occurrences.items()
        self._visible_edits[rewrite] = TextEdit(start, start + len(target), get_visible_text(rewrite.text))
        return map_edits(self.file.text, characters, rewrite.message.target, rewrite.text, self._escape_text)

    def _find_occurrences(self, target: str, line: int) -> dict[int, list[DecodedCharacter]]:
        """Return the characters of each occurrence of `target` that includes `line`, by its visible offset."""
        line_starts = [*self._lines.line_starts[line - 1 : line + 1], len(self.file.text), len(self.file.text)]
        first, last = (max(0, bisect_right(self._file_starts, offset) - 1) for offset in line_starts[:2])
        start, occurrences = max(0, self._visible_starts[first] - len(target)) - 1, {}
        limit = self._visible_starts[min(last + 1, len(self._blocks))] + len(target)
        while target and (start := self._visible_text.find(target, start + 1, limit)) >= 0:
            characters = self._list_characters(start, start + len(target))
            if characters and characters[0].start < line_starts[1] and characters[-1].end > line_starts[0]:
                occurrences[start] = characters
        return occurrences

    def _list_characters(self, start: int, end: int) -> list[DecodedCharacter]:
        """Return the characters in a range of the visible text, or none if it starts or ends inside a sentence."""
        first, last = (bisect_right(self._visible_starts, offset) - 1 for offset in (start, end - 1))
        characters = [
            self._build_character(*block.to_file_span(index, index + 1), text)
            for block in self._blocks[first : last + 1]
            for index, text in enumerate(block.text)
        ]
        indexes = [index for index, character in enumerate(characters) if get_visible_text(character.text)]
        begin, stop = indexes[start - self._visible_starts[first]], indexes[end - 1 - self._visible_starts[first]] + 1
        preceding_text = "".join(character.text for character in characters[:begin]).rstrip()
        is_sentence = not preceding_text[-1:].isalnum() and (
            stop == len(characters) or not characters[stop - 1].text.isalnum()
        )
        return characters[begin:stop] if is_sentence else []

    def _build_character(self, start: int, end: int, text: str) -> DecodedCharacter:
        """Extend a Markdown line break over the next line's prefix, so that an edit removes both or neither."""
        if self._syntax.is_markdown and text == " " and (line_break := _LINE_BREAK.match(self.file.text, start)):
            return DecodedCharacter(start - (self.file.text[start - 1] == "\r"), max(end, line_break.end()), text)
        return DecodedCharacter(start, end, text)

    def _escape_text(self, text: str, offset: int) -> str:
        return self._syntax.escape_plain_text(self._blocks[max(0, bisect_right(self._file_starts, offset) - 1)], text)

    def verify_text(self, text: str, rewrites: Sequence[StringRewrite]) -> bool:
        blocks = parse_text_document(self.path.suffix, text).blocks
        expected_text = apply_edits(self._visible_text, map(self._visible_edits.__getitem__, rewrites))
        # Plain text has no structure: its blocks are inferred from the line lengths.
        has_structure = self.path.suffix.lower() not in (".txt", ".text")
        return _join_visible_text(blocks) == expected_text and not (
            has_structure and [block.kind for block in blocks] != [block.kind for block in self._blocks]
        )


def _join_visible_text(blocks: Sequence[TextBlock]) -> str:
    return "".join(get_visible_text(block.text) for block in blocks)
