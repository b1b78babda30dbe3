"""Deduplicates extracted terms, keeps those that occur in the corpus, and merges them with stored candidates."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from termgate.extraction.model_extraction import ExtractedTerm
from termgate.extraction.noise_filter import strip_term_noise
from termgate.extraction.site_corpus import SiteCorpus, TermOccurrences
from termgate.extraction.statistical_extraction import RankedTerm
from termgate.extraction.term_lookup import is_derived
from termgate.languages.inflections import get_grammar
from termgate.languages.normalization import make_index_key
from termgate.termbase.term_candidates import TermCandidate, compute_candidate_id

_MAX_CANDIDATE_PAGES = 10


def filter_candidates(
    corpus: SiteCorpus,
    extracted_terms: Iterable[ExtractedTerm],
    found_by: str,
    rankings: Mapping[str, RankedTerm] | None = None,
) -> list[TermCandidate]:
    """Return candidates in descending order of `rankings`, or else of frequency and page count."""
    definitions = _deduplicate_terms(extracted_terms, corpus.language)
    label_keys = {
        make_index_key(text, corpus.language)
        for b in corpus.blocks
        if len(b.text) < 60 and (text := strip_term_noise(b.text))
    }
    candidates = [
        TermCandidate(
            compute_candidate_id(term, corpus.language),
            term,
            definitions[term],
            usage.context,
            usage.count,
            [url for url, _ in usage.pages.most_common(_MAX_CANDIDATE_PAGES)],
            _score_occurrences(usage),
            found_by=found_by,
        )
        for term, usage in corpus.find_occurrences(definitions).items()
        if usage.in_prose or usage.count > 1 or not _is_label_concatenation(term, label_keys, corpus.language)
    ]
    if rankings:
        candidates = [rankings[item.term].apply_to_candidate(item) for item in candidates]
    return sorted(candidates, key=lambda item: (-item.score, item.term))


def merge_candidates(item: TermCandidate, previous: TermCandidate | None, site: str) -> TermCandidate:
    """Merge `item` into `previous`, preferring the fields from the site with the most occurrences."""
    counts = (previous.counts if previous else {}) | {site: item.count}
    if previous is None:
        return msgspec.structs.replace(item, counts=counts)
    primary, secondary = (item, previous) if item.count == max(counts.values()) else (previous, item)
    # A definition and its other senses come from one response.
    defined = max((primary, secondary), key=lambda candidate: (bool(candidate.senses), bool(candidate.definition)))
    return msgspec.structs.replace(
        primary,
        definition=defined.definition,
        count=sum(counts.values()),
        counts=counts,
        pages=list(dict.fromkeys(primary.pages + secondary.pages))[:20] if len(counts) > 1 else item.pages,
        similar=item.similar,
        usage=previous.usage,
        senses=defined.senses,
    )


def _score_occurrences(usage: TermOccurrences) -> float:
    return round(5 * math.log(1 + usage.count) + 2 * math.log(min(usage.count, len(usage.pages))), 2)


def _deduplicate_terms(extracted_terms: Iterable[ExtractedTerm], language: str) -> dict[str, str]:
    """Map each term's most frequent spelling to its first definition.

    A plural is dropped if its singular is present.
    """
    spellings: dict[str, Counter[str]] = {}
    definitions: dict[str, str] = {}
    for extracted_term in extracted_terms:
        if term := strip_term_noise(extracted_term.term):
            spellings.setdefault(key := make_index_key(term, language), Counter())[term] += 1
            definitions[key] = definitions.get(key) or extracted_term.definition
    terms = {
        key: max(spelling_counts, key=lambda term: (spelling_counts[term], term.islower()))
        for key, spelling_counts in spellings.items()
    }
    return {
        term: definitions[key]
        for key, term in terms.items()
        if not any(len(other) < len(key) and other in terms for other in _iter_citation_keys(term, language))
    }


def _iter_citation_keys(term: str, language: str) -> Iterator[str]:
    prefix, _, last_word = term.rpartition(" ")
    for word in () if last_word.isupper() else get_grammar(language).get_citation_forms(last_word.lower()):
        if is_derived(word) == is_derived(last_word):
            yield make_index_key(f"{prefix} {word}".strip(), language)


def _is_label_concatenation(term: str, label_keys: set[str], language: str) -> bool:
    """Return whether `term` is a concatenation of two or more entries of `label_keys`."""
    key = make_index_key(term, language)
    boundaries = [0]
    for end in range(2, len(key) + 1):
        if any(
            end - start > 1 and (start, end) != (0, len(key)) and key[start:end] in label_keys for start in boundaries
        ):
            boundaries.append(end)
    return boundaries[-1] == len(key)
