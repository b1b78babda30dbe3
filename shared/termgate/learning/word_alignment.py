"""Word alignment of target tokens with source words.

Two hidden Markov models, one for each direction, are trained to agree (Liang, Taskar and Klein, 2006). Their jump
probabilities are learned, so a rare word is placed by its neighbors, whatever the word order of the two languages.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from termgate.learning.tokenized_corpus import IntArray

Weights = NDArray[np.float32]

MAX_SENTENCE_TOKENS = 100
"""A longer sentence is aligned in equal parts, which keeps the cost linear in its length."""
_LEXICAL_ITERATION_COUNT, _MARKOV_ITERATION_COUNT = 2, 3
_MAX_JUMP = 7
"""All longer jumps in one direction share a probability."""
_NULL_PRIOR = 0.05
_IDENTICAL_WEIGHT, _COGNATE_WEIGHT = 10.0, 6.0
_SMOOTHING_COUNT = 5
"""Keeps a rare word from aligning with all its neighbors."""
_VOCABULARY_SIZE = 2_000
"""The number of words that smoothing assumes, so that a small corpus is aligned like a large one."""
_FERTILITY_PENALTY = 2.5
_MIN_POSTERIOR = 0.02
_BATCH_LENGTH_RATIO = 1.4


class CorpusSide(NamedTuple):
    """The concatenated sentences of one language."""

    words: IntArray
    """The id of each word. Words spelled the same on both sides share an id."""
    starts: IntArray


class AlignmentLinks(NamedTuple):
    """Links sorted by `source`. Indexes are relative to the start of the corpus side."""

    source: IntArray
    target: IntArray
    forward_posteriors: Weights
    """The probability that the source word generated the target token."""
    backward_posteriors: Weights
    """The probability that the target token generated the source word."""


class _Batch(NamedTuple):
    """Sentence pairs of similar length. Both arrays hold token indexes by sentence and position, padded with -1."""

    source: IntArray
    target: IntArray


def align_words(source: CorpusSide, target: CorpusSide, cognate_ids: IntArray) -> AlignmentLinks:
    """Align `source` with `target`. `cognate_ids` maps word ids to ids that words with similar spelling share."""
    padding_id = len(cognate_ids)
    source_words, target_words = (np.append(side.words, np.int32(padding_id)) for side in (source, target))
    if not (batches := list(_iter_batches(*_split_long_sentences(source.starts, target.starts)))):
        return AlignmentLinks(*np.zeros((2, 0), np.int32), *np.zeros((2, 0), np.float32))
    source_ids, target_ids, cells = _index_word_pairs(batches, source_words, target_words)
    cognate_ids = np.append(cognate_ids, np.int32(-1))
    similarity = np.select(
        [
            np.maximum(source_ids, target_ids) == padding_id,
            source_ids == target_ids,
            cognate_ids[source_ids] == cognate_ids[target_ids],
        ],
        [0, _IDENTICAL_WEIGHT, _COGNATE_WEIGHT],
        1,
    )
    forward_model = _DirectionalModel(
        source_ids, similarity, [(batch.source >= 0, target_words[batch.target]) for batch in batches], padding_id
    )
    backward_model = _DirectionalModel(
        target_ids, similarity, [(batch.target >= 0, source_words[batch.source]) for batch in batches], padding_id
    )
    counts, all_cells = np.zeros(len(similarity)), np.concatenate(cells, axis=None)
    forward_cells, backward_cells = [cell.transpose(2, 0, 1) for cell in cells], [cell.swapaxes(0, 1) for cell in cells]
    for iteration in range(_LEXICAL_ITERATION_COUNT + _MARKOV_ITERATION_COUNT):
        use_jumps = iteration >= _LEXICAL_ITERATION_COUNT
        forward = [p.transpose(1, 2, 0) for p in forward_model.compute_posteriors(counts, forward_cells, use_jumps)]
        backward = [p.swapaxes(0, 1) for p in backward_model.compute_posteriors(counts, backward_cells, use_jumps)]
        # The product counts only the links that both directions make.
        agreement = [f * b if iteration else (f + b) / 2 for f, b in zip(forward, backward, strict=True)]
        counts = np.bincount(all_cells, np.concatenate(agreement, axis=None), len(similarity))
    return _collect_links(batches, forward, backward)


def _split_long_sentences(source_starts: IntArray, target_starts: IntArray) -> tuple[IntArray, IntArray]:
    part_counts = 1 + np.maximum(np.diff(source_starts), np.diff(target_starts)) // (MAX_SENTENCE_TOKENS + 1)
    sentences = np.repeat(np.arange(len(part_counts)), part_counts)
    parts = np.arange(len(sentences)) - (np.cumsum(part_counts) - part_counts)[sentences]

    def split_side(starts: IntArray) -> IntArray:
        offsets = np.diff(starts)[sentences] * parts // part_counts[sentences]
        return np.append(starts[sentences] + offsets, starts[-1:]).astype(np.int32)

    return split_side(source_starts), split_side(target_starts)


def _iter_batches(source_starts: IntArray, target_starts: IntArray) -> Iterator[_Batch]:
    lengths = np.diff([source_starts, target_starts])
    sentences = np.flatnonzero(lengths.min(0))
    size_classes = np.ceil(np.log(lengths.max(0)[sentences]) / np.log(_BATCH_LENGTH_RATIO))

    def get_token_indexes(starts: IntArray, indexes: NDArray[np.intp]) -> IntArray:
        first, after = starts[indexes, None], starts[indexes + 1, None]
        token_indexes = first + np.arange((after - first).max(), dtype=np.int32)
        return np.where(token_indexes < after, token_indexes, -1)

    for size_class in np.unique(size_classes):
        indexes = sentences[size_classes == size_class]
        yield _Batch(get_token_indexes(source_starts, indexes), get_token_indexes(target_starts, indexes))


def _index_word_pairs(
    batches: list[_Batch], source_words: IntArray, target_words: IntArray
) -> tuple[NDArray[np.int64], NDArray[np.int64], list[NDArray[np.intp]]]:
    """Return the source and target word of each distinct pair, and for each batch the pair's index by sentence, source
    position and target position.
    """
    keys = [
        (source_words[batch.source, None].astype(np.int64) << 32) + target_words[batch.target][:, None]
        for batch in batches
    ]
    pairs, pair_indexes = np.unique(np.concatenate(keys, axis=None), return_inverse=True)
    bounds = pairwise(np.cumsum([0, *(key.size for key in keys)]))
    cells = [pair_indexes[start:end].reshape(key.shape) for key, (start, end) in zip(keys, bounds, strict=True)]
    return pairs >> 32, pairs & 0xFFFFFFFF, cells


def _collect_links(batches: list[_Batch], forward: list[Weights], backward: list[Weights]) -> AlignmentLinks:
    rows = []
    for batch, forward_posteriors, backward_posteriors in zip(batches, forward, backward, strict=True):
        index = sentences, sources, targets = np.nonzero(forward_posteriors + backward_posteriors > 2 * _MIN_POSTERIOR)
        token_indexes = batch.source[sentences, sources], batch.target[sentences, targets]
        rows.append((*token_indexes, forward_posteriors[index], backward_posteriors[index]))
    columns = [np.concatenate(column) for column in zip(*rows, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return AlignmentLinks(*(column[order] for column in columns))


class _DirectionalModel:
    """One direction: the words of one side are the states, which generate the words of the other side.

    Arrays of a batch are indexed by generated position, sentence and state.
    """

    def __init__(
        self,
        state_ids: NDArray[np.int64],
        similarity: NDArray[np.float64],
        batches: list[tuple[NDArray[np.bool], IntArray]],
        padding_id: int,
    ) -> None:
        """`state_ids` and `similarity` describe the word pairs. A batch is its state mask and generated word ids."""
        self._state_ids, self._similarity, self._padding_id = state_ids, similarity, padding_id
        self._masks = [mask.astype(np.float32) for mask, _ in batches]
        self._words = [words.T for _, words in batches]
        self._all_words = np.concatenate(self._words, axis=None)
        self._jump_weights = np.exp(-0.3 * np.abs(np.arange(-_MAX_JUMP, _MAX_JUMP + 1)), dtype=np.float32)
        self._posteriors: list[Weights] = []

    def compute_posteriors(
        self, counts: NDArray[np.floating], cells: list[NDArray[np.intp]], use_jumps: bool
    ) -> list[Weights]:
        """Run one iteration from the expected `counts` of the word pairs. `cells` has each batch's pair indexes."""
        totals = np.bincount(self._state_ids, counts) + _SMOOTHING_COUNT
        smoothed_counts = (counts + _SMOOTHING_COUNT / _VOCABULARY_SIZE) * self._similarity
        table = (smoothed_counts / totals[self._state_ids]).astype(np.float32)
        null_table = self._estimate_null_probabilities()
        posteriors, jump_counts = [], np.ones((2, len(self._jump_weights)))
        for index, (mask, words) in enumerate(zip(self._masks, self._words, strict=True)):
            emissions, null_emissions = table.take(cells[index]), null_table[words, None]
            if use_jumps:
                # A state that already generates another word is penalized.
                previous = self._posteriors[index]
                emissions *= np.exp(-_FERTILITY_PENALTY * np.minimum(previous.sum(0) - previous, 1))
                posteriors.append(self._run_forward_backward(emissions, null_emissions, mask, jump_counts))
            else:
                normalizers = _sum_states(emissions) + null_emissions * _sum_states(mask)
                posteriors.append(emissions / normalizers)
        self._posteriors, jump_rates = posteriors, jump_counts[0] / jump_counts[1]
        if use_jumps:
            self._jump_weights = (jump_rates / jump_rates.max()).astype(np.float32)
        return posteriors

    def _estimate_null_probabilities(self) -> Weights:
        """Return by word id the weight of generating it from no state. Padding always is."""
        null_posteriors = [np.maximum(1 - _sum_states(posteriors), 0) for posteriors in self._posteriors]
        weights = np.concatenate(null_posteriors, axis=None) if null_posteriors else None
        counts = np.bincount(self._all_words, weights, self._padding_id + 1)[:-1]
        # Before the first iteration a pair has no counts, and would lose to any frequent word's NULL probability.
        prior = _NULL_PRIOR if null_posteriors else _NULL_PRIOR / 100
        # One occurrence is discounted, or a word that occurs once would confirm its own lack of a link.
        probabilities = (np.maximum(counts - 1, 0) + 0.01) / (counts.sum() + _VOCABULARY_SIZE)
        return np.append(prior * probabilities, 1).astype(np.float32)

    def _run_forward_backward(
        self, emissions: Weights, null_emissions: Weights, mask: Weights, jump_counts: NDArray[np.float64]
    ) -> Weights:
        """Return the posteriors, and add the jumps taken and those possible to the two rows of `jump_counts`.

        A word that no state generates leaves the state unchanged. A sentence starts before its first state, and ends
        with a jump past its last.
        """
        length, _, state_count = emissions.shape
        states = np.arange(state_count)
        jumps = _get_jump_indexes(states - states[:, None])
        transitions = self._jump_weights[jumps]
        normalizers = 1 / (mask @ transitions.T)
        posteriors, departures, scales = np.empty_like(emissions), np.empty_like(emissions), []
        forward = mask * self._jump_weights[_get_jump_indexes(states + 1)]
        forward /= _sum_states(forward)
        for position in range(length):
            departures[position] = forward * normalizers
            posteriors[position] = (departures[position] @ transitions if position else forward) * emissions[position]
            forward = posteriors[position] + forward * null_emissions[position]
            scales.append(_sum_states(forward))
            forward /= scales[-1]
        backward = mask * self._jump_weights[_get_jump_indexes(_sum_states(mask).astype(int) - states)]
        backward /= _sum_states(forward * backward)
        arrivals = emissions
        for position in reversed(range(length)):
            backward /= scales[position]
            posteriors[position] *= backward
            arrivals[position] *= backward
            backward = (arrivals[position] @ transitions.T) * normalizers + backward * null_emissions[position]
        taken = departures[1:].reshape(-1, state_count).T @ arrivals[1:].reshape(-1, state_count) * transitions
        for row, matrix in zip(jump_counts, (taken, mask.T @ mask), strict=True):
            row += np.bincount(jumps.ravel(), matrix.ravel(), len(row))
        return posteriors


def _get_jump_indexes(distances: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return indexes into the jump weights, which are centered on a step to the next word."""
    return np.clip(distances - 1, -_MAX_JUMP, _MAX_JUMP) + _MAX_JUMP


def _sum_states(values: Weights) -> Weights:
    """Sum the last axis and keep it. A product is several times faster than `sum` on a short axis."""
    sums: Weights = values @ np.ones((values.shape[-1], 1), np.float32)
    return sums
