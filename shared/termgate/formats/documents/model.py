"""The data model shared by all document parsers."""

import re
from bisect import bisect_right
from typing import Literal

import msgspec

from termgate.errors import InputError

MAX_BLOCKS = 200_000
MAX_MARKUP_COUNT = 500_000
MAX_CODE_LENGTH = 80
"""The longest code span that the term matcher recognizes."""

BlockKind = Literal["heading", "paragraph", "item", "cell", "cue", "note", "metadata"]

_LINE_END = re.compile(r"\r\n?|\n")
_RUN = re.compile(r"(\s+)|\S+(?: \S+)*")
_CHINESE_OR_JAPANESE = re.compile("[\u3000-\u9fff\uff00-\uffef]")


class TextBlock(msgspec.Struct, gc=False):
    """A heading, paragraph, list item, table cell or subtitle cue."""

    text: str
    """One line without markup. Inline code is enclosed in backticks."""
    kind: BlockKind = "paragraph"
    location: str = ""
    """`page 3`, `slide 2`, `cue 14` or `paragraph 5`. Empty if a line number is sufficient."""
    span: tuple[int, int] | None = None
    """The block's range in the decoded file, with its inline markup. None for a binary format."""
    offsets: list[tuple[int, int, int, int]] = []
    """For each run of `text`: its start and end in `text`, and its start and end in the decoded file."""
    start_seconds: float | None = None
    """The start time of a cue."""

    def to_file_span(self, start: int, end: int) -> tuple[int, int]:
        """Map the non-empty range `text[start:end]` to a range in the decoded file. Requires `span`."""
        text_start, _, file_start, file_end = self._find_run(start)
        _, text_end, last_start, last_end = self._find_run(end - 1)
        return min(file_start + start - text_start, file_end), max(last_end - (text_end - end), last_start)

    def _find_run(self, offset: int) -> tuple[int, int, int, int]:
        return self.offsets[bisect_right(self.offsets, offset, key=lambda run: run[0]) - 1]


class Document(msgspec.Struct):
    blocks: list[TextBlock]
    text: str = ""
    """The decoded file, which `TextBlock.span` indexes. Empty for a binary format."""
    pages_without_text: list[int] = []
    """The numbers of the PDF pages that have images and no text layer."""


class UnalignedText(msgspec.Struct, gc=False):
    """Consecutive sentences of a document that were not paired, and therefore not checked."""

    reason: Literal["untranslated", "unaligned"]
    """`untranslated`: source text that the translation omits or copies. `unaligned`: other text."""
    path: str
    """The file that contains `text`."""
    line: int
    location: str
    text: str
    sentences: int
    language: str = ""
    """The language of the translation."""


def check_block_count(count: int) -> None:
    if count > MAX_BLOCKS:
        raise InputError(f"The file is over the limit of {MAX_BLOCKS:,} lines, paragraphs or table cells. Split it.")


def check_markup_count(count: int) -> None:
    if count > MAX_MARKUP_COUNT:
        raise InputError(f"The file is over the limit of {MAX_MARKUP_COUNT:,} tags and markup characters. Split it.")


class BlockBuilder:
    """Concatenates text runs into one block, collapsing whitespace and recording each run's range in the file."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._offsets: list[tuple[int, int, int, int]] = []
        self._length = 0
        self._pending_space: tuple[int, int, bool] | None = None
        """The file range of trailing whitespace, and whether it contains a line break."""

    def add_text(self, text: str, start: int) -> None:
        """Append `text`, which occurs verbatim at the file offset `start`."""
        for run in _RUN.finditer(text):
            self.add_replacement(run[0], start + run.start(), start + run.end())

    def add_replacement(self, text: str, start: int, end: int) -> None:
        """Append `text`, which the file range from `start` to `end` encodes, as `&amp;` encodes `&`."""
        if text.isspace():
            self._pending_space = start, end, "\n" in text
        elif text:
            if self._pending_space and self._parts:
                space_start, space_end, is_line_break = self._pending_space
                # Chinese and Japanese lines wrap inside words.
                if not (
                    is_line_break
                    and _CHINESE_OR_JAPANESE.match(text)
                    and _CHINESE_OR_JAPANESE.match(self._parts[-1][-1])
                ):
                    self._append_run(" ", space_start, space_end)
            self._pending_space = None
            self._append_run(text, start, end)

    def add_code(self, code: str, start: int, end: int) -> None:
        """Append inline `code` in backticks, so that no term is matched in it."""
        if code := " ".join(code.replace("`", "").replace("'", "’").split()):
            self.add_replacement(f"`{code[:MAX_CODE_LENGTH]}`", start, end)

    def _append_run(self, text: str, start: int, end: int) -> None:
        self._parts.append(text)
        self._offsets.append((self._length, self._length + len(text), start, end))
        self._length += len(text)

    def build_blocks(self, kind: BlockKind, span: tuple[int, int] | None = None) -> list[TextBlock]:
        """Return the block, or nothing if it is blank. `span` defaults to the range of the runs."""
        if not self._parts:
            return []
        span = span or (self._offsets[0][2], self._offsets[-1][3])
        return [TextBlock("".join(self._parts), kind, span=span, offsets=self._offsets)]


class LineIndex:
    """Converts text offsets to 1-based lines and columns."""

    def __init__(self, text: str) -> None:
        self.line_starts = [0, *(end.end() for end in _LINE_END.finditer(text))]

    def get_line_and_column(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1
