"""Convert between a text document's blocks and the one-paragraph strings that a translator receives and returns."""

import html
import re
from functools import cached_property

from termgate.formats.documents.model import Document, TextBlock
from termgate.formats.documents.reader import parse_text_document
from termgate.formats.writers.text_edits import TextEdit, UnwritableError
from termgate.formats.writers.text_literals import quote_plain_scalar

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
HTML_SUFFIXES = (".html", ".htm", ".xhtml")

_NEWLINE = r"(?:\r\n?|\n)"
_MARKDOWN_BREAK = re.compile(rf"(?P<hard>(?:  +|\\){_NEWLINE}[ \t>]*)|[ \t]*{_NEWLINE}[ \t>]*")
_HTML_BREAK = re.compile(r"\s*[\r\n]\s*")
_TEXT_BREAK = re.compile(rf"(?P<hard>[ \t]*{_NEWLINE}[ \t]*)")
_BLOCK_MARKER = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=[-+](?: |$)|#{1,6} |>|[-=]+$|~~~))", re.MULTILINE)
_LINK_DEFINITION = re.compile(r"^ {0,3}\[([^\]^]+)\]:", re.MULTILINE)
_SHORTCUT_LINK = re.compile(r"(`+).+?\1|(?<![\]\\])\[(?P<label>[^\[\]]+)\](?:\[\]|(?![(\[]))")
_TAG_OR_BARE_CHARACTER = re.compile(r"<[A-Za-z/!?][^<>]*>|&#?\w+;|(?P<bare>[&<])")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<|{}]|&(?=#?\w+;)")


class DocumentSyntax:
    def __init__(self, document: Document, suffix: str) -> None:
        self.document, self.suffix = document, suffix.lower()
        self.is_markdown, self.is_html = self.suffix in MARKDOWN_SUFFIXES, self.suffix in HTML_SUFFIXES
        self._line_break = _MARKDOWN_BREAK if self.is_markdown else _HTML_BREAK if self.is_html else _TEXT_BREAK

    @cached_property
    def _link_labels(self) -> set[str]:
        return {label.casefold() for label in _LINK_DEFINITION.findall(self.document.text) if self.is_markdown}

    def get_inline_source(self, block: TextBlock) -> str:
        """Return the source of `block` with its inline markup. Only significant line breaks remain."""
        source = self._line_break.sub(lambda match: "\n" if match.lastgroup else " ", self._get_raw_source(block))
        # The text of a shortcut link is also its label, which must stay untranslated.
        return _SHORTCUT_LINK.sub(
            lambda link: (
                "[{0}][{0}]".format(link["label"]) if (link["label"] or "").casefold() in self._link_labels else link[0]
            ),
            source,
        )

    def extract_plain_text(self, block: TextBlock, inline_source: str) -> str:
        if (self.is_markdown and block.kind != "metadata") or self.is_html:
            return " ".join(parsed.text for parsed in parse_text_document(self.suffix, inline_source).blocks)
        return inline_source

    def build_block_edit(self, block: TextBlock, inline_source: str) -> TextEdit:
        """Return the edit that replaces `block` with `inline_source`, escaped so that it stays one block."""
        start, end = _get_span(block)
        raw_source = self._get_raw_source(block)
        line_break = next((match[0] for match in self._line_break.finditer(raw_source) if match.lastgroup), " ")
        text = _HTML_BREAK.sub("\n" if line_break != " " else " ", inline_source.strip())
        if self.is_html or self.suffix == ".vtt":
            text = _TAG_OR_BARE_CHARACTER.sub(lambda match: html.escape(match[0]) if match["bare"] else match[0], text)
        if block.kind == "metadata":
            return self._quote_value(start, end, text)
        if self.is_markdown and block.kind in ("paragraph", "item") and not self._follows_tag(start):
            text = _BLOCK_MARKER.sub(r"\g<0>\\", text)
        return TextEdit(start, end, text.replace("\n", line_break))

    def escape_plain_text(self, block: TextBlock, text: str) -> str:
        """Escape `text` for insertion into `block`."""
        if block.kind == "metadata":
            start, end = _get_span(block)
            edit = self._quote_value(start, end, html.escape(text, False) if self._is_attribute(start) else text)
            if edit.text.startswith('"') and text.strip():
                raise UnwritableError("the value would need quotes")
            return edit.text if text.strip() else text
        if self.is_markdown:
            return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text)
        return html.escape(text, False) if self.is_html or self.suffix == ".vtt" else text

    def _get_raw_source(self, block: TextBlock) -> str:
        return self.document.text[slice(*_get_span(block))]

    def _follows_tag(self, offset: int) -> bool:
        """Return whether `offset` is in an HTML block, where a backslash is no escape."""
        return bool(re.search(r"<[^<>]+>\s*\Z", self.document.text[max(0, offset - 200) : offset]))

    def _is_attribute(self, offset: int) -> bool:
        text = self.document.text
        return self.is_html or text.rfind("<", 0, offset) > max(text.rfind(">", 0, offset), text.find("\n---", 3))

    def _quote_value(self, start: int, end: int, value: str) -> TextEdit:
        """Escape the value of an HTML attribute or a front matter field for its delimiters."""
        text = self.document.text
        preceding_text = text[text.rfind("\n", 0, start) + 1 : start].rstrip(" ")
        delimiter = preceding_text[-1:]
        if self._is_attribute(start):
            value = value.replace('"', "&quot;").replace("'", "&#39;" if delimiter == "'" else "'")
            return TextEdit(start, end, f'"{value}"' if delimiter == "=" else value)
        if delimiter == '"':
            value = re.sub(r'(\\["\\nt])|["\\]', lambda match: match[1] or "\\" + match[0], value)
        elif delimiter == "'":  # A TOML literal string has no escapes.
            value = re.sub("''?", "’" if text.startswith("+++") else "''", value)
        return (delimiter == ":" and quote_plain_scalar(start, end, value)) or TextEdit(start, end, value)


def _get_span(block: TextBlock) -> tuple[int, int]:
    assert block.span is not None, "every block of a text document has a span"
    return block.span
