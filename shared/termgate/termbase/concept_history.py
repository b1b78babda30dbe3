"""Reconstruct the earlier states of a concept from its log pages."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from termgate.model import Concept
from termgate.termbase.before_images import apply_before_image
from termgate.termbase.termbase import LogPage, Termbase


class ConceptWrite(NamedTuple):
    """One write. `before.deleted` is set if the write created the concept. The states must not be mutated."""

    page: LogPage
    before: Concept
    after: Concept


def iter_writes(concept: Concept, pages: Iterable[LogPage]) -> Iterator[ConceptWrite]:
    """Yield the write of each of `pages`, which start at the newest page of `concept`."""
    for page in pages:
        before = apply_before_image(concept, page.replaced) if page.replaced else concept
        yield ConceptWrite(page, before, concept)
        concept = before


def get_concept_at(termbase: Termbase, concept: Concept, timestamp: float) -> Concept:
    """Return the stored `concept` as it was at `timestamp`, marked as deleted if it did not exist then."""
    if concept.reworded > timestamp:
        for write in iter_writes(concept, termbase.iter_log_pages(concept)):
            if write.page.replaced and write.page.replaced.when > timestamp:
                concept = write.before
    return concept


def load_log_pages(termbase: Termbase, head_keys: Iterable[str], since: float = 0) -> dict[str, LogPage]:
    """Load the pages of many concepts by key, one read per depth, from `head_keys` back to the timestamp `since`."""
    table, pages, keys = termbase.get_table("log", LogPage), dict[str, LogPage](), list(filter(None, head_keys))
    while keys:
        pages |= (batch := table.get_many(keys))
        keys = [p.previous for p in batch.values() if p.previous and not (p.replaced and p.replaced.when < since)]
    return pages


def iter_page_keys(head_key: str, pages: Mapping[str, LogPage]) -> Iterator[str]:
    """Yield the keys of the chain in `pages` that starts at `head_key`."""
    while head_key in pages:
        yield head_key
        head_key = pages[head_key].previous
