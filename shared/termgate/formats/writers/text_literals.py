"""Locate the string literals of PO, JSON, YAML, TOML, properties, Apple strings and Fluent files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import yaml
from fluent.syntax import FluentParser, ast

from termgate.formats.writers.literals import (
    BACKSLASH_ESCAPE,
    LiteralSyntax,
    StringLiteral,
    encode_unicode_escape,
    escape_backslashes,
    escape_quoted_text,
)
from termgate.formats.writers.text_edits import TextEdit

_BODY = r'(?:[^"\\]++|\\.)*+'
_COMMENT = r"//[^\r\n]*+|/\*.*?\*/"
_CONTINUATION = r"\\(?:\r\n?|\n)[ \t\f]*+"

_VERBATIM = LiteralSyntax()
_QUOTED = LiteralSyntax(
    re.compile(rf"(?P<join>{_CONTINUATION})|(?P<escape>{BACKSLASH_ESCAPE})"),
    escape_quoted_text,
    encode_character=encode_unicode_escape,
)
_PO = LiteralSyntax(re.compile(rf'(?P<escape>{BACKSLASH_ESCAPE})|(?P<join>"\s*+")'), escape_quoted_text)
_PROPERTIES = replace(_QUOTED, escape=escape_backslashes)
_YAML_STYLES = {
    '"': replace(
        _QUOTED,
        tokens=re.compile(rf"(?P<join>{_CONTINUATION})|(?P<escape>\\(?:x\w\w|u\w{{4}}|U\w{{8}}|.))"),
        unescape=lambda escape: str(yaml.safe_load(f'"{escape}"')),
    ),
    "'": LiteralSyntax(re.compile("(?P<escape>'')"), lambda text: text.replace("'", "''"), lambda escape: "'"),
}

_PO_ENTRY = re.compile(
    rf'(?P<comments>(?:#[^\r\n]*+\s*+)*+)(?:(?:msgctxt|msgid_plural|msgid)\s*+(?:"{_BODY}"\s*+)++)*+'
    rf'(?P<targets>(?:msgstr(?:\[\d+\])?\s*+(?:"{_BODY}"\s*+)++)*+)'
)
_PO_TARGET = re.compile(rf'msgstr(?:\[\d+\])?\s*+"({_BODY}(?:"\s*+"{_BODY})*+)"')
_JSON_TOKEN = re.compile(rf'{_COMMENT}|"(?P<body>{_BODY})"(?P<colon>\s*+:)?', re.DOTALL)
_XCSTRINGS_STATE = re.compile(r'"state"\s*:\s*"(\w*)"')
_APPLE_TOKEN = re.compile(rf'{_COMMENT}|"{_BODY}"|=(?:\s++|{_COMMENT})*+"(?P<body>{_BODY})"', re.DOTALL)
_PROPERTY = re.compile(
    rf"[#!][^\r\n]*+|(?=\S)(?:[^\s=:\\]|{_CONTINUATION}|\\.)*+[ \t\f]*+[=:]?[ \t\f]*+"
    rf"(?P<body>(?:[^\r\n\\]++|{_CONTINUATION}|\\.)*+)"
)
_TOML_TOKEN = re.compile(
    rf'''#[^\r\n]*+|"""(?P<lines>(?:[^\\]|\\.)*?)"""(?!")|\'\'\'(?P<verbatim_lines>.*?)\'\'\'(?!')'''
    rf"""|(?:"{_BODY}"|'[^']*+')[ \t]*+[=.]|"(?P<body>{_BODY})"|'(?P<verbatim>[^']*+)'""",
    re.DOTALL,
)
_YAML_PREFIX = re.compile(r"(?:[&!]\S*+\s++)*+(?:[|>][^\r\n]*+)?")


def iter_po_literals(text: str) -> Iterator[StringLiteral]:
    for entry in _PO_ENTRY.finditer(text):
        for target in _PO_TARGET.finditer(text, *entry.span("targets")):
            yield StringLiteral(target.start(), [(*target.span(1), _PO)], partial(_build_fuzzy_edits, entry))


def _build_fuzzy_edits(entry: re.Match[str]) -> list[TextEdit]:
    text, (start, end) = entry.string, entry.span("comments")
    start = max(start, text.rfind("\n#~", start, end) + 1)  # Earlier comments belong to an obsolete entry.
    if flags := re.compile(r"^#,(.*)", re.MULTILINE).search(text, start, end):
        return (
            [] if "fuzzy" in re.findall(r"[\w-]+", flags[1]) else [TextEdit(flags.start(1), flags.start(1), " fuzzy,")]
        )
    previous_source = re.compile(r"^#\|", re.MULTILINE).search(text, start, end)
    offset = previous_source.start() if previous_source else end
    return [TextEdit(offset, offset, "#, fuzzy" + ("\r\n" if "\r\n" in entry[0] else "\n"))]


def iter_json_literals(text: str) -> Iterator[StringLiteral]:
    for token in _JSON_TOKEN.finditer(text):
        if token.lastgroup == "body":
            yield StringLiteral(token.start(), [(*token.span("body"), _QUOTED)])


def iter_xcstrings_literals(text: str) -> Iterator[StringLiteral]:
    def build_review_edits(start: int, end: int) -> list[TextEdit]:
        """A `stringUnit` object has only a state and a value."""
        state = _XCSTRINGS_STATE.search(text, text.rfind("{", 0, start), start) or _XCSTRINGS_STATE.search(
            text, end, text.find("}", end)
        )
        if state:
            return [TextEdit(*state.span(1), "needs_review")]
        return [TextEdit(end + 1, end + 1, ', "state" : "needs_review"')]

    for literal in iter_json_literals(text):
        yield replace(literal, review_edits=partial(build_review_edits, *literal.parts[0][:2]))


def iter_apple_literals(text: str) -> Iterator[StringLiteral]:
    for token in _APPLE_TOKEN.finditer(text):
        if token.lastgroup == "body":
            yield StringLiteral(token.start(), [(*token.span("body"), _QUOTED)])


def iter_properties_literals(text: str) -> Iterator[StringLiteral]:
    for entry in _PROPERTY.finditer(text):
        if entry["body"]:
            yield StringLiteral(entry.start(), [(*entry.span("body"), _PROPERTIES)])


def iter_toml_literals(text: str) -> Iterator[StringLiteral]:
    for token in _TOML_TOKEN.finditer(text):
        if token.lastgroup:
            start, end = token.span(token.lastgroup)
            literal = StringLiteral(token.start(), [(start, end, _QUOTED if token[0][0] == '"' else _VERBATIM)])
            if token.lastgroup == "verbatim":  # It has no escapes.
                literal.replace_literal = partial(_quote_toml_literal, *token.span())
            yield literal


def _quote_toml_literal(start: int, end: int, value: str) -> TextEdit | None:
    return TextEdit(start, end, f'"{escape_quoted_text(value)}"') if "'" in value else None


def iter_yaml_literals(text: str) -> Iterator[StringLiteral]:
    for event in yaml.parse(text, yaml.SafeLoader):  # The C parser's marks are not character offsets.
        if not (isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark):
            continue
        prefix, end = _YAML_PREFIX.match(text, event.start_mark.index), event.end_mark.index
        start = prefix.end() if prefix else event.start_mark.index
        if event.style in _YAML_STYLES:
            literal = StringLiteral(event.start_mark.index, [(start + 1, end - 1, _YAML_STYLES[event.style])])
        else:
            literal = StringLiteral(event.start_mark.index, [(start, end, _VERBATIM)])
        if not event.style:
            literal.replace_literal = partial(quote_plain_scalar, start, end)
        if event.style in ("|", ">") or not text.startswith(":", end):  # Otherwise it is a key.
            yield literal


def quote_plain_scalar(start: int, end: int, value: str) -> TextEdit | None:
    """Return an edit that quotes `value` if YAML would read it as something else, such as a boolean or a mapping."""
    try:
        if yaml.safe_load(value) == value:
            return None
    except yaml.YAMLError, ValueError:
        pass
    return TextEdit(start, end, f'"{escape_quoted_text(value)}"')


def iter_fluent_literals(text: str) -> Iterator[StringLiteral]:
    for entry in FluentParser().parse(text).body:
        if isinstance(entry, ast.Message | ast.Term):
            for pattern in filter(None, [entry.value, *(attribute.value for attribute in entry.attributes)]):
                yield from _iter_pattern_literals(pattern)


def _iter_pattern_literals(pattern: ast.Pattern) -> Iterator[StringLiteral]:
    """Yield the whole pattern, and each variant of its first select expression with the text around it."""
    parts = [_list_fluent_parts(element) for element in pattern.elements]
    for index, element in enumerate(pattern.elements):
        if isinstance(element, ast.Placeable) and isinstance(element.expression, ast.SelectExpression):
            for variant in element.expression.variants:
                variant_parts = [*parts[:index], *map(_list_fluent_parts, variant.value.elements), *parts[index + 1 :]]
                yield StringLiteral(_get_span(variant)[0], [part for group in variant_parts for part in group])
            return
    yield StringLiteral(_get_span(pattern)[0], [part for group in parts for part in group])


def _list_fluent_parts(element: ast.TextElement | ast.Placeable) -> list[tuple[int, int, LiteralSyntax]]:
    expression = element.expression if isinstance(element, ast.Placeable) else None
    if isinstance(expression, ast.SelectExpression):
        elements = (element for variant in expression.variants for element in variant.value.elements)
        return [part for element in elements for part in _list_fluent_parts(element)]
    if isinstance(expression, ast.StringLiteral):
        start, end = _get_span(expression)
        return [(start + 1, end - 1, _QUOTED)]
    return [(*_get_span(element), _VERBATIM)]


def _get_span(node: ast.SyntaxNode) -> tuple[int, int]:
    assert node.span is not None, "the parser records spans by default"
    return node.span.start, node.span.end
