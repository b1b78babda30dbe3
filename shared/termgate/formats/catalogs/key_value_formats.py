"""Parsers for key-value formats: Java properties and Fluent."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from termgate.formats.catalogs.escapes import decode_catalog_text, unescape_text
from termgate.formats.catalogs.model import CatalogMessage, CatalogSyntaxError, LineCounter, TranslationFile
from termgate.formats.catalogs.skip_reasons import NOT_DISPLAYED

if TYPE_CHECKING:
    from fluent.syntax import ast

_LINE_CONTINUATION = re.compile(r"\\\n[ \t\f]*|(\\.)")
_PROPERTY = re.compile(
    r"\s*+(?:[#!]([^\n]*+)|(?=\S)((?:[^\s=:\\]|\\\n[ \t]*+|\\.)*+)[ \t\f]*+[=:]?[ \t\f]*+((?:[^\n\\]++|\\.?)*+)|\Z)",
    re.DOTALL,
)

_MAX_VARIANTS = 20


def read_properties(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    text = decode_catalog_text(data)
    file, lines, notes = TranslationFile("", "", "", []), LineCounter(text), list[str]()
    for entry in _PROPERTY.finditer(text):
        if entry[1] is not None:
            notes.append(entry[1].strip())
        elif entry[2] is not None:
            key, value = (
                unescape_text(_LINE_CONTINUATION.sub(r"\1", part)) if "\\" in part else part
                for part in entry.group(2, 3)
            )
            file.messages.append(
                CatalogMessage(key, "", value, lines.get_line_number(entry.start(2)), "\n".join(notes))
            )
            notes = []
    return [file]


def read_fluent(data: bytes, fuzzy: bool) -> list[TranslationFile]:
    from fluent.syntax import FluentParser, ast

    text = decode_catalog_text(data)
    file, lines = TranslationFile("", "", "", []), LineCounter(text)
    try:
        entries = FluentParser().parse(text).body
    except RecursionError as error:
        raise CatalogSyntaxError(0, "The file's braces are nested too deep.") from error
    for entry in entries:
        if isinstance(entry, ast.Junk):
            reason = f"This is not valid Fluent: {entry.annotations[0].message}."
            raise CatalogSyntaxError(lines.get_line_number(_get_start_offset(entry)), reason)
        if isinstance(entry, ast.Message | ast.Term):
            name = entry.id.name if isinstance(entry, ast.Message) else f"-{entry.id.name}"
            note = (entry.comment.content or "") if entry.comment else ""
            # A term's attributes are grammatical metadata, such as gender, and are never displayed.
            attributes = entry.attributes if isinstance(entry, ast.Message) else []
            for key, pattern in [(name, entry.value), *((f"{name}.{a.id.name}", a.value) for a in attributes)]:
                if pattern and key.lower().endswith(("accesskey", ".key", ".style")):
                    file.record_skipped(NOT_DISPLAYED, key)
                elif pattern:
                    for label, string, offset in _iter_variants(pattern):
                        file.messages.append(
                            CatalogMessage(key + label, "", string, lines.get_line_number(offset), note)
                        )
    return [file]


def _get_start_offset(node: ast.SyntaxNode) -> int:
    return node.span.start if node.span else 0


def _iter_variants(pattern: ast.Pattern) -> Iterator[tuple[str, str, int]]:
    """Yield (label, text, offset) for each variant of the first select expression in `pattern`."""
    from fluent.syntax import ast

    parts = [_serialize_fluent_element(element) for element in pattern.elements]
    for index, element in enumerate(pattern.elements):
        expression = element.expression if isinstance(element, ast.Placeable) else None
        if isinstance(expression, ast.SelectExpression) and len(expression.variants) <= _MAX_VARIANTS:
            for variant in expression.variants:
                label = variant.key.name if isinstance(variant.key, ast.Identifier) else variant.key.value
                parts[index] = "".join(map(_serialize_fluent_element, variant.value.elements))
                yield f"[{label}]", "".join(parts), _get_start_offset(variant)
            return
    yield "", "".join(parts), _get_start_offset(pattern)


def _serialize_fluent_element(element: ast.TextElement | ast.Placeable) -> str:
    from fluent.syntax import ast, serializer

    if isinstance(element, ast.TextElement):
        return element.value
    if isinstance(element.expression, ast.SelectExpression):
        return "\n".join(
            "".join(map(_serialize_fluent_element, option.value.elements)) for option in element.expression.variants
        )
    if isinstance(element.expression, ast.StringLiteral):
        return element.expression.parse()["value"]
    return serializer.serialize_placeable(element)
