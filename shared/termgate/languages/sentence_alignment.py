"""Sentence alignment without a model, from structure, length, numbers, shared words and glossary terms."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from termgate.languages.alignment_scoring import AlignmentUnit, IndexPair, PairScorer, ScoredText
from termgate.languages.alignment_search import AlignmentSearch, Point, ScoredPair

MAX_ALIGNED_SENTENCES = 100_000

_MIN_ANCHOR_SCORE = 4.0
_MAX_ANCHOR_TOKEN_COUNT = 3
_MAX_SEARCH_CELLS, _MIN_DEVIATION = 200_000, 15
"""A text with few anchors is searched more widely if it is short, so that time stays linear."""
_MAX_MOVE_CANDIDATES = 30
_MAX_LABEL_LENGTH = 60
_MIN_RUN_SCORE = -7.0
_CHANCE_SCORE, _GAP_COST = 0.7, 2.5
"""The score of a pair that the search finds in unrelated texts, and the evidence of each gap against a run."""


def align_sentences(sources: Sequence[AlignmentUnit], targets: Sequence[AlignmentUnit]) -> list[IndexPair]:
    """Return the pairs in source order. A unit that is omitted, added or without a likely translation is in none."""
    if not sources or not targets:
        return []
    scorer, end = PairScorer(sources, targets), (len(sources), len(targets))
    max_deviation = max(_MIN_DEVIATION, _MAX_SEARCH_CELLS // (2 * max(end)))
    pairs: list[ScoredPair] = []
    for is_refinement in (False, True):
        if is_refinement:
            scorer.learn_from_pairs([pair[:2] for pair in pairs])
        search = AlignmentSearch(sources, targets, scorer)
        anchors = _find_longest_chain(_iter_anchors(scorer, pairs))
        # Each guide omits half of the anchors, so a wrong anchor cannot exclude the right path.
        guides = [[(0, 0), *anchors[parity::2], end] for parity in (0, 1)]
        pairs = _drop_unlikely_runs(search.find_pairs(guides, max_deviation))
    pairs = _pair_moved_blocks((sources, targets), scorer, search, pairs)
    index_pairs = [pair[:2] for pair in pairs]
    index_pairs += list(_iter_enclosed_labels(sources, targets, index_pairs))
    return sorted(index_pairs, key=lambda pair: pair[0].start)


def _iter_enclosed_labels(
    sources: Sequence[AlignmentUnit], targets: Sequence[AlignmentUnit], pairs: list[IndexPair]
) -> Iterator[IndexPair]:
    """Pair two short blocks that lie between the same two pairs. The length of a label says little: FAQ."""
    starts = {(rows.start, columns.start) for rows, columns in pairs} | {(len(sources), len(targets))}
    paired_rows, paired_columns = ({index for pair in pairs for index in pair[side]} for side in (0, 1))
    for row, column in [(0, 0), *((rows.stop, columns.stop) for rows, columns in pairs)]:
        if (row + 1, column + 1) in starts and row not in paired_rows and column not in paired_columns:
            units = sources[row], targets[column]
            if all(unit.starts_block and len(unit.text) <= _MAX_LABEL_LENGTH for unit in units):
                yield range(row, row + 1), range(column, column + 1)


def _index_tokens(texts: Sequence[ScoredText], indexes: Iterable[int]) -> dict[str, list[int]]:
    indexes_by_token = defaultdict(list)
    for index in indexes:
        for token in texts[index].tokens:
            indexes_by_token[token].append(index)
    return indexes_by_token


def _iter_anchors(scorer: PairScorer, pairs: list[ScoredPair]) -> Iterator[Point]:
    """Yield the likely ones of `pairs`, and of the unit pairs that share a rare token."""
    yield from ((pair.sources.start, pair.targets.start) for pair in pairs if pair.score >= _MIN_ANCHOR_SCORE)
    source_index, target_index = (_index_tokens(texts, range(len(texts))) for texts in (scorer.sources, scorer.targets))
    max_count, scale = _MAX_ANCHOR_TOKEN_COUNT + len(scorer.sources) // 300, len(scorer.targets) / len(scorer.sources)
    points: set[Point] = set()
    for token, rows in source_index.items():
        if max(len(rows), len(columns := target_index[token])) > max_count:
            continue
        if len(rows) == len(columns):
            points.update(zip(rows, columns, strict=True))
        else:  # Take the occurrences on each side of the same relative position.
            for row in rows:
                index = bisect_left(columns, row * scale)
                points.update((row, column) for column in columns[max(0, index - 1) : index + 1])
    for row, column in points:
        if scorer.score_pair(scorer.sources[row], scorer.targets[column]) >= _MIN_ANCHOR_SCORE:
            yield row, column


def _find_longest_chain(points: Iterable[Point]) -> list[Point]:
    """Return the longest subsequence of `points` that ascends in both coordinates."""
    chain_ends: list[Point] = []
    predecessors: dict[Point, Point | None] = {}
    for point in sorted(set(points), key=lambda point: (point[0], -point[1])):
        length = bisect_left(chain_ends, point[1], key=lambda end: end[1])
        predecessors[point] = chain_ends[length - 1] if length else None
        chain_ends[length : length + 1] = [point]
    longest_chain = chain_ends[-1:]
    while longest_chain and (predecessor := predecessors[longest_chain[-1]]):
        longest_chain.append(predecessor)
    return longest_chain[::-1]


def _drop_unlikely_runs(pairs: list[ScoredPair]) -> list[ScoredPair]:
    """Remove the runs of pairs that are explained no better than by chance.

    The search finds matching lengths even in unrelated texts, but only by skipping and joining many units.
    """
    retained: list[ScoredPair] = []
    run_start, run_score, min_score, run_end = 0, 0.0, 0.0, 0
    for index, pair in enumerate([*pairs, None]):
        if pair is not None:
            previous = pairs[index - 1] if index else ScoredPair(range(0), range(0), 0)
            gap_count = (pair.sources.start > previous.sources.stop) + (pair.targets.start > previous.targets.stop)
            run_score += pair.score - _CHANCE_SCORE - _GAP_COST * gap_count
            if run_score < min_score:
                min_score, run_end = run_score, index + 1
        if pair is None or run_score >= 0 or run_score > min_score - 2 * _MIN_RUN_SCORE:
            retained += pairs[run_end if min_score < _MIN_RUN_SCORE else run_start : index + 1]
            run_start, run_score, min_score = index + 1, 0.0, 0.0
    return retained


def _pair_moved_blocks(
    units: tuple[Sequence[AlignmentUnit], Sequence[AlignmentUnit]],
    scorer: PairScorer,
    search: AlignmentSearch,
    pairs: list[ScoredPair],
) -> list[ScoredPair]:
    """Add the pairs that are out of order. They replace pairs whose tokens disagree."""
    firm_pairs = [
        pair
        for pair in pairs
        if (len(pair.sources) + len(pair.targets) > 2 and pair.score > 0)
        or scorer.score_tokens(scorer.sources[pair.sources.start], scorer.targets[pair.targets.start]) >= 0
    ]
    source_blocks, target_blocks = (
        _map_free_blocks(units[side], {index for pair in firm_pairs for index in pair[:2][side]}) for side in (0, 1)
    )
    min_score = 2 + math.log(max(1, len(set(source_blocks.values())) * len(set(target_blocks.values())))) / 2
    current_scores = [
        {index: max(0, pair.score) / len(pair[:2][side]) for pair in pairs for index in pair[:2][side]}
        for side in (0, 1)
    ]
    moves = []
    for sources, targets in _iter_move_candidates(scorer, source_blocks, target_blocks):
        moved_pairs = search.find_pairs(
            [[(sources.start, targets.start), (sources.stop, targets.stop)]], _MIN_DEVIATION
        )
        gain = sum(
            pair.score - sum(current_scores[side].get(index, 0) for side in (0, 1) for index in pair[:2][side]) / 2
            for pair in moved_pairs
        )
        unpaired_count = len(sources) + len(targets) - sum(len(p.sources) + len(p.targets) for p in moved_pairs)
        if gain - unpaired_count / 2 >= min_score:
            moves.append((gain, moved_pairs))
    result, paired_sources, paired_targets = [], set[int](), set[int]()
    for pair in chain(*(moved_pairs for _, moved_pairs in sorted(moves, key=lambda move: -move[0])), pairs):
        if paired_sources.isdisjoint(pair.sources) and paired_targets.isdisjoint(pair.targets):
            result.append(pair)
            paired_sources.update(pair.sources)
            paired_targets.update(pair.targets)
    return result


def _map_free_blocks(units: Sequence[AlignmentUnit], paired_indexes: set[int]) -> dict[int, range]:
    """Map each index outside `paired_indexes` to the run of such indexes in its block."""
    runs: list[range] = []
    for index, unit in enumerate(units):
        if index not in paired_indexes:
            is_continued = runs and runs[-1].stop == index and not unit.starts_block
            runs.append(range(runs.pop().start if is_continued else index, index + 1))
    return {index: run for run in runs for index in run}


def _iter_move_candidates(
    scorer: PairScorer, source_blocks: dict[int, range], target_blocks: dict[int, range]
) -> Iterator[IndexPair]:
    """Yield each source block with the two target blocks that have the most similar sentences."""
    columns_by_token = _index_tokens(scorer.targets, target_blocks)
    for sources in dict.fromkeys(source_blocks.values()):
        scores = Counter[range]()
        for row in sources:
            source = scorer.sources[row]
            postings = [columns_by_token[token] for token in source.tokens] + [target_blocks]
            for column in sorted({*chain(*(columns for columns in postings if len(columns) <= _MAX_MOVE_CANDIDATES))}):
                if (score := scorer.score_pair(source, scorer.targets[column])) > 0:
                    scores[target_blocks[column]] += round(100 * score)
        yield from ((sources, targets) for targets, _ in scores.most_common(2))
