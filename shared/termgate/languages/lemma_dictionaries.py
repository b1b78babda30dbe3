"""Lazy reader for simplemma's dictionaries, much faster to open than its own.

A dictionary is millions of sorted, front-coded records: each starts with the length of the prefix shared with the
previous word. simplemma decodes all records before the first lookup. Here a regular expression splits them into blocks
with a common prefix, and a block is decoded on its first lookup.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from simplemma.strategies.dictionaries.dictionary_factory import (
    CachingDictionaryFactory,
    DecodedStrMapping,
    _read_decompressed,
)
from simplemma.strategies.dictionaries.frontcode import _SAME_AS_PREV, _iter_records, _read_header

_DEPTH_STEP, _MAX_DEPTH = 3, 60
_MIN_SPLIT_BYTES = 200
"""A block of fewer bytes is faster to decode than to split."""


@cache
def _compile_block_pattern(depth: int) -> re.Pattern[bytes]:
    """Match a record and all following records that share at least `depth` bytes. A size over 127 takes two bytes."""
    text = b"(?:%b)" % b"|".join(b"\\x%02x%b.{%d}" % (size, b"\\x01" * (size > 127), size) for size in range(256))
    rest = b"%b(?:\\x%02x|.%b)" % (text, _SAME_AS_PREV, text)
    return re.compile(b".%b(?:[\\x%02x-\\x7f]%b)*+" % (rest, depth, rest), re.DOTALL)


class _RecordBlock:
    def __init__(self, records: bytes, first: bytes, depth: int) -> None:
        self._depth = depth
        self._parts: list[bytes] = []
        self._child_blocks: dict[int, _RecordBlock] = {}
        self._words: list[bytes] = []
        self._lemmas: list[bytes] = []
        if len(records) < _MIN_SPLIT_BYTES or depth > _MAX_DEPTH:
            for _, word, lemma in _iter_records(records, 0, first):
                self._words.append(word)
                self._lemmas.append(lemma)
            return
        self._parts = _compile_block_pattern(depth).findall(records)
        for part in self._parts:
            start = 2 + (part[1] > 127)
            self._words.append(first := first[: part[0]] + part[start : start + part[1]])

    def _get_child_block(self, index: int) -> _RecordBlock:
        if index not in self._child_blocks:
            self._child_blocks[index] = _RecordBlock(self._parts[index], self._words[index], self._depth + _DEPTH_STEP)
        return self._child_blocks[index]

    def find_lemma(self, word: bytes) -> bytes | None:
        """Return the lemma of `word`, or empty bytes if its record repeats a lemma from before this block."""
        index = bisect_right(self._words, word) - 1
        if index < 0 or not self._parts:
            return self._lemmas[index] if index >= 0 and self._words[index] == word else None
        lemma = self._get_child_block(index).find_lemma(word)
        return self._get_last_lemma(index) if lemma == b"" else lemma

    def _get_last_lemma(self, before: int | None = None) -> bytes:
        if not self._parts:
            return self._lemmas[-1]
        previous_indexes = reversed(range(len(self._parts) if before is None else before))
        return next(filter(None, (self._get_child_block(index)._get_last_lemma() for index in previous_indexes)), b"")


class LemmaDictionary(DecodedStrMapping):
    def __init__(self, code: str) -> None:
        data = _read_decompressed(code)
        is_reversed, self._count, start = _read_header(data)
        self._code, self._step = code, -1 if is_reversed else 1
        self._root_block = _RecordBlock(data[start:], b"", _DEPTH_STEP)

    def _lookup(self, key: str) -> str | None:
        lemma = self._root_block.find_lemma(key.encode()[:: self._step])
        return lemma[:: self._step].decode() if lemma else None

    def __iter__(self) -> Iterator[str]:
        data = _read_decompressed(self._code)
        return (word[:: self._step].decode() for _, word, _ in _iter_records(data, _read_header(data)[2]))

    def __len__(self) -> int:
        return self._count


class LemmaDictionaryFactory(CachingDictionaryFactory):
    def _get_dictionary_uncached(self, lang: str) -> LemmaDictionary:
        return LemmaDictionary(lang)
