"""Concepts related to a slot: components of its term, and concepts that it could be confused with."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from termgate.gate.active_translations import get_active_translations
from termgate.languages import tokenization
from termgate.languages.excerpts import extract_excerpt
from termgate.languages.normalization import is_same_form
from termgate.model import Concept, NeighborConcept
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest
from termgate.termbase.usage import UsageExamples, load_examples

MAX_RELATED_CONCEPTS = 5
MAX_SUBPHRASES = 60
MAX_SENTENCE_LENGTH = 200


def iter_subphrases(term: str) -> Iterator[str]:
    """Yield the contiguous word sequences within `term`, shortest first."""
    if term.isascii() and term.isalpha():
        return iter(())
    pieces = tokenization.split_pieces(term)
    word_indexes = [
        n for n, piece in enumerate(pieces) if tokenization.is_word_token(tokenization.strip_leading_space(piece))
    ]
    spans = (
        (word_indexes[n], word_indexes[n + length - 1])
        for length in range(1, len(word_indexes))
        for n in range(len(word_indexes) - length + 1)
    )
    return islice(("".join(pieces[first : last + 1]).strip() for first, last in spans), MAX_SUBPHRASES)


def find_component_concepts(
    termbase: Termbase, terms: Mapping[str, str], should_look_up: Callable[[str], bool] = bool
) -> dict[str, list[Concept]]:
    """For each concept id, return the concepts whose term is a subphrase of its term, longest first: `laser` for `laser
    toning`.
    """
    texts = {key: list(filter(should_look_up, iter_subphrases(term))) for key, term in terms.items()}
    matches = termbase.find_candidates({part for subphrases in texts.values() for part in subphrases})
    source = termbase.glossary.source
    # The intended homograph cannot be determined, so all are omitted.
    unambiguous_concepts = {
        part: others[0]
        for part, others in matches.items()
        if len(others) == 1 and any(is_same_form(name, part, source) for name in others[0].names)
    }
    return {
        key: [
            unambiguous_concepts[p]
            for p in reversed(subphrases)
            if p in unambiguous_concepts and unambiguous_concepts[p].id != key
        ]
        for key, subphrases in texts.items()
    }


def get_approved_translation(concept: Concept, language: str, retired_origins: Sequence[str]) -> str:
    form = get_active_translations(concept, language).preferred
    return form.text if form and form.is_approved and not form.stale and form.origin not in retired_origins else ""


def get_related_translations(
    others: Iterable[Concept], language: str, retired_origins: Sequence[str]
) -> dict[str, str]:
    forms = ((other.term, get_approved_translation(other, language, retired_origins)) for other in others)
    return dict(islice((pair for pair in forms if pair[1]), MAX_RELATED_CONCEPTS))


def hash_related_translations(forms: Mapping[str, str]) -> str:
    """Return the digest that a machine translation stores of the related translations that it depends on."""
    return compute_digest(*sorted(forms.values()), size=4) if forms else ""


def get_example_sentences(concept: Concept, usage_examples: UsageExamples | None) -> list[str]:
    """Return user-supplied context sentences, then those found by `learn` or `discover`."""
    raw_sentences = [*concept.get_note("context").splitlines(), *(usage_examples.sentences if usage_examples else ())]
    return list(
        dict.fromkeys(
            extract_excerpt(text, concept.term, MAX_SENTENCE_LENGTH)
            for text in map(str.strip, raw_sentences)
            if text and text != concept.term
        )
    )


def describe_concepts(termbase: Termbase, concepts: Iterable[Concept]) -> dict[str, NeighborConcept]:
    """Describe each concept by its definition or, if it has none, by its part of speech and an example sentence."""
    concepts = list(concepts)
    usage_examples = load_examples(
        termbase, (concept.id for concept in concepts if concept.uses and not concept.definition)
    )

    def format_description(concept: Concept) -> str:
        example_phrases = [
            f"as in: {sentence}" for sentence in get_example_sentences(concept, usage_examples.get(concept.id))[:1]
        ]
        return concept.definition or ", ".join(
            filter(None, [concept.get_note("partOfSpeech"), concept.category, *example_phrases])
        )

    return {
        concept.id: NeighborConcept(concept.id, concept.term, format_description(concept)[:300]) for concept in concepts
    }


def is_noise_concept(concept: Concept) -> bool:
    slots = concept.slots.values()
    return any(slot.reason == "noise" for slot in slots) and not any(slot.forms for slot in slots)
