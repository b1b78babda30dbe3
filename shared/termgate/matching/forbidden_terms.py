"""Forbidden source terms and forbidden translations."""

from collections.abc import Iterator
from functools import lru_cache

from termgate.matching.findings import FindingKind, TerminologyFinding
from termgate.matching.matcher import Matcher
from termgate.matching.term_index import IndexedForm, Span, TermIndex
from termgate.termbase.views import LanguageRow


class ForbiddenTermFinder:
    def __init__(self, matcher: Matcher) -> None:
        self._language, self._rows, self._forbidden_index = matcher.language, matcher.rows, matcher.forbidden_form_index
        self._has_forbidden_terms = any(term.status == "forbidden" for row in self._rows.values() for term in row.terms)
        self._ids_with_forbidden_forms = {key for key, row in self._rows.items() if row.forms.forbidden}
        self._get_form_index = lru_cache(maxsize=4096)(self._build_form_index)
        self.has_constraints = self._has_forbidden_terms or bool(self._ids_with_forbidden_forms)

    def iter_findings(self, source: str, spans: list[Span], target: str) -> Iterator[TerminologyFinding]:
        """Yield the findings in `source`, then those in `target`.

        Only translations that are forbidden for a term in `spans` count: Spachtelmasse is wrong for filler, but
        correct for putty.
        """
        for start, end, entries in spans if self._has_forbidden_terms else ():
            if _are_all_forbidden(entries):
                row = self._rows[entries[0].concept]
                yield build_finding("forbidden_source", source, start, end, row, get_allowed_terms(row))
        if self._forbidden_index:
            spans = spans + self._forbidden_index.find_spans(target)
        concepts = frozenset(entry.concept for _, _, entries in spans for entry in entries)
        if not self._ids_with_forbidden_forms.isdisjoint(concepts):
            for start, end, entries in self._get_form_index(concepts).find_spans(target):
                if _are_all_forbidden(entries):
                    row = self._rows[entries[0].concept]
                    expected = [form.text for form in row.forms.allowed_forms]
                    yield build_finding("forbidden", target, start, end, row, expected)

    def _build_form_index(self, concepts: frozenset[str]) -> TermIndex:
        """Index the translations of `concepts`. Allowed ones are included so that they win over overlapping forbidden
        ones.
        """
        rows = [self._rows[key] for key in sorted(concepts)]
        forms = [
            IndexedForm(row.id, form, row.case_sensitive)
            for row in rows
            for form in (*row.forms.allowed_forms, *row.forms.forbidden)
        ]
        return TermIndex(forms, self._language, in_compounds=True)


def build_finding(
    kind: FindingKind, text: str, start: int, end: int, row: LanguageRow, expected: list[str]
) -> TerminologyFinding:
    return TerminologyFinding(kind, text[start:end], start, end, row.id, row.terms[0].text, expected)


def get_allowed_terms(row: LanguageRow) -> list[str]:
    return [term.text for term in row.terms if term.status != "forbidden"]


def _are_all_forbidden(entries: list[IndexedForm]) -> bool:
    return all(entry.form.status == "forbidden" for entry in entries)
