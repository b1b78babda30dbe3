"""Group the lines of plain text into blocks."""

import re
from collections.abc import Iterator, Sequence

from termgate.formats.documents.model import BlockBuilder, TextBlock, check_block_count
from termgate.languages.sentences import ends_sentence, measure_text_width

_MIN_WRAPPED_WIDTH, _MAX_WRAPPED_WIDTH = 30, 130
_LINE = re.compile(r"([^\r\n\f]*)(?:\r\n?|[\n\f]|\Z)")
_LIST_MARKER = re.compile(r"\s*(?:[-*•◦▪■●–\uf0b7]|\d{1,2}[.)]|[a-z]\))\s+")


def parse_plain_text(text: str, *, is_wrapped: bool = False) -> list[TextBlock]:
    """Return one block for each line, joining hard-wrapped lines. `is_wrapped` declares that `text` has such lines."""
    check_block_count(text.count("\n"))
    matches = list(_LINE.finditer(text))
    blocks: list[TextBlock] = []
    builder, is_item = BlockBuilder(), False
    is_first_line = True
    for line, is_continued in zip(
        matches, _iter_continuations([m[1].strip() for m in matches], is_wrapped), strict=True
    ):
        marker = _LIST_MARKER.match(line[1]) if is_first_line else None
        is_item, offset = is_item or bool(marker), marker.end() if marker else 0
        builder.add_text(line[0][offset:], line.start() + offset)
        if is_first_line := not is_continued:
            blocks += builder.build_blocks("item" if is_item else "paragraph")
            builder, is_item = BlockBuilder(), False
    return blocks


def _iter_continuations(lines: Sequence[str], is_wrapped: bool) -> Iterator[bool]:
    """Yield for each line whether its block continues on the next line."""
    widths = [measure_text_width(line) for line in lines]
    next_lines = [*lines[1:], ""]
    can_continue = [
        width >= _MIN_WRAPPED_WIDTH and bool(next_line) and not _LIST_MARKER.match(next_line)
        for width, next_line in zip(widths, next_lines, strict=True)
    ]
    open_indexes = [index for index, line in enumerate(lines) if can_continue[index] and not ends_sentence(line)]
    max_width = max(widths)
    is_wrapped = (
        is_wrapped
        or any(next_lines[index][0].islower() for index in open_indexes)
        or (max_width <= _MAX_WRAPPED_WIDTH and sum(widths[index] >= 0.9 * max_width for index in open_indexes) >= 3)
    )
    for index, next_line in enumerate(next_lines):
        if not (is_wrapped and can_continue[index]):
            yield False
        else:
            # A wrapped line is full: the next word would make it about as wide as its widest neighbor.
            filled_width = widths[index] + min(len(next_line.partition(" ")[0]), 15)
            is_full = filled_width >= 0.85 * max(widths[max(0, index - 2) : index + 3])
            yield next_line[0].islower() or (is_full and not ends_sentence(lines[index]))
