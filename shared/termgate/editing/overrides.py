"""List manual overrides."""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from termgate.model import OVERRIDE, Concept
from termgate.termbase import Termbase
from termgate.termbase.lookup import resolve_concept
from termgate.termbase.views import MaterializedView


class OverrideEntry(msgspec.Struct, gc=False):
    concept: str
    term: str
    language: str
    """Empty for `do-not-translate`, which applies to all languages."""
    form: str
    status: Literal["preferred", "admitted", "forbidden", "rejected", "do-not-translate"]


def list_overrides(termbase: Termbase, term: str | None = None, targets: Sequence[str] = ()) -> list[OverrideEntry]:
    """Return overrides, rejections and do-not-translate flags, sorted by term."""
    tags = {"", *(termbase.resolve_language(name) for name in targets or termbase.glossary.languages)}
    if term is not None:
        rows = [list(_iter_overrides(resolve_concept(termbase, term)))]
    else:
        rows = list(
            MaterializedView(termbase, "overrides", list[OverrideEntry], lambda c: list(_iter_overrides(c)) or None)
            .load_rows()
            .values()
        )
    entries = [override for row in rows for override in row if override.language in tags]
    return sorted(entries, key=lambda override: (override.term.casefold(), override.concept, override.language))


def _iter_overrides(concept: Concept) -> Iterator[OverrideEntry]:
    if concept.do_not_translate:
        yield OverrideEntry(concept.id, concept.term, "", concept.term, "do-not-translate")
    for language, slot in concept.slots.items():
        for form in slot.forms:
            if form.origin == OVERRIDE:
                yield OverrideEntry(concept.id, concept.term, language, form.text, form.status)
        for text in slot.rejected:
            yield OverrideEntry(concept.id, concept.term, language, text, "rejected")
