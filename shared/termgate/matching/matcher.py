"""Matching of glossary terms in a text, with their translations in one language."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import msgspec

from termgate.errors import InputError
from termgate.languages.tokenization import is_unspaced_script
from termgate.matching.term_index import IndexedForm, Span, TermIndex
from termgate.model import TermForm
from termgate.termbase import Termbase
from termgate.termbase.views import LanguageRow, build_language_view

MAX_TEXT_LENGTH = 20_000_000


class TermMatch(msgspec.Struct, gc=False):
    """One concept at one span; homographs share a span. Offsets are code points of the original text.

    `inner` has the nested terms that apply while this term has no translation: `folder`, for `empty folder`.
    """

    start: int
    end: int
    text: str
    concept: str
    term: str
    definition: str
    form: str | None
    admitted: list[str]
    forbidden: list[str]
    do_not_translate: bool
    source_forbidden: bool
    inner: tuple[TermMatch, ...] = ()
    approved: bool = False
    """Whether a person approved `form`."""


def flatten_matches(matches: Iterable[TermMatch]) -> list[TermMatch]:
    """Return each match followed by its `inner` matches."""
    return [item for match in matches for item in (match, *match.inner)]


class ConstrainedTermFinder:
    """Prevents an untranslated term from masking nested terms: `empty folder` still requires the translation of
    `folder`.
    """

    def __init__(self, index: TermIndex, rows: Mapping[str, LanguageRow]) -> None:
        self._index, self._rows = index, rows
        self._unconstrained_ids = {
            key
            for key, row in rows.items()
            if not (row.forms.preferred or row.forms.forbidden or any(term.status == "forbidden" for term in row.terms))
        }

    def resolve_spans(self, text: str, spans: list[Span]) -> list[Span]:
        """Return `spans`, or search `text` again without unconstrained terms if one of them could mask another term."""
        for _, _, entries in spans if self._unconstrained_ids else ():
            if all(entry.concept in self._unconstrained_ids for entry in entries):
                term = entries[0].form.text
                if not term.isalpha() or is_unspaced_script(term):
                    return _sort_span_entries(self._index.find_spans(text, self._unconstrained_ids), self._rows)
        return spans


class Matcher:
    """A snapshot of a glossary in one language. Construction is far more expensive than matching."""

    def __init__(
        self, rows: Mapping[str, LanguageRow], source: str, language: str, previous: Matcher | None = None
    ) -> None:
        """Reuse the index of `previous` if only translations have changed, as is usual during a run."""
        self.rows, self.source, self.language = rows, source, language
        self._index: TermIndex
        if previous is not None and previous.source == source and _has_same_terms(previous.rows, rows):
            self._index = previous._index
        else:
            entries = (IndexedForm(row.id, term, row.case_sensitive) for row in rows.values() for term in row.terms)
            self._index = TermIndex(entries, source)

    @classmethod
    def load(cls, termbase: Termbase, language: str | None = None, *, save: bool = True) -> Matcher:
        """Load a matcher. `language` may be omitted if the glossary has only one. `save` allows caching the rows in the
        store.
        """
        glossary_languages = termbase.glossary.languages
        if not language and len(glossary_languages) != 1:
            raise InputError(
                f"Pass --to with one of the glossary's languages: {', '.join(glossary_languages) or 'it has none'}."
            )
        tag = termbase.resolve_language(language or glossary_languages[0])
        return cls(build_language_view(termbase, tag).load_rows(save=save), termbase.glossary.source, tag)

    def find_spans(self, text: str) -> list[Span]:
        return _sort_span_entries(self._index.find_spans(validate_text_length(text)), self.rows)

    def match(self, text: str) -> list[TermMatch]:
        """Return the non-overlapping term matches in `text`, in order.

        `form` is None for a term with no translation.
        """
        spans = self.find_spans(text)
        matches = self._build_matches(text, spans)
        if (constrained_spans := self.constrained_term_finder.resolve_spans(text, spans)) is not spans:
            outer_ranges = {span[:2] for span in spans}
            inner_matches = self._build_matches(
                text, [span for span in constrained_spans if span[:2] not in outer_ranges]
            )
            index = 0
            for match in matches:
                while index < len(inner_matches) and inner_matches[index].start < match.end:
                    match.inner += (inner_matches[index],)
                    index += 1
        return matches

    def _build_matches(self, text: str, spans: list[Span]) -> list[TermMatch]:
        matches = []
        for start, end, entries in spans:
            for entry in entries:
                row = self.rows[entry.concept]
                forms = row.forms
                matches.append(
                    TermMatch(
                        start,
                        end,
                        text[start:end],
                        row.id,
                        row.terms[0].text,
                        row.definition,
                        forms.preferred.text if forms.preferred else None,
                        _get_form_texts(forms.admitted) if forms.admitted else [],
                        _get_form_texts(forms.forbidden) if forms.forbidden else [],
                        row.do_not_translate,
                        entry.form.status == "forbidden",
                        approved=forms.preferred is not None and forms.preferred.is_approved,
                    )
                )
        return matches

    @cached_property
    def constrained_term_finder(self) -> ConstrainedTermFinder:
        return ConstrainedTermFinder(self._index, self.rows)

    @cached_property
    def forbidden_form_index(self) -> TermIndex | None:
        """Index of the translations of entirely forbidden concepts, which are errors regardless of the source text."""
        entries = [
            IndexedForm(row.id, form, row.case_sensitive)
            for row in self.rows.values()
            if row.terms[0].status == "forbidden" and all(term.status == "forbidden" for term in row.terms)
            for form in row.forms.forbidden
        ]
        return TermIndex(entries, self.language) if entries else None


def validate_text_length(text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The text is over {MAX_TEXT_LENGTH:,} characters: split it.")
    return text


def _sort_span_entries(spans: list[Span], rows: Mapping[str, LanguageRow]) -> list[Span]:
    for _, _, entries in spans:
        if len(entries) > 1:
            entries.sort(key=lambda entry: (rows[entry.concept].order, entry.concept))
    return spans


def _get_form_texts(forms: Iterable[TermForm]) -> list[str]:
    return [form.text for form in forms]


def _has_same_terms(old: Mapping[str, LanguageRow], new: Mapping[str, LanguageRow]) -> bool:
    return old.keys() == new.keys() and all(
        (old_row := old[key]) is row or (old_row.terms, old_row.case_sensitive) == (row.terms, row.case_sensitive)
        for key, row in new.items()
    )
