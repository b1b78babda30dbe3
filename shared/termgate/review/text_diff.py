"""Compute the differing segments of two translations."""

from difflib import SequenceMatcher
from itertools import groupby
from operator import itemgetter

import regex

# Scripts without spaces are compared by grapheme cluster, so a combining mark stays with its base character.
_TOKEN = regex.compile(
    r"(?=[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー])\X"
    r"|(?:(?=[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]])\X)+|\X",
    regex.V1,
)
_GRAPHEME = regex.compile(r"\X")
_NON_CURSIVE_WORD = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{M}]+")


def diff_texts(text: str, other: str) -> list[tuple[str, bool]]:
    """Split `text` into (segment, differs) pairs, where `differs` is True if `other` lacks the segment."""
    tokens, other_tokens = _TOKEN.findall(text), _TOKEN.findall(other)
    segments: list[tuple[str, bool]] = []
    for opcode, start, end, other_start, other_end in SequenceMatcher(None, tokens, other_tokens, False).get_opcodes():
        part, other_part = "".join(tokens[start:end]), "".join(other_tokens[other_start:other_end])
        if opcode == "replace" and _NON_CURSIVE_WORD.fullmatch(part) and _NON_CURSIVE_WORD.fullmatch(other_part):
            segments += _diff_graphemes(_GRAPHEME.findall(part), _GRAPHEME.findall(other_part))
        else:
            segments.append((part, opcode != "equal"))
    non_empty_segments = (run for run in segments if run[0])
    return [
        ("".join(part for part, _ in group), differs) for differs, group in groupby(non_empty_segments, itemgetter(1))
    ]


def _diff_graphemes(word: list[str], other_part: list[str]) -> list[tuple[str, bool]]:
    """Mark only the part of `word` between the common prefix and suffix, so that a small difference (hyper, hypo) is
    visible.
    """
    start = _get_common_prefix_length(word, other_part)
    end = len(word) - _get_common_prefix_length(word[start:][::-1], other_part[start:][::-1])
    return [("".join(word[:start]), False), ("".join(word[start:end]), True), ("".join(word[end:]), False)]


def _get_common_prefix_length(word: list[str], other_part: list[str]) -> int:
    length = next(
        (n for n, (a, b) in enumerate(zip(word, other_part, strict=False)) if a != b), min(len(word), len(other_part))
    )
    return length if length >= 3 else 0
