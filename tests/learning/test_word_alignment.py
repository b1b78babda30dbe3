"""Word alignment on generated corpora whose true links are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.learning.word_alignment import MAX_SENTENCE_TOKENS, CorpusSide, align_words

WORD_COUNT = 400


def build_side(sentences):
    words = np.array([word for sentence in sentences for word in sentence], np.int32)
    return CorpusSide(words, np.cumsum([0, *map(len, sentences)]).astype(np.int32))


def align_sentences(sources, targets):
    return align_words(build_side(sources), build_side(targets), np.arange(2 * WORD_COUNT, dtype=np.int32))


@pytest.mark.parametrize("step", [1, -1])
def test_words_that_occur_once_are_aligned_in_learned_word_order(step):
    generator = np.random.default_rng(0)
    sources = [generator.choice(30, 6, replace=False).tolist() for _ in range(200)] + [[1, 2, 300, 301, 3, 4]]
    links = align_sentences(sources, [[word + WORD_COUNT for word in sentence[::step]] for sentence in sources])
    is_confident = (links.source >= 1200) & (links.forward_posteriors + links.backward_posteriors > 1)
    assert (links.target[is_confident] - 1200).tolist() == list(range(6))[::step]


LENGTHS = st.integers(0, 12) | st.just(2 * MAX_SENTENCE_TOKENS + 5)


@settings(max_examples=25)
@given(st.lists(st.tuples(LENGTHS, LENGTHS), min_size=1, max_size=5), st.integers(0, 100))
def test_links_are_probabilities_within_one_sentence_pair(lengths, seed):
    generator = np.random.default_rng(seed)
    sources, targets = ([generator.integers(20, size=pair[side]).tolist() for pair in lengths] for side in (0, 1))
    links = align_sentences(sources, targets)
    source_sentences, target_sentences = (
        np.searchsorted(build_side(sentences).starts, indexes, "right")
        for sentences, indexes in ((sources, links.source), (targets, links.target))
    )
    assert source_sentences.tolist() == target_sentences.tolist()
    assert (np.bincount(links.target, links.forward_posteriors) < 1.001).all()
    assert (np.bincount(links.source, links.backward_posteriors) < 1.001).all()
