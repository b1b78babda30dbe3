"""A sorted index of the inbox for pagination and counts. Full records are read only for the displayed page."""

import threading
from typing import NamedTuple

from termgate.languages.normalization import make_index_key
from termgate.review.concept_summary import normalize_search_text
from termgate.review.overview import GlossarySnapshot, tokenize_query
from termgate.termbase import Termbase, term_candidates
from termgate.termbase.views import MaterializedView


class InboxIndexEntry(NamedTuple):
    """An index entry. Tuple order is the inbox sort order."""

    rank: float
    term: str
    id: str
    state: term_candidates.CandidateState
    key: str
    searched: bytes


class InboxIndex:
    def __init__(self, termbase: Termbase, timeout_seconds: float) -> None:
        self._termbase, self._timeout_seconds, self._lock = termbase, timeout_seconds, threading.Lock()
        self._views: dict[str, MaterializedView[InboxIndexEntry]] = {}

    def list_entries(
        self, state: term_candidates.CandidateState, search: str, snapshot: GlossarySnapshot
    ) -> list[InboxIndexEntry]:
        """Return the sorted entries in `state` that match `search`, excluding pending terms that are already in the
        glossary.
        """
        termbase = self._termbase
        with self._lock:
            if (name := term_candidates.get_inbox_view_name(termbase)) not in self._views:
                table = term_candidates.get_inbox_table(termbase)
                self._views = {
                    name: MaterializedView(
                        termbase, name, InboxIndexEntry, self._build_entry, keep_deleted=True, table=table
                    )
                }
            rows = self._views[name].load_rows(timeout_seconds=self._timeout_seconds).values()
        search_tokens = tokenize_query(search) if search.strip() else []
        matching_rows = (
            row for row in rows if row.state == state and all(word in row.searched for word in search_tokens)
        )
        return sorted(row for row in matching_rows if state != "waiting" or not snapshot.has_term(row.term, row.key))

    def _build_entry(self, item: term_candidates.TermCandidate) -> InboxIndexEntry | None:
        term, source = item.term, self._termbase.glossary.source
        entry = InboxIndexEntry(
            -item.score, term, item.id, item.state, make_index_key(term, source), normalize_search_text(term)
        )
        return None if item.state == "accepted" else entry
