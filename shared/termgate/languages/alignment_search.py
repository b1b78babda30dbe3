"""The best monotonic alignment of two unit sequences, by dynamic programming within a band."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from termgate.languages.alignment_scoring import AlignmentUnit, PairScorer, ScoredText
from termgate.languages.sentences import ends_sentence, ends_with_thai

# All costs and scores are natural logarithms of likelihood ratios.
_PAIR_SCORE = 0.7
_BLOCK_GAP_COST, _SENTENCE_GAP_COST, _GAP_UNIT_COST = 3.0, 4.5, 0.3
_MAX_JOIN_COST, _MAX_JOINED_UNITS = 7.5, 10
_THAI_SPACE_COST = 0.5
"""Half of the spaces between Thai clauses end a sentence, so splitting at one costs as much as joining."""
_BEAM_WIDTH = 20.0
_BAND_MARGIN = 3

Point = tuple[int, int]
"""A source index and a target index."""


class ScoredPair(NamedTuple):
    sources: range
    targets: range
    score: float


class _Cell:
    """The best paths to one point that end with a pair, and with a skipped unit."""

    __slots__ = ("gap_path", "gap_score", "pair_path", "pair_score")

    def __init__(self) -> None:
        self.pair_score = self.gap_score = -math.inf
        self.pair_path: _Path = None
        self.gap_path: _Path = None


type _Path = tuple[_Path, int, int, int, int, float] | None
"""A linked list of pairs, last first: source start and end, target start and end, and score."""


class AlignmentSearch:
    def __init__(self, sources: Sequence[AlignmentUnit], targets: Sequence[AlignmentUnit], scorer: PairScorer) -> None:
        self._units, self._scorer = (sources, targets), scorer
        self._texts = scorer.sources, scorer.targets
        self._join_costs = [[*(_get_join_cost(*pair) for pair in pairwise(units)), math.inf] for units in self._units]
        self._split_costs = [[0.0, *(_get_split_cost(*pair) for pair in pairwise(units))] for units in self._units]
        self._get_spans = lru_cache(maxsize=2048)(self._list_spans)

    def find_pairs(self, guides: Sequence[Sequence[Point]], max_deviation: int) -> list[ScoredPair]:
        """Align the units from the first point of `guides` up to the last, which all guides share.

        A guide is a chain of ascending points. The search stays within `max_deviation` units of some guide.
        """
        (first_row, first_column), (last_row, last_column) = guides[0][0], guides[0][-1]
        start = _Cell()
        start.pair_score = 0
        rows = {first_row: {first_column: start}}
        for row, columns in enumerate(_compute_band(guides, max_deviation), first_row):
            cells, next_cells = rows.pop(row), rows.setdefault(row + 1, {})
            best_score, best_column = max(
                ((max(cell.pair_score, cell.gap_score), column) for column, cell in cells.items() if column in columns),
                default=(-math.inf, 0),
            )
            for column in columns:
                if (cell := cells.get(column)) is None:
                    continue
                if column < best_column and max(cell.pair_score, cell.gap_score) < best_score - _BEAM_WIDTH:
                    continue
                if column < last_column:
                    self._skip_unit(cell, cells, column + 1, self._units[1][column])
                if row < last_row:
                    self._skip_unit(cell, next_cells, column, self._units[0][row])
                if row < last_row and column < last_column:
                    self._add_pairs(cell, rows, (row, column), (last_row, last_column))
        end = cells[last_column]
        path, pairs = end.pair_path if end.pair_score >= end.gap_score else end.gap_path, []
        while path:
            path, source_start, source_end, target_start, target_end, score = path
            pairs.append(ScoredPair(range(source_start, source_end), range(target_start, target_end), score))
        return pairs[::-1]

    @staticmethod
    def _skip_unit(cell: _Cell, cells: dict[int, _Cell], column: int, unit: AlignmentUnit) -> None:
        score, path = cell.pair_score - (_BLOCK_GAP_COST if unit.starts_block else _SENTENCE_GAP_COST), cell.pair_path
        if cell.gap_score > score:
            score, path = cell.gap_score, cell.gap_path
        next_cell = cells.get(column) or cells.setdefault(column, _Cell())
        if score - _GAP_UNIT_COST > next_cell.gap_score:
            next_cell.gap_score, next_cell.gap_path = score - _GAP_UNIT_COST, path

    def _add_pairs(self, cell: _Cell, rows: dict[int, dict[int, _Cell]], start: Point, limit: Point) -> None:
        row, column = start
        is_after_gap = cell.gap_score > cell.pair_score
        total, path = (cell.gap_score, cell.gap_path) if is_after_gap else (cell.pair_score, cell.pair_path)
        structure_score = _score_structure(self._units[0][row], self._units[1][column], is_after_gap)
        structure_score -= self._split_costs[0][row] + self._split_costs[1][column]
        target_spans = self._get_spans(1, column)
        for source_end, source_cost, source in self._get_spans(0, row):
            if source_end > limit[0]:
                break
            for target_end, target_cost, target in target_spans:
                # Joining both sides costs extra, because a larger pair can hide a wrong term.
                if (
                    target_end > limit[1]
                    or (cost := source_cost + target_cost + min(source_cost, target_cost)) > _MAX_JOIN_COST
                ):
                    break
                if cost and not 0.55 < target.length / source.length < 1.8:
                    continue
                score = self._scorer.score_pair(source, target) + structure_score - cost
                cells = rows.get(source_end) or rows.setdefault(source_end, {})
                next_cell = cells.get(target_end) or cells.setdefault(target_end, _Cell())
                if total + score + _PAIR_SCORE > next_cell.pair_score:
                    next_cell.pair_score = total + score + _PAIR_SCORE
                    next_cell.pair_path = path, row, source_end, column, target_end, score

    def _list_spans(self, side: int, start: int) -> list[tuple[int, float, ScoredText]]:
        """Return the end, cost and features of each run of units from `start` that can be one side of a pair."""
        spans = [(start + 1, 0.0, self._texts[side][start])]
        for end in range(start + 1, start + _MAX_JOINED_UNITS):
            if (cost := spans[-1][1] + self._join_costs[side][end - 1]) > _MAX_JOIN_COST:
                break
            spans.append((end + 1, cost, self._scorer.join_texts(side, spans[-1][2], self._texts[side][end])))
        return spans


def _get_join_cost(first: AlignmentUnit, second: AlignmentUnit) -> float:
    if not second.starts_block:
        return _THAI_SPACE_COST if ends_with_thai(first.text) else 2.3
    return 5.0 if ends_sentence(first.text) or first.kind != second.kind else 3.0


def _get_split_cost(first: AlignmentUnit, second: AlignmentUnit) -> float:
    """Return the cost of starting a pair at `second`."""
    return _THAI_SPACE_COST if not second.starts_block and ends_with_thai(first.text) else 0


def _score_structure(source: AlignmentUnit, target: AlignmentUnit, is_after_gap: bool) -> float:
    if source.starts_block != target.starts_block:
        return -1.5
    if not source.starts_block:
        return -1.5 if is_after_gap else 0.2  # Omissions usually end with a block.
    if source.kind != target.kind:
        return -3.0 if "heading" in (source.kind, target.kind) else -0.7
    return 1.5 if source.kind == "heading" else 0.5


def _compute_band(guides: Sequence[Sequence[Point]], max_deviation: int) -> Iterator[range]:
    """Yield the columns to search in each row. Consecutive rows overlap."""
    (first_row, first_column), (last_row, last_column) = guides[0][0], guides[0][-1]
    lows, highs = [last_column] * (last_row - first_row + 1), [first_column] * (last_row - first_row + 1)
    for (top, left), (bottom, right) in (segment for guide in guides for segment in pairwise(guide)):
        height, width = bottom - top, right - left
        deviation = min(max_deviation, abs(height - width) + 2 * math.isqrt(min(height, width)))
        for step in range(height + 1):
            index = top + step - first_row
            lows[index] = min(lows[index], max(left, left + step * width // (height + 1) - deviation))
            highs[index] = max(highs[index], min(right, left + (step + 1) * width // (height + 1) + deviation))
    high = first_column
    for low, row_high in zip(lows, highs, strict=True):
        high = max(high, row_high)
        yield range(max(first_column, low - _BAND_MARGIN), min(last_column, high + _BAND_MARGIN) + 1)
