"""Sitemap parsing."""

import zlib
from collections import deque
from collections.abc import Collection, Iterator
from urllib.parse import urljoin

from lxml import etree

from termgate.extraction.address_guard import FetchError, normalize_url
from termgate.extraction.page_fetcher import PageFetcher
from termgate.extraction.page_parser import is_different_language

MAX_SITEMAPS = 20
MAX_BYTES = 50 * 2**20
"""The sitemap protocol's size limit."""


def iter_sitemap_urls(fetcher: PageFetcher, start: str, hosts: Collection[str], language: str) -> Iterator[str]:
    """Yield page URLs lazily, so that no more sitemaps are fetched than the page budget needs. Invalid sitemaps are
    skipped.
    """
    sitemap_urls = list(fetcher.get_robots_rules(start, hosts).sitemaps) or [urljoin(start, "/sitemap.xml")]
    queue, seen = deque(sitemap_urls), set[str]()
    while queue and len(seen) < MAX_SITEMAPS:
        if not (url := normalize_url(queue.popleft(), start)) or url in seen:
            continue
        seen.add(url)
        try:
            body = fetcher.fetch_url(url, hosts, max_bytes=MAX_BYTES)[1].body
            if body.startswith(b"\x1f\x8b"):
                body = zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES)
            parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True)
            root = etree.fromstring(body.strip(), parser)
        except FetchError, zlib.error, etree.XMLSyntaxError:
            continue
        for entry in () if root is None else root.iterfind("{*}*"):
            location = (entry.findtext("{*}loc") or "").strip()
            if entry.tag.endswith("sitemap"):
                queue.append(location)
            elif location and not _is_translation(entry, location, language) and (page := normalize_url(location, url)):
                yield page


def _is_translation(entry: etree._Element, location: str, language: str) -> bool:
    tags = [link.get("hreflang", "") for link in entry.iterfind("{*}link") if link.get("href") == location]
    return bool(tags) and all(is_different_language(tag, language) for tag in tags)
