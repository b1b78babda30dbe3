"""An in-memory index of the glossary, with two integers per slot, for filters and counts. Concepts are read only for
the displayed page.
"""

import copy
import math
import re
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from operator import attrgetter, is_not
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from termgate.model import Concept, TermForm
from termgate.review.concept_summary import (
    FLAG_BITS,
    INCONSISTENCY_SHIFT,
    MAX_URGENCY,
    ConceptSummary,
    create_projection,
    get_flag_mask,
    normalize_search_text,
)
from termgate.review.invitations import Reviewer
from termgate.review.review_status import REVIEW_REASONS, STATUS_LABELS, StatusKind
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.lookup import select_closest_concepts
from termgate.termbase.views import MaterializedView

FILTER_STATES: dict[str, tuple[str, ...]] = {
    "queued": ("waiting",),
    "unapproved": ("waiting", "unapproved"),
    "approved": ("approved",),
    "missing": ("missing",),
    "decided": ("decided",),
    "questions": ("question",),
    "disputed": ("overruled",),
    "all": tuple(STATUS_LABELS),
}
"""The flags that each filter state includes."""


class ReviewFilter(NamedTuple):
    languages: tuple[str, ...]
    """The empty string selects concept-level fields."""
    state: str = "all"
    search: str = ""
    reason: str = ""
    category: str = ""


def tokenize_query(search: str) -> list[bytes]:
    return [folded for word in search.split() if (folded := normalize_search_text(word))] or [b"\0"]


def _find_matching_indexes(rows: list[ConceptSummary], search: str) -> list[int]:
    """Return the indexes of the `rows` that contain every token of `search`."""
    indexes: Iterable[int] = range(len(rows))
    for word in tokenize_query(search):
        indexes = [index for index in indexes if word in rows[index].text]
    return list(indexes)


class LanguageProgress(NamedTuple):
    """Slot counts for one language."""

    language: str
    kinds: dict[StatusKind, int]
    reasons: Counter[str]
    """Counts by review reason of the slots that are pending or untranslated."""
    question_count: int
    disputed_count: int

    @property
    def remaining_count(self) -> int:
        """The number of slots to sign off."""
        return self.kinds["waiting"] + self.kinds["unapproved"]


class GlossarySnapshot:
    """A point-in-time index of the glossary, in concept order."""

    def __init__(
        self, source: str, languages: list[str], rows: list[ConceptSummary], deleted: list[ConceptSummary]
    ) -> None:
        self._source = source
        self.languages, self.columns, self.rows, self._deleted = languages, ["", *languages], rows, deleted
        self.categories = sorted({row.category for row in rows} - {""}, key=str.casefold)
        self._cells = self._unpack_cells(rows)
        self.flags, self.urgency = self._cells

    def _unpack_cells(self, rows: list[ConceptSummary]) -> NDArray[np.uint32]:
        cells = np.frombuffer(b"".join([row.cells for row in rows]), "<u4").reshape(len(rows), len(self.columns), 2)
        return np.ascontiguousarray(cells.transpose(2, 0, 1))

    @cached_property
    def progress_by_language(self) -> dict[str, LanguageProgress]:
        progress = {}
        for language, column in zip(self.columns, self.flags.T, strict=True):
            unresolved_flags = column[column & get_flag_mask(("waiting", "missing")) > 0]
            kinds = _count_flags(column)
            reason_counts = Counter(
                {name: number for name, number in _count_flags(unresolved_flags).items() if name in REVIEW_REASONS}
            )
            progress[language] = LanguageProgress(
                language,
                {kind: kinds[kind] for kind in STATUS_LABELS},
                reason_counts,
                kinds["question"],
                kinds["overruled"],
            )
        return progress

    def count_slots(self, state: str, languages: Iterable[str]) -> int:
        return sum(
            self.progress_by_language[tag].kinds[kind]
            for tag in languages
            for kind in STATUS_LABELS
            if kind in FILTER_STATES[state]
        )

    def is_done(self, languages: Sequence[str]) -> bool:
        """Return whether `languages` have nothing left to sign off. With nothing approved, review has not started."""
        return not self.count_slots("unapproved", languages) and self.count_slots("approved", languages) > 0

    def list_notified_ids(self, reviewer: Reviewer) -> list[str]:
        """Return the concept id of each notification for `reviewer`."""
        return [row.id for row in self.rows for entry in row.notifications if entry.is_addressed_to(reviewer)]

    def find_ids_by_exact_text(self, text: str) -> list[str]:
        """Return the ids of the concepts that have `text` as a whole term, translation or suggestion."""
        pattern = b"\n" + normalize_search_text(text) + b"\n"
        return [row.id for row in self.rows if pattern in row.text]

    @cached_property
    def _terms_by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for line in "\n".join([row.names for row in self.rows]).split("\n"):
            normalized_key, _, name = line.partition("\t")
            names.setdefault(normalized_key, []).append(name)
        return names

    def has_term(self, text: str, normalized_key: str) -> bool:
        """Return whether a termbase lookup of `text` would match a concept."""
        if not (names := self._terms_by_key.get(normalized_key)):
            return False
        candidates = [Concept("", [TermForm(name.rstrip("\t"))], case_sensitive=name.endswith("\t")) for name in names]
        return bool(select_closest_concepts(text, candidates, self._source))

    def find_row_index(self, order: int, concept: str) -> int:
        """Return the index of `concept` in `rows`, or its insertion point."""
        return bisect_left(self.rows, (order, concept), key=attrgetter("order", "id"))

    def search_deleted_ids(self, search: str) -> list[str]:
        rows = (
            [self._deleted[index] for index in _find_matching_indexes(self._deleted, search)]
            if search
            else self._deleted
        )
        return [row.id for row in rows]

    def merge_concept_updates(self, concepts: Iterable[Concept]) -> GlossarySnapshot:
        """Return a snapshot updated with freshly read `concepts`, because a deployed store's change feed lags."""
        return self.replace_rows(map(create_projection(self._source, self.languages), concepts))

    def has_row(self, row: ConceptSummary) -> bool:
        return (index := self.find_row_index(row.order, row.id)) < len(self.rows) and self.rows[index].id == row.id

    def replace_rows(self, summaries: Iterable[ConceptSummary]) -> GlossarySnapshot:
        """Return a snapshot in which `summaries` replace the existing rows with the same ids."""
        updated_rows = {self.find_row_index(row.order, row.id): row for row in summaries if self.has_row(row)}
        if not (updated_rows := {index: row for index, row in updated_rows.items() if self.rows[index] != row}):
            return self
        rows = self.rows.copy()
        for index, row in updated_rows.items():
            rows[index] = row
        if any(not row.cells or row.category != self.rows[index].category for index, row in updated_rows.items()):
            deleted_rows = [row for row in updated_rows.values() if not row.cells]
            return GlossarySnapshot(
                self._source, self.languages, [row for row in rows if row.cells], deleted_rows + self._deleted
            )
        updated_snapshot = copy.copy(self)
        updated_snapshot.__dict__.pop("progress_by_language", None)
        if any(row.names != self.rows[index].names for index, row in updated_rows.items()):
            updated_snapshot.__dict__.pop("_terms_by_key", None)
        updated_snapshot.rows, updated_snapshot._cells = rows, self._cells.copy()
        updated_snapshot._cells[:, list(updated_rows)] = self._unpack_cells(list(updated_rows.values()))
        updated_snapshot.flags, updated_snapshot.urgency = updated_snapshot._cells
        return updated_snapshot


def _count_flags(flags: NDArray[np.uint32]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for flag_value, number in zip(*(values.tolist() for values in np.unique(flags, return_counts=True)), strict=True):
        counts.update({name: number for name, bit in FLAG_BITS.items() if flag_value & bit})
    return counts


class SlotSelection:
    """The slots of a snapshot that match a filter. It provides a page's rows, total and facet counts."""

    def __init__(self, snapshot: GlossarySnapshot, review_filter: ReviewFilter, *, urgent_first: bool = False) -> None:
        self.snapshot, self.review_filter, self._urgent_first = snapshot, review_filter, urgent_first
        self._rows = np.full(len(snapshot.rows), not review_filter.search)
        if review_filter.search:
            self._rows[_find_matching_indexes(snapshot.rows, review_filter.search)] = True
        if review_filter.category:
            self._rows &= np.array([row.category == review_filter.category for row in snapshot.rows], np.bool_)
        columns = np.array([tag in review_filter.languages for tag in snapshot.columns])
        in_state = (snapshot.flags & get_flag_mask(FILTER_STATES[review_filter.state]) > 0) & self._rows[:, None]
        self._any_language = (
            in_state & (snapshot.flags & FLAG_BITS[review_filter.reason] > 0) if review_filter.reason else in_state
        )
        self._any_reason, self._selection_mask = in_state & columns, self._any_language & columns

    def __len__(self) -> int:
        return int(np.count_nonzero(self._selection_mask))

    def count_by_language(self) -> dict[str, int]:
        return {tag: int(np.count_nonzero(self._any_language[:, n])) for n, tag in enumerate(self.snapshot.columns)}

    def count_by_reason(self) -> Counter[str]:
        return _count_flags(self.snapshot.flags[self._any_reason])

    def get_concept_ids(self) -> list[str]:
        """Return the ids of concepts with a matching slot, exact search matches first."""
        rows, review_filter = self.snapshot.rows, self.review_filter
        row_mask = (
            self._rows
            if review_filter.state == "all" and not review_filter.reason
            else self._selection_mask.any(axis=1)
        )
        matching_rows = [rows[index] for index in np.flatnonzero(row_mask).tolist()]
        if review_filter.search:
            exact_pattern = b"\n" + normalize_search_text(review_filter.search) + b"\n"
            matching_rows.sort(key=lambda row: exact_pattern not in row.text)
        return [row.id for row in matching_rows]

    @cached_property
    def _sort_keys(self) -> NDArray[np.int64]:
        """Sorted 64-bit keys: the low 32 bits are the slot index, and the high 32 bits decrease with urgency."""
        numbers = np.flatnonzero(self._selection_mask).astype(np.int64)
        if not self._urgent_first:
            return numbers
        urgency = self.snapshot.urgency[self._selection_mask].astype(np.int64)
        if self.review_filter.reason == "inconsistent":
            urgency = self.snapshot.flags[self._selection_mask].astype(np.int64) >> INCONSISTENCY_SHIFT
        keys: NDArray[np.int64] = (MAX_URGENCY - urgency) << 32 | numbers
        return np.sort(keys)

    def get_slot_keys(self, start: int = 0, end: int | None = None) -> list[tuple[str, str]]:
        """Return (concept id, language) pairs from `start` to `end`."""
        rows, columns = self.snapshot.rows, self.snapshot.columns
        indexes = (divmod(number & 0xFFFFFFFF, len(columns)) for number in self._sort_keys[start:end].tolist())
        return [(rows[index].id, columns[column]) for index, column in indexes]

    def encode_cursor(self, position: int) -> str:
        """Return a cursor for `position`. It identifies a slot, so it stays valid when earlier slots are resolved."""
        rank, number = divmod(int(self._sort_keys[position]), 1 << 32)
        index, column = divmod(number, len(self.snapshot.columns))
        row = self.snapshot.rows[index]
        return f"{rank}_{column}_{row.order}_{row.id}"

    def resolve_cursor(self, cursor: str) -> int:
        if not (parts := re.fullmatch(r"([0-9]{1,10})_([0-9]{1,3})_(-?[0-9]{1,19})_(.+)", cursor)):
            return 0
        rows, index = self.snapshot.rows, self.snapshot.find_row_index(int(parts[3]), parts[4])
        column = int(parts[2]) if index < len(rows) and rows[index].id == parts[4] else 0
        sort_key = min(int(parts[1]), MAX_URGENCY) << 32 | (index * len(self.snapshot.columns) + column)
        return int(np.searchsorted(self._sort_keys, sort_key))


class SnapshotProvider:
    """Provides current snapshots by applying changes incrementally to the saved view.

    If that exceeds `timeout_seconds`, it raises `IncompleteViewError` and resumes on the next call.
    """

    def __init__(self, termbase: Termbase, timeout_seconds: float = math.inf) -> None:
        self._termbase, self.timeout_seconds = termbase, timeout_seconds
        self._lock = threading.Lock()
        self._view: MaterializedView[ConceptSummary] | None = None
        self._rows: dict[str, ConceptSummary] = {}
        self._snapshot = GlossarySnapshot("", [], [], [])

    def get_snapshot(self) -> GlossarySnapshot:
        with self._lock:
            languages = list(self._termbase.reload_glossary().languages)
            if self._view is None or languages != self._snapshot.languages:
                self._view = create_review_view(self._termbase)
                self._rows, self._snapshot = {}, GlossarySnapshot(self._termbase.glossary.source, languages, [], [])
            if (rows := self._view.load_rows(timeout_seconds=self.timeout_seconds)) is not self._rows:
                self._rows, self._snapshot = rows, self._build_next_snapshot(rows)
            return self._snapshot

    def _build_next_snapshot(self, rows: dict[str, ConceptSummary]) -> GlossarySnapshot:
        """Build the snapshot for `rows`. Most changes preserve concept order, so the previous snapshot is patched where
        possible.
        """
        previous_snapshot = self._snapshot
        if len(rows) == len(self._rows):
            changed_rows = list(compress(rows.values(), map(is_not, rows.values(), self._rows.values(), strict=False)))
            if len(changed_rows) < 1000 and all(map(previous_snapshot.has_row, changed_rows)):
                return previous_snapshot.replace_rows(changed_rows)
        sorted_rows = sorted(rows.values(), key=attrgetter("order", "id"))
        active_rows, deleted = [row for row in sorted_rows if row.cells], [row for row in sorted_rows if not row.cells]
        return GlossarySnapshot(self._termbase.glossary.source, previous_snapshot.languages, active_rows, deleted)


def create_review_view(termbase: Termbase) -> MaterializedView[ConceptSummary]:
    """Create the review view. Reading its rows persists it, so the first page load needs no full scan."""
    languages = list(termbase.glossary.languages)
    name = f"review-{compute_digest(*languages, *FLAG_BITS, *ConceptSummary.__struct_fields__, size=4)}"
    return MaterializedView(
        termbase, name, ConceptSummary, create_projection(termbase.glossary.source, languages), keep_deleted=True
    )
