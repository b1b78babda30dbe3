"""Read PO, plain JSON and YAML glossaries by converting each to a table."""

from collections.abc import Iterator

from termgate.errors import InputError
from termgate.formats.catalogs.gettext import read_po
from termgate.formats.catalogs.model import CatalogSyntaxError
from termgate.formats.glossaries.column_overrides import resolve_header_columns
from termgate.formats.glossaries.columns import TableColumn, parse_column_title
from termgate.formats.glossaries.layouts import read_columns
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary
from termgate.formats.glossaries.rows import join_terms
from termgate.formats.glossaries.tables import MAX_COLUMNS, TableRow
from termgate.formats.parsers.trees import LocatedString, TreeNode, TreeSyntaxError, parse_json, parse_yaml_documents
from termgate.languages import language_tags

_COMMENT_KEYS = ("$schema", "$comment", "_comment", "_comments", "_meta", "_note", "//")
"""Keys conventionally used as comments in JSON."""

TitledCells = list[tuple[str, str]]
"""(title, text) pairs."""


def read_gettext(data: bytes, parsed_glossary: ParsedGlossary) -> None:
    try:
        [file] = read_po(data, True)
    except CatalogSyntaxError as error:
        raise InputError(f"{parsed_glossary.name}, line {error.line}: {error}") from error
    if file.source_language and not parsed_glossary.source:
        parsed_glossary.select_source_language([file.source_language])
    is_translated = any(message.target for message in file.messages)
    target = (
        TableColumn(file.language, "term", file.language)
        if file.language
        else TableColumn("msgstr", "target" if is_translated else "number")
    )
    columns = [
        TableColumn("msgid", "term"),
        target,
        TableColumn("", "definition"),
        TableColumn("", "note", note="context"),
        TableColumn("", "flags"),
    ]

    def iter_rows() -> Iterator[TableRow]:
        for message in file.messages:
            key = message.key.removesuffix("[0]") if not message.key.endswith(message.source) else message.key
            if key.endswith(message.source):  # Of a plural, only the first form is the term.
                context = key.removesuffix(message.source)[:-1]
                cells = [message.source, message.target, message.comment or context, context, ",".join(message.flags)]
                yield TableRow(message.line, [cell.strip() for cell in cells])

    parsed_glossary.resolved_titles.add(file.language)
    read_columns(iter_rows(), columns, parsed_glossary)


def parse_tree(text: str, file_type: str, name: str) -> TreeNode:
    """Parse `text` as JSON or YAML. Several YAML documents are read as a list."""
    try:
        documents = [parse_json(text)] if file_type == "JSON" else parse_yaml_documents(text)
    except TreeSyntaxError as error:
        raise InputError(f"{name}, line {error.line}: {error}" if error.line else f"{name}: {error}") from error
    return documents[0] if len(documents) == 1 else documents


def read_tree(tree: TreeNode, parsed_glossary: ParsedGlossary) -> None:
    """Read a mapping of terms or languages, or a list of records, treating keys as column titles."""
    try:
        records = list(_iter_records(tree, parsed_glossary))
    except TypeError as error:
        raise InputError(
            f"{parsed_glossary.name} is JSON or YAML, but not a glossary: map each term to its translation, or "
            f"to its fields."
        ) from error
    titles = list(dict.fromkeys(str(title) for record in records for title, _ in record))
    if len(titles) > MAX_COLUMNS:
        raise InputError(
            f"{parsed_glossary.name} is not a glossary: its entries have over {MAX_COLUMNS:,} different fields."
        )
    rows, line = [], 1
    for record in records:
        line, cells = next((text.line for _, text in record if isinstance(text, LocatedString)), line), dict(record)
        rows.append(TableRow(line, [cells.get(title, "").strip() for title in titles]))
    if parsed_glossary.column_specs:
        parsed_glossary.title_overrides |= dict(
            zip((title.casefold() for title in titles), parsed_glossary.column_specs, strict=False)
        )
    if rows:
        read_columns(
            rows, resolve_header_columns(titles, [row.cells for row in rows[:200]], parsed_glossary), parsed_glossary
        )


def _iter_records(node: TreeNode, parsed_glossary: ParsedGlossary) -> Iterator[TitledCells]:
    if isinstance(node, list):
        yield from filter(
            None,
            (
                list(_iter_record_cells(item)) if isinstance(item, tuple) else [("term", _scalar_to_text(item))]
                for item in node
            ),
        )
        return
    if not isinstance(node, tuple):
        raise TypeError
    node = tuple(item for item in node if item[0] not in _COMMENT_KEYS)
    lists = [
        value
        for key, value in node
        if key in ("terms", "glossary", "entries", "concepts", "items") and isinstance(value, list | tuple)
    ]
    # A mapping of terms may contain the term "glossary" or "items", whose value is a translation, not entries.
    is_wrapped = len(lists) == 1 and (len(node) == 1 or _contains_mappings(lists[0]))
    if is_wrapped and (
        sum(isinstance(value, tuple | list) for _, value in node) <= 2 or _contains_entries(lists[0], parsed_glossary)
    ):
        yield from _iter_wrapped_records(node, lists[0], parsed_glossary)
    elif _is_record(node, parsed_glossary):
        if all(isinstance(value, list) for _, value in node):
            raise TypeError  # Ambiguous: one concept's synonyms, or a list of terms for each language.
        yield list(_iter_record_cells(node))
    elif len(node) <= 100 and all(
        isinstance(value, tuple) and parse_column_title(key, parsed_glossary.known_languages).language == key
        for key, value in node
    ):
        records: dict[str, TitledCells] = {}
        has_keys = bool(parsed_glossary.source) and any(
            language_tags.find_matching_tag(tag, [parsed_glossary.source]) for tag, _ in node
        )
        for tag, key, value in ((tag, _scalar_to_text(key), value) for tag, terms in node for key, value in terms):
            records.setdefault(key, [("key" if has_keys else "term", key)]).extend(_iter_value_cells(tag, value))
        yield from records.values()
    else:
        for term, value in node:
            cells = list(_iter_record_cells(value) if isinstance(value, tuple) else _iter_value_cells("target", value))
            if (
                isinstance(value, tuple)
                and cells
                and all(
                    parse_column_title(title, parsed_glossary.known_languages).role == "unknown"
                    for title, _ in cells[:9]
                )
            ):
                raise TypeError  # For example, the keys of a locale file.
            language_names = [
                table_column.language
                for title, _ in cells
                if (table_column := parse_column_title(title, parsed_glossary.known_languages)).role == "term"
            ]
            is_key = bool(parsed_glossary.source) and any(
                name and language_tags.find_matching_tag(name, [parsed_glossary.source]) for name in language_names
            )
            yield [("id" if "term" in dict(cells) else "key" if is_key else "term", _scalar_to_text(term)), *cells]


def _iter_wrapped_records(node: TreeNode, entries: TreeNode, parsed_glossary: ParsedGlossary) -> Iterator[TitledCells]:
    """Yield the entries under a key such as `terms`, and the terms of a sibling `doNotTranslate` list."""
    yield from (records := list(_iter_records(entries, parsed_glossary)))
    titles = (
        title
        for record in records[:1]
        for title, _ in record
        if parse_column_title(title, parsed_glossary.known_languages).role == "term"
    )
    title = "term" if parsed_glossary.source else next(titles, "term")
    for key, value in node:
        if parse_column_title(_scalar_to_text(key), ()).role == "do_not_translate" and isinstance(value, list):
            yield from (
                [
                    *(
                        _iter_record_cells(list_item)
                        if isinstance(list_item, tuple)
                        else _iter_value_cells(title, list_item)
                    ),
                    (key, "yes"),
                ]
                for list_item in value
            )
        elif value is not entries and isinstance(value, list | tuple):
            parsed_glossary.warnings.append(f"Left out {key[:40]!r}, which stands beside the terms.")


def _contains_mappings(node: TreeNode) -> bool:
    return isinstance(node, tuple) or any(isinstance(item, tuple) for item in node)


def _contains_entries(node: TreeNode, parsed_glossary: ParsedGlossary) -> bool:
    return isinstance(node, list) or all(
        parse_column_title(_scalar_to_text(key), parsed_glossary.known_languages).role == "unknown"
        for key, _ in node[:1]
    )


def _is_record(node: TreeNode, parsed_glossary: ParsedGlossary) -> bool:
    """Return whether `node` is one entry, not a mapping of terms: it has a translation and most keys are
    column titles.
    """
    columns = [parse_column_title(_scalar_to_text(key), parsed_glossary.known_languages) for key, _ in node[:100]]
    terms, unknown_count = [c for c in columns if c.role == "term"], sum(c.role == "unknown" for c in columns)
    is_flat = not any(isinstance(value, tuple) for (_, value), c in zip(node, columns, strict=False) if c in terms)
    return is_flat and len(terms) > 1 and any(c.language for c in terms) and unknown_count * 4 <= len(columns)


def _iter_record_cells(record: TreeNode) -> Iterator[tuple[str, str]]:
    for key, value in record:
        if not isinstance(value, tuple):
            yield from _iter_value_cells(_scalar_to_text(key), value)
        elif key in ("translations", "translation", "targets", "forms"):
            yield from _iter_record_cells(value)
        else:  # Either `de: {term, status}` or `synonyms: {de}`. A title may have its language on either side.
            for inner_key, text in value:
                is_term = inner_key == "text" or (inner_key == "preferred" and text not in ("true", "false"))
                yield from _iter_value_cells(
                    f"{'term' if is_term else _scalar_to_text(inner_key)} [{_scalar_to_text(key)}]", text
                )


def _iter_value_cells(title: str, value: TreeNode) -> Iterator[tuple[str, str]]:
    if not isinstance(value, list):
        yield from [(title, text)] if (text := _scalar_to_text(value)) else ()
    elif len(value) > 1 and (table_column := parse_column_title(title, ())).role == "term":
        yield title, _scalar_to_text(value[0])
        yield (
            f"synonyms [{table_column.language}]" if table_column.language else "synonyms",
            join_terms(map(_scalar_to_text, value[1:])),
        )
    elif value:
        yield title, join_terms(map(_scalar_to_text, value)) if len(value) > 1 else _scalar_to_text(value[0])


def _scalar_to_text(node: TreeNode) -> str:
    if not isinstance(node, str | None):
        raise TypeError
    return node or ""
