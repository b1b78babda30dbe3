"""Glossary terms as evidence for sentence alignment."""

from collections.abc import Sequence

from termgate.matching.matcher import Matcher
from termgate.matching.term_index import IndexedForm, Span, TermIndex


def find_term_keys(matcher: Matcher, sources: Sequence[str], targets: Sequence[str]) -> list[list[frozenset[str]]]:
    """Return the ids of the concepts in each of `sources`, and of those that are translated in each of `targets`."""
    source_keys = [_collect_concept_ids(matcher.find_spans(text)) for text in sources]
    rows = [matcher.rows[key] for key in sorted(frozenset[str]().union(*source_keys))]
    forms = [
        IndexedForm(row.id, form, False) for row in rows for form in (*row.forms.allowed_forms, *row.forms.forbidden)
    ]
    index = TermIndex(forms, matcher.language, in_compounds=True)
    return [source_keys, [_collect_concept_ids(index.find_spans(text) if forms else []) for text in targets]]


def _collect_concept_ids(spans: list[Span]) -> frozenset[str]:
    return frozenset(entry.concept for _, _, entries in spans for entry in entries)
