"""Parse Markdown and MDX into text blocks with their ranges in the file."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from termgate.formats.documents.html import CODE_TAGS, parse_html
from termgate.formats.documents.model import (
    BlockBuilder,
    BlockKind,
    LineIndex,
    TextBlock,
    check_block_count,
    check_markup_count,
)

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MASK = "\x01"
"""Replaces each character of inline syntax that CommonMark lacks, which preserves offsets."""

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\r?\n(?=\s*[\w#\"'\[]).*?^\1[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_FRONT_MATTER_TEXT = re.compile(
    r"""^(?:title|subtitle|description|summary|sidebar_label|link[tT]itle)[ ]*[:=][ ]*
    (?: "(.*)" | '(.*)' | [>|][-+]?\r?\n[ ]+(.*(?:\n[ ].*)*) | (.*) )""",
    re.MULTILINE | re.VERBOSE,
)
_NON_TEXT_BLOCK = re.compile(
    r"""^(?: \$\$ [^$]{1,5000}+ \$\$
           | \{\{<[ ]*highlight\b (?s:.{1,5000}?) /[ ]*highlight[ ]*>\}\}
           | [ ]*+ (?:\{\{[<%][^{}]{0,500}+\}\}|\{%[^%]{0,500}+%\}) (?=[ ]*\r?$) )""",
    re.MULTILINE | re.VERBOSE,
)
_MDX_STATEMENT = re.compile(r"^(?:import|export) .*(?:\n[ \t]*\S.*)*", re.MULTILINE)
_ADMONITION = re.compile(r"^([ ]*+)(?::{3,}+|/{3,}+|!!!|\?\?\?\+?+|===(?= \"))[ ]*+[\w-]*+[ |]*+(.*)", re.MULTILINE)
_INDENTED_CONTAINER = re.compile(r"^ *(?:!!!|\?\?\?\+?|===) ", re.MULTILINE)
_NON_TEXT_INLINE = re.compile(
    r"""\{\{[<%][^{}\n]{0,500}+\}\} | \{%[^%\n]{0,500}+%\} | \{/?\*[^{}\n]{0,500}+\} | \{:?[ ]?[#.][^{}\n]{1,200}+\}
      | \[\^[\w-]{1,50}+\]:?+ | \[![A-Z]{3,10}\]""",
    re.VERBOSE,
)
_INLINE_SYNTAX = re.compile(rf"[\n\\`*_\[<&~{_MASK}]")
_UNMASKED_RUN = re.compile(f"[^{_MASK}]+")
_LINK_END = re.compile(r"\](?:\((?:[^()]|\([^()]*+\))*+\)|\[[^\[\]]*+\])?")
_CODE_TAG = re.compile(rf"<(/?)(?:{'|'.join(CODE_TAGS)})[\s>]", re.IGNORECASE)
_KINDS_BY_TOKEN: dict[str, BlockKind] = {"heading_open": "heading", "td_open": "cell", "th_open": "cell"}


@cache
def _get_parser(has_indented_code: bool) -> MarkdownIt:
    from markdown_it import MarkdownIt

    # Inline content is parsed on demand. Without `text_join`, escapes and entities retain their markup.
    parser = MarkdownIt("commonmark", {"maxNesting": 50}).enable(["table", "strikethrough"])
    parser.core.ruler.disable(["inline", "text_join"])
    return parser if has_indented_code else parser.disable("code")


def parse_mdx(text: str) -> list[TextBlock]:
    return parse_markdown(text, is_mdx=True)


def parse_markdown(text: str, *, is_mdx: bool = False) -> list[TextBlock]:
    check_block_count(text.count("\n") + text.count("|"))
    check_markup_count(sum(map(text.count, "*_[`<&\\~")))
    front_matter = _FRONT_MATTER.match(text)
    blocks = list(_iter_front_matter_blocks(front_matter[0])) if front_matter else []
    masked_text = _mask_extensions(text, is_mdx)
    # In MDX and in MkDocs admonitions, indented lines are text.
    parser = _get_parser(not is_mdx and not _INDENTED_CONTAINER.search(text))
    line_starts, environment = [*LineIndex(text).line_starts, len(text)], dict[str, Any]()
    cursor = list_depth = 0
    previous_type = ""
    for token in parser.parse(masked_text, environment):
        list_depth += token.nesting * token.type.startswith("list_item")
        if token.map and token.type in ("html_block", "inline"):
            start, end = max(cursor, line_starts[token.map[0]]), line_starts[token.map[1]]
            if token.type == "html_block":
                blocks += parse_html(masked_text[start:end].replace(_MASK, " "), start)
            elif token.content.strip(_MASK + " \n"):
                start, cursor = span = _locate_content(masked_text, token.content, start, end)
                reader = _InlineReader(masked_text, span)
                if _INLINE_SYNTAX.search(token.content):
                    reader.read_tokens(parser.inline.parse(token.content, parser, environment, []) or [])
                else:
                    reader.builder.add_text(token.content, start)
                kind = _KINDS_BY_TOKEN.get(previous_type, "item" if list_depth else "paragraph")
                blocks += reader.builder.build_blocks(kind, span)
        previous_type = token.type
    return blocks


def _iter_front_matter_blocks(front_matter: str) -> Iterator[TextBlock]:
    for field in _FRONT_MATTER_TEXT.finditer(front_matter):
        builder, group = BlockBuilder(), field.lastindex or 0
        builder.add_text(field[group], field.start(group))
        yield from builder.build_blocks("metadata")


def _mask_extensions(text: str, is_mdx: bool) -> str:
    """Mask the syntax of site generators, without changing any offset."""

    def replace_with_spaces(match: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", match[0])

    def replace_with_heading(admonition: re.Match[str]) -> str:
        title = re.sub(r'\A["\[]|["\]](?=\s*\Z)', " ", admonition[2])
        return f"{admonition[1]}#".ljust(len(admonition[0]) - len(title)) + title

    for pattern in (_FRONT_MATTER, _NON_TEXT_BLOCK, *[_MDX_STATEMENT] * is_mdx):
        text = pattern.sub(replace_with_spaces, text)
    text = _ADMONITION.sub(replace_with_heading, text)
    return _NON_TEXT_INLINE.sub(lambda match: _MASK * len(match[0]), text).replace("\0", " ")


def _locate_content(text: str, content: str, start: int, end: int) -> tuple[int, int]:
    """Return the range of `content` within `text[start:end]`. The parser reports only line numbers."""
    lines = [line.strip() for line in content.strip(_MASK + " \n").split("\n")]
    for spelling in (lines[0], lines[0].replace("|", "\\|")):  # Pipes in table cells are unescaped.
        if (content_start := text.find(spelling, start, end)) >= 0:
            if len(lines) == 1:
                return content_start, content_start + len(spelling)
            return content_start, max(text.rfind(lines[-1], content_start, end), content_start) + len(lines[-1])
    return start, start + len(text[start:end].rstrip())


class _InlineReader:
    """Locates inline tokens in the file by searching for each after the previous one."""

    def __init__(self, text: str, span: tuple[int, int]) -> None:
        self.builder = BlockBuilder()
        self._text, (self._cursor, self._end) = text, span
        self._code_start: int | None = None

    def read_tokens(self, tokens: Sequence[Token]) -> None:
        is_autolink = False
        for token in tokens:
            if token.markup == "autolink":
                is_autolink = token.nesting > 0
            elif token.type == "text" and is_autolink:
                self.builder.add_code(token.content, *self._consume(token.content))
            elif token.type == "text":
                self._read_text(token.content)
            elif token.type == "image":
                self._consume("![")
                self.read_tokens(token.children or ())
                self._consume_link_end()
            else:
                self._read_markup(token)

    def _read_text(self, content: str) -> None:
        for run in _UNMASKED_RUN.findall(content):
            start, end = self._consume(run)
            if self._code_start is None and end > start:
                self.builder.add_text(run, start)
            elif self._code_start is None:
                self.builder.add_replacement(" ".join(run.split()) or " ", start, end)

    def _read_markup(self, token: Token) -> None:
        match token.type:
            case "text_special":
                self.builder.add_replacement(token.content, *self._consume(token.markup))
            case "softbreak" | "hardbreak":
                self.builder.add_replacement("\n", *self._consume("\n"))
            case "code_inline":
                self.builder.add_code(token.content, self._consume(token.markup)[0], self._consume(token.markup)[1])
            case "link_close":
                self._consume_link_end()
            case "html_inline":
                self._read_tag(token.content, *self._consume(token.content))

    def _read_tag(self, markup: str, start: int, end: int) -> None:
        if markup.lower().startswith("<br"):
            self.builder.add_replacement("\n", start, end)
        elif (tag := _CODE_TAG.match(markup)) and not tag[1] and self._text.find("</", end, self._end) >= 0:
            self._code_start = end
        elif tag and self._code_start is not None:
            self.builder.add_code(self._text[self._code_start : start], self._code_start, start)
            self._code_start = None

    def _consume(self, markup: str) -> tuple[int, int]:
        """Advance past the next occurrence of `markup` and return its range, which is empty if there is none."""
        if (start := self._text.find(markup, self._cursor, self._end)) < 0:
            return self._cursor, self._cursor
        self._cursor = start + len(markup)
        return start, self._cursor

    def _consume_link_end(self) -> None:
        if link_end := _LINK_END.search(self._text, self._cursor, self._end):
            self._cursor = link_end.end()
