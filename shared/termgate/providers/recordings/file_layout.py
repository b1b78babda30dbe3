"""File names, columns and readers of a recording directory."""

import csv
import io
import tomllib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from termgate import settings
from termgate.errors import InputError
from termgate.formats.glossaries.tables import unescape_formula
from termgate.languages import language_tags
from termgate.languages.normalization import clean_text
from termgate.model import Role
from termgate.providers.base import Vector

NOISE, UNCLEAR = "!noise", "!unclear"
CONCEPT_COLUMN = "concept"
TERMS_FILE = "terms.csv"
EMBEDDINGS_FILE = "embeddings.npz"
MANIFEST_FILE = "recording.toml"

Row = tuple[str, ...]


class RecordingManifest(settings.SettingsSection):
    source: str = ""
    models: dict[Role, str] = {}


@dataclass(frozen=True)
class RecordedTable:
    name: str
    keys: Row
    values: Row
    optional: Row = ()

    @property
    def columns(self) -> Row:
        return self.keys + self.values

    def read_rows(self, directory: Path) -> dict[Row, Row]:
        """Read the table from `directory`, mapping each row's key columns to its value columns."""
        rows: dict[Row, Row] = {}
        for line_number, cells in self._iter_records(directory / self.name):
            location = f"{directory / self.name}, line {line_number}"
            if empty_columns := [name for name in self.keys if name not in self.optional and not cells[name]]:
                raise InputError(f"{location}: `{empty_columns[0]}` is empty.")
            try:
                cells["language"] = language_tags.canonicalize_tag(cells["language"])
            except InputError as error:
                raise InputError(f"{location}: {error}") from error
            if "verdict" in cells:
                cells["verdict"] = cells["verdict"].lower()
                if cells["verdict"] not in ("yes", "no", "unclear", ""):
                    raise InputError(f"{location}: the verdict must be yes or no, not {cells['verdict']!r}.")
                if not cells.get("rank", "").isdecimal() and cells.get("rank"):
                    raise InputError(f"{location}: the rank must be a whole number, not {cells['rank']!r}.")
            key, values = (tuple(cells.get(name, "") for name in part) for part in (self.keys, self.values))
            if rows.setdefault(key, values) != values:
                hint = f" Tell homographs apart in a `{CONCEPT_COLUMN}` column." if CONCEPT_COLUMN in self.keys else ""
                raise InputError(
                    f"{location}: an earlier row has another answer for {', '.join(filter(None, key))}.{hint}"
                )
        return rows

    def _iter_records(self, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
        reader = csv.reader(io.StringIO(read_text(path), newline=""), delimiter="\t", strict=True)
        nonempty_rows = (cells for row in reader if any(cells := [unescape_formula(clean_text(cell)) for cell in row]))
        try:
            header = [name.lower() for name in next(nonempty_rows, [])]
            if missing_columns := [name for name in self.columns if name not in (*header, *self.optional)]:
                raise InputError(
                    f"{path}: the first row must name the tab-separated columns {', '.join(missing_columns)}."
                )
            if duplicate_columns := [name for name in self.columns if header.count(name) > 1]:
                raise InputError(f"{path}: the column {duplicate_columns[0]!r} appears twice.")
            for cells in nonempty_rows:
                if any(cells[len(header) :]):
                    raise InputError(f"{path}, line {reader.line_num}: more cells than the header has columns.")
                if [cell.lower() for cell in cells] != header:
                    yield reader.line_num, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: bad quoting ({error}).") from error


GENERATIONS = RecordedTable(
    "generations.tsv", ("term", "language", CONCEPT_COLUMN), ("a", "b"), optional=(CONCEPT_COLUMN,)
)
BACK_TRANSLATIONS = RecordedTable("back_translations.tsv", ("language", "form"), ("text",))
VERDICTS = RecordedTable(
    "verdicts.tsv",
    ("term", "language", "form", CONCEPT_COLUMN),
    ("verdict", "reason", "rank"),
    optional=(CONCEPT_COLUMN, "reason", "rank"),
)


def read_manifest(directory: Path) -> RecordingManifest:
    path = directory / MANIFEST_FILE
    try:
        return (
            settings.parse_settings_table(tomllib.loads(read_text(path)), RecordingManifest, str(path))
            if path.exists()
            else RecordingManifest()
        )
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"Cannot read {path}: {error}.") from error


def read_vectors(directory: Path) -> dict[str, Vector]:
    import numpy as np

    from termgate.providers.vectors import normalize_vectors

    path = directory / EMBEDDINGS_FILE
    try:
        with np.load(path, allow_pickle=False) as arrays:
            texts, vectors = arrays["texts"], arrays["vectors"]
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: it must hold `texts` and `vectors`, neither pickled.") from error
    if (texts.dtype.kind, texts.ndim, vectors.dtype.kind, vectors.ndim) != ("U", 1, "f", 2) or len(texts) != len(
        vectors
    ):
        raise InputError(f"{path}: `texts` must be strings, and `vectors` a matrix of floats with a row for each.")
    return {clean_text(str(texts[row])): vector for row, vector in normalize_vectors(vectors).items()}


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8: save it again in that encoding.") from error
