"""Alignment of each term occurrence with tokens of its target string."""

import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from termgate.learning.source_occurrences import SourceCorpus, TermOccurrence
from termgate.learning.tokenized_corpus import IntArray, TokenizedCorpus
from termgate.learning.word_alignment import MAX_SENTENCE_TOKENS, AlignmentLinks, CorpusSide, align_words

BLOCK_PAIR_COUNT = 4_000_000
"""Number of pairs of a source and a target token in one block. Larger blocks use more memory for little gain."""
_MIN_CLAIM_WEIGHT = 0.55
_PHONETIC_FOLDING = str.maketrans("cyz", "kis", "".join(map(chr, range(0x300, 0x370))))


class AlignedOccurrence(msgspec.Struct, gc=False):
    """One occurrence of a term, with the translation of its string."""

    pair: int
    use: TermOccurrence
    row: list[int]
    """The token ids of the target string."""
    weights: dict[int, float]
    """By position in `row`, the probability that the token translates the term."""
    claimants: Sequence[int]
    """By position, the source word that the token translates here and in other strings too, or -1."""
    anchors: tuple[int, ...]
    """For a multi-word term, the positions that are confidently aligned with one of its words."""
    alone: bool
    """True if the source string is only the term."""
    is_copied: bool
    """True if the target copies the source words, as part of a name or a keyword: Bug Buddy, 'unsafe-eval'."""
    vote_weight: float = 1
    """Vote weight in selecting among translations."""

    def is_claimed(self, position: int) -> bool:
        """Return whether the token at `position` translates a source word outside the term."""
        return self.claimants[position] >= 0 and not self.use.first <= self.claimants[position] < self.use.after


def align_term_occurrences(
    sources: SourceCorpus, source_indexes: Sequence[int], corpus: TokenizedCorpus
) -> dict[str, list[AlignedOccurrence]]:
    """Return the occurrences by term. `source_indexes` gives the source string of each target string in `corpus`."""
    ids: dict[str, int] = {}
    source_ids, target_ids = (
        np.array([ids.setdefault(stem, len(ids)) for stem in side.stems], np.int32) for side in (sources.parts, corpus)
    )
    cognate_ids_by_key: dict[str, int] = {}
    cognate_ids = np.array(
        [cognate_ids_by_key.setdefault(_make_cognate_key(stem), len(cognate_ids_by_key)) for stem in ids], np.int32
    )
    is_source_stopword, is_source_particle = np.zeros((2, len(ids)), bool)
    is_source_particle[source_ids[np.array(sources.parts.keys) == ""]] = True
    is_source_stopword[source_ids[np.array(sources.parts.is_function_word, bool)]] = True
    source_lengths = np.minimum(np.diff(sources.parts.starts)[source_indexes], MAX_SENTENCE_TOKENS)
    occurrences: dict[str, list[AlignedOccurrence]] = {}
    for first, after in _iter_block_ranges(source_lengths * np.diff(corpus.starts)):
        source, source_sentence_starts = _build_corpus_side(
            sources.parts, np.array(source_indexes[first:after]), source_ids
        )
        target, target_sentence_starts = _build_corpus_side(corpus, np.arange(first, after, dtype=np.int32), target_ids)
        if not len(source.words) or not len(target.words):
            continue
        links = align_words(
            *_split_by_sentence(source, source_sentence_starts, target, target_sentence_starts), cognate_ids
        )
        token_ids = corpus.token_ids[corpus.starts[first] : corpus.starts[after]]
        _reclassify_content_words(corpus, token_ids, links, source, target, is_source_stopword)
        minor = np.array(corpus.is_function_word, bool)[token_ids[links.target]]
        # An article is always near its noun, so a function word needs the support of both directions.
        means = (links.forward_posteriors + links.backward_posteriors) / 2
        link_weights = np.where(minor, np.minimum(links.forward_posteriors, 2 * links.backward_posteriors), means)
        posteriors = link_weights.tolist()
        claim_weights = link_weights * (minor | ~is_source_particle[source.words[links.source]])
        claimants = array("i", _find_claimants(links, claim_weights, source, target, cognate_ids).tolist())
        anchor_positions = _find_anchor_positions(links, minor, len(source.words))
        positions, link_offsets = (
            links.target.tolist(),
            np.searchsorted(links.source, np.arange(len(source.words) + 1)).tolist(),
        )
        for pair, (start, end), offset in zip(
            range(first, after), pairwise(source.starts.tolist()), target.starts.tolist(), strict=False
        ):
            if not (uses := sources.uses[source_indexes[pair]]) or not (row := corpus.get_token_ids(pair)):
                continue
            string_claimants = claimants[offset : offset + len(row)]
            for use in uses:
                weights: dict[int, float] = {}
                for link in range(link_offsets[start + use.first], link_offsets[start + use.after]):
                    position = positions[link] - offset
                    weights[position] = min(1, weights.get(position, 0) + posteriors[link])
                words = anchor_positions[start + use.first : start + use.after]
                anchors = tuple(position - offset for position in words if position >= 0) if len(words) > 1 else ()
                alone = use.after - use.first == end - start
                is_copied = _is_copied_from_source(
                    sources.parts, sources.parts.get_token_ids(source_indexes[pair]), use, corpus, row
                )
                occurrences.setdefault(use.term, []).append(
                    AlignedOccurrence(pair, use, row, weights, string_claimants, anchors, alone, is_copied)
                )
    return occurrences


def _is_copied_from_source(
    source: TokenizedCorpus, source_ids: list[int], use: TermOccurrence, target: TokenizedCorpus, target_ids: list[int]
) -> bool:
    word = source.texts[source_ids[use.first]]
    if word not in target.spellings or word not in (
        target_words := [target.texts[token_id] for token_id in target_ids]
    ):
        return False
    pairs = set(pairwise(target_words))
    edges = [index for index in (use.first, use.after) if 0 < index < len(source_ids)]
    is_marked = source.pieces[source_ids[use.first]].endswith(tuple(f"{mark}{word}" for mark in "<[=\"'“‘"))
    return is_marked or any(
        (source.texts[source_ids[index - 1]], source.texts[source_ids[index]]) in pairs for index in edges
    )


def _find_claimants(
    links: AlignmentLinks, weights: NDArray[np.float32], source: CorpusSide, target: CorpusSide, cognate_ids: IntArray
) -> IntArray:
    """Return `AlignedOccurrence.claimants` for all target tokens. A link that occurs once may be only positional."""
    source_ids, target_ids = source.words[links.source], target.words[links.target]
    _, pairs = np.unique((source_ids.astype(np.int64) << 32) + target_ids, return_inverse=True)
    is_repeated = np.bincount(pairs, weights)[pairs] - weights > _MIN_CLAIM_WEIGHT
    is_claim = (weights > _MIN_CLAIM_WEIGHT) & (is_repeated | (cognate_ids[source_ids] == cognate_ids[target_ids]))
    positions = np.arange(len(source.words)) - np.repeat(source.starts[:-1], np.diff(source.starts))
    claimants = np.full(len(target.words), -1, np.int32)
    claimants[links.target[is_claim]] = positions[links.source[is_claim]]
    return claimants


def _find_anchor_positions(links: AlignmentLinks, minor: NDArray[np.bool], length: int) -> list[int]:
    """Return, for each source word, the position of the content word that both directions link it to, or -1."""
    positions = np.full(length, -1)
    is_anchor = (links.backward_posteriors > 0.5) & (links.forward_posteriors > 0.5) & ~minor
    positions[links.source[is_anchor]] = links.target[is_anchor]
    return list(positions.tolist())


def _reclassify_content_words(
    corpus: TokenizedCorpus,
    token_ids: IntArray,
    links: AlignmentLinks,
    source: CorpusSide,
    target: CorpusSide,
    is_source_stopword: NDArray[np.bool],
) -> None:
    """Unmark stopwords that consistently align with one source content word, such as the `mot` of `mot de passe`."""
    words = source.words[links.source]
    link_mask = np.array(corpus.is_function_word, bool)[token_ids[links.target]] & ~is_source_stopword[words]
    target_ids = target.words[links.target[link_mask]].astype(np.int64)
    pairs, pair = np.unique(target_ids * len(is_source_stopword) + words[link_mask], return_inverse=True)
    shares = (
        np.bincount(pair, links.forward_posteriors[link_mask])
        / np.bincount(target.words)[pairs // len(is_source_stopword)]
    )
    for token_id in np.unique(
        token_ids[np.isin(target.words, pairs[shares > 0.4] // len(is_source_stopword))]
    ).tolist():
        if corpus.keys[token_id] and len(corpus.texts[token_id]) > 2:
            corpus.is_function_word[token_id] = False


def _iter_block_ranges(pair_counts: IntArray) -> Iterator[tuple[int, int]]:
    """Yield ranges of string indexes with about equal sums of `pair_counts`."""
    ends = np.cumsum(pair_counts)
    inner_edges = np.searchsorted(ends, np.linspace(0, ends[-1], int(ends[-1]) // BLOCK_PAIR_COUNT + 2)[1:-1]).tolist()
    return ((first, after) for first, after in pairwise([0, *inner_edges, len(ends)]) if first < after)


def _build_corpus_side(corpus: TokenizedCorpus, strings: IntArray, words: IntArray) -> tuple[CorpusSide, IntArray]:
    """Return the corpus side for `strings`, and the positions inside them at which a sentence starts."""
    lengths = corpus.starts[strings + 1] - corpus.starts[strings]
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    positions = np.arange(starts[-1]) + np.repeat(corpus.starts[strings] - starts[:-1], lengths)
    is_sentence_start = np.append(np.array(corpus.is_sentence_start, bool)[corpus.token_ids[positions]], False)
    is_sentence_start[starts] = False
    return CorpusSide(words[corpus.token_ids[positions]], starts), np.flatnonzero(is_sentence_start).astype(np.int32)


def _split_by_sentence(
    source: CorpusSide, source_sentence_starts: IntArray, target: CorpusSide, target_sentence_starts: IntArray
) -> tuple[CorpusSide, CorpusSide]:
    """Split each string that has as many sentences as its translation, so that they are aligned individually."""
    source_ids, target_ids = (
        np.searchsorted(side.starts, stops, "right") - 1
        for side, stops in ((source, source_sentence_starts), (target, target_sentence_starts))
    )
    has_equal_sentence_count = np.bincount(source_ids, minlength=len(source.starts)) == np.bincount(
        target_ids, minlength=len(target.starts)
    )
    return (
        CorpusSide(
            source.words,
            np.sort(np.append(source.starts, source_sentence_starts[has_equal_sentence_count[source_ids]])),
        ),
        CorpusSide(
            target.words,
            np.sort(np.append(target.starts, target_sentence_starts[has_equal_sentence_count[target_ids]])),
        ),
    )


def _make_cognate_key(stem: str) -> str:
    """Return a key that `stem` shares with its cognates: script, Skript, skrypt."""
    return unicodedata.normalize("NFD", stem).translate(_PHONETIC_FOLDING)[:4]
