"""Pairs source pages with their translations, and aligns the blocks of each page pair."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from termgate.extraction.noise_filter import strip_term_noise
from termgate.extraction.page_parser import PageBlock, SourcePage, is_different_language
from termgate.languages.alignment_scoring import AlignmentUnit
from termgate.languages.sentence_alignment import align_sentences
from termgate.pipeline.stages.embedding_distances import build_vector_matrix
from termgate.providers.base import Vector

MAX_BLOCKS = 2_000
"""Maximum blocks per page. The similarity matrix grows with the product of the two block counts."""
_MAX_LABEL_LENGTH, _MAX_LABEL_WORDS = 60, 6
_MIN_SIMILARITY = 0.6

Matrix = NDArray[np.float32]


class BlockAlignment(NamedTuple):
    source: str
    target: str
    similarity: float
    mutual: bool
    """Whether each block is the other's nearest neighbor on its page."""


def extract_label_blocks(page: SourcePage) -> list[PageBlock]:
    """Return the blocks of `page` that are short enough to be terms, in order, with noise stripped."""
    short_blocks = (
        PageBlock(strip_term_noise(block.text), block.kind)
        for block in page.blocks
        if len(block.text) < 2 * _MAX_LABEL_LENGTH
    )
    return [b for b in short_blocks if 0 < len(b.text) <= _MAX_LABEL_LENGTH and b.text.count(" ") < _MAX_LABEL_WORDS][
        :MAX_BLOCKS
    ]


def pair_pages_by_url(sources: Sequence[SourcePage], targets: Sequence[SourcePage], language: str) -> dict[str, str]:
    """Pair pages by `hreflang`, or else by URLs that differ in the same segments as the two start URLs."""
    pairs, urls = {sources[0].url: targets[0].url}, {page.url for page in targets}
    source_segments, target_segments = set(_split_url(sources[0].url)), set(_split_url(targets[0].url))
    urls_by_neutral_segments = {
        _remove_language_segments(page.url, target_segments - source_segments): page.url for page in targets
    }
    for page in sources:
        alternate_urls = [
            url for tag, url in page.alternates.items() if url in urls and not is_different_language(tag, language)
        ]
        if url := next(iter(alternate_urls), None) or urls_by_neutral_segments.get(
            _remove_language_segments(page.url, source_segments - target_segments)
        ):
            pairs[page.url] = url
    return pairs


def _split_url(url: str) -> list[str]:
    return re.findall(r"[^/.?&=:_-]+", url)


def _remove_language_segments(url: str, language_segments: set[str]) -> tuple[str, ...]:
    return tuple(segment for segment in _split_url(url) if segment not in language_segments)


def pair_pages_by_content(
    sources: Mapping[str, list[PageBlock]], targets: Mapping[str, list[PageBlock]], vectors: Mapping[str, Vector]
) -> dict[str, str]:
    """Pair pages that are mutual nearest neighbors, for sites whose URLs are also translated."""
    source_urls, target_urls = ([url for url, blocks in side.items() if blocks] for side in (sources, targets))
    if not source_urls or not target_urls:
        return {}
    source_centroids = np.stack([_compute_centroid(sources[url], vectors) for url in source_urls])
    target_centroids = np.stack([_compute_centroid(targets[url], vectors) for url in target_urls])
    similarity = source_centroids @ target_centroids.T
    nearest_source_indexes = similarity.argmax(axis=0)
    return {
        source_urls[row]: target_urls[column]
        for row, column in enumerate(similarity.argmax(axis=1).tolist())
        if nearest_source_indexes[column] == row and similarity[row, column] >= _MIN_SIMILARITY
    }


def _compute_centroid(blocks: list[PageBlock], vectors: Mapping[str, Vector]) -> Matrix:
    total = build_vector_matrix([vectors[block.text] for block in blocks]).sum(axis=0)
    centroid: Matrix = total / max(float(np.linalg.norm(total)), 1e-6)
    return centroid


def align_blocks(
    sources: list[PageBlock], targets: list[PageBlock], vectors: Mapping[str, Vector]
) -> list[BlockAlignment]:
    """Align `sources` with `targets`. Mutual nearest neighbors share a key, like a glossary term in a document."""
    if not sources or not targets:
        return []
    source_matrix, target_matrix = (build_vector_matrix([vectors[b.text] for b in side]) for side in (sources, targets))
    similarity = source_matrix @ target_matrix.T
    is_mutual = similarity >= np.maximum(similarity.max(axis=1)[:, None], similarity.max(axis=0)) - 1e-4
    is_similar = is_mutual & (similarity >= _MIN_SIMILARITY)
    source_units = [AlignmentUnit(block.text, True, block.kind, frozenset([block.text])) for block in sources]
    target_units = [
        AlignmentUnit(block.text, True, block.kind, frozenset(sources[row].text for row in np.flatnonzero(mask)))
        for block, mask in zip(targets, is_similar.T, strict=True)
    ]
    return [
        BlockAlignment(
            sources[row].text, targets[column].text, float(similarity[row, column]), bool(is_mutual[row, column])
        )
        for rows, columns in align_sentences(source_units, target_units)
        for row, column in product(rows, columns)
        if len(rows) == len(columns) == 1 or is_similar[row, column]
    ]
