"""The spreadsheet of fixes that must be applied by hand."""

import io
from collections.abc import Iterable
from pathlib import Path

import xlsxwriter

from termgate.files import write_atomically
from termgate.translation.fix import StringFix

_COLUMN_WIDTHS = {
    "File": 24, "Location": 16, "Language": 10, "Source": 50, "Translation": 50, "Suggestion": 50, "Findings": 40,
    "Note": 40,
}  # fmt: skip


def write_suggestion_sheet(path: Path, fixes: Iterable[StringFix]) -> None:
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        sheet, wrapped = (
            workbook.add_worksheet("Suggestions"),
            workbook.add_format({"text_wrap": True, "valign": "top"}),
        )
        sheet.write_row(0, 0, list(_COLUMN_WIDTHS), workbook.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for column, width in enumerate(_COLUMN_WIDTHS.values()):
            sheet.set_column(column, column, width, wrapped)
        for row, fix in enumerate(fixes, 1):
            location = fix.location or (f"line {fix.line}" if fix.line else fix.key)
            cells = fix.path, location, fix.language, fix.source, fix.target, fix.suggestion or ""
            for column, text in enumerate((*cells, "\n".join(fix.findings), fix.reason)):
                sheet.write_string(row, column, text)  # `write` would interpret a leading = as a formula.
    with write_atomically(path) as temp_path:
        temp_path.write_bytes(buffer.getvalue())
