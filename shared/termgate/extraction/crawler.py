"""Breadth-first site crawler. Pages are cached, so an unchanged page is not downloaded again."""

import hashlib
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from fnmatch import fnmatchcase
from itertools import islice
from urllib.parse import unquote, urlsplit

from termgate.errors import InputError
from termgate.extraction import sitemaps
from termgate.extraction.address_guard import AddressRefusedError, FetchError, normalize_netloc, normalize_url
from termgate.extraction.http_transport import PageResponse
from termgate.extraction.page_fetcher import PageFetcher, SiteThrottledError
from termgate.extraction.page_parser import (
    SourcePage,
    build_document_page,
    is_different_language,
    parse_html_page,
)
from termgate.formats.documents.reader import parse_text_document
from termgate.model import JsonRecord
from termgate.providers.dispatch.request_dispatcher import PausedError
from termgate.settings.discover import SiteSettings
from termgate.storage.table import RecordTable, encode
from termgate.termbase import Termbase
from termgate.termbase.index import compute_digest

MAX_SITE_CHARACTERS = 20_000_000
MAX_QUEUED = 100_000
TIMEOUT_SECONDS_PER_PAGE = 15
"""The crawl timeout is this value times the page budget, plus five minutes."""
MAX_CONSECUTIVE_FAILURES = 5
RESUME_WINDOW_SECONDS = 3 * 86_400
_MAX_STORED_BYTES = 340_000
_CONTENT_TYPES = ("text/html", "application/xhtml", "text/plain", "text/markdown")
_NON_TEXT_SUFFIX = re.compile(
    r"(?i)\.(jpe?g|png|gif|webp|avif|svg|ico|pdf|epub|zip|gz|xz|tar|deb|exe|dmg|mp[34]|mov|webm|css|js|json|xml|rss"
    r"|woff2?|docx?|xlsx?|pptx?)$"
)

PageCallback = Callable[[int], None]


@dataclass
class CrawlResult:
    pages: list[SourcePage] = field(default_factory=list)
    unchanged: int = 0
    skipped: list[str] = field(default_factory=list)
    """One message for each URL that could not be read."""
    is_truncated: bool = False
    """Whether the page or size limit was reached before the queue was empty."""
    abort_reason: str = ""
    """The reason why the crawl was aborted, or empty."""
    unfinished: bool = False
    """Whether the execution deadline passed."""


class _CrawlState(JsonRecord):
    when: float
    visited: list[str]


def get_start_url(site: SiteSettings) -> str:
    if not (url := normalize_url(site.url)):
        raise InputError(f"{site.url[:200]!r} is not a web address that can be crawled. It takes no user name.")
    return url


def get_url_directory(url: str) -> str:
    """Return the directory of `url`: `/en/` for both `/en/home` and `/en`."""
    path = urlsplit(url).path
    return f"{path}/" if re.search(r"(?i)/[a-z]{2}([-_][a-z]{2,4})?$", path) else path.rpartition("/")[0] + "/"


class SiteCrawler:
    def __init__(
        self,
        termbase: Termbase,
        fetcher: PageFetcher,
        site: SiteSettings,
        language: str,
        budget: int,
        *,
        save: bool = True,
    ) -> None:
        self.fetcher, self.site, self.language, self.budget, self.save = fetcher, site, language, budget, save
        self.start = get_start_url(site)
        self.hosts = {urlsplit(self.start).netloc, *map(normalize_netloc, site.hosts)}
        self.directory, self.name = get_url_directory(self.start), compute_digest(self.start, size=6)
        self.table = termbase.get_table("pages", SourcePage)
        self.progress = RecordTable(termbase.store, self.table.collection, _CrawlState)
        self.result = CrawlResult()
        self._queue = deque([self.start])
        self._seen = {self.start}
        self._visited: list[str] = []
        self._resumed: set[str] = set()
        self._final_urls: set[str] = set()
        self._size = self._failure_count = 0

    def crawl_pages(self, on_page: PageCallback | None = None) -> CrawlResult:
        """Crawl the site. Raise `FetchError` if the start page cannot be read."""
        previous_state = self.progress.get(self.name)
        if previous_state and time.time() - previous_state.when < RESUME_WINDOW_SECONDS:
            self._resumed = set(previous_state.visited)
        deadline = time.monotonic() + 300 + TIMEOUT_SECONDS_PER_PAGE * self.budget
        try:
            for url in self._iter_frontier():
                # Failed and translated pages do not count toward the page budget, so total visits have their own limit.
                is_exhausted = len(self.result.pages) >= self.budget or len(self._visited) >= 2 * self.budget + 10
                if is_exhausted or self._size > MAX_SITE_CHARACTERS:
                    self.result.is_truncated = True
                    break
                self._visit_url(url)
                if time.monotonic() > deadline:
                    self.result.abort_reason = f"Stopped at {url}: the site is too slow."
                if self.result.abort_reason:
                    break
                if on_page:
                    on_page(len(self.result.pages))
        except PausedError:
            self.result.unfinished = True
        return self.result

    def close(self, *, unfinished: bool) -> None:
        """Save the visited pages if `unfinished`, so that the next crawl reads them from the store. Otherwise delete
        that state.
        """
        if self.save and unfinished:
            self.progress.put_many({self.name: _CrawlState(time.time(), sorted(self._resumed.union(self._visited)))})
        elif self.save:
            self.progress.delete([self.name])

    def _iter_frontier(self) -> Iterator[str]:
        while self._queue:
            yield (url := self._queue.popleft())
            if url == self.start:
                sitemap_urls = sitemaps.iter_sitemap_urls(self.fetcher, self.start, self.hosts, self.language)
                self._enqueue_urls(islice(filter(self._is_in_scope, sitemap_urls), 2 * self.budget))

    def _is_in_scope(self, url: str) -> bool:
        parts = urlsplit(url)
        return (
            parts.netloc in self.hosts
            and (f"{parts.path}/".startswith(self.directory) or parts.netloc != urlsplit(self.start).netloc)
            and not _NON_TEXT_SUFFIX.search(parts.path)
            and not any(fnmatchcase(unquote(parts.path), pattern) for pattern in self.site.exclude)
        )

    def _enqueue_urls(self, urls: Iterable[str]) -> None:
        for url in urls:
            if url not in self._seen and len(self._seen) < MAX_QUEUED and self._is_in_scope(url):
                self._seen.add(url)
                self._queue.append(url)

    def _visit_url(self, url: str) -> None:
        url_digest = compute_digest(url, size=5)
        cached_page = self.table.get(key := f"{self.name}/{url_digest}")
        try:
            page = (
                cached_page if url_digest in self._resumed and cached_page else self._fetch_page(url, key, cached_page)
            )
            self._failure_count = 0
        except FetchError as error:
            if url == self.start:
                raise type(error)(f"Cannot read {url}: {error}.") from error
            self.result.skipped.append(f"{url}: {error}.")
            if isinstance(error, SiteThrottledError):
                self.result.abort_reason = f"Stopped at {url}: {error}."
            elif not isinstance(error, AddressRefusedError | _PageUnavailableError):
                self._failure_count += 1
                if self._failure_count == MAX_CONSECUTIVE_FAILURES:
                    self.result.abort_reason = (
                        f"Stopped at {url} after {MAX_CONSECUTIVE_FAILURES} failures in a row: {error}."
                    )
            page = None
        self._visited.append(url_digest)
        if page:
            self._add_page(url, page, unchanged=cached_page is not None and cached_page.digest == page.digest)

    def _add_page(self, url: str, page: SourcePage, *, unchanged: bool) -> None:
        if url == self.start:
            if page.url == f"{url}/" or not self._is_in_scope(page.url):
                self.directory = get_url_directory(page.url)
            # Many sites tag every page with their template's language, so the start page defines the expected tag.
            self.language = page.language or self.language
        elif (
            page.url in self._final_urls
            or is_different_language(page.language, self.language)
            or not self._is_in_scope(page.url)
        ):
            return
        self._final_urls.add(page.url)
        self._seen.add(page.url)
        self._seen.update(link for tag, link in page.alternates.items() if self._is_translation_link(tag, link, page))
        self._enqueue_urls(page.links)
        self._size += sum(len(block.text) for block in page.blocks)
        self.result.pages.append(page)
        self.result.unchanged += unchanged

    def _is_translation_link(self, tag: str, link: str, page: SourcePage) -> bool:
        return link != page.url and is_different_language(tag, self.language)

    def _fetch_page(self, url: str, key: str, cached_page: SourcePage | None) -> SourcePage:
        conditional_headers = {cached_page.url: cached_page.conditions} if cached_page else {}
        final_url, response = self.fetcher.fetch_url(url, self.hosts, conditional_headers, content_types=_CONTENT_TYPES)
        if cached_page and response.status == 304:
            return cached_page
        if response.status != 200:
            if cached_page and self.save and response.status in (404, 410):
                self.table.delete([key])
            raise (_PageUnavailableError if response.status < 500 else FetchError)(f"HTTP {response.status}")
        fingerprint = hashlib.sha256(response.body).hexdigest()[:24]
        if cached_page and (cached_page.digest, cached_page.url) == (fingerprint, final_url):
            if cached_page.conditions == _build_conditional_headers(response):
                return cached_page
            page = cached_page
        else:
            page = _parse_page(final_url, response)
        page.digest, page.conditions = fingerprint, _build_conditional_headers(response)
        # A page too large for one stored item is fetched on every crawl. Its model responses are still cached.
        if self.save and len(encode(page)) <= _MAX_STORED_BYTES:
            self.table.put_many({key: page})
        return page


class _PageUnavailableError(FetchError):
    """The server responded, but this URL has no readable text."""


def _build_conditional_headers(response: PageResponse) -> dict[str, str]:
    names = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
    values = {
        request_header: response.headers.get(response_header, "") for response_header, request_header in names.items()
    }
    return {name: value for name, value in values.items() if re.fullmatch(r"[ -~]{1,200}", value)}


def _parse_page(url: str, response: PageResponse) -> SourcePage:
    header = Message()
    header["content-type"] = response.headers.get("content-type", "text/html")
    content_type = header.get_content_type()
    if not content_type.startswith(_CONTENT_TYPES):
        raise _PageUnavailableError("not a web page")
    text: str | None = None
    with suppress(LookupError, ValueError):
        text = response.body.decode(header.get_content_charset("utf-8"))
    try:
        if "html" in content_type:
            return parse_html_page(url, response.body if text is None else text)
        return build_document_page(
            url, parse_text_document(".md" if "markdown" in content_type else ".txt", text or "")
        )
    except InputError as error:
        raise _PageUnavailableError("too many elements") from error
