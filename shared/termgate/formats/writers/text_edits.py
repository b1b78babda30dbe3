"""Minimal edits to a decoded string, mapped to the file range that encodes it."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from termgate.errors import InputError
from termgate.files import decode_text
from termgate.languages.message_format import OBJECT_REPLACEMENT

_TOKEN = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]\p{M}*|[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+|\s+|."
)
_CODECS_BY_BOM = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class TextEdit(NamedTuple):
    """Replaces the range from `start` to `end` with `text`."""

    start: int
    end: int
    text: str


class DecodedCharacter(NamedTuple):
    """A character and the file range that encodes it. `text` is empty for syntax that an edit may delete."""

    start: int
    end: int
    text: str


class UnwritableError(InputError):
    """A string or file cannot be edited safely."""


class EncodedFile(NamedTuple):
    text: str
    codec: str
    bom: bytes

    def encode_text(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec)


def decode_file(data: bytes, declared_encoding: str | None = None) -> EncodedFile:
    """Decode `data` so that encoding the unchanged text reproduces it."""
    bom = next((bom for bom in _CODECS_BY_BOM if data.startswith(bom)), b"")
    encoding = _CODECS_BY_BOM.get(bom) or declared_encoding or ("utf-8" if data.isascii() and 0 not in data else None)
    file = EncodedFile(*decode_text(data, "The file", encoding), bom)
    if file.encode_text(file.text) != data:
        raise UnwritableError(f"its encoding, {file.codec}, does not round-trip")
    return file


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    """Apply `edits`, each distinct one once. Raise UnwritableError if two overlap."""
    parts, offset = [], 0
    for edit in sorted(set(edits)):
        if edit.start < offset:
            raise UnwritableError("it shares text with another string")
        parts += [text[offset : edit.start], edit.text]
        offset = edit.end
    return "".join([*parts, text[offset:]])


def compute_edits(old: str, new: str) -> Iterator[TextEdit]:
    """Yield the word-level edits that turn `old` into `new`."""
    old_tokens, new_tokens = _TOKEN.findall(old), _TOKEN.findall(new)
    offsets = [0, *accumulate(map(len, old_tokens))]
    for operation, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, old_tokens, new_tokens
    ).get_opcodes():
        if operation == "equal":
            continue
        if old_end - old_start > 1 and new_end - new_start > 1:
            # The last word is a separate edit, since markup often starts there: l'<b>élément</b>.
            yield TextEdit(offsets[old_start], offsets[old_end - 1], "".join(new_tokens[new_start : new_end - 1]))
            old_start, new_start = old_end - 1, new_end - 1
        yield TextEdit(offsets[old_start], offsets[old_end], "".join(new_tokens[new_start:new_end]))


def get_visible_text(text: str) -> str:
    """Remove what readers normalize: whitespace, and the placeholders of inline codes."""
    return "".join(text.replace(OBJECT_REPLACEMENT, "").split())


def map_edits(
    file_text: str, characters: Sequence[DecodedCharacter], old: str, new: str, escape: Callable[[str, int], str]
) -> list[TextEdit]:
    """Return the edits to `file_text` that change the string `old`, decoded from `characters`, to `new`.

    `escape` receives inserted text and its file offset.
    """
    spans, file_edits = _map_offsets(characters, old), []
    for edit in compute_edits(old, new):
        if edit.start < edit.end:
            first, last = spans[edit.start], spans[edit.end - 1]
        else:
            anchor = spans[max(0, edit.start - 1)]
            offset = anchor and (anchor[1] if edit.start else anchor[0])
            first = last = None if offset is None else (offset, offset)
        if first is None or last is None or _contains_markup(file_text, characters, first[0], last[1]):
            raise UnwritableError("the change crosses inline markup")
        file_edits.append(TextEdit(first[0], last[1], escape(edit.text, first[0])))
    return file_edits


def _map_offsets(characters: Sequence[DecodedCharacter], value: str) -> list[tuple[int, int] | None]:
    """Return the file range of each character of `value`. That of whitespace is its whole run."""
    visible_characters, whitespace_runs = list[DecodedCharacter](), dict[int, tuple[int, int]]()
    for character in characters:
        if character.text.isspace():
            run_start = whitespace_runs.get(len(visible_characters), character)[0]
            whitespace_runs[len(visible_characters)] = run_start, character.end
        elif get_visible_text(character.text):
            visible_characters.append(character)
    if "".join(character.text for character in visible_characters) != get_visible_text(value):
        raise UnwritableError("its text was not found in the file")
    spans, index = list[tuple[int, int] | None](), 0
    for text in value:
        if text.isspace() or text == OBJECT_REPLACEMENT:
            spans.append(whitespace_runs.get(index) if text.isspace() else None)
        else:
            spans.append(visible_characters[index][:2])
            index += 1
    return spans


def _contains_markup(file_text: str, characters: Sequence[DecodedCharacter], start: int, end: int) -> bool:
    """Return whether the range has syntax other than indentation and Markdown's quote prefixes."""
    inner_characters = [character for character in characters if start <= character.start < end]
    return any(file_text[left.end : right.start].strip("> \t\r\n") for left, right in pairwise(inner_characters))
