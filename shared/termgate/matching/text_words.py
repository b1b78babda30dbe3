"""The words of a text with their offsets, for comparing a source with its translation."""

from functools import lru_cache
from typing import NamedTuple

import regex

from termgate.languages.casing import to_lowercase
from termgate.languages.markup import DecodedText
from termgate.languages.tokenization import is_unspaced_script, segment_words, split_pieces, strip_leading_space
from termgate.languages.word_lists import get_function_words

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\p{Cf}\d]*+")
_HIRAGANA_ONLY = regex.compile(r"\p{Hiragana}++")


class TextWord(NamedTuple):
    text: str
    """In lowercase, without markup."""
    start: int
    end: int
    is_content: bool
    """False for an article, a pronoun, a preposition or another function word."""

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


@lru_cache(maxsize=1 << 12)
def split_words(text: str, language: str) -> list[TextWord]:
    """Return the words of `text` in order. Code, placeholders and numbers are not words."""
    decoded, offset = DecodedText(text), 0
    ranges: list[tuple[int, int]] = []
    for piece in split_pieces(decoded.text):
        offset += len(piece)
        if _WORD.fullmatch(token := strip_leading_space(piece)):
            start = offset - len(token)
            if ranges and ranges[-1][1] == start and is_unspaced_script(token):
                start = ranges.pop()[0] if is_unspaced_script(decoded.text[ranges[-1][0]]) else start
            ranges.append((start, offset))
    function_words, words = get_function_words(language), []
    for start, end in ranges:
        run = decoded.text[start:end]
        for word in segment_words(run, language) if is_unspaced_script(run) else (run,):
            lowered = to_lowercase(word, language)
            is_minor = _HIRAGANA_ONLY.fullmatch(word) if is_unspaced_script(word) else len(word) < 3
            span = decoded.to_original_span(start, start + len(word))
            words.append(TextWord(lowered, *span, not is_minor and lowered not in function_words))
            start += len(word)
    return words


def find_adjacent_words(text: str, start: int, end: int, language: str) -> tuple[TextWord | None, TextWord | None]:
    """Return the words before and after `start`..`end` that only a space or a hyphen separates from it."""
    words = split_words(text, language)
    before = next((word for word in reversed(words) if word.end <= start), None)
    after = next((word for word in words if word.start >= end), None)
    return (
        before if before and not text[before.end : start].strip(" -&") else None,
        after if after and not text[end : after.start].strip(" -&") else None,
    )
