"""Reader for CSV and XLSX files that have a column for each language, such as product catalogs and Godot's files."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from termgate.errors import InputError
from termgate.formats.catalogs.format_detection import read_catalog_bytes, read_file_prefix
from termgate.formats.catalogs.model import FILE_LABEL, GLOSSARY_TABLE, NO_SOURCE, CatalogMessage, TranslationFile
from termgate.formats.catalogs.path_languages import is_common_language, is_source_language, parse_path_language
from termgate.languages.language_tags import get_base_language

if TYPE_CHECKING:
    from termgate.formats.glossaries.tables import FileTable, TableRow

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

_MAX_HEADER_ROW = 10
_MAX_TERM_WORDS = 3
_SEPARATOR = re.compile(r"[\s_.:/(\[-]+")
_GLOSSARY_TITLE = re.compile(
    r"(?:glossary|termbase|definition|do.not.translate|forbidden|synonyms?|origin|entry.id|terms?|made.by)\b"
)
_KEY_TITLE = re.compile(r"|keys?|id|sku|identifier|code|name|.*[ _](?:id|key|code|no)")
_NUMBER_TITLES = ("id", "no", "nr")
"""Language codes that usually denote an identifier."""


class _LanguageColumn(NamedTuple):
    column_index: int
    field: str
    """`description` for the title `description_fr`. Empty if the title is only a language."""
    language: str


type _ColumnPair = tuple[_LanguageColumn, _LanguageColumn]


def read_table_translations(path: Path, source: str, is_explicit: bool) -> list[TranslationFile]:
    """Return one file for each target language, or none if no sheet has columns in `source` and another language.

    Unless `is_explicit`, a glossary is not read, because its terms are not evidence of their own use.
    """
    if not is_explicit:
        try:
            # A data file can be large, so only the start of a text file is inspected.
            data = read_catalog_bytes(path) if path.suffix.lower() == ".xlsx" else _read_first_lines(path)
            titles = [title.lower() for _, header, _ in _iter_language_tables(data, source) for title in header]
        except InputError as error:
            reason = f"that cannot be opened ({error})"
            return [TranslationFile("", source, "", [], passed_over=reason)] if path.suffix.lower() == ".xlsx" else []
        if not titles or any(map(_GLOSSARY_TITLE.match, [*titles, path.stem.lower()])):
            return []
    files: dict[str, TranslationFile] = {}
    for table, header, column_pairs in _iter_language_tables(read_catalog_bytes(path), source):
        _read_rows(table, header, column_pairs, source, files)
    messages = [message for file in files.values() for message in file.messages]
    is_term_list = messages and median(len(message.source.split()) for message in messages) <= _MAX_TERM_WORDS
    if is_term_list and not is_explicit and not any(message.key for message in messages):
        return [TranslationFile("", source, "", [], passed_over=GLOSSARY_TABLE)]
    return list(files.values())


def _iter_language_tables(data: bytes, source: str) -> Iterator[tuple[FileTable, list[str], list[_ColumnPair]]]:
    """Yield each table that has language columns, positioned after its header, with the header and the columns."""
    from termgate.formats.glossaries.tables import iter_tables

    for table in iter_tables(data, FILE_LABEL):
        for header in islice(table.rows, _MAX_HEADER_ROW):
            if column_pairs := _pair_columns(header.cells, source):
                yield table, header.cells, column_pairs
                break


def _read_first_lines(path: Path) -> bytes:
    """Return the start of `path`, cut at a line end and at a whole UTF-16 unit."""
    prefix = read_file_prefix(path)
    if len(prefix) == path.stat().st_size:
        return prefix
    length = prefix.rfind(b"\n") + 1
    return prefix[: length + (prefix[length : length + 1] == b"\0")]


def _read_rows(
    table: FileTable,
    titles: list[str],
    column_pairs: list[_ColumnPair],
    source: str,
    files: dict[str, TranslationFile],
) -> None:
    language_indexes = {column.column_index for pair in column_pairs for column in pair}
    key_indexes = (
        i for i, title in enumerate(titles) if i not in language_indexes and _KEY_TITLE.fullmatch(title.lower())
    )
    key_index = next(key_indexes, None)
    for row in table.rows:
        key = "" if key_index is None else row.get_cell(key_index)
        for source_column, column in column_pairs:
            file = files.get(column.language) or files.setdefault(
                column.language, TranslationFile("", source, column.language, [])
            )
            text, translation = row.get_cell(source_column.column_index), row.get_cell(column.column_index)
            if any(map(str.isalpha, text)):
                name, line = ".".join(filter(None, (key, column.field))), row.line if table.delimiter else 0
                file.messages.append(
                    CatalogMessage(
                        name, text, translation, line, location=_describe_cell(table, row, column.column_index)
                    )
                )
            elif translation and not text:
                file.record_skipped(NO_SOURCE, key or f"row {row.line}")


def _describe_cell(table: FileTable, row: TableRow, index: int) -> str:
    letters, number = "", index + 1
    while number:
        number, remainder = divmod(number - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    # A CSV cell can span several lines, so its row number is not its line number.
    return f"column {letters}" if table.delimiter else f"cell {table.sheet}!{letters}{row.line}"


def _pair_columns(titles: list[str], source: str) -> list[_ColumnPair]:
    """Pair each target column with the source column of the same field."""
    columns = [column for index, title in enumerate(titles) for column in islice(_iter_readings(index, title), 1)]
    # `description` is the source of `description_fr`.
    sources = {
        title.lower(): _LanguageColumn(index, title.lower(), source) for index, title in enumerate(titles) if title
    }
    same_base_columns = [c for c in columns if get_base_language(c.language) == get_base_language(source)]
    same_base_columns.sort(key=lambda column: is_source_language(column.language, source))
    sources |= {column.field: column for column in same_base_columns}
    return [
        (source_column, column)
        for column in columns
        if (source_column := sources.get(column.field))
        and source_column != column
        and not is_source_language(column.language, source)
        and not (
            _SEPARATOR.split(titles[column.column_index].lower())[-1] in _NUMBER_TITLES
            and (column.column_index < source_column.column_index or source_column not in same_base_columns)
        )
    ]


def _iter_readings(index: int, title: str) -> Iterator[_LanguageColumn]:
    """Yield the ways to read `title` as a language (`fr`, `French`) with or without a field (`name_fr`, `FR name`)."""
    if not title or len(title) > 80 or title.startswith("_"):  # Godot ignores a column that starts with an underscore.
        return
    if language := _parse_title_language(title):
        yield _LanguageColumn(index, "", language)
    separators = list(_SEPARATOR.finditer(title := title.rstrip(")]")))
    for name, field in (
        *((title[separator.end() :], title[: separator.start()]) for separator in separators),
        *((title[: separator.start()], title[separator.end() :]) for separator in reversed(separators)),
    ):
        if (language := _parse_title_language(name)) and is_common_language(language):
            is_language_name = field.lower() in ("source", "target") or _parse_title_language(field)
            yield _LanguageColumn(index, "" if is_language_name else field.lower(), language)


def _parse_title_language(name: str) -> str:
    return parse_path_language(name.lower() if len(name) <= 5 else name)
