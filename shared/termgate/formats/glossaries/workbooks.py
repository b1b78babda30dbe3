"""Read and write XLSX workbooks. The uncompressed size is validated before a library parses one."""

import datetime
import io
import re
import tempfile
import traceback
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from termgate.errors import InputError

MAX_UNPACKED_BYTES = 500_000_000
MAX_COMPRESSION_RATIO = 200
MAX_CELLS = 25_000_000

_CUSTOM_PROPERTIES_PATH, _REVISION_PROPERTY = "docProps/custom.xml", "termgate revision"
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]{0,200}>""")

_CELL_WITHOUT_REFERENCE = re.compile(rb"<(?:\w+:)?c(?![^<>]*\sr\s*=)[\s>]")
_CELL, _ROW = re.compile(rb"<(?:\w+:)?c[\s/>]"), re.compile(rb"<(?:\w+:)?row\b")
_ROW_NUMBER = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,12})["']""")
_SHARED_STRING = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>\s*(\d{1,12})""")
_STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_ERROR_TYPE = re.compile(rb"""\st=["']e["'](?=[^<>]{0,200}>)""")


def iter_sheets(data: bytes, name: str) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Yield the name and rows of each visible non-empty sheet, starting at row 1."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        has_errors = _validate_workbook(data, name)
        excel_workbook = CalamineWorkbook.from_filelike(
            _convert_errors_to_text(data) if has_errors else io.BytesIO(data)
        )
        for metadata in excel_workbook.sheets_metadata:
            if metadata.visible == SheetVisibleEnum.Visible and (
                start := (sheet := excel_workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)).start
            ):
                yield (
                    metadata.name,
                    (
                        [""] * start[1] + [c if type(c) is str else _cell_to_text(c) for c in row]
                        for row in sheet.iter_rows()
                    ),
                )
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"{name} is not a readable XLSX workbook: {error}.") from error


def read_revision_id(data: bytes) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        properties = archive.read(_CUSTOM_PROPERTIES_PATH) if _CUSTOM_PROPERTIES_PATH in archive.namelist() else b""
    match = re.search(rb'name="%b"[^<>]*>\s*<[^<>]+>([\w-]{1,40})<' % _REVISION_PROPERTY.encode(), properties)
    return match[1].decode() if match else ""


def _convert_errors_to_text(data: bytes) -> io.BytesIO:
    """Retype error cells such as #NAME? as strings. The parser returns them as blank, which hides their content."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(buffer, "w") as patched_archive:
        for part in dict.fromkeys(archive.namelist()):
            xml = archive.read(part)
            patched_archive.writestr(part, _ERROR_TYPE.sub(b' t="str"', xml) if b"sheetData" in xml else xml)
    buffer.seek(0)
    return buffer


def _validate_workbook(data: bytes, name: str) -> bool:
    """Raise InputError if the workbook exceeds a size limit. Return whether any cell contains an error."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{name} is an archive, but not an XLSX workbook. Unpack it, or save it as XLSX or CSV.")
        limit = min(MAX_UNPACKED_BYTES, max(10_000_000, MAX_COMPRESSION_RATIO * len(data)))
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise InputError(f"{name} would unpack to over {limit / 1e6:.0f} MB, the limit for a file of its size.")
        cell_count, lengths, reference_counts, has_errors = 0, [], Counter[bytes](), False
        for member in archive.infolist():
            # Read one byte more than declared, to detect a member that understates its size.
            member.file_size += 1
            with archive.open(member) as file:
                if len(xml := file.read(member.file_size)) == member.file_size:
                    raise zipfile.BadZipFile("a part is larger than it declares")
            if member.filename.lower().endswith("sharedstrings.xml"):
                ends = [0, *(match.end() for match in _STRING_END.finditer(xml))]
                lengths = [end - start for start, end in pairwise(ends)]
            elif b"sheetData" in xml:
                cell_count += _compute_sheet_area(xml)
                has_errors = has_errors or bool(_ERROR_TYPE.search(xml))
                reference_counts.update(match[1] for match in _SHARED_STRING.finditer(xml))
    # The reader allocates each sheet's whole rectangle, and copies a shared string into every cell that has it.
    if cell_count > MAX_CELLS:
        raise InputError(
            f"{name} spans {cell_count:,} cells; the limit is {MAX_CELLS:,}. Delete cells far from the table."
        )
    if (
        sum(
            lengths[int(index)] * reference_count
            for index, reference_count in reference_counts.items()
            if int(index) < len(lengths)
        )
        > MAX_UNPACKED_BYTES
    ):
        raise InputError(f"{name} would unpack to over {MAX_UNPACKED_BYTES / 1e6:.0f} MB of text.")
    return has_errors


def _compute_sheet_area(xml: bytes) -> int:
    """Return the cell count of the rectangle from A1 that contains every non-empty cell."""
    columns, rows = set(), set()
    for match in _FILLED_CELL.finditer(xml):
        columns.add(match[1])
        rows.add(match[2])
    height = max(map(int, rows), default=0)
    width = max(
        (sum((letter - 64) * 26**index for index, letter in enumerate(c.upper()[::-1])) for c in columns), default=0
    )
    if _CELL_WITHOUT_REFERENCE.search(xml):  # Such a cell follows the previous one, whose position is unknown.
        parts = _ROW.split(xml)
        height = max([height, *map(int, _ROW_NUMBER.findall(xml))]) + len(parts)
        width += max(len(_CELL.findall(part)) for part in parts)
    return height * width


def _cell_to_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


@contextmanager
def create_workbook(path: Path) -> Iterator[Any]:
    """Yield an XlsxWriter workbook. It is zipped in memory, so that a full disk raises a single `OSError`."""
    import xlsxwriter

    buffer = io.BytesIO()
    with tempfile.TemporaryDirectory() as temporary_directory:
        excel_workbook = xlsxwriter.Workbook(buffer, {"constant_memory": True, "tmpdir": temporary_directory})
        try:
            yield excel_workbook
            excel_workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            # Closes the archive while its buffer is still open.
            traceback.clear_frames(error.args[0].__traceback__)
            raise error.args[0] from None
        finally:
            # After a failed write, the finalizer of a worksheet's temporary file would print a second error.
            for worksheet in excel_workbook.worksheets():
                with suppress(OSError):
                    worksheet.row_data_fh.close()
    path.write_bytes(buffer.getbuffer())


def write_xlsx(path: Path, records: Iterable[Sequence[str]], *, sheet: str = "Glossary", revision: str = "") -> None:
    """Write one sheet whose first row is a header. Every cell is text, so none is evaluated or converted to a date."""
    with create_workbook(path) as excel_workbook:
        if revision:
            excel_workbook.set_custom_property(_REVISION_PROPERTY, revision)
        worksheet = excel_workbook.add_worksheet(sheet)
        text_format, header_format = (
            excel_workbook.add_format({"num_format": "@"}),
            excel_workbook.add_format({"num_format": "@", "bold": True}),
        )
        worksheet.freeze_panes(1, 0)
        for row_index, record in enumerate(records):
            if row_index == 0:
                worksheet.set_column(0, len(record) - 1, 28, text_format)
            for column_index, cell in enumerate(record):
                if cell:
                    write_text_cell(
                        worksheet, row_index, column_index, cell, text_format if row_index else header_format
                    )


def write_text_cell(worksheet: Any, row: int, column: int, cell: str, style: Any) -> None:
    """Write `cell` to an XlsxWriter `worksheet` as literal text."""
    if cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would interpret this as rich-text markup.
        worksheet.write_rich_string(row, column, cell[0], cell[1], cell[2:], style)
    else:
        worksheet.write_string(row, column, cell, style)
