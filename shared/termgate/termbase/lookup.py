"""The read path: look up the active translations of a source term."""

from collections.abc import Callable, Iterable, Sequence

import msgspec

from termgate.errors import InputError
from termgate.gate.active_translations import get_active_translations
from termgate.languages.normalization import (
    clean_text,
    is_same_term,
    make_comparison_key,
    make_index_key,
    normalize_words,
    split_cased_words,
)
from termgate.model import MAX_TERM_LENGTH, Concept, State
from termgate.termbase.termbase import Termbase


class Translation(msgspec.Struct):
    """One concept in one language. `form` is None where the glossary has none."""

    concept: str
    term: str
    definition: str
    language: str
    form: str | None
    admitted: list[str]
    forbidden: list[str]
    origin: str | None
    stale: bool
    state: State
    approved: bool
    """Whether a person entered or imported `form`."""


def get_translation(concept: Concept, language: str) -> Translation:
    forms, slot = get_active_translations(concept, language), concept.slots.get(language)
    preferred_form = forms.preferred
    return Translation(
        concept=concept.id,
        term=concept.term,
        definition=concept.definition,
        language=language,
        form=preferred_form.text if preferred_form else None,
        admitted=[form.text for form in forms.admitted],
        forbidden=[form.text for form in forms.forbidden],
        origin=preferred_form.origin if preferred_form else None,
        stale=preferred_form.stale if preferred_form else False,
        state=slot.state if slot else "accepted" if preferred_form else "open",
        approved=preferred_form is not None and preferred_form.is_approved,
    )


def find_concepts(termbase: Termbase, terms: Iterable[str]) -> dict[str, list[Concept]]:
    """Map each of `terms` to the concepts with the closest spelling, including all homographs."""
    normalized_terms = {term: clean_text(term) for term in terms}
    candidates = termbase.find_candidates(
        text for text in normalized_terms.values() if 0 < len(text) <= MAX_TERM_LENGTH
    )
    source = termbase.glossary.source
    return {
        term: select_closest_concepts(text, candidates.get(text, []), source) for term, text in normalized_terms.items()
    }


def select_closest_concepts(text: str, concepts: Sequence[Concept], language: str) -> list[Concept]:
    def matches_uppercase(name: str) -> bool:
        """Match by index key only if one side is uppercase, since uppercasing loses ß and the dot of i."""
        return (text.isupper() or name.isupper()) and make_index_key(name, language) == make_index_key(text, language)

    def matches_case(name: str) -> bool:
        return "".join(split_cased_words(name, language)) == "".join(split_cased_words(text, language))

    predicates: tuple[Callable[[str], bool], ...] = (
        lambda name: is_same_term(name, text, language),
        lambda name: normalize_words(name, language) == normalize_words(text, language),
        lambda name: make_comparison_key(name, language) == make_comparison_key(text, language),
        matches_uppercase,
    )
    concepts = [c for c in concepts if not c.case_sensitive or any(map(matches_case, c.names))]
    for predicate in predicates:
        if matches := [concept for concept in concepts if any(map(predicate, concept.names))]:
            # An exact-case match (Polish versus polish) sorts first.
            return sorted(matches, key=lambda concept: (text not in concept.names, concept.order))
    return []


def lookup_translations(termbase: Termbase, terms: Iterable[str], language: str) -> dict[str, list[Translation]]:
    """Map each of `terms` to its translations in `language`. An unknown term maps to an empty list."""
    tag = termbase.resolve_language(language)
    return {
        term: [get_translation(c, tag) for c in concepts] for term, concepts in find_concepts(termbase, terms).items()
    }


def resolve_concept(termbase: Termbase, term_or_id: str | Concept) -> Concept:
    """Return the one concept that `term_or_id` identifies. Raise InputError if there are none or several."""
    if isinstance(term_or_id, Concept):
        return term_or_id
    concepts = find_concepts(termbase, [term_or_id])[term_or_id]
    if not concepts and 0 < len(term_or_id) <= MAX_TERM_LENGTH:
        concepts = list(termbase.get_concepts([term_or_id]).values())
    if not concepts:
        raise InputError(f"{term_or_id[:80]!r} is not in the glossary.")
    if len(concepts) > 1:
        choices = "; ".join(f"{concept.id} ({concept.definition[:60] or concept.term})" for concept in concepts)
        raise InputError(f"{term_or_id!r} names {len(concepts)} concepts. Give the id of one: {choices}.")
    return concepts[0]
