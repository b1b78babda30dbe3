"""Read CSV, TSV and XLSX as numbered rows of text, without interpreting the columns."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from termgate.errors import InputError
from termgate.files import decode_text, describe_path, get_guessed_encoding, read_bytes

MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_LINE_LENGTH = 1_000_000

SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|ERROR|SPILL|CALC)!)|Err:\d{3}")
PLACEHOLDER = re.compile(r"[-\u2013\u2014?]+|n/a|tbd", re.IGNORECASE)
"""Common placeholders for a missing translation."""

_ZIP_MAGIC, _OLE_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_LINE = re.compile(r"[^\r\n]++(?:\r\n?|\n)?|\r\n?|\n")
_SEP_DIRECTIVE = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_CODE_FENCE = re.compile(r"```\w*\s*")
_WEBLATE_ESCAPED = re.compile(r"'[=+\-@].*'", re.DOTALL)
_FORMULA = re.compile(r"'*(?![+-]?[\d.,]*%?$)[=+\-@＝＋－＠]")


class TableRow(NamedTuple):
    line: int
    cells: list[str]
    """Stripped, with trailing empty cells removed. The list is never empty."""
    text: str = ""
    """The raw row, for a text file."""

    def get_cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


class FileTable(NamedTuple):
    rows: Iterator[TableRow]
    delimiter: str = ""
    """Empty for a workbook."""
    encoding: str = ""
    """Set only if the encoding was detected."""
    sheet: str = ""
    revision: str = ""
    """The revision id that `export_glossary` stored in the workbook."""


def read_table_rows(path: str | Path, *, encoding: str | None = None) -> Iterator[TableRow]:
    """Return the non-blank rows of a text file or of a workbook's first sheet."""
    return next(iter_tables(read_bytes(path), describe_path(path), encoding=encoding), FileTable(iter(()))).rows


def iter_tables(data: bytes, name: str, *, encoding: str | None = None) -> Iterator[FileTable]:
    """Yield the single table of a text file, or each visible non-empty sheet of a workbook."""
    if data.startswith(_OLE_MAGIC):
        raise InputError(f"{name} is an old or password-protected Office file. Save it as plain XLSX or CSV.")
    if data.startswith(_ZIP_MAGIC):
        from termgate.formats.glossaries.workbooks import iter_sheets, read_revision_id

        for sheet, cells in iter_sheets(data, name):
            yield FileTable(
                _iter_nonblank_rows((TableRow(line, row) for line, row in enumerate(cells, 1)), name),
                sheet=sheet,
                revision=read_revision_id(data),
            )
    else:
        if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS:
            raise InputError(f"{name} is over the limit of {MAX_ROWS:,} lines. Split it.")
        text, detected_encoding = decode_text(data, name, encoding)
        del data
        delimiter = _detect_delimiter(text)
        is_list = not delimiter and not name.lower().endswith((".csv", ".tsv"))
        records = _parse_list_rows(text) if is_list else _parse_csv_rows(text, delimiter or ",")
        guessed_encoding = get_guessed_encoding(text, detected_encoding, encoding)
        yield FileTable(_iter_nonblank_rows(records, name), delimiter or ",", guessed_encoding)


def _iter_nonblank_rows(raw_rows: Iterable[TableRow], name: str) -> Iterator[TableRow]:
    for row in raw_rows:
        cells = row.cells
        while cells and not cells[-1].strip():
            cells.pop()
        if row.line > MAX_ROWS or len(cells) > MAX_COLUMNS:
            raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")
        if cells:
            yield TableRow(row.line, [cell.strip() for cell in cells], row.text)


def _detect_delimiter(text: str) -> str:
    """Return the delimiter that splits the most leading rows, or ''.

    Cell text may also contain commas and semicolons.
    """
    sample = text[:100_000]
    if directive := _SEP_DIRECTIVE.match(sample):
        return directive[1]

    def score_delimiter(delimiter: str) -> float:
        records = islice(csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True), 200)
        split_flags = [len(record) > 1 for record in records if any(record) and not record[0].startswith(("#", "```"))]
        return sum(split_flags) + sum(split_flags[:1]) / 2

    best_delimiter = max("\t;,|", key=score_delimiter)
    return best_delimiter if score_delimiter(best_delimiter) > 1 else ""


def _iter_physical_lines(text: str) -> Iterator[str]:
    for line, match in enumerate(_LINE.finditer(text), 1):
        if match.end() - match.start() > MAX_LINE_LENGTH or line > MAX_ROWS:
            raise InputError(f"Line {line}: the limit is {MAX_ROWS:,} lines of {MAX_LINE_LENGTH:,} characters.")
        yield match[0]


def _parse_list_rows(text: str) -> Iterator[TableRow]:
    """Parse undelimited `text` as one term per line, treating an unmatched quote as a literal character."""
    for line, physical_line in enumerate(_iter_physical_lines(text), 1):
        if not _CODE_FENCE.fullmatch(raw_text := physical_line.strip()):
            quote_match = _QUOTED.fullmatch(raw_text)
            yield TableRow(
                line, [unescape_formula(quote_match[1].replace('""', '"') if quote_match else raw_text)], raw_text
            )


def _parse_csv_rows(text: str, delimiter: str) -> Iterator[TableRow]:
    consumed_lines: list[str] = []

    def iter_lines() -> Iterator[str]:
        for physical_line in _iter_physical_lines(text):
            consumed_lines.append(physical_line)
            yield physical_line

    reader = csv.reader(iter_lines(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        consumed_lines.clear()
        line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cells = _parse_malformed_row(consumed_lines, delimiter, line, error)
        raw_text = "".join(consumed_lines)
        if not _CODE_FENCE.fullmatch(raw_text) and (line > 1 or not _SEP_DIRECTIVE.fullmatch(raw_text)):
            yield TableRow(
                line, [unescape_formula(cell) for cell in cells] if "'" in raw_text else cells, raw_text.strip()
            )


def _parse_malformed_row(lines: list[str], delimiter: str, line: int, error: csv.Error) -> list[str]:
    """Parse an unambiguous row that strict CSV rejects, such as `"a, b" ,c` or `"smart" phone,Handy`."""
    if "limit" in str(error) and len(lines) == 1:
        raise InputError(f"Line {line}: a cell is over the limit of {csv.field_size_limit():,} characters.")
    if len(lines) > 1 or lines[0].count('"') % 2:
        raise InputError(f'Line {line}: a quote (") opens a cell and does not close it. Close it, or remove it.')
    escaped_delimiter = re.escape(delimiter)
    cells = re.findall(
        rf'(?:^|{escaped_delimiter}) *(?:"((?:[^"]|"")*)" *(?={escaped_delimiter}|$)|([^{escaped_delimiter}]*))',
        lines[0].rstrip("\r\n"),
    )
    return [quoted_cell.replace('""', '"') or unquoted_cell for quoted_cell, unquoted_cell in cells]


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it. `unescape_formula` is the inverse."""
    return f"'{cell}" + "'" * cell.endswith("'") if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`, or Weblate's escaping: an apostrophe on both sides and a backslash before each `|`."""
    if _WEBLATE_ESCAPED.fullmatch(cell) and not cell.endswith("''"):
        return cell[1:-1].replace("\\|", "|")
    return cell[1:].removesuffix("'") if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def write_csv(path: Path, records: Iterable[Sequence[str]], *, delimiter: str = ",") -> None:
    """Write `records` verbatim as UTF-8 without a BOM. Apply `escape_formula` first if a spreadsheet will open the
    file.
    """
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(records)
