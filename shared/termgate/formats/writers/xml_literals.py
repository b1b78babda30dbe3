"""Locate the string literals of XML catalogs. lxml reports no offsets, so the well-formed text is tokenized here."""

import html
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial

from termgate.formats.catalogs.escapes import unescape_text
from termgate.formats.parsers.xml import escape_text
from termgate.formats.writers.literals import (
    BACKSLASH_ESCAPE,
    LiteralSyntax,
    StringLiteral,
    encode_unicode_escape,
    escape_quoted_text,
)
from termgate.formats.writers.text_edits import TextEdit

type StartTags = dict[str, re.Match[str]]
"""The start tags of an element and its ancestors, by local name."""

_ATTRIBUTES = r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+"""
_TAG_OR_SECTION = re.compile(
    rf"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<(?P<slash>/?)(?:[\w.-]+:)?(?P<name>[\w.-]+){_ATTRIBUTES}>", re.DOTALL
)
_CDATA = re.compile(r"<!--.*?-->|<!\[CDATA\[(?P<body>.*?)\]\]>", re.DOTALL)
_ATTRIBUTE = re.compile(r"""\s([\w:.-]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_ENTITY = r"&#?\w+;"
_MARKUP = rf"<!--.*?-->|<{_ATTRIBUTES}>"
_NATIVE_CODE = rf"<(?:\w+:)?(bpt|ept|ph|it|ut)\b{_ATTRIBUTES}(?<!/)>.*?</(?:\w+:)?\1\s*>"
_PROTECTED_TEXT = r"""<(?:\w+:)?mrk\b[^>]*\b(?:translate=["']no|mtype=["']protected)[^>]*>.*?</(?:\w+:)?mrk\s*>"""
_ANDROID_CODE = rf"<(?:\w+:)?g\b{_ATTRIBUTES}>[^%<]*+</(?:\w+:)?g\s*>"


def _escape_android_text(text: str) -> str:
    return escape_quoted_text(text).replace("'", "\\'")


_XML = LiteralSyntax(
    re.compile(rf"{_NATIVE_CODE}|{_PROTECTED_TEXT}|{_MARKUP}|(?P<escape>{_ENTITY})", re.DOTALL),
    escape_text,
    html.unescape,
    lambda character: f"&#{ord(character)};",
)
_ANDROID_CDATA = LiteralSyntax(
    re.compile(rf'"|(?P<escape>{BACKSLASH_ESCAPE})'), _escape_android_text, encode_character=encode_unicode_escape
)
_ANDROID = replace(
    _XML,
    tokens=re.compile(rf'{_ANDROID_CODE}|{_MARKUP}|"|&quot;|(?P<escape>\\?{_ENTITY}|{BACKSLASH_ESCAPE})', re.DOTALL),
    escape=lambda text: escape_text(_escape_android_text(text)),
    unescape=lambda escape: unescape_text(html.unescape(escape)),
)


def iter_xml_literals(
    text: str,
    names: Collection[str],
    build_review_edits: Callable[[StartTags], list[TextEdit]] | None = None,
    syntax: LiteralSyntax = _XML,
    cdata_syntax: LiteralSyntax = LiteralSyntax(),  # noqa: B008
) -> Iterator[StringLiteral]:
    """Yield the content of each element with one of the local `names`."""
    open_tags: list[re.Match[str]] = []
    for tag in _TAG_OR_SECTION.finditer(text):
        if not tag["name"] or tag[0].endswith("/>"):
            continue
        if not tag["slash"]:
            open_tags.append(tag)
            continue
        if tag["name"] in names:
            parts, offset = [], open_tags[-1].end()
            for section in _CDATA.finditer(text, offset, tag.start()):
                if section.lastgroup == "body":
                    parts += [(offset, section.start(), syntax), (*section.span("body"), cdata_syntax)]
                    offset = section.end()
            start_tags = {open_tag["name"]: open_tag for open_tag in open_tags}
            review_edits = partial(build_review_edits, start_tags) if build_review_edits else None
            yield StringLiteral(open_tags[-1].start(), [*parts, (offset, tag.start(), syntax)], review_edits)
        open_tags.pop()


def _set_attribute(tag: re.Match[str], name: str, value: str, *, create: bool = True) -> list[TextEdit]:
    for attribute in _ATTRIBUTE.finditer(tag.string, *tag.span()):
        if attribute[1] == name:
            return [TextEdit(attribute.start(1), attribute.end(), f'{name}="{value}"')]
    return [TextEdit(tag.end() - 1, tag.end() - 1, f' {name}="{value}"')] * create


def _build_xliff_review_edits(tags: StartTags) -> list[TextEdit]:
    if segment := tags.get("segment"):  # XLIFF 2
        return _set_attribute(segment, "state", "translated") + _set_attribute(
            segment, "subState", "termgate:needs-review"
        )
    approval_edits = _set_attribute(tags["trans-unit"], "approved", "no", create=False) if "trans-unit" in tags else []
    return _set_attribute(tags["target"], "state", "needs-review-translation") + approval_edits


iter_xliff_literals = partial(iter_xml_literals, names=["target"], build_review_edits=_build_xliff_review_edits)
iter_qt_literals = partial(
    iter_xml_literals,
    names=["translation", "numerusform", "lengthvariant"],
    build_review_edits=lambda tags: _set_attribute(tags["translation"], "type", "unfinished"),
)
iter_android_literals = partial(
    iter_xml_literals, names=["string", "item"], syntax=_ANDROID, cdata_syntax=_ANDROID_CDATA
)
iter_tmx_literals = partial(iter_xml_literals, names=["seg"])
iter_resx_literals = partial(iter_xml_literals, names=["value"])
iter_stringsdict_literals = partial(iter_xml_literals, names=["string"])
