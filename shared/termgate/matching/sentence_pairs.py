"""Alignment of the sentences of a string with those of its translation."""

from functools import lru_cache
from itertools import pairwise

from termgate.languages.alignment_scoring import AlignmentUnit
from termgate.languages.sentence_alignment import MAX_ALIGNED_SENTENCES, align_sentences
from termgate.languages.sentences import TextRange, split_sentences

MAX_SENTENCES = 12
"""A longer text can have as many sentences as its translation by chance."""

_split_source = lru_cache(maxsize=1 << 15)(split_sentences)


def pair_sentences(source: str, target: str) -> list[tuple[TextRange, str]]:
    """Return ranges that partition `source`, each with its translation, or [] unless several sentences align.

    The strings are known to translate each other, so a sentence that is not paired joins the previous pair.
    """
    if len(source_ranges := _split_source(source)) < 2 or len(target_ranges := split_sentences(target)) < 2:
        return []
    starts = list(zip(range(len(source_ranges)), range(len(target_ranges)), strict=False))
    if not _have_matching_lengths(source_ranges, target_ranges):
        starts = _find_pair_starts(source, source_ranges, target, target_ranges)
    offsets = [(0, 0), *((source_ranges[row][0], target_ranges[column][0]) for row, column in starts[1:])]
    ends = [*offsets[1:], (len(source), len(target))]
    pairs = [((start[0], end[0]), target[start[1] : end[1]]) for start, end in zip(offsets, ends, strict=True)]
    return pairs if len(pairs) > 1 else []


def _have_matching_lengths(source_ranges: list[TextRange], target_ranges: list[TextRange]) -> bool:
    """Merging two sentences and splitting a third preserves the count, but not the length ratios."""
    ratio = target_ranges[-1][1] / source_ranges[-1][1]
    return len(source_ranges) == len(target_ranges) <= MAX_SENTENCES and all(
        0.5 < (target_end - target_start) / (end - start) / ratio < 2
        for (start, end), (target_start, target_end) in zip(source_ranges, target_ranges, strict=True)
    )


def _find_pair_starts(
    source: str, source_ranges: list[TextRange], target: str, target_ranges: list[TextRange]
) -> list[tuple[int, int]]:
    """Return the first source and target sentence of each pair that directly follows another, after (0, 0)."""
    if max(len(source_ranges), len(target_ranges)) > MAX_ALIGNED_SENTENCES:
        return []
    pairs = align_sentences(
        *(
            [AlignmentUnit(text[start:end], starts_block=not start) for start, end in ranges]
            for text, ranges in ((source, source_ranges), (target, target_ranges))
        )
    )
    if any(first[1].start > second[1].start for first, second in pairwise(pairs)):
        return []
    ends = {(rows.stop, columns.stop) for rows, columns in pairs}
    return [(0, 0), *(start for rows, columns in pairs if (start := (rows.start, columns.start)) in ends)]
