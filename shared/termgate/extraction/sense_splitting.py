"""Splits the senses of the terms that a model has extracted from a corpus."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from termgate.extraction.definition_drafting import DefinitionQuery, build_definition_query
from termgate.extraction.model_extraction import ExtractedTerm
from termgate.extraction.noise_filter import strip_term_noise
from termgate.extraction.site_corpus import SiteCorpus
from termgate.languages.normalization import make_index_key
from termgate.termbase.term_candidates import TermCandidate


def build_sense_queries(
    corpus: SiteCorpus, candidates: Sequence[TermCandidate], drafts: Iterable[ExtractedTerm]
) -> dict[str, DefinitionQuery]:
    """Return a query, by id, for each of `candidates` that has different definitions in `drafts`.

    Each passage is defined alone, so only a request with sentences from several can tell a rewording from a sense.
    """
    definitions: dict[str, set[str]] = defaultdict(set)
    for draft in drafts:
        if draft.definition:
            definitions[make_index_key(strip_term_noise(draft.term), corpus.language)].add(draft.definition)
    ids = {
        item.term: item.id for item in candidates if len(definitions[make_index_key(item.term, corpus.language)]) > 1
    }
    return {
        ids[term]: build_definition_query(term, occurrences.texts)
        for term, occurrences in corpus.find_occurrences(ids).items()
    }
