"""Parses a page or file into text blocks, without menus, code listings and other boilerplate."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

from lxml import etree, html

from termgate.errors import InputError
from termgate.extraction.address_guard import normalize_url
from termgate.formats.documents.model import Document
from termgate.languages import language_tags
from termgate.languages.normalization import clean_text
from termgate.model import JsonRecord

BlockKind = Literal["heading", "item", "text", "string"]
"""A "string" block comes from a translation file and retains its placeholders and markup."""

MAX_LINKS = 2_000
MAX_ELEMENTS = 100_000

_BLOCK_DELIMITER = " | "
_SEPARATOR = re.compile(r"(`[^`]{0,500}`)|(?:^|\s)[/>·•](?=\s|$)|[|｜›»](?:(?<=[|｜›])|(?<=\s.)(?=\s\w))")
_ENCODED_DATA = re.compile(r"[!-~]{300,}")
_BOILERPLATE_CLASSES = re.compile(
    r"(?i)(?<!has-)(?<!no-)\b(nav\w*|menu|footer|sidebar|breadcrumbs?|cookies?|comments?|share)\b"
)
_KINDS_BY_TAG: dict[str, BlockKind] = {"head": "heading", "item": "item", "cell": "item"}
_KINDS_BY_DOCUMENT_KIND: dict[str, BlockKind] = {"heading": "heading", "item": "item", "cell": "item"}
_INLINE_TAGS = ("hi", "ref", "del", "code")
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCK_TAGS = (*_HEADING_TAGS, "div", "p", "ul", "ol", "dl", "table", "section", "blockquote")
_EXCLUDED_XPATH = "//pre | //script | //style | //nav | //select | //rt | //*[@hidden or @role='navigation']"
_ADJACENT_INLINE_XPATH = (
    "//*[self::a or self::button or self::span][preceding-sibling::*[1][self::a or self::button or self::span]]"
)


class PageBlock(NamedTuple):
    text: str
    """Inline code is enclosed in backticks."""
    kind: BlockKind = "text"


class SourcePage(JsonRecord):
    url: str
    blocks: list[PageBlock] = []
    language: str = ""
    """The language that the page declares."""
    links: list[str] = []
    alternates: dict[str, str] = {}
    """The URLs of its translations, by `hreflang`."""
    conditions: dict[str, str] = {}
    """Headers for a conditional request."""
    digest: str = ""


def is_different_language(declared: str, expected: str) -> bool:
    """Return whether `declared` and `expected` differ in language or script. False if either is unknown."""
    declared_key, expected_key = _get_language_script_key(declared[:35]), _get_language_script_key(expected[:35])
    return bool(declared_key and expected_key) and declared_key != expected_key


@cache
def _get_language_script_key(name: str) -> str:
    with suppress(InputError):
        if re.fullmatch(r"(?i)(?!und)[a-z]{2,3}([-_]\w+)*", name):
            tag = language_tags.canonicalize_tag(name)
            return f"{language_tags.get_base_language(tag)}-{language_tags.get_script(tag)}"
    return ""


def parse_html_page(url: str, markup: str | bytes) -> SourcePage:
    # Its downloader, which is unused, warns about a missing SOCKS library.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura
        from trafilatura.settings import Document as Extraction
        from trafilatura.settings import Extractor

    page, tree = SourcePage(url), trafilatura.load_html(markup)
    if tree is None and isinstance(markup, str):
        tree = trafilatura.load_html(f"<html><body>{markup}</body></html>")  # A fragment.
    if tree is None:
        return page
    if sum(1 for _ in tree.iter()) > MAX_ELEMENTS:
        raise InputError(f"{url} has over {MAX_ELEMENTS:,} elements. Split it.")
    root = tree.getroottree().getroot()
    page.language = (root.get("lang") or root.get("xml:lang") or "")[:35]
    robots = " ".join(tag.get("content", "") for tag in root.iter("meta") if tag.get("name", "").lower() == "robots")
    if normalize_url(url):
        _extract_links(page, root, follow="nofollow" not in robots.lower())
    if not normalize_url(url) or "noindex" not in robots.lower():
        _preprocess_tree(root)
        options = Extractor(fast=True, recall=True, comments=False, tables=True)
        # Its fallback for short pages would concatenate menus and text.
        options.min_extracted_size = 0
        if isinstance(document := trafilatura.bare_extraction(root, options=options), Extraction):
            page.blocks = split_into_blocks(_iter_text_segments(document.body, "text"))
    return page


def _extract_links(page: SourcePage, root: html.HtmlElement, *, follow: bool) -> None:
    base = next((normalize_url(tag.get("href", ""), page.url) for tag in root.iter("base")), None) or page.url
    languages_by_href: dict[str, str] = {}
    for tag in root.iter("a", "link", "area"):
        if (href := tag.get("href", "").partition("#")[0]) and len(languages_by_href) < MAX_LINKS:
            language = tag.get("hreflang", "")[:35]
            if tag.tag == "link":
                if language and len(page.alternates) < 100 and (url := normalize_url(href, base)):
                    page.alternates[language] = url
            elif follow and not is_different_language(language, page.language):
                languages_by_href[href] = language
    page.links = list(dict.fromkeys(url for href in languages_by_href if (url := normalize_url(href, base))))


def _preprocess_tree(root: html.HtmlElement) -> None:
    for element in root.xpath(_EXCLUDED_XPATH):
        if element.getparent() is not None:
            element.drop_tree()
    for element in root.iter(*_HEADING_TAGS):
        # Headings name concepts, but inside a `titlepage` or `header` wrapper they would be removed as boilerplate.
        size = _measure_text_length(element)
        while size and _measure_text_length(element, size) == size and element.tag != "body":
            element.attrib.clear()
            element.tag = "div" if element.tag == "header" else element.tag
            element = element.getparent()
    for element in list(root.iter("code", "kbd", "samp", "tt")):
        text = clean_text(element.text_content()).replace("`", "")
        element.clear(keep_tail=True)
        element.tag, element.text = "i", f"`{text}`"
    for element in root.iter("div"):
        if next(element.iterdescendants(*_BLOCK_TAGS), None) is None:
            element.tag = "p"  # Page builders put text directly in a div, which trafilatura would skip.
    for element in root.xpath(_ADJACENT_INLINE_XPATH):
        # Only CSS separates these elements: menu items, or a name and its price.
        previous_sibling = element.getprevious()
        if not (previous_sibling.tail or "").strip() and (element.tag != "span" or _is_standalone_span(element)):
            previous_sibling.tail = _BLOCK_DELIMITER
    _remove_menus(root)
    if (body := root.find("body")) is not None:
        _wrap_in_article(body)


def _remove_menus(root: html.HtmlElement) -> None:
    """Remove link-only lines and unwrap other links, because trafilatura would drop the text next to them."""
    for element in list(root.iter("p", "li", "dt")):
        has_link = (
            element.find(".//a[@href]") is not None and next(element.iterdescendants(*_HEADING_TAGS), None) is None
        )
        if has_link and not any(map(str.isalpha, "".join(element.xpath(".//text()[not(ancestor::a[@href])]")))):
            element.clear(keep_tail=True)
    etree.strip_tags(root, "a")


def _wrap_in_article(body: html.HtmlElement) -> None:
    """Wrap `body` in one article: trafilatura extracts a single article, but a services page has many cards or
    sections.
    """
    # Themes name the wrapper of the whole page after its layout: content-sidebar-wrap.
    wrappers = {outer for inner in islice(body.iter("main", "h1"), 10) for outer in inner.iterancestors()}
    for element in body.iterdescendants(etree.Element):
        boilerplate_classes = _BOILERPLATE_CLASSES.findall(
            " ".join(element.attrib.pop(name, "") for name in ("class", "id", "itemprop"))
        )
        if boilerplate_classes and element not in wrappers:
            element.set("class", " ".join(boilerplate_classes))
        if element.tag in ("article", "section", "main", "form") or element.get("role") in ("main", "article"):
            element.tag = "div"
            element.attrib.pop("role", None)
    article = html.Element("article")
    article.text, body.text = body.text, None
    article.extend(list(body))
    body.attrib.clear()
    body.append(article)


def _measure_text_length(element: html.HtmlElement | None, limit: int = 1_000) -> int:
    """Return the text length of `element`, stopping once it exceeds `limit`."""
    count = 0
    for text in () if element is None else element.itertext():
        if (count := count + len(text.strip())) > limit:
            break
    return count


def _is_standalone_span(element: html.HtmlElement) -> bool:
    """Return whether `element` is a separate label. Editors also split running text into spans, but those share a
    class.
    """
    parent = element.getparent()
    return not (parent.text or "").strip() and element.get("class") != element.getprevious().get("class")


def _iter_text_segments(element: etree._Element, kind: BlockKind) -> Iterator[tuple[str, BlockKind]]:
    kind = _KINDS_BY_TAG.get(element.tag, kind)
    fragments = [element.text or ""]
    for child in element:
        if child.tag in _INLINE_TAGS:
            fragments += map(str, child.itertext())
        else:
            yield "".join(fragments), kind
            yield from _iter_text_segments(child, kind)
            fragments = []
        fragments.append(child.tail or "")
    yield "".join(fragments), kind


def split_into_blocks(texts: Iterable[tuple[str, BlockKind]]) -> list[PageBlock]:
    """Split `texts` into blocks, one for each menu item or breadcrumb. Encoded data is omitted."""
    return [
        PageBlock(part, kind)
        for text, kind in texts
        for raw in _SEPARATOR.sub(
            lambda match: match[1] or "\n", clean_text(_ENCODED_DATA.sub(_BLOCK_DELIMITER, text))
        ).split("\n")
        if any(map(str.isalpha, part := raw.strip()))
    ]


def build_document_page(url: str, document: Document) -> SourcePage:
    texts = ((block.text, _KINDS_BY_DOCUMENT_KIND.get(block.kind, "text")) for block in document.blocks)
    return SourcePage(url, split_into_blocks(texts))
