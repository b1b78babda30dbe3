"""Longer terms that still use a shorter term's previous translation: `basket total`, after `basket` changes from
Warenkorb.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec

from termgate.matching.matcher import Matcher
from termgate.matching.target_matcher import TargetTextMatcher
from termgate.termbase import Termbase
from termgate.termbase.changes import TermChange
from termgate.termbase.views import build_language_view


class ContainingTerm(msgspec.Struct):
    language: str
    concept: str
    term: str
    form: str


def find_stale_containing_terms(
    termbase: Termbase, changes: Iterable[TermChange], *, save: bool
) -> Iterator[ContainingTerm]:
    """Yield the terms whose translation contains one that `changes` replaced.

    The longest match wins, so strings that use these terms are not reported as outdated until these change too.
    `changes` must be grouped by language.
    """
    source = termbase.glossary.source
    form_changes = (c for c in changes if (c.kind, c.part) == ("changed", "form") and c.language != source)
    matcher = None
    for tag, group in groupby(form_changes, lambda change: change.language):
        changes_by_concept = {change.concept: change for change in group}
        rows = build_language_view(termbase, tag).load_rows(save=save)
        matcher = Matcher({key: rows[key] for key in changes_by_concept if key in rows}, source, tag, matcher)
        for row in sorted(rows.values(), key=lambda row: row.order):
            term, form = row.terms[0].text, row.forms.preferred
            if form and row.id not in changes_by_concept:
                contained_changes = [
                    changes_by_concept[match.concept] for match in matcher.match(term) if match.text != term
                ]
                passage = TargetTextMatcher(form.text, tag) if contained_changes else None
                if passage and any(
                    passage.contains_form(change.was) and not passage.contains_form(change.text)
                    for change in contained_changes
                ):
                    yield ContainingTerm(tag, row.id, term, form.text)
