"""Term candidates from source strings that are not in the glossary."""

from collections.abc import Sequence

from msgspec.structs import replace

from termgate.extraction import statistical_extraction
from termgate.extraction.term_lookup import TermLookup
from termgate.model import Concept
from termgate.termbase import Termbase, term_candidates
from termgate.termbase.term_candidates import TRANSLATIONS_SOURCE, TermCandidate


def propose_terms(
    termbase: Termbase, concepts: Sequence[Concept], strings: Sequence[str], limit: int | None
) -> list[TermCandidate]:
    """Return up to `limit` candidates from `strings`, best first, followed by all other pending inbox candidates.

    If `limit` is None, return those that pass the quality cut-off.
    """
    language = termbase.glossary.source
    stored = {item.term: item for _, item in term_candidates.get_inbox_table(termbase).iter_records()}
    if limit == 0 and not stored:
        return []
    glossary_terms = TermLookup([form.text for concept in concepts for form in concept.terms], language)
    inbox_terms = TermLookup(list(stored), language)
    candidates: dict[str, TermCandidate] = {}
    ranked_terms = statistical_extraction.extract_ui_terms(strings, language, glossary_terms) if limit != 0 else {}
    for term, ranking in ranked_terms.items():
        if len(candidates) == limit:
            break
        if limit is None and not ranking.is_strong:
            continue
        # Glossary terms do not count toward `limit`. Decided candidates do, or each run would propose weaker ones.
        if item := stored.get(inbox_terms.find_term(term) or ""):
            candidates.setdefault(
                item.id, replace(item, score=ranking.score) if item.found_by == TRANSLATIONS_SOURCE else item
            )
        elif glossary_terms.find_term(term) is None:
            item = TermCandidate(
                term_candidates.compute_candidate_id(term, language), term, found_by=TRANSLATIONS_SOURCE
            )
            candidates.setdefault(item.id, ranking.apply_to_candidate(item))
    if concepts and (new_items := [item for item in candidates.values() if item.term not in stored]):
        from termgate.extraction.similar_terms import SimilarTermFinder  # It imports the providers, which is slow.

        finder = SimilarTermFinder(termbase, save=False)
        similar = finder.find_similar_concepts([item.term for item in new_items], None, None)
        for item in new_items:
            item.similar = similar[item.term]
    for item in sorted(stored.values(), key=lambda item: (-item.score, item.term)):
        candidates.setdefault(item.id, item)
    return [
        item for item in candidates.values() if item.state == "waiting" and glossary_terms.find_term(item.term) is None
    ]
