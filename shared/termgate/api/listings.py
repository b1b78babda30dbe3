"""Route handlers for language downloads, paginated term lists, coverage and history."""

import base64
import hashlib
from bisect import bisect_right
from collections.abc import Iterable
from itertools import islice
from typing import Annotated

import msgspec
from msgspec import Meta

from termgate.api.protocol import (
    MAX_RESPONSE_BYTES,
    ApiRequest,
    DownloadFile,
    GlossaryName,
    HttpError,
    LanguagePairRequest,
    Term,
)
from termgate.api.reader import CachingGlossaryReader, LanguageCache
from termgate.errors import InputError
from termgate.model import DecisionRecord, State
from termgate.termbase.changes import (
    TermChange,
    build_modified_time_view,
    diff_revision,
    iter_revisions_since,
    list_modified_since,
    parse_timestamp,
)
from termgate.termbase.coverage import LanguageCoverage, build_coverage_view, compute_coverage
from termgate.termbase.lookup import find_concepts, resolve_concept
from termgate.termbase.views import LanguageRow

Limit = Annotated[int, Meta(ge=1, le=1000, description="The most to return. A page of large items holds fewer.")]
Cursor = Annotated[str, Meta(max_length=2000, description="The `next` of the page before.")]


class GlossaryQuery(ApiRequest, kw_only=True):
    glossary: GlossaryName = ""


class PageQuery(LanguagePairRequest):
    limit: Limit = 100
    after: Cursor = ""


class DecisionsQuery(ApiRequest):
    concept: Annotated[Term, Meta(description="A concept's id, or a term that names only one.", examples=["bruise"])]
    to: Annotated[str, Meta(max_length=64, description="Leave out the decisions about other languages.")] = ""
    limit: Limit = 100
    after: Annotated[int, Meta(ge=0, le=10**9, description="The `next` of the page before.")] = 0
    glossary: GlossaryName = ""


class ChangesQuery(ApiRequest):
    since: Annotated[
        str, Meta(max_length=64, description="A date or time in ISO 8601; UTC by default.", examples=["2027-01-31"])
    ]
    to: Annotated[str, Meta(max_length=64, description="Leave out the changes in other target languages.")] = ""
    limit: Annotated[int, Meta(ge=1, le=1000, description="The most concepts to look at for one page.")] = 100
    after: Cursor = ""
    glossary: GlossaryName = ""


class TermEntry(msgspec.Struct, gc=False):
    """A concept in one language. `form` is null where the glossary has none."""

    concept: str
    term: str
    synonyms: list[str]
    forbidden_terms: list[str]
    definition: str
    category: str
    do_not_translate: bool
    case_sensitive: bool
    form: str | None
    admitted: list[str]
    forbidden: list[str]
    origin: str | None
    stale: bool
    state: State


class TermListing(msgspec.Struct):
    glossary: str
    source: str
    language: str
    total: int
    entries: list[TermEntry]


class TermPage(TermListing):
    next: str | None


class CoverageReport(msgspec.Struct):
    glossary: str
    source: str
    languages: dict[str, LanguageCoverage]


class DecisionPage(msgspec.Struct):
    concept: str
    term: str
    total: int
    decisions: list[DecisionRecord]
    next: int | None


class ChangeFeed(msgspec.Struct):
    glossary: str
    source: str
    changes: list[TermChange]
    next: str | None


class GlossarySummary(msgspec.Struct):
    name: str
    source: str
    languages: list[str]
    domain: str


class GlossaryList(msgspec.Struct):
    glossaries: list[GlossarySummary]


def list_terms(reader: CachingGlossaryReader, request: PageQuery) -> TermPage:
    """List a language's terms, paginated. Concepts are in glossary order, including those with no translation."""
    language_cache = reader.get_language_cache(request)
    rows = language_cache.get_derived_value(_sort_rows)
    start = bisect_right(rows, _decode_cursor(request.after), key=_get_sort_key) if request.after else 0
    entries = _limit_to_response_size(map(_build_term_entry, rows[start : start + request.limit]))
    end = start + len(entries)
    cursor = _encode_cursor(_get_sort_key(rows[end - 1])) if end < len(rows) else None
    glossary = language_cache.termbase.glossary
    return TermPage(glossary.name, glossary.source, language_cache.tag, len(rows), entries, cursor)


def download_language(reader: CachingGlossaryReader, request: LanguagePairRequest) -> DownloadFile:
    """Download a whole language. Send its ETag as If-None-Match to get a 304 while nothing has changed."""
    return reader.get_language_cache(request).get_derived_value(_build_download)


def show_coverage(reader: CachingGlossaryReader, request: GlossaryQuery) -> CoverageReport:
    """Count each language's slots by state."""
    view = reader.get_view(request.glossary, build_coverage_view)
    glossary = view.termbase.glossary
    return CoverageReport(glossary.name, glossary.source, compute_coverage(view, save=reader.save_views))


def list_decisions(reader: CachingGlossaryReader, request: DecisionsQuery) -> DecisionPage:
    """List a concept's attempts and edits, oldest first."""
    termbase = reader.get_termbase(request.glossary)
    tag = reader.resolve_target_language(termbase, request.to) if request.to else None
    try:
        concept = resolve_concept(termbase, request.concept)
    except InputError as error:
        if find_concepts(termbase, [request.concept])[request.concept]:
            raise HttpError(400, "ambiguous_term", str(error)) from error
        raise HttpError(404, "unknown_concept", str(error)) from error
    decisions = [d for d in termbase.list_decisions(concept) if tag is None or d.language in (tag, "")]
    page = _limit_to_response_size(islice(decisions, request.after, request.after + request.limit))
    end = request.after + len(page)
    return DecisionPage(concept.id, concept.term, len(decisions), page, end if end < len(decisions) else None)


def list_changes(reader: CachingGlossaryReader, request: ChangesQuery) -> ChangeFeed:
    """List what was added, changed and forbidden since a timestamp. A page can be empty and still have a `next`."""
    since, view = parse_timestamp(request.since), reader.get_view(request.glossary, build_modified_time_view)
    termbase, glossary = view.termbase, view.termbase.glossary
    tags = [reader.resolve_target_language(termbase, request.to)] if request.to else glossary.languages
    keys = list_modified_since(view, since, save=reader.save_views)
    keys = keys[bisect_right(keys, _decode_cursor(request.after)[1]) :] if request.after else keys
    revisions = iter_revisions_since(termbase, keys[: request.limit], since)
    groups = _limit_to_response_size(diff_revision(revision, glossary.source, tags) for revision in revisions)
    if keys and not groups:
        raise HttpError(413, "too_large", "One concept's changes do not fit in a reply: ask for one language.")
    cursor = _encode_cursor((0, keys[len(groups) - 1])) if len(groups) < len(keys) else None
    return ChangeFeed(glossary.name, glossary.source, [change for group in groups for change in group], cursor)


def list_glossaries(reader: CachingGlossaryReader, request: ApiRequest) -> GlossaryList:
    """List the glossaries and their languages."""
    glossaries = sorted(reader.catalog.glossaries.iter_records(), key=lambda item: item[0])
    return GlossaryList([GlossarySummary(g.name, g.source, g.languages, g.domain) for _, g in glossaries])


def _get_sort_key(row: LanguageRow) -> tuple[int, str]:
    return row.order, row.id


def _sort_rows(language_cache: LanguageCache, _: list[LanguageRow] | None) -> list[LanguageRow]:
    return sorted(language_cache.rows.values(), key=_get_sort_key)


def _encode_cursor(sort_key: tuple[int, str]) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(sort_key)).decode()


def _decode_cursor(cursor: str) -> tuple[int, str]:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=tuple[int, str])
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError("`after` must be the `next` of an earlier page.") from error


def _limit_to_response_size[T](items: Iterable[T]) -> list[T]:
    """Return the longest prefix of `items` that fits in a response, reserving 10,000 bytes for other fields."""
    remaining_bytes, page_items = MAX_RESPONSE_BYTES - 10_000, []
    for item in items:
        if (remaining_bytes := remaining_bytes - len(msgspec.json.encode(item)) - 1) < 0:
            break
        page_items.append(item)
    return page_items


def _build_term_entry(row: LanguageRow) -> TermEntry:
    preferred = row.forms.preferred
    return TermEntry(
        concept=row.id,
        term=row.terms[0].text,
        synonyms=[term.text for term in row.terms[1:] if term.status != "forbidden"],
        forbidden_terms=[term.text for term in row.terms if term.status == "forbidden"],
        definition=row.definition,
        category=row.category,
        do_not_translate=row.do_not_translate,
        case_sensitive=row.case_sensitive,
        form=preferred.text if preferred else None,
        admitted=[form.text for form in row.forms.admitted],
        forbidden=[form.text for form in row.forms.forbidden],
        origin=preferred.origin if preferred else None,
        stale=preferred.stale if preferred else False,
        state=row.state,
    )


def _build_download(language_cache: LanguageCache, _: DownloadFile | None) -> DownloadFile:
    glossary, entries = (
        language_cache.termbase.glossary,
        [_build_term_entry(row) for row in language_cache.get_derived_value(_sort_rows)],
    )
    body = msgspec.json.encode(TermListing(glossary.name, glossary.source, language_cache.tag, len(entries), entries))
    # S3's ETag is also the MD5, so a client that sees only the redirected response gets a valid ETag.
    revision = hashlib.md5(body, usedforsecurity=False).hexdigest()
    return DownloadFile(f"cache/downloads/{glossary.name}/{language_cache.tag}-{revision}.json", f'"{revision}"', body)
