"""Inflection-insensitive lookup of whole terms."""

from collections.abc import Iterable, Sequence

from termgate.languages.normalization import make_index_key
from termgate.matching.term_index import IndexedForm, TermIndex
from termgate.model import TermForm


def build_term_index(terms: Iterable[str], language: str) -> TermIndex:
    """Build an index that matches `terms` in any inflection. Each entry's `concept` is the term itself."""
    return TermIndex((IndexedForm(term, TermForm(term), False) for term in terms), language)


def find_full_matches(index: TermIndex, text: str) -> list[str]:
    """Return the terms in `index` that match all of `text`. A derived word ("filling") does not match its base
    ("fill").
    """
    full_matches = [
        entry.concept for start, end, entries in index.find_spans(text) if end - start == len(text) for entry in entries
    ]
    return [term for term in full_matches if is_derived(term) == is_derived(text)]


def is_derived(text: str) -> bool:
    return text.lower().endswith(("ing", "ings", "ed"))


class TermLookup:
    """A set of terms with inflection-insensitive and spacing-insensitive lookup."""

    def __init__(self, terms: Sequence[str], language: str) -> None:
        self._language = language
        self._keys = {make_index_key(term, language): term for term in terms}
        self._index = build_term_index(terms, language)

    def find_term(self, term: str) -> str | None:
        return self._keys.get(make_index_key(term, self._language)) or next(
            iter(find_full_matches(self._index, term)), None
        )
