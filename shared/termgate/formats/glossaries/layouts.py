"""Detect the layout of a table: rows under a header, headerless pairs, or a plain list."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from termgate.errors import InputError
from termgate.formats.glossaries.column_overrides import (
    apply_title_override,
    get_positional_columns,
    resolve_header_columns,
    validate_title_overrides,
)
from termgate.formats.glossaries.columns import TableColumn, inherit_column_languages
from termgate.formats.glossaries.language_names import describe_ambiguous_title, is_language, resolve_language_name
from termgate.formats.glossaries.parsed_glossary import ParsedGlossary, try_canonicalize_tag
from termgate.formats.glossaries.rows import read_rows
from termgate.formats.glossaries.tables import FileTable, TableRow
from termgate.languages import language_tags

MAX_TITLE_ROWS = 10

_PAIR_COLUMNS = ("term", "target", "source_language", "target_language", "number")
"""DeepL's layout for several languages. Its glossary generator adds the fifth cell, a score."""
_USAGE_TITLES = ["id", "term", "language", "form", "strings"]
_INLINE_PAIR_PATTERN = re.compile(r"\w\)? (?:[-=\u2013\u2014→:]|[-=]>) \w")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,6}[.)])\s+")


def read_tables(tables: Iterable[FileTable], parsed_glossary: ParsedGlossary, sheet: str | None = None) -> None:
    """Read `sheet`, or else the first sheet that has a header, or else the first sheet."""
    all_tables = list(tables)
    table_samples = [(table, list(islice(table.rows, 200))) for table in all_tables if sheet in (None, table.sheet)]
    if not table_samples:
        names = ", ".join(table.sheet for table in all_tables)
        raise InputError(
            f"{parsed_glossary.name} has no sheet {sheet!r}. It has: {names}."
            if names
            else f"{parsed_glossary.name} is empty."
        )
    tables_with_header = (
        (table, sample_rows, header_match)
        for table, sample_rows in table_samples
        if (header_match := _find_header(sample_rows, parsed_glossary))
    )
    table, sample_rows, (row_index, columns) = next(tables_with_header, (*table_samples[0], (-1, [])))
    if other_sheets := [other.sheet for other, _ in table_samples if other is not table]:
        parsed_glossary.warnings.append(
            f"Read the sheet {table.sheet!r}, and not {', '.join(other_sheets)}: see --sheet."
        )
    parsed_glossary.guessed_encoding, parsed_glossary.revision = table.encoding, table.revision
    for row in sample_rows[: max(row_index, 0)]:
        parsed_glossary.skip_row(row.line, "above the header")
    if {"decision", "your form"} <= {header_match.title.casefold() for header_match in columns}:
        raise InputError(
            f"{parsed_glossary.name} is a review queue. Read its decisions with `termgate review --import`."
        )
    del sample_rows[: row_index + 1]
    columns = (
        get_positional_columns(parsed_glossary)
        or columns
        or _infer_headerless_columns(table, sample_rows, parsed_glossary)
    )
    rows: Iterable[TableRow] = chain(sample_rows, table.rows)
    if [column.title for column in columns[: len(_USAGE_TITLES)]] == _USAGE_TITLES:
        rows, columns = _read_usage_report(rows, columns, parsed_glossary)
    if table.delimiter in ("", "\t"):  # Cells beyond the titles cannot come from an unquoted comma.
        columns += [TableColumn("", "unknown")] * (
            max((len(row.cells) for row in sample_rows), default=0) - len(columns)
        )
    elif len(columns) == 1:  # In a list, a comma is part of the term.
        rows = (row if len(row.cells) == 1 else TableRow(row.line, [row.text]) for row in rows)
    if len(columns) == 1 and sum(bool(_BULLET.match(row.cells[0])) for row in sample_rows) > max(
        1, len(sample_rows) * 0.8
    ):
        rows = (TableRow(row.line, [_BULLET.sub("", row.cells[0]), *row.cells[1:]]) for row in rows)
    read_columns(rows, columns, parsed_glossary)


def _read_usage_report(
    rows: Iterable[TableRow], columns: list[TableColumn], parsed_glossary: ParsedGlossary
) -> tuple[list[TableRow], list[TableColumn]]:
    """Reduce the output of `learn --output` to the most frequent translation of each slot, which is its first row."""
    parsed_glossary.is_usage_report, first_rows = True, dict[tuple[str, str], TableRow]()
    for row in rows:
        first_rows.setdefault((row.get_cell(0), row.get_cell(2)), TableRow(row.line, row.cells[:4]))
    return list(first_rows.values()), [TableColumn("id", "id"), *columns[1:3], TableColumn("form", "target")]


def read_columns(rows: Iterable[TableRow], columns: list[TableColumn], parsed_glossary: ParsedGlossary) -> None:
    if any(table_column.role == "target_language" for table_column in columns):
        rows, columns = _pivot_languages(list(rows), columns, parsed_glossary)
    validate_title_overrides(columns, parsed_glossary)
    read_rows(rows, inherit_column_languages(_assign_column_languages(columns, parsed_glossary)), parsed_glossary)


def _find_header(
    sample_rows: Sequence[TableRow], parsed_glossary: ParsedGlossary
) -> tuple[int, list[TableColumn]] | None:
    if _is_pair_layout(sample_rows) and not all(is_language(cell, ()) for cell in sample_rows[0].cells):
        return None  # The two language cells of the first row are not a header.
    max_cell_count, single_cell_header = 0, None
    for row_index, row in enumerate(sample_rows[: MAX_TITLE_ROWS + 1]):
        cell_count, previous_row = sum(map(bool, row.cells)), sample_rows[row_index - 1]
        # After the first row, only a visually separated row can be a header: a list may contain the term "en".
        if (
            row_index == 0
            or cell_count > max_cell_count
            or row.line > previous_row.line + 1
            or previous_row.cells[0].startswith("#")
        ):
            columns = resolve_header_columns(
                row.cells, [later_row.cells for later_row in sample_rows[row_index + 1 :]], parsed_glossary
            )
            if _is_header(columns, parsed_glossary, is_first=row_index == 0):
                if cell_count > 1:
                    return row_index, columns
                if row_index == 0 or any(
                    later_row.line == row.line + 1 for later_row in sample_rows[row_index + 1 : row_index + 2]
                ):
                    single_cell_header = single_cell_header or (
                        row_index,
                        columns,
                    )  # It may instead be a title, such as "Terms".
        max_cell_count = max(max_cell_count, cell_count)
    return (
        single_cell_header
        if single_cell_header and (single_cell_header[0] < 3 or sample_rows[0].cells[0].startswith("#"))
        else None
    )


def _is_header(columns: Sequence[TableColumn], parsed_glossary: ParsedGlossary, *, is_first: bool) -> bool:
    terms, titles = [c for c in columns if c.role == "term"], [c for c in columns if c.title]
    tags, recognized_count = (
        [try_canonicalize_tag(c.language) for c in columns[:3]],
        sum(c.role != "unknown" for c in columns),
    )
    if not terms or (len(tags) == 2 and parsed_glossary.targets and tags[0] == tags[1] is not None):
        return False  # `English,Englisch` is a pair.
    if recognized_count > 1 or (len(titles) > 1 and not is_first):
        return recognized_count > 1
    if terms[0].language:
        return (
            bool(language_tags.find_matching_tag(terms[0].language, [parsed_glossary.source]))
            if parsed_glossary.source
            else len(titles) == 1
        )
    # A list may begin with "word" or "source", and `term,Begriff` is a pair if pairs are expected.
    return (
        "term" in terms[0].title.casefold()
        if len(titles) == 1
        else parsed_glossary.for_fill or not parsed_glossary.targets
    )


def _assign_column_languages(columns: list[TableColumn], parsed_glossary: ParsedGlossary) -> list[TableColumn]:
    """Assign languages to `term` and `target` columns. Raise InputError if there is no source column."""
    for table_column in columns:
        if table_column.title not in parsed_glossary.resolved_titles and (
            interpretations := describe_ambiguous_title(
                table_column.title, [parsed_glossary.source, *parsed_glossary.known_languages]
            )
        ):
            raise InputError(
                f"{table_column.title!r} could mean {interpretations}. Say which, as in --columns '"
                f"{table_column.title}={interpretations.split()[0]}'."
            )
    language_names = [
        table_column.language for table_column in columns if table_column.role == "term" and table_column.language
    ]
    # If there is another term column, `source` means provenance.
    untagged_indexes = [
        index for index, table_column in enumerate(columns) if table_column.role == "term" and not table_column.language
    ]
    untagged_indexes.sort(key=lambda index: "term" not in columns[index].title.casefold())
    has_source_column = bool(parsed_glossary.source) and any(
        language_tags.find_matching_tag(name, [parsed_glossary.source]) for name in language_names
    )
    for index in untagged_indexes:
        if index != untagged_indexes[0] or (has_source_column and "term" not in columns[index].title.casefold()):
            columns[index] = columns[index]._replace(role="note")
    if any(table_column.role == "term" and not table_column.language for table_column in columns):
        parsed_glossary.require_source_language()
    elif not language_names:
        raise InputError(
            f"No column of {parsed_glossary.name} holds the terms. Name one `term`, or by its language: see --columns."
        )
    else:
        parsed_glossary.select_source_language(language_names)
        if parsed_glossary.source not in [parsed_glossary.resolve_language(name) for name in language_names]:
            raise InputError(
                f"{parsed_glossary.name} has no column for {parsed_glossary.source}. It has: "
                f"{', '.join(language_names)}."
            )
    target_indexes = [index for index, table_column in enumerate(columns) if table_column.role == "target"]
    for index, tag in zip(
        target_indexes,
        parsed_glossary.get_undeclared_target_languages(len(target_indexes)) if target_indexes else (),
        strict=True,
    ):
        columns[index] = columns[index]._replace(role="term", language=tag)
    return columns


def _pivot_languages(
    rows: list[TableRow], columns: list[TableColumn], parsed_glossary: ParsedGlossary
) -> tuple[Iterable[TableRow], list[TableColumn]]:
    """Convert a table with a language in each row to one with a column per language."""
    index_by_role = {
        table_column.role: index
        for index, table_column in reversed(list(enumerate(columns)))
        if not table_column.language
    }
    term_index_by_language_index = (
        {index_by_role["source_language"]: index_by_role["term"]}
        if {"source_language", "term", "target"} <= index_by_role.keys()
        else {}
    )
    term_index_by_language_index[index_by_role.get("target_language", 0)] = index_by_role.get(
        "target", index_by_role.get("term", 0)
    )
    spellings = list(dict.fromkeys(row.get_cell(index) for row in rows for index in term_index_by_language_index))[:200]
    language_columns = [
        apply_title_override(
            TableColumn(s, "term", resolve_language_name(s[:80], parsed_glossary.known_languages)), parsed_glossary
        )
        for s in spellings
    ]
    language_columns = [table_column for table_column in language_columns if table_column.language]
    if not language_columns or (
        "target" not in index_by_role
        and any(table_column.role == "term" and table_column.language for table_column in columns)
    ):
        return rows, columns  # For example, a column of programming languages.

    def iter_pivoted_rows() -> Iterator[TableRow]:
        for row in rows:
            texts = {
                row.get_cell(language): row.get_cell(index)
                for language, index in term_index_by_language_index.items()
                if row.get_cell(index)
            }
            cells = [texts.pop(table_column.title, "") for table_column in language_columns]
            if texts:
                parsed_glossary.skip_row(row.line, f"{min(texts)[:40]!r} names no language")
            else:
                yield TableRow(row.line, cells + row.cells)

    other_columns = [
        TableColumn(c.title, "number")
        if index in (*term_index_by_language_index, *term_index_by_language_index.values())
        else c
        for index, c in enumerate(columns)
    ]
    return iter_pivoted_rows(), language_columns + other_columns


def _infer_headerless_columns(
    table: FileTable, sample_rows: list[TableRow], parsed_glossary: ParsedGlossary
) -> list[TableColumn]:
    """Infer the columns, and remove leading comments and titles from `sample_rows`."""
    # OmegaT's glossaries open with comments. Elsewhere "#hashtag" may be a term, but "# Exported on" is not.
    comment_prefix = "#" if table.delimiter == "\t" else "# "
    while (
        sample_rows
        and sample_rows[0].cells[0].startswith(comment_prefix)
        and (len(sample_rows[0].cells) == 1 or comment_prefix == "# ")
    ):
        parsed_glossary.skip_row(sample_rows.pop(0).line, "a comment")
    if _is_pair_layout(sample_rows):
        return [TableColumn("", role) for role in _PAIR_COLUMNS]
    parsed_glossary.require_source_language()
    if _is_term_list(table, sample_rows, parsed_glossary):
        if len(sample_rows) > 1 and all(_INLINE_PAIR_PATTERN.search(row.text) for row in sample_rows):
            raise InputError(
                f"Each line of {parsed_glossary.name} has two values. Separate them with a tab, or pass --columns term."
            )
        return [TableColumn("", "term")]
    width = max(len(row.cells) for row in sample_rows)
    tags = parsed_glossary.get_undeclared_target_languages(
        len(parsed_glossary.targets) if 0 < len(parsed_glossary.targets) < width else 1
    )
    for _ in range(_count_title_rows(sample_rows, table.delimiter)):
        parsed_glossary.skip_row(
            sample_rows.pop(0).line, "a title, since it has no second column. If it is a term, pass --columns"
        )
    definitions = f", and column {len(tags) + 2} as definitions" * (width > len(tags) + 1)
    parsed_glossary.warnings.append(
        f"Found no header, so line {sample_rows[0].line} is read as terms too{definitions}. See --columns."
    )
    parsed_glossary.adds_synonyms = table.delimiter == "\t" and not parsed_glossary.name.lower().endswith(
        (".tsv", ".csv")
    )
    columns = [TableColumn(f"column {n}", "term", tag) for n, tag in enumerate(["", *tags], 1)]
    return [*columns, TableColumn(f"column {len(columns) + 1}", "definition")]  # OmegaT's comment.


def _count_title_rows(sample_rows: Sequence[TableRow], delimiter: str) -> int:
    """Count leading title rows. A spreadsheet pads a title with delimiters, so it resembles an untranslated term."""
    single_cell_count = next(row_index for row_index, row in enumerate(sample_rows) if len(row.cells) > 1)
    has_single_title = (
        single_cell_count == 1 and len(sample_rows) > 2 and all(len(row.cells) > 1 for row in sample_rows[1:])
    )
    if has_single_title or (
        single_cell_count and sample_rows[single_cell_count].line > sample_rows[single_cell_count - 1].line + 1
    ):
        return single_cell_count
    return next(row_index for row_index, row in enumerate(sample_rows) if delimiter in row.text)


def _is_term_list(table: FileTable, sample_rows: Sequence[TableRow], parsed_glossary: ParsedGlossary) -> bool:
    multi_cell_count = sum(len(row.cells) > 1 for row in sample_rows)
    if table.delimiter in ("", "\t") or not multi_cell_count:
        return not multi_cell_count
    if not parsed_glossary.name.lower().endswith(".csv") and (parsed_glossary.for_fill or not parsed_glossary.targets):
        return True
    padded_count = sum(len(row.cells) == 1 and row.text.endswith(table.delimiter) for row in sample_rows)
    return (multi_cell_count + padded_count) * 2 <= len(sample_rows)


def _is_pair_layout(sample_rows: Sequence[TableRow]) -> bool:
    pair_flags = [
        all(is_language(row.get_cell(index), ()) for index in (2, 3)) and len(row.cells) < 6 for row in sample_rows[:20]
    ]
    return any(pair_flags[:1]) and sum(pair_flags) * 2 > len(pair_flags)
