"""Checks whether an extracted term is already in the glossary, or is similar to a term that is."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from termgate.extraction.term_lookup import TermLookup
from termgate.languages.grammar import stem_words
from termgate.languages.normalization import normalize_words
from termgate.languages.word_lists import get_particles
from termgate.model import NeighborConcept
from termgate.pipeline.stages import source_vectors
from termgate.providers.base import Embedder
from termgate.providers.dispatch import text_caches
from termgate.providers.dispatch.request_dispatcher import RequestDispatcher
from termgate.termbase import Termbase
from termgate.termbase.views import MaterializedView

MAX_SIMILAR_DISTANCE = 0.25
"""Cosine distance. It only produces suggestions for review, so it needs no calibration."""
_MAX_SIMILAR_CONCEPTS = 3


class SimilarTermFinder:
    def __init__(self, termbase: Termbase, *, save: bool = True) -> None:
        self.termbase, self.language = termbase, termbase.glossary.source
        view = MaterializedView(
            termbase, "source-names", list[str], lambda concept: [form.text for form in concept.terms]
        )
        self._rows = view.load_rows(save=save)

    @cached_property
    def glossary_terms(self) -> TermLookup:
        """All source terms, including forbidden ones, which are not new either."""
        return TermLookup([name for names in self._rows.values() for name in names], self.language)

    def find_similar_concepts(
        self, terms: Sequence[str], embedder: Embedder | None, dispatcher: RequestDispatcher | None
    ) -> dict[str, list[NeighborConcept]]:
        """Return possible synonyms for each term.

        These are suggestions only: antonyms can be as similar as synonyms.
        """
        ids: dict[str, list[str]] = {term: [] for term in terms}
        if terms and self._rows:
            self._match_by_spelling(ids)
            if embedder and dispatcher:
                self._match_by_embedding(ids, embedder, dispatcher)
        suggested_ids = {
            term: list(dict.fromkeys(concept_ids))[:_MAX_SIMILAR_CONCEPTS] for term, concept_ids in ids.items()
        }
        concepts = self.termbase.get_concepts(key for concept_ids in suggested_ids.values() for key in concept_ids)
        return {
            term: [
                NeighborConcept(key, concepts[key].term, concepts[key].definition[:300])
                for key in concept_ids
                if key in concepts
            ]
            for term, concept_ids in suggested_ids.items()
        }

    def _match_by_spelling(self, ids: dict[str, list[str]]) -> None:
        terms_by_key: dict[str, list[str]] = {}
        for term, similarity_keys in zip(ids, self._iter_similarity_keys(list(ids), ("short", "long")), strict=True):
            for similarity_key in similarity_keys:
                terms_by_key.setdefault(similarity_key, []).append(term)
        names = [(key, name) for key, names in self._rows.items() for name in names]
        for (key, _), similarity_keys in zip(
            names, self._iter_similarity_keys([name for _, name in names], ("long", "short")), strict=True
        ):
            for similarity_key in terms_by_key.keys() & similarity_keys:
                for term in terms_by_key[similarity_key]:
                    ids[term].append(key)

    def _iter_similarity_keys(self, terms: list[str], acronym_prefixes: tuple[str, str]) -> Iterator[set[str]]:
        """Yield each term's keys. Terms share a key if they have the same stems in any order, differ by one letter, or
        are an acronym and its expansion.
        """
        linking_words = get_particles(self.language)
        term_words = [
            [word for word in normalize_words(term, self.language) if word not in linking_words] for term in terms
        ]
        vocabulary = list({word for parts in term_words for word in parts})
        stems_by_word = dict(zip(vocabulary, stem_words(vocabulary, self.language), strict=True))
        for term, parts in zip(terms, term_words, strict=True):
            similarity_keys, key = {"stems " + " ".join(sorted(stems_by_word[word] for word in parts))}, "".join(parts)
            if len(key) >= (6 if key.isascii() else 4):
                similarity_keys.add(key)
                similarity_keys.update(
                    key[:index] + key[index + 1 :] for index in range(1, len(key)) if key[index].isalpha()
                )
            if term.isupper() and len(parts) == 1:
                similarity_keys.add(f"{acronym_prefixes[0]} {key}")
            elif len(parts) > 1:
                similarity_keys.add(f"{acronym_prefixes[1]} {''.join(word[0] for word in parts)}")
            yield similarity_keys

    def _match_by_embedding(self, ids: dict[str, list[str]], embedder: Embedder, dispatcher: RequestDispatcher) -> None:
        search = source_vectors.load_vector_index(
            self.termbase, embedder, source_vectors.update_vector_index(self.termbase, embedder, dispatcher)
        )
        vectors = text_caches.fetch_embeddings(self.termbase, dispatcher, embedder, ids)
        for term, nearest in zip(vectors, search.find_nearest_concepts(list(vectors.values())), strict=True):
            if nearest and nearest[1] <= MAX_SIMILAR_DISTANCE:
                ids[term].append(nearest[0])
