"""Term lookup handlers. This is the hot path: two store reads and no expensive imports."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from termgate.api.protocol import LanguagePairRequest, Term
from termgate.api.reader import CachingGlossaryReader
from termgate.termbase.lookup import Translation, lookup_translations

MAX_BATCH_SIZE = 500


class TermQuery(LanguagePairRequest):
    term: Annotated[Term, Meta(description="A source term or synonym, in any case or width.", examples=["bruise"])]


class BatchLookupRequest(LanguagePairRequest):
    terms: Annotated[list[Term], Meta(min_length=1, max_length=MAX_BATCH_SIZE)]


class LookupResult(msgspec.Struct):
    """`found`: a translation exists. `untranslated`: the term has none in this language. `unknown`: no such term."""

    term: str
    language: str
    status: Literal["found", "untranslated", "unknown"]
    translations: Annotated[list[Translation], Meta(description="One for each concept that the term names.")]


class BatchLookupResponse(msgspec.Struct):
    results: Annotated[list[LookupResult], Meta(description="In the order of the request.")]


def lookup_term(reader: CachingGlossaryReader, request: TermQuery) -> LookupResult:
    """Look up one term. A miss returns 200 with the reason in `status`; there is no fallback to another language."""
    return _lookup_terms(reader, request, [request.term])[0]


def lookup_batch(reader: CachingGlossaryReader, request: BatchLookupRequest) -> BatchLookupResponse:
    """Look up many terms."""
    return BatchLookupResponse(_lookup_terms(reader, request, request.terms))


def _lookup_terms(reader: CachingGlossaryReader, request: LanguagePairRequest, terms: list[str]) -> list[LookupResult]:
    termbase, tag = reader.resolve_language_pair(request)
    translations_by_term = lookup_translations(termbase, terms, tag)
    return [_build_lookup_result(term, tag, translations_by_term[term]) for term in terms]


def _build_lookup_result(term: str, language: str, translations: list[Translation]) -> LookupResult:
    if any(translation.form is not None for translation in translations):
        return LookupResult(term, language, "found", translations)
    return LookupResult(term, language, "untranslated" if translations else "unknown", translations)
