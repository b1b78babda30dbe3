"""Parse HTML into text blocks with their ranges in the file."""

import re
from html import unescape
from html.parser import HTMLParser

from termgate.formats.documents.model import BlockBuilder, BlockKind, TextBlock, check_block_count, check_markup_count

CODE_TAGS = ("code", "kbd", "samp", "tt", "var")

_INLINE_TAGS = {
    *CODE_TAGS, "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "br", "cite", "data", "del", "dfn", "em", "font", "i",
    "img", "ins", "mark", "math", "nobr", "q", "rb", "rp", "rt", "ruby", "s", "small", "span", "strike", "strong",
    "sub", "sup", "svg", "time", "u", "wbr",
}  # fmt: skip
_NON_TEXT_TAGS = {"math", "pre", "rp", "rt", "script", "style", "svg", "template", "textarea"}
_VOID_TAGS = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_OPTIONAL_END_TAGS = {"body", "dd", "dt", "html", "li", "option", "p", "td", "th", "tr"}
_KINDS_BY_TAG: dict[str, BlockKind] = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "heading"),
    **dict.fromkeys(("li", "dt", "dd"), "item"),
    **dict.fromkeys(("td", "th"), "cell"),
    "title": "metadata",
}
_ENTITY = re.compile(r"&#?\w{1,32};?")


def parse_html(fragment: str, start: int = 0) -> list[TextBlock]:
    """Parse `fragment`, which begins at the file offset `start`."""
    check_markup_count(fragment.count("<") + fragment.count("&"))
    parser = _BlockParser(fragment, start)
    parser.feed(fragment)
    parser.close()
    parser.finish_block()
    return parser.blocks


class _BlockParser(HTMLParser):
    def __init__(self, fragment: str, base_offset: int) -> None:
        super().__init__(convert_charrefs=False)
        self.blocks: list[TextBlock] = []
        self._fragment, self._base_offset = fragment, base_offset
        self._line_starts = [0, *(line_end.end() for line_end in re.finditer("\n", fragment))]
        self._builder, self._span = BlockBuilder(), (0, 0)
        self._kind: BlockKind = "paragraph"
        self._skipped_tag, self._skipped_depth, self._skipped_start = "", 0, 0
        self._code_parts: list[str] = []

    def finish_block(self) -> None:
        self.blocks += self._builder.build_blocks(self._kind, self._span)
        self._builder, self._span = BlockBuilder(), (0, 0)
        check_block_count(len(self.blocks))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._skipped_tag:
            self._skipped_depth += tag == self._skipped_tag
            return
        start, markup, attributes = self._get_offset(), self.get_starttag_text() or "", dict(attrs)
        if tag in _INLINE_TAGS:
            self._extend_span(start, start + len(markup))
        else:
            self.finish_block()
            self._kind = _KINDS_BY_TAG.get(tag, self._kind if tag in ("p", "div") else "paragraph")
        is_untranslatable = attributes.get("translate") == "no" or "notranslate" in (attributes.get("class") or "")
        if (
            tag in _NON_TEXT_TAGS
            or tag in CODE_TAGS
            or (is_untranslatable and tag not in _VOID_TAGS | _OPTIONAL_END_TAGS)
        ):
            self._skipped_tag, self._skipped_depth, self._skipped_start, self._code_parts = tag, 1, start, []
        elif tag == "br":
            self._builder.add_replacement("\n", start, start + len(markup))
        elif tag == "img":
            self._builder.add_replacement(" ", start, start)
            self._add_attribute("alt", markup, start, self._builder)
            self._builder.add_replacement(" ", start + len(markup), start + len(markup))
        elif tag == "meta" and attributes.get("name") == "description":
            self._add_attribute("content", markup, start, builder := BlockBuilder())
            self.blocks += builder.build_blocks("metadata")

    def handle_endtag(self, tag: str) -> None:
        start = self._get_offset()
        end = self._base_offset + self._fragment.find(">", start - self._base_offset) + 1
        if self._skipped_tag:
            self._skipped_depth -= tag == self._skipped_tag
            if self._skipped_depth:
                return
            if tag in _INLINE_TAGS and tag not in _NON_TEXT_TAGS:
                self._builder.add_code(unescape("".join(self._code_parts)), self._skipped_start, end)
            self._skipped_tag = ""
        if tag in _INLINE_TAGS:
            self._extend_span(start, end)
        else:
            self.finish_block()
            self._kind = "paragraph" if tag in _KINDS_BY_TAG else self._kind

    def handle_data(self, data: str) -> None:
        if self._skipped_tag:
            self._code_parts.append(data)
            return
        start = self._get_offset()
        self._builder.add_text(data, start)
        if data.strip():
            self._extend_span(start + len(data) - len(data.lstrip()), start + len(data.rstrip()))

    def handle_entityref(self, name: str) -> None:
        start = self._get_offset()
        entity = _ENTITY.match(self._fragment, start - self._base_offset)
        markup = entity[0] if entity else f"&{name}"
        if self._skipped_tag:
            self._code_parts.append(markup)
        else:
            self._builder.add_replacement(unescape(markup), start, start + len(markup))
            self._extend_span(start, start + len(markup))

    handle_charref = handle_entityref

    def _get_offset(self) -> int:
        line, column = self.getpos()
        return self._base_offset + self._line_starts[line - 1] + column

    def _extend_span(self, start: int, end: int) -> None:
        self._span = (self._span[0] if self._span[1] else start), end

    @staticmethod
    def _add_attribute(name: str, markup: str, start: int, builder: BlockBuilder) -> None:
        if attribute := re.search(rf"""(?is)\s{name}\s*=\s*(["'])(.*?)\1""", markup):
            add_escaped_text(builder, attribute[2], start + attribute.start(2))


def add_escaped_text(builder: BlockBuilder, text: str, start: int) -> None:
    """Append `text`, which is at the file offset `start`, with its character references decoded."""
    offset = 0
    for entity in _ENTITY.finditer(text):
        builder.add_text(text[offset : entity.start()], start + offset)
        builder.add_replacement(unescape(entity[0]), start + entity.start(), start + entity.end())
        offset = entity.end()
    builder.add_text(text[offset:], start + offset)
