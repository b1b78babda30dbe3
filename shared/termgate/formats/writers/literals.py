"""The model of a string literal in a catalog, and the decoding of its escapes with their offsets."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from termgate.formats.catalogs.escapes import unescape_text
from termgate.formats.writers.text_edits import DecodedCharacter, TextEdit

BACKSLASH_ESCAPE = r"\\u[dD][89abAB]\w\w\\u\w{4}|\\[uU][0-9a-fA-F]{4}|\\."
_BACKSLASH_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


@dataclass(frozen=True)
class LiteralSyntax:
    tokens: re.Pattern[str] | None = None
    """Matches everything that is not literal text: the group `escape` encodes text, `join` continues the literal on
    another line, and any other match is markup.
    """
    escape: Callable[[str], str] = str
    unescape: Callable[[str], str] = unescape_text
    encode_character: Callable[[str], str] | None = None
    """Escapes a character that the file's encoding lacks."""


@dataclass
class StringLiteral:
    entry_start: int
    """The offset of its key or tag, whose line a reader may report."""
    parts: list[tuple[int, int, LiteralSyntax]]
    """The file ranges that encode the string, without delimiters."""
    review_edits: Callable[[], list[TextEdit]] | None = None
    """Returns the edits that mark the string as needing review, if the format has such a state."""
    replace_literal: Callable[[str], TextEdit | None] = lambda value: None
    """Returns an edit of the whole literal if the new value needs other delimiters."""

    def iter_characters(self, text: str) -> Iterator[DecodedCharacter]:
        for start, end, syntax in self.parts:
            offset = start
            for token in syntax.tokens.finditer(text, start, end) if syntax.tokens else ():
                yield from (DecodedCharacter(index, index + 1, text[index]) for index in range(offset, token.start()))
                offset = token.end()
                if token.lastgroup == "escape":
                    yield from (DecodedCharacter(*token.span(), character) for character in syntax.unescape(token[0]))
                elif token.lastgroup == "join":
                    yield DecodedCharacter(*token.span(), "")
            yield from (DecodedCharacter(index, index + 1, text[index]) for index in range(offset, end))

    def escape_text(self, value: str, offset: int, codec: str) -> str:
        """Escape `value` for insertion at `offset` in a file encoded with `codec`."""
        syntax = next(syntax for start, end, syntax in self.parts if start <= offset <= end)
        return "".join(
            syntax.encode_character(character)
            if syntax.encode_character and not character.encode(codec, "ignore")
            else character
            for character in syntax.escape(value)
        )


def escape_backslashes(text: str) -> str:
    return text.translate(_BACKSLASH_ESCAPES)


def escape_quoted_text(text: str) -> str:
    return escape_backslashes(text).replace('"', '\\"')


def encode_unicode_escape(character: str) -> str:
    return "".join(f"\\u{unit}" for unit in character.encode("utf-16-be").hex(" ", 2).split())
