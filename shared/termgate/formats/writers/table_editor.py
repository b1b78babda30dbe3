"""In-place edits of CSV and TSV catalogs."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from termgate.formats.documents.model import LineIndex
from termgate.formats.glossaries.tables import iter_tables
from termgate.formats.writers.file_editor import FileEditor, StringRewrite
from termgate.formats.writers.text_edits import TextEdit, UnwritableError, decode_file


class TableEditor(FileEditor):
    def __init__(self, path: Path, data: bytes) -> None:
        super().__init__(path, data, decode_file(data))
        self._delimiter = next(iter_tables(data, "The file")).delimiter
        self._cell = re.compile(rf'"(?:[^"]++|"")*+"|[^\r\n{re.escape(self._delimiter)}]*+')
        self._line_starts = LineIndex(self.file.text).line_starts
        self._new_values: dict[StringRewrite, tuple[int, int, str]] = {}
        """The line, column index and new value of each rewritten cell."""

    def plan_edits(self, rewrite: StringRewrite) -> list[TextEdit]:
        message, rewrite.mark_for_review = rewrite.message, False
        column_number = 0
        for letter in message.location.removeprefix("column "):
            column_number = 26 * column_number + ord(letter) - ord("A") + 1
        end, raw_value = self._line_starts[min(message.line, len(self._line_starts)) - 1] - 1, ""
        for _ in range(column_number):
            cell = self._cell.match(self.file.text, end + 1)
            end, raw_value = (cell.end(), cell[0]) if cell else (end, "")
        is_quoted = raw_value.startswith('"')
        value = raw_value[1:-1].replace('""', '"') if is_quoted else raw_value
        if value.strip() != message.target.strip():
            raise UnwritableError("its text was not found in the file")
        value = value.replace(message.target.strip(), rewrite.text.strip())
        self._new_values[rewrite] = message.line, column_number - 1, value
        needs_quotes = is_quoted or any(character in value for character in f'"\r\n{self._delimiter}')
        return [TextEdit(end - len(raw_value), end, '"{}"'.format(value.replace('"', '""')) if needs_quotes else value)]

    def verify_text(self, text: str, rewrites: Sequence[StringRewrite]) -> bool:
        expected_rows = self._parse_rows(self.file.text)
        for line, column_index, value in map(self._new_values.__getitem__, rewrites):
            expected_rows.setdefault(line, [])[column_index : column_index + 1] = [value]
        return list(self._parse_rows(text).values()) == list(expected_rows.values())

    def _parse_rows(self, text: str) -> dict[int, list[str]]:
        """Return the rows by their first line number."""
        reader, rows, line = csv.reader(io.StringIO(text, newline=""), delimiter=self._delimiter), {}, 1
        try:
            for row in reader:
                rows[line], line = row, reader.line_num + 1
        except csv.Error as error:
            raise UnwritableError(str(error)) from error
        return rows
