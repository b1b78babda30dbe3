"""Partitions questions into requests and estimates token counts."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise


def group_indexes(keys: Iterable[Hashable]) -> list[list[int]]:
    """Group the indexes of equal `keys`, in order of first occurrence."""
    indexes_by_key: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        indexes_by_key[key].append(index)
    return list(indexes_by_key.values())


def chunk_indexes(indexes: Iterable[int], max_count: int, sizes: Sequence[int] = (), limit: int = 0) -> list[list[int]]:
    """Split `indexes` into chunks of at most `max_count` whose `sizes`, if given, sum to at most `limit`."""
    chunks: list[list[int]] = []
    total = 0
    for index in indexes:
        size = sizes[index] if sizes else 0
        if not chunks or len(chunks[-1]) == max_count or total + size > limit:
            chunks.append([])
            total = 0
        chunks[-1].append(index)
        total += size
    return chunks


def partition_evenly(units: Sequence[Sequence[int]], max_count: int) -> list[list[int]]:
    """Concatenate `units` into at most `max_count` lists with about equally many units. No unit is split."""
    max_count = min(max_count, len(units))
    boundaries = [len(units) * part // max_count for part in range(max_count + 1)]
    return [[index for unit in units[start:end] for index in unit] for start, end in pairwise(boundaries)]


def estimate_tokens(text: str) -> int:
    """Estimate the token count from the UTF-8 length, which accounts for scripts with more tokens per character."""
    return round(len(text.encode()) / 3.6) + 1


def estimate_max_tokens(text: str) -> int:
    """Return the UTF-8 length of `text`, an upper bound because a token covers at least one byte."""
    return len(text.encode())
